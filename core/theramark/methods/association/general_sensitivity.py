"""General levels of drug sensitivity (GLDS; Geeleher et al. 2016), from unrelated drugs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple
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
_ITERATIONS, _TOLERANCE, _TOLERANCE_OF_MANY = 200, 1e-7, 1e-4


@dataclass(frozen=True)
class GeneralSensitivity:
    """`levels` is cell lines by drugs, and NaN for a drug with too few `unrelated` ones."""

    levels: pd.DataFrame
    unrelated: "pd.Series[int]"


def general_sensitivity(panel: Panel, drugs: Sequence[str] | None = None) -> GeneralSensitivity:
    """For each drug, each line's score on the first principal component of the unrelated drugs.

    A drug's scores are the same whichever other `drugs` are asked for. The default is all.
    """
    if panel not in _estimators:
        _estimators[panel] = _Estimator(panel)
    wanted = panel.response.columns if drugs is None else pd.Index(drugs)
    places = panel.response.columns.get_indexer(wanted)
    numbers, within = np.divmod(places, MOST_INFORMING)
    levels, unrelated = np.empty((len(panel.response), places.size)), np.empty(places.size, int)
    for number in np.unique(numbers):
        block, own = _estimators[panel].block(number), numbers == number
        levels[:, own], unrelated[own] = block.levels[:, within[own]], block.unrelated[within[own]]
    return GeneralSensitivity(
        pd.DataFrame(levels, panel.response.index, wanted, copy=False),
        pd.Series(unrelated, wanted).astype(int),
    )


class _Block(NamedTuple):
    levels: FloatArray
    unrelated: IntArray


class _Standardised(NamedTuple):
    """Lines by drugs, with 0 in `values` where a line is not `seen`."""

    values: FloatArray
    seen: FloatArray


class _Estimator:
    """Works on a block of drugs at a time, so that one drug's page waits for no other block."""

    def __init__(self, panel: Panel) -> None:
        self._response, self._sign = panel.response, panel.sign
        self._targets = [{t.casefold() for t in listed} for listed in panel.targets.values()]
        # A synergy score has the two drugs' own effects taken out, so it shows no sensitivity.
        informs = _varies(panel.response) & (not panel.measure.is_synergy)
        self._places = _evenly_spaced(np.flatnonzero(informs), MOST_INFORMING)
        self._informing = self._standardised(self._places)
        self._products = self._informing.values.T @ self._informing.values
        self._blocks: dict[int, _Block] = {}

    def block(self, number: int) -> _Block:
        if number not in self._blocks:
            start, count = number * MOST_INFORMING, len(self._targets)
            self._blocks[number] = self._estimate(np.arange(count)[start : start + MOST_INFORMING])
        return self._blocks[number]

    def _estimate(self, places: IntArray) -> _Block:
        r = _correlations(self._informing, self._standardised(places))
        unrelated = ~((np.abs(r) > RELATED_CORRELATION) | self._share_a_target(places))
        counts, (values, seen) = unrelated.sum(axis=0), self._informing
        components = _many_components if len(self._targets) > MOST_INFORMING else _components
        loadings = components(self._products, unrelated)
        # Least squares on the drugs that a line has, shrunk by one drug's worth towards the mean.
        levels = values @ loadings / (seen @ loadings**2 + 1 / np.maximum(counts, 1))
        levels[:, counts < FEWEST_UNRELATED] = np.nan
        return _Block(levels, counts)

    def _standardised(self, places: IntArray) -> _Standardised:
        response = self._sign * self._response.iloc[:, places].where(np.isfinite)
        standard = ((response - response.mean()) / response.std()).to_numpy(np.float64)
        seen = ~np.isnan(standard) & _varies(response)
        return _Standardised(np.where(seen, standard, 0), seen.astype(np.float64))

    def _share_a_target(self, places: IntArray) -> BoolArray:
        """The informing drugs with those at `places`. Each shares one with itself."""
        rows_of = defaultdict(list)
        for row, place in enumerate(self._places):
            for target in self._targets[place]:
                rows_of[target].append(row)
        shared: BoolArray = np.equal.outer(self._places, places)
        for column, place in enumerate(places):
            shared[[row for t in self._targets[place] for row in rows_of[t]], column] = True
        return shared


_estimators: WeakKeyDictionary[Panel, _Estimator] = WeakKeyDictionary()


def _varies(response: pd.DataFrame) -> BoolArray:
    values = response.to_numpy(np.float64)
    seen = np.isfinite(values)
    highest = values.max(axis=0, where=seen, initial=-np.inf)
    return np.asarray(highest > values.min(axis=0, where=seen, initial=np.inf))


def _evenly_spaced(places: IntArray, most: int) -> IntArray:
    return places if len(places) <= most else places[np.arange(most) * len(places) // most]


@np.errstate(divide="ignore", invalid="ignore")
def _correlations(rows: _Standardised, columns: _Standardised) -> FloatArray:
    """Pairwise-complete, by matrix products: pandas takes seconds for 500 drugs."""
    some, some_seen, (values, seen) = rows.values.T, rows.seen.T, columns
    n, totals, other_totals = some_seen @ seen, some @ seen, some_seen @ values
    squares = some**2 @ seen - totals**2 / n
    other_squares = some_seen @ values**2 - other_totals**2 / n
    r = (some @ values - totals * other_totals / n) / np.sqrt(squares * other_squares)
    return np.where(n >= _FEWEST_SHARED_LINES, r, 0)


def _components(products: FloatArray, members: BoolArray) -> FloatArray:
    """For each column of `members`, the first eigenvector of its part of `products`."""
    vectors = members.astype(np.float64)
    for _ in range(_ITERATIONS):
        previous, vectors = vectors, _step(products, members, vectors)
        if np.abs(vectors - previous).max(initial=0) < _TOLERANCE:
            break
    return vectors


def _many_components(products: FloatArray, members: BoolArray) -> FloatArray:
    """As `_components`. Most parts lack few drugs, and so start almost at their answer."""
    vectors = members * _components(products, np.ones((len(products), 1), bool))
    moving = np.arange(members.shape[1])
    for _ in range(_ITERATIONS):
        previous = vectors[:, moving]
        vectors[:, moving] = stepped = _step(products, members[:, moving], previous)
        moving = moving[np.abs(stepped - previous).max(axis=0) >= _TOLERANCE_OF_MANY]
        if not moving.size:
            break
    return vectors


def _step(products: FloatArray, members: BoolArray, vectors: FloatArray) -> FloatArray:
    stepped = members * (products @ vectors)
    stepped /= np.maximum(np.linalg.norm(stepped, axis=0), 1e-300)
    return stepped
