"""The choices of a `choose_lines` run, and what they read of the screen."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

from theramark.errors import InputError
from theramark.panel import Panel
from theramark.runs.feature_names import Feature, features_named, gene_features
from theramark.runs.names import chosen_names
from theramark.runs.parameters import Basic, NamesOf, Parameters, Pasted
from theramark.wording import listed, quoted

# On half of CTRP's drugs, fewer than about this many chose no better than chance without layers.
ENOUGH_DRUGS = 50
_MOST_NAMES = 5000
# A comma in brackets belongs to a remark, as in "ML-1 [Human, thyroid]".
_NAME = re.compile(r"(?:[(\[][^()\[\]\n\r\t]*[)\]]|[^,;\n\r\t])+")


def _split(given: object) -> object:
    """Text, or texts, as the names that they list. Pydantic refuses anything else."""
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        return given
    texts = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(text, str) for text in texts):
        return texts
    names = (name.strip().strip('"').strip() for text in texts for name in _NAME.findall(text))
    return tuple(dict.fromkeys(filter(None, names)))


LineList = Annotated[
    tuple[str, ...], Field(max_length=_MOST_NAMES), BeforeValidator(_split), Pasted()
]


class ChooseLinesParameters(Parameters):
    available: Annotated[LineList, Basic()] = Field(
        default=(),
        title="Lines that you have",
        description=(
            "One on a line or separated by commas, as your lab spells them: A-375, MDA-MB-231. "
            "Leave empty to choose among all of the screen's lines."
        ),
    )
    count: Annotated[int, Basic()] = Field(
        default=30, ge=2, le=500, title="Number of lines", description="How many lines to screen."
    )
    marker: Annotated[str, StringConstraints(strip_whitespace=True, max_length=200), Basic()] = (
        Field(
            default="",
            title="Marker",
            description=(
                'A feature or gene to test, such as BRAF_V600E or "expression: ERBB2". '
                "Leave empty for lines that span the screen's variation."
            ),
        )
    )
    include: LineList = Field(
        default=(),
        title="Lines to include",
        description="Lines that must be among the chosen, such as those screened already.",
    )
    drugs: Annotated[tuple[str, ...], NamesOf("drug")] = Field(
        default=(),
        title="Drugs",
        description="The screen's drugs whose variation to span. Leave empty for all.",
    )
    layers: Annotated[tuple[str, ...], NamesOf("layer")] = Field(
        default=(),
        title="Layers",
        description=(
            "Where to look for the marker or, without one, layers to span besides the drugs. If "
            f"empty, all are searched, and all are spanned where there are under {ENOUGH_DRUGS} "
            "drugs."
        ),
    )

    def layers_read(self, panel: Panel) -> list[str]:
        marker = self.marker_in(panel)
        return sorted({*self.layers_spanned(panel), *(marker[:1] if marker else ())})

    def layers_spanned(self, panel: Panel) -> list[str]:
        layers = chosen_names(self.layers, panel.layers, "layer")
        is_asked = self.layers and not self.marker
        return layers if is_asked or len(self.drugs_read(panel)) < ENOUGH_DRUGS else []

    def marker_in(self, panel: Panel) -> Feature | None:
        """The one feature that has the marker's name, or else the one that its gene has."""
        if not self.marker:
            return None
        layers = chosen_names(self.layers, panel.layers, "layer")
        if not layers:
            raise InputError(
                f"The screen has no layer in which to find {quoted(self.marker)}. Add one, such as "
                "mutations, or leave the marker empty."
            )
        searched = replace(panel, layers={name: panel.layers[name] for name in layers})
        found = features_named(searched, self.marker)
        if len(found) != 1:
            found = list(dict.fromkeys([*found, *gene_features(searched, self.marker)]))
        if not found:
            raise InputError(
                f"The marker {quoted(self.marker)} is no feature or gene of {listed(layers)}. "
                "Check its spelling, or try its gene's symbol."
            )
        if len(found) > 1:
            options = listed((f"{layer}: {feature}" for layer, feature in found), 12)
            raise InputError(
                f"The marker {quoted(self.marker)} may mean several features. "
                f"Give one of {options}."
            )
        return found[0]
