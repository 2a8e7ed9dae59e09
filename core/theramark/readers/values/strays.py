"""Rows and columns of a layer that hold no measurements of it, and would upset its scale."""

import re

import numpy as np

from theramark.arrays import BoolArray, FloatArray
from theramark.readers.text import likeness
from theramark.readers.values.grid import Grid, all_whole
from theramark.wording import listed

_COVARIATE = re.compile(
    r"tmb|mutation(al)?.?(burden|count|load)|lib(rary)?.?size|(size|norm).?factors?|rin"
    r"|(total|mapped).?(reads|counts)",
    re.IGNORECASE,
)
_MOST_STRAYS, _OTHERS_FOR_EACH, _FEWEST_FEATURES = 5, 5, 10


def drop_strays(grid: Grid, sample: FloatArray, limit: float) -> None:
    """Such as a column of transcript lengths among lines, or of library sizes among genes."""
    if len(grid.features) < _FEWEST_FEATURES:
        return
    lines = grid.keep_lines(~_alone_above(sample.T, limit))
    grid.account.leave_out("cell line", "far larger values than all the others", lines)
    covariates = _if_few(np.array([bool(_COVARIATE.fullmatch(name)) for name in grid.features]))
    features = (
        grid.keep_features(~covariates)
        if covariates.any() and likeness.are_genes(grid.features)
        else []
    )
    grid.account.leave_out("feature", "a fact about the sample, among genes", features)
    if lines or features:
        grid.whole = grid.whole or all_whole(grid.values)
        grid.account.warnings.append(
            f"Left out as unlike the file's measurements: {listed([*lines, *features])}."
        )


def without_odd_features(grid: Grid, sample: FloatArray, limit: float) -> FloatArray:
    """The sample to judge the scale by, without a few large features named unlike genes."""
    if len(sample) < len(grid.features) or not (odd := _alone_above(sample, limit)).any():
        return sample
    names = [grid.features[at] for at in np.flatnonzero(odd)]
    if any(map(likeness.SYMBOL.fullmatch, names)) or not likeness.are_genes(grid.features):
        return sample
    grid.account.warnings.append(
        f"Far larger than the genes' values, and no guide to their scale: {listed(names)}."
    )
    return sample[~odd]


def without_odd_lines(grid: Grid, sample: FloatArray, limit: float) -> FloatArray:
    """The sample without a few columns that alone pass the limit, as a statistic's would."""
    above = (sample > limit).sum(axis=0)
    odd = _if_few(above > 0)
    if not odd.any() or above.max() < max(3, len(sample) / 10):
        return sample
    names = [grid.lines[at] for at in np.flatnonzero(odd)]
    grid.account.warnings.append(
        f"Far larger than the other lines' values, and no guide to their scale: {listed(names)}."
    )
    return sample[:, ~odd]


def _alone_above(rows: FloatArray, limit: float) -> BoolArray:
    """The few rows that are nearly all above a limit which no other row passes."""
    above = (rows > limit).sum(axis=1)
    found = _if_few(above > 4 * (rows <= limit).sum(axis=1))
    return found & (not above[~found].any())


def _if_few(found: BoolArray) -> BoolArray:
    count = int(found.sum())
    return found & (count <= _MOST_STRAYS and len(found) - count >= _OTHERS_FOR_EACH * count)
