"""The covariates that a run names, found in its panel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.methods.association.general_sensitivity import FEWEST_UNRELATED
from theramark.methods.covariates import (
    GENERAL_SENSITIVITY,
    Covariates,
    Term,
    general_column,
    general_levels,
    term_values,
    terms_of,
)
from theramark.methods.screening import without_wild
from theramark.panel import Panel
from theramark.runs.names import chosen_names
from theramark.wording import counted, quoted

_FEWEST_VALUES = 10
NO_GENERAL = f"General sensitivity needs {FEWEST_UNRELATED} unrelated drugs in the panel"


def covariate_names(panel: Panel, wanted: Sequence[str]) -> list[str]:
    """As the panel spells them. Tissue is always adjusted for, so naming it changes nothing."""
    known = [*map(str, panel.samples.columns), GENERAL_SENSITIVITY]
    is_general = {name: name.casefold() == "general-sensitivity" for name in wanted}
    spelt = [GENERAL_SENSITIVITY if is_general[n] and n not in known else n for n in wanted]
    names = chosen_names(spelt, known, "covariate") if wanted else []
    if "patient" in names:
        raise InputError("Patients are always respected, and cannot be a covariate. Leave it out.")
    return [name for name in names if name != "tissue"]


@dataclass(frozen=True, eq=False)
class Adjustment:
    """`values` is `terms` by the panel's lines, with NaN for gaps and for wild values.

    `general` is those lines by drugs, if asked for.
    """

    terms: Sequence[Term]
    values: FloatArray
    general: pd.DataFrame | None

    @classmethod
    def of(cls, panel: Panel, wanted: Sequence[str], drugs: Sequence[str]) -> "Adjustment | None":
        names = covariate_names(panel, wanted)
        columns = [name for name in names if name in panel.samples]
        terms = [term for name in columns for term in terms_of(panel, name)]
        general = general_levels(panel, drugs) if len(columns) < len(names) else None
        values = term_values(panel.samples, terms).T
        for row, (name, category) in enumerate(terms):
            values[row] = values[row] if category else without_wild(values[row])
            if (known := int(np.isfinite(values[row]).sum())) < _FEWEST_VALUES:
                raise InputError(
                    f"The covariate {quoted(name)} is known for {counted(known, 'cell line')}, and "
                    f"needs {_FEWEST_VALUES}. Fill in more, or leave it out."
                )
        if general is not None and panel.measure.is_synergy:
            raise InputError("Synergy shows no general sensitivity. Leave that covariate out.")
        if general is not None and general.isna().all(axis=None):
            raise InputError(f"{NO_GENERAL}. Leave that covariate out.")
        return cls(terms, values, general) if names else None

    @property
    def is_known(self) -> BoolArray:
        """By the panel's line. A guess would leave some of a covariate's effect to the layers."""
        return np.asarray(np.isfinite(self.values).all(axis=0))

    @property
    def left_out(self) -> dict[str, str]:
        if self.general is None:
            return {}
        return dict.fromkeys(self.general.columns[self.general.isna().any()], NO_GENERAL)

    def covariates(self, drugs: Sequence[str], lines: IntArray) -> Covariates:
        terms, values = list(self.terms), self.values
        if self.general is not None:
            terms += [(GENERAL_SENSITIVITY, "")] * len(drugs)
            values = np.vstack([values, self.general[list(drugs)].to_numpy().T])
        return Covariates(terms, values[:, lines], len(self.terms))


def with_covariates(part: Panel, whole: Panel, wanted: Sequence[str]) -> Panel:
    """For a bundle. General sensitivity goes in as numbers, as the other drugs stay behind."""
    names, drugs = covariate_names(whole, wanted), list(part.response.columns)
    columns = {name: whole.samples[name] for name in names if name in whole.samples}
    if len(columns) < len(names):
        columns |= {general_column(str(d)): v for d, v in general_levels(whole, drugs).items()}
    added = pd.DataFrame(columns, part.samples.index).drop(columns=part.samples, errors="ignore")
    return replace(part, samples=part.samples.join(added))
