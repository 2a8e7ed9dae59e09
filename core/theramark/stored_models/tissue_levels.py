"""Each feature's mean and SD in the training lines of each tissue, hiding every single line."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.panel import UNKNOWN_TISSUE
from theramark.readers.names.lines import tissue_key

# No mean is of fewer patients, and nor is the difference between a total and its parts.
FEWEST_IN_A_MEAN = 5
OTHER_TISSUES = ""


@dataclass(frozen=True, eq=False)
class TissueLevels:
    """Both are groups by features, and have gaps where a feature has too few values.

    A group is a tissue, named by its `tissue_key`, or `OTHER_TISSUES` for all that are too small.
    """

    mean: pd.DataFrame
    sd: pd.DataFrame

    @classmethod
    def of(
        cls, values: pd.DataFrame, tissues: "pd.Series[str]", patients: "pd.Series[int]"
    ) -> "TissueLevels":
        """`values` is the training lines by features."""
        tissues, patients = tissues[values.index], patients[values.index]
        groups = pooled_tissues(tissues, patients)
        counts = values.notna().groupby([groups, patients]).any().groupby(level=0).sum()
        shown = counts >= FEWEST_IN_A_MEAN
        # The mean of all lines, less those that are shown, would give away the few that are not.
        exposed = counts.mask(shown).sum().between(1, FEWEST_IN_A_MEAN - 1).to_numpy()
        smallest = np.where(shown, counts, np.inf).argmin(axis=0)
        shown &= ~((np.arange(len(shown))[:, None] == smallest) & exposed)
        by_group = values.groupby(groups)
        return cls(by_group.mean().where(shown), by_group.std(ddof=0).where(shown))

    def by_group(self, groups: "pd.Index[str]", features: pd.DataFrame) -> list[FloatArray]:
        """Means and SDs for the rows of `features`, whose centre and scale fill the gaps."""
        known = [t.reindex(groups, columns=features["feature"]) for t in (self.mean, self.sd)]
        return [
            np.where(table.isna(), features[name].to_numpy(), table).astype(np.float64)
            for table, name in zip(known, ("centre", "scale"), strict=True)
        ]


NO_LEVELS = TissueLevels(pd.DataFrame(), pd.DataFrame())


def pooled_tissues(tissues: "pd.Series[str]", patients: "pd.Series[int]") -> "pd.Series[str]":
    """Each line's group. Where even the small tissues together are few, they join the largest."""
    keys = tissues.map(tissue_key).replace(UNKNOWN_TISSUE, OTHER_TISSUES)
    sizes = patients.groupby(keys).nunique()
    groups = keys.where(keys.map(sizes) >= FEWEST_IN_A_MEAN, OTHER_TISSUES)
    if patients[groups == OTHER_TISSUES].nunique() < FEWEST_IN_A_MEAN <= sizes.max():
        return groups.replace(OTHER_TISSUES, str(sizes.idxmax()))
    return groups
