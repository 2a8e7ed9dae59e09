"""Which cell lines an `apply` run predicts for which drugs. The form and the run both ask here."""

from dataclasses import dataclass, replace

import pandas as pd

from theramark.errors import InputError
from theramark.panel import Panel
from theramark.runs.scope import Scope
from theramark.stored_models.aligning import Aligned, align
from theramark.stored_models.kinship import Kinship
from theramark.stored_models.measured import already_tested, measured_responses
from theramark.stored_models.model import StoredModel
from theramark.stored_models.scaling import Scaling
from theramark.wording import counted, quoted

RANKS_ONLY = (
    "Only ranks are given, as these values seem to be on another scale than the model's. For "
    "predicted responses, include 10 lines of the training screen, or give the lines' tissues."
)


@dataclass(frozen=True, eq=False)
class Untested:
    """Both tables are the aligned lines by the chosen drugs, named as the model names them.

    `wanted` is true where the run gives a prediction. `measured` has the panel's own responses.
    """

    aligned: Aligned
    wanted: pd.DataFrame
    measured: pd.DataFrame

    @property
    def lines(self) -> list[str]:
        return self.wanted.index[self.wanted.any(axis="columns")].tolist()

    @property
    def drugs(self) -> list[str]:
        return self.wanted.columns[self.wanted.any()].tolist()

    def scope(self) -> Scope:
        new = int((~self.aligned.known["seen"][self.lines]).sum())
        notes = [f"{new:,} {'is' if new == 1 else 'are'} new to the model."]
        for row in self.aligned.layers.to_dict("records"):
            found = f"{row['shared']:,} of {counted(row['features'], 'feature')} found"
            elsewhere = row["target_layer"] not in ("", row["layer"])
            where = f", in {quoted(row['target_layer'])}" if elsewhere else ""
            notes.append(f"{row['layer']}: {found}{where}.")
        if not self.aligned.absolute:
            notes.append(RANKS_ONLY)
        return Scope(len(self.lines), self.drugs, notes=notes, line_noun="untested line")


def find_untested(model: StoredModel, panel: Panel, scaling: Scaling) -> Untested:
    """Raises `InputError` if every line was tested with every drug of the model."""
    kinship = Kinship.of(model.screen(), panel)
    aligned = align(model, panel, scaling, kinship)
    wanted = ~already_tested(model, panel, kinship).loc[aligned.lines]
    if not wanted.any(axis=None):
        raise InputError(
            "There are no untested lines: every cell line with the model's layer was tested with "
            "these drugs, so there is nothing to predict. Give a layer that has other lines, or "
            "choose other drugs."
        )
    return Untested(aligned, wanted, measured_responses(model, panel).loc[aligned.lines])


def with_responses_of(screen: Panel, lines: Panel) -> Panel:
    """`lines`, with what `screen` measured for any of them, so that those are not untested.

    A model knows only its training lines, and not those that its run left out.
    """
    maybe = Kinship.of(screen, lines).maybe
    found = screen.response.loc[maybe.tolist()].set_axis(maybe.index).groupby(level=0).mean()
    response = found.reindex(lines.response.index)
    return replace(
        lines,
        response=response,
        higher_is=screen.higher_is,
        measure=screen.measure,
        drugs=screen.drugs,
    )
