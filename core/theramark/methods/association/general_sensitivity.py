"""General levels of drug sensitivity (GLDS; Geeleher et al. 2016), from unrelated drugs."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.panel import Panel

FEWEST_UNRELATED = 10
RELATED_CORRELATION = 0.7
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
    alike = np.abs(_correlations(standard, seen)) > RELATED_CORRELATION
    unrelated = ~(alike | _share_a_target(panel)) & varies[:, None]
    counts = unrelated.sum(axis=0)
    loadings = _first_components(standard.T @ standard, unrelated)
    # Least squares on the drugs that a line has, shrunk by one drug's worth towards the mean.
    levels = standard @ loadings / (seen @ loadings**2 + 1 / np.maximum(counts, 1))
    levels[:, counts < FEWEST_UNRELATED] = np.nan
    return GeneralSensitivity(
        pd.DataFrame(levels, index=response.index, columns=response.columns),
        pd.Series(counts, index=response.columns),
    )


@np.errstate(divide="ignore", invalid="ignore")
def _correlations(values: FloatArray, seen: FloatArray) -> FloatArray:
    """Pairwise-complete, by matrix products: pandas takes seconds for 500 drugs."""
    n, totals = seen.T @ seen, values.T @ seen
    squares = (values**2).T @ seen - totals**2 / n
    r = (values.T @ values - totals * totals.T / n) / np.sqrt(squares * squares.T)
    return np.where(n >= _FEWEST_SHARED_LINES, r, 0)


def _share_a_target(panel: Panel) -> BoolArray:
    targets = [{target.casefold() for target in listed} for listed in panel.targets.values()]
    shared: BoolArray = np.array(
        [[not one.isdisjoint(other) for other in targets] for one in targets]
    )
    return shared | np.eye(len(targets), dtype=bool)


def _first_components(products: FloatArray, members: BoolArray) -> FloatArray:
    """For each column of `members`, the first eigenvector of its part of `products`."""
    vectors = members.astype(np.float64)
    for _ in range(_ITERATIONS):
        previous, vectors = vectors, members * (products @ vectors)
        vectors /= np.maximum(np.linalg.norm(vectors, axis=0), 1e-300)
        if np.abs(vectors - previous).max(initial=0) < _TOLERANCE:
            break
    return vectors
