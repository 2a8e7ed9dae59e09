"""The wells of many blocks as flat arrays, so that a partial matrix needs no special case.

A block is one drug with one partner on one cell line. A cell is one pair of doses in a block, of
which either may be 0. Arrays with two rows have the drug in the first, and its partner in the next.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray

BLOCK = ["cell_line", "drug", "partner"]
PAIR = ["drug", "partner"]
DOSES = ["dose", "partner_dose"]
SIDES = (0, 1)
# Doses that differ by less than this share are one dose, rounded or dispensed in two ways.
_SAME_DOSE = 0.03


@dataclass(frozen=True, eq=False)
class Cells:
    """In order of block, dose and partner's dose. `viability` is the mean of `wells` wells.

    The cells of a block that have the same dose of a drug share a number in that row of `levels`.
    """

    blocks: int
    block: IntArray
    doses: FloatArray
    levels: IntArray
    viability: FloatArray
    wells: FloatArray

    @cached_property
    def mixed(self) -> BoolArray:
        return np.asarray((self.doses > 0).all(axis=0))

    @cached_property
    def alone(self) -> BoolArray:
        """For each drug, the cells that hold it and not the other."""
        return np.asarray((self.doses > 0) & ~self.mixed)

    def count(self, chosen: BoolArray) -> IntArray:
        return np.bincount(self.block[chosen], minlength=self.blocks)

    def mean(self, values: FloatArray) -> FloatArray:
        """Each block's mean of the values that are not NaN."""
        known = ~np.isnan(values)
        counts = self.count(known)
        sums = np.bincount(self.block[known], values[known], self.blocks)
        return np.asarray(sums / np.where(counts > 0, counts, np.nan))

    def only(self, kept: BoolArray) -> "Cells":
        """Blocks and levels keep their numbers."""
        arrays = ("block", "doses", "levels", "viability", "wells")
        return replace(self, **{name: getattr(self, name)[..., kept] for name in arrays})


@dataclass(frozen=True, eq=False)
class Blocks:
    """`names` has a row of `BLOCK` for each block, and `cell` gives the cell of each of `wells`."""

    names: pd.DataFrame
    cells: Cells
    wells: pd.DataFrame
    cell: IntArray

    @classmethod
    def of(cls, combinations: pd.DataFrame) -> "Blocks":
        """From a table like `Panel.combinations`. Wells with neither drug play no part."""
        doses = combinations[DOSES].to_numpy(float)
        usable = np.isfinite(doses.sum(axis=1) + combinations["viability"].to_numpy(float))
        wells = combinations[usable & (doses.min(axis=1) >= 0) & (doses.max(axis=1) > 0)]
        by_block = wells.groupby(BLOCK, observed=True)
        names, block = by_block.size().index.to_frame(index=False), by_block.ngroup().to_numpy()
        found = [dose_levels(block, wells[name].to_numpy(float)) for name in DOSES]
        levels, nominal = (np.array(rows) for rows in zip(*found, strict=True))
        _, first, cell = np.unique(
            levels[0] * len(wells) + levels[1], return_index=True, return_inverse=True
        )
        viability = wells["viability"].to_numpy(float)
        # Sums in one order, so that the order of a file's rows cannot change a last digit.
        order = np.lexsort((viability, wells["replicate"].to_numpy(), cell))
        counts = np.bincount(cell).astype(float)
        means = np.bincount(cell[order], viability[order]) / counts
        cells = Cells(len(names), block[first], nominal[:, first], levels[:, first], means, counts)
        wells = wells.assign(**dict(zip(DOSES, nominal, strict=True)))
        return cls(names.astype("str"), cells, wells.iloc[order], cell[order])


def dose_levels(group: IntArray, dose: FloatArray) -> tuple[IntArray, FloatArray]:
    """Numbers the distinct doses of each group in rising order, and gives each its median."""
    order = np.lexsort((dose, group))
    rising, groups = dose[order], group[order]
    is_new = np.ones(len(dose), bool)
    is_new[1:] = (groups[1:] != groups[:-1]) | (rising[1:] > rising[:-1] * (1 + _SAME_DOSE))
    levels = np.empty(len(dose), np.int64)
    levels[order] = np.cumsum(is_new) - 1
    middle = np.flatnonzero(is_new) + (np.bincount(levels) - 1) // 2
    return levels, rising[middle][levels]


def pair_names(rows: pd.DataFrame) -> "pd.Series[str]":
    return rows["drug"].astype("str") + " + " + rows["partner"].astype("str")
