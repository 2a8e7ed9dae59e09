"""What every kind's parameters share. Forms, CLI options and the API schema derive from them."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from theramark.arrays import BoolArray
from theramark.fields import FieldSpec, fields_of
from theramark.methods.models.catalogue import AnyModelChoice
from theramark.methods.preprocessing import paper_limits, recommended_limits
from theramark.methods.screening import screened
from theramark.pages.paragraph import every
from theramark.panel import FeatureLimits, Layer, Panel
from theramark.runs.names import chosen_drugs, chosen_lines, chosen_names
from theramark.screens.same_compound import without_own_compounds
from theramark.wording import counted


@dataclass(frozen=True)
class Basic:
    """Marks, through `Annotated`, one of up to four parameters that stand outside "Advanced"."""


@dataclass(frozen=True)
class InName:
    """Marks an advanced parameter that goes into the run's name, as each basic one does."""


@dataclass(frozen=True)
class NamesOf:
    """Marks a parameter that holds names from the panel, so that the form can offer them."""

    noun: Literal["drug", "tissue", "layer", "cell_line", "column", "covariate", "gene_set"]


@dataclass(frozen=True)
class Pasted:
    """Marks a list of the user's own names: a text box in the form, or a file for the command."""


@dataclass(frozen=True)
class ModelChoice:
    """Marks a parameter that names models, so that the form can advise on each and time it."""


Drugs = Annotated[
    tuple[str, ...],
    NamesOf("drug"),
    Basic(),
    Field(title="Drugs", description="The drugs to analyse. Leave empty for all."),
]
Layers = Annotated[
    tuple[str, ...],
    NamesOf("layer"),
    Basic(),
    Field(title="Layers", description="The measurements to use, each alone. Leave empty for all."),
]
MODEL_FIELD = Field(
    title="Model", description="The recommended model is a tree for mutations, and otherwise PLS."
)
MIXED, PAPER = "mixed", "paper"
# A run records which model was recommended, as a later release may recommend another.
AnyModel = Annotated[
    AnyModelChoice,
    AfterValidator(lambda model: MIXED if model == "recommended" else model),
    Basic(),
    ModelChoice(),
]


class Parameters(BaseModel):
    """A field's title is its label and its description is its help."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    tissues: Annotated[tuple[str, ...], NamesOf("tissue"), Basic()] = Field(
        default=(),
        title="Tissues",
        description="Use only the cell lines of these tissues. Leave empty for all.",
    )
    cell_lines: Annotated[tuple[str, ...], NamesOf("cell_line"), InName()] = Field(
        default=(),
        title="Cell lines",
        description="Use only these cell lines, such as a saved group. Leave empty for all.",
    )
    seed: int = Field(
        default=0,
        ge=0,
        le=2**31 - 1,
        title="Seed",
        description="The same seed, data and settings give the same result.",
    )

    def narrow(self, panel: Panel) -> Panel:
        """The panel as the analysis gets it."""
        return self.restrict(screened(panel))

    def restrict(self, panel: Panel) -> Panel:
        """The panel of the chosen lines."""
        if self.cell_lines:
            panel = panel.only(chosen_lines(self.cell_lines, panel))
        if self.tissues:
            tissues = panel.tissues
            kept = tissues.isin(chosen_names(self.tissues, tissues, "tissue"))
            panel = panel.only(list(tissues.index[kept]))
        return panel

    def line_limits(self, lines: str = "lines") -> str:
        """A sentence for the methods, if only some lines were chosen."""
        limits = [f"the tissues {every(self.tissues)}"] if self.tissues else []
        if self.cell_lines:
            limits.append(f"a list of {counted(len(self.cell_lines), 'cell line')}")
        return f"The {lines} were limited to {', and to '.join(limits)}." if limits else ""

    def unused(self) -> set[str]:
        """The parameters that do not apply to the chosen model, which its form leaves out."""
        return set()

    def set_in_vain(self) -> list[FieldSpec]:
        """Those of the `unused` that are not at their default."""
        unused = (field for field in fields_of(type(self)) if field.name in self.unused())
        defaults = type(self).model_fields
        return [f for f in unused if getattr(self, f.name) != defaults[f.name].default]

    def with_model(self, field: str, name: str) -> Self:
        """With this model alone in `field`, and the defaults for what does not apply to it."""
        choice = (name,) if isinstance(getattr(self, field), tuple) else name
        changed = self.model_validate(dict(self) | {field: choice})
        return self.model_validate(changed.model_dump(exclude=changed.unused()))

    def drugs_read(self, panel: Panel) -> list[str]:
        """A kind without the parameter `drugs` reads none of the panel's."""
        return chosen_drugs(self.drugs, panel) if hasattr(self, "drugs") else []

    def layers_read(self, panel: Panel) -> list[str]:
        return chosen_names(self.layers, panel.layers, "layer") if hasattr(self, "layers") else []


class Modelling(Parameters):
    """The parameters of a kind whose models filter their features."""

    feature_filter: Literal["recommended", "paper"] = Field(
        default="recommended",
        title="Feature filter",
        description=(
            '"recommended" drops no feature for its level or its units. "paper" applies the limits '
            "of Rydenfelt et al. (2019), which were made for log2 RPKM: a mean of 2 and an SD of "
            "0.5 for RNA, and an SD of 0.1 for protein."
        ),
    )

    def narrow(self, panel: Panel) -> Panel:
        panel = super().narrow(panel)
        typical_sd = panel.screening.typical_sd if panel.screening else {}
        layers = {
            name: replace(layer, limits=self._limits(layer, typical_sd.get(name, 0)))
            for name, layer in panel.layers.items()
        }
        return without_own_compounds(replace(panel, layers=layers))

    def line_sets(self, panel: Panel, layer: str) -> dict[str, BoolArray]:
        """The lines among which a layer's features are filtered, by tissue or under ""."""
        return {"": panel.response.index.isin(panel.lines_in(layer))}

    def _limits(self, layer: Layer, typical_sd: float) -> FeatureLimits:
        if self.feature_filter == "paper":
            return paper_limits(layer)
        return recommended_limits(layer, typical_sd)


def run_name(title: str, parameters: Parameters, *, with_reference: bool = False) -> str:
    """The kind's title, and a few words for each main choice that is not the default."""
    words = [title, "with a reference"] if with_reference else [title]
    for name, spec in type(parameters).model_fields.items():
        value = getattr(parameters, name)
        if value == spec.default or not (Basic() in spec.metadata or InName() in spec.metadata):
            continue
        label = (spec.title or name).lower()
        if isinstance(value, tuple):
            words.append(", ".join(value) if len(value) <= 3 else f"{len(value)} {label}")
        else:
            words.append(label if value is True else f"{label}: {value}")
    return " · ".join(words)
