"""General levels of drug sensitivity (GLDS; Geeleher et al. 2016), from unrelated drugs."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.panel import Panel

FEWEST_UNRELATED = 10
RELATED_CORRELATION = 0.7
# The work grows with the square of this, and further drugs hardly change the estimate.
MOST_INFORMING = 600
_FEWEST_SHARED_LINES = 5
_ITERATIONS, _TOLERANCE = 200, 1e-7


@dataclass(frozen=True)
class GeneralSensitivity:
    """`levels` is cell lines by drugs, and NaN for a drug with too few `unrelated` ones."""

    levels: pd.DataFrame
    unrelated: "pd.Series[int]"


_known: WeakKeyDictionary[Panel, GeneralSensitivity] = WeakKeyDictionary()


def general_sensitivity(panel: Panel) -> GeneralSensitivity:
    """For each drug, each line's score on the first principal component of the unrelated drugs."""
    if panel not in _known:
        _known[panel] = _estimate(panel)
    return _known[panel]


def _estimate(panel: Panel) -> GeneralSensitivity:
    response = panel.sign * panel.response.where(np.isfinite)
    varies = (response.max() > response.min()).to_numpy()
    standard = ((response - response.mean()) / response.std()).to_numpy()
    seen = (~np.isnan(standard) & varies).astype(np.float64)
    standard = np.where(seen, standard, 0)
    informing = _evenly_spaced(np.flatnonzero(varies), MOST_INFORMING)
    alike = np.abs(_correlations(standard, seen, informing)) > RELATED_CORRELATION
    unrelated = ~(alike | _share_a_target(panel, informing))
    counts = unrelated.sum(axis=0)
    standard, seen = standard[:, informing], seen[:, informing]
    loadings = _first_components(standard.T @ standard, unrelated)
    # Least squares on the drugs that a line has, shrunk by one drug's worth towards the mean.
    levels = standard @ loadings / (seen @ loadings**2 + 1 / np.maximum(counts, 1))
    levels[:, counts < FEWEST_UNRELATED] = np.nan
    return GeneralSensitivity(
        pd.DataFrame(levels, index=response.index, columns=response.columns),
        pd.Series(counts, index=response.columns),
    )


def _evenly_spaced(places: IntArray, most: int) -> IntArray:
    return places if len(places) <= most else places[np.arange(most) * len(places) // most]


@np.errstate(divide="ignore", invalid="ignore")
def _correlations(values: FloatArray, seen: FloatArray, rows: IntArray) -> FloatArray:
    """Of the drugs at `rows` with all. Pairwise-complete, by products: pandas takes seconds."""
    some, some_seen = values[:, rows].T, seen[:, rows].T
    n, totals, other_totals = some_seen @ seen, some @ seen, some_seen @ values
    squares = some**2 @ seen - totals**2 / n
    other_squares = some_seen @ values**2 - other_totals**2 / n
    r = (some @ values - totals * other_totals / n) / np.sqrt(squares * other_squares)
    return np.where(n >= _FEWEST_SHARED_LINES, r, 0)


def _share_a_target(panel: Panel, rows: IntArray) -> BoolArray:
    """The drugs at `rows` with all. Each shares one with itself."""
    targets = [{target.casefold() for target in listed} for listed in panel.targets.values()]
    shared = np.zeros((len(rows), len(targets)), dtype=bool)
    for at, row in enumerate(rows):
        shared[at] = [not targets[row].isdisjoint(other) for other in targets]
        shared[at, row] = True
    return shared


def _first_components(products: FloatArray, members: BoolArray) -> FloatArray:
    """For each column of `members`, the first eigenvector of its part of `products`."""
    vectors = members.astype(np.float64)
    for _ in range(_ITERATIONS):
        previous, vectors = vectors, members * (products @ vectors)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=0), 1e-300)
        if np.abs(vectors - previous).max(initial=0) < _TOLERANCE:
            break
    return vectors
