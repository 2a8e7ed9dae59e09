"""Intervals by the jackknife over whole replicates.

The wells of a replicate share their controls, and one well of a drug alone enters a whole row of
expectations, so the cells of a block are far from independent. Replicates are.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.synergy.blocks import Blocks, Cells

LEVEL = 0.95
# More replicates than this are left out several at a time, which bounds the work.
MOST_GROUPS = 12
# The share of cells, of each drug alone and of both, that must have the replicates counted.
_REPLICATED = 0.75


class Jackknife:
    """`replicates` is, for each block, the number of independent ones that most cells have."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks, cells = blocks, blocks.cells
        group, shares_plate = _independent_groups(blocks)
        self._group = group % MOST_GROUPS
        self._control_error = _shared_control_error(blocks, shares_plate)
        present = np.zeros((len(cells.block), MOST_GROUPS), bool)
        present[blocks.cell, self._group] = True
        self.replicates = _usual_count(cells, present.sum(axis=1))
        self._groups = np.zeros(cells.blocks, np.int64)
        np.maximum.at(self._groups, cells.block[blocks.cell], self._group + 1)
        self._groups[self.replicates < 2] = 0
        self.rounds = int(self._groups.max(initial=0))

    def subsamples(self) -> Iterator[tuple[BoolArray, Cells]]:
        """Which cells take part, and those cells without one replicate.

        A cell that no other replicate has keeps its value, so that all score the same doses.
        """
        blocks, cells = self._blocks, self._blocks.cells
        viability, size = blocks.wells["viability"].to_numpy(float), len(cells.block)
        for left_out in range(self.rounds):
            kept = self._group != left_out
            wells = np.bincount(blocks.cell[kept], minlength=size).astype(float)
            means = np.bincount(blocks.cell[kept], viability[kept], size) / np.maximum(wells, 1)
            rest = replace(
                cells,
                viability=np.where(wells > 0, means, cells.viability),
                wells=np.where(wells > 0, wells, cells.wells),
            )
            taking_part = self._groups[cells.block] > left_out
            yield taking_part, rest.only(taking_part)

    def with_other_control(self) -> tuple[BoolArray, Cells]:
        """As a subsample, with any control that all replicates share off by its standard error."""
        cells = self._blocks.cells
        error = self._control_error[cells.block]
        return error > 0, replace(cells, viability=cells.viability * (1 + error)).only(error > 0)

    def interval(
        self, score: FloatArray, in_subsamples: list[FloatArray], with_other_control: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Each block's low and high end."""
        each = pd.DataFrame(np.reshape(in_subsamples, (self.rounds, len(score))))
        count = each.count().where(self.replicates > 1).to_numpy(float)
        variance = (count - 1) * each.var(ddof=0).to_numpy(float)
        variance += np.nan_to_num(with_other_control - score) ** 2
        margin = stdtrit(self.replicates - 1, (1 + LEVEL) / 2) * np.sqrt(variance)
        # Noise shifts the larger of two values, or a fit at its bound, in proportion to its SD. The
        # subsamples are noisier, so they show how far, and the interval reaches that much further.
        bias = (each.mean().to_numpy(float) - score) / (np.sqrt(count / (count - 1)) - 1)
        return score - margin - np.maximum(bias, 0), score + margin - np.minimum(bias, 0)


def with_control_errors(combinations: pd.DataFrame, plates: pd.DataFrame | None) -> pd.DataFrame:
    """With `control_error`: the standard error of each well's control, from `Panel.plates`."""
    if plates is None or "plate" not in combinations:
        return combinations
    is_used = (plates["kind"] == "control") & (plates["left_out"] == "")
    own = ["plate", "cell_line"]
    errors = plates[is_used].groupby(own, observed=True)["viability"].sem()
    return combinations.join(errors.rename("control_error"), on=own)


def _usual_count(cells: Cells, counts: IntArray) -> IntArray:
    """The most replicates that enough cells have, of each drug alone and of both."""
    usual = np.ones(cells.blocks, np.int64)
    for least in range(2, counts.max(initial=0) + 1):
        usual += np.logical_and.reduce(
            [
                cells.count(kind & (counts >= least)) >= _REPLICATED * cells.count(kind)
                for kind in (*cells.alone, cells.mixed)
            ]
        )
    return usual


def _shared_control_error(blocks: Blocks, shares_plate: BoolArray) -> FloatArray:
    if "control_error" not in blocks.wells:
        return np.zeros(blocks.cells.blocks)
    errors = blocks.wells["control_error"].where(shares_plate, 0)
    return errors.groupby(blocks.cells.block[blocks.cell]).mean().fillna(0).to_numpy(float)


def _independent_groups(blocks: Blocks) -> tuple[IntArray, BoolArray]:
    """Numbers the wells from 0 in each block, and marks those of blocks that are all one group.

    Replicates that share a plate share its controls, and count as one unless they are all there is.
    """
    wells, block = blocks.wells, blocks.cells.block[blocks.cell]
    replicate = _codes(block, wells["replicate"])
    groups, is_one = replicate, np.zeros(len(wells), bool)
    if "plate" in wells:
        joined = _joined_by_plate(replicate, block, wells["plate"])
        is_one = pd.Series(joined).groupby(block).transform("nunique").to_numpy() == 1
        groups = np.where(is_one, replicate, joined)
    return np.asarray(pd.Series(groups).groupby(block).rank(method="dense"), np.int64) - 1, is_one


def _codes(block: IntArray, labels: "pd.Series[str] | pd.Series[int]") -> IntArray:
    codes, distinct = pd.factorize(labels, sort=True, use_na_sentinel=False)
    return np.unique(block * len(distinct) + codes, return_inverse=True)[1]


def _joined_by_plate(replicate: IntArray, block: IntArray, plates: "pd.Series[str]") -> IntArray:
    """For each well, the first replicate to which plates link its own."""
    is_known = (plates.notna() & (plates != "")).to_numpy()
    own, plate = replicate[is_known], _codes(block[is_known], plates[is_known])
    first = np.arange(len(replicate))
    while True:
        on_plate, before = np.full(len(own), len(first)), first.copy()
        np.minimum.at(on_plate, plate, first[own])
        np.minimum.at(first, own, on_plate[plate])
        if (first == before).all():
            return first[replicate]
