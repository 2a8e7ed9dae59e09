"""Which cell lines an `apply` run predicts for which drugs. The form and the run both ask here."""

from dataclasses import dataclass

import pandas as pd

from theramark.analyses.apply.parameters import ApplyParameters
from theramark.analyses.names import chosen_names
from theramark.analyses.stored.aligning import Aligned, align
from theramark.analyses.stored.model import StoredModel
from theramark.errors import InputError
from theramark.panel import Panel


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


def find_untested(model: StoredModel, panel: Panel, parameters: ApplyParameters) -> Untested:
    """`panel` is as `parameters.narrow` leaves it. Raises `InputError` if there are none."""
    model = model.only(chosen_names(parameters.drugs, model.drugs, "drug", owner="model"))
    aligned = align(model, panel, parameters.scaling)
    measured = panel.response.reindex(aligned.lines, columns=list(model.drugs))
    trained = model.trained.reindex(aligned.known["match"].to_numpy(), fill_value=False)
    wanted = measured.isna() & ~trained.to_numpy(bool)
    if not wanted.any(axis=None):
        raise InputError(
            "Every cell line with the model's layer was tested with these drugs, so there is "
            "nothing to predict. Give a layer that has other lines, or choose other drugs."
        )
    return Untested(aligned, wanted, measured)
