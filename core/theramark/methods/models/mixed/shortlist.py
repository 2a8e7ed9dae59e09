"""The few features that may be a drug's markers, found by one matrix product for all drugs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.models.mixed.features import FEWEST_CARRIERS, FoldFeatures
from theramark.methods.models.mixed.single_effects import FOR_PREDICTING, Prior, SingleEffects

FEWEST_LISTED, MOST_LISTED = 48, 500
# Beyond the fewest, a feature is listed if its odds against no effect are at least this.
_LEAST_ODDS = 0.002
# Neighbouring genes' copy numbers can fill a list, and leave no room for their rest or for others.
_MOST_IN_A_BLOCK, _CORRELATION_IN_A_BLOCK, _LINES_COMPARED = 2000, 0.9, 100
# Of an effect: one in the middle of those that the fits allow.
_PRIOR_VARIANCE = 0.04
# Lengths are estimated from so many random directions, to about an eighth. They only rank features.
_DIRECTIONS = 128


@dataclass(frozen=True, eq=False)
class Shortlist:
    """`places` are in the fold's `kept`, and `values` is all of its lines by them."""

    places: IntArray
    values: FloatArray
    priors: FloatArray
    unlisted: float = 0.0
    # Whether an effect is more likely than none.
    is_promising: bool = False

    def fit(self, gram: FloatArray, freedom: float, prior: Prior = FOR_PREDICTING) -> SingleEffects:
        """`gram` has the whitened products of these features and, last, of the response."""
        # Two more lines of plain noise keep a perfect fit from dividing by zero.
        sums = gram[:-1, :-1], gram[-1, :-1].copy(), gram[-1, -1] + 2, freedom + 2
        return SingleEffects.of(*sums, self.priors, prior, self.unlisted)


class Screen:
    """Scores features under the typical covariance, which `whitener` undoes."""

    def __init__(self, features: FoldFeatures, whitener: FloatArray) -> None:
        self._features, self._whitener = features, whitener
        self._lengths: FloatArray | None = None
        layers, sizes = np.unique(features.layer_of, return_counts=True)
        # Each layer is as likely to hold an effect, however many features it has.
        self._priors = np.repeat(1 / (layers.size * sizes), sizes)

    def shortlists(self, solved: FloatArray, measured: BoolArray) -> Iterator[Shortlist]:
        """Both are drugs by training lines. `solved` is responses times the inverse covariance."""
        scores, lengths = self._scores(solved)
        for products, own in zip(scores, measured, strict=True):
            variances = 1 / (1 / _PRIOR_VARIANCE + lengths * own.mean())
            evidence = np.exp((variances * products**2 / 2).clip(max=600))
            yield self._best(self._priors * np.sqrt(variances / _PRIOR_VARIANCE) * evidence, own)

    def _scores(self, solved: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Drugs by features, and each feature's squared length once whitened."""
        if len(solved) == 1 and self._lengths is not None:
            return self._features.products(solved[0])[None], self._lengths
        count = self._features.kept.size
        scores, lengths = np.empty((len(solved), count)), np.empty(count)
        sketch = self._sketch() if self._lengths is None and count else None
        for places, values in self._features.training_blocks():
            scores[:, places] = solved @ values.T
            if sketch is not None:
                sketched = values @ sketch.T
                lengths[places] = np.vecdot(sketched, sketched)
        if self._lengths is None:
            self._lengths = lengths
        return scores, self._lengths

    def _sketch(self) -> FloatArray:
        lines = len(self._whitener)
        if lines <= _DIRECTIONS:
            return self._whitener
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (_DIRECTIONS, lines))
        return np.asarray(signs @ self._whitener / np.sqrt(_DIRECTIONS))

    def _best(self, odds: FloatArray, own: BoolArray) -> Shortlist:
        is_listed = _passing(odds)
        values = self._features.standardised(np.flatnonzero(is_listed))
        if odds.sum() > 1 and not is_listed.all():
            compared = np.flatnonzero(own)[:: 1 + int(own.sum()) // _LINES_COMPARED]
            if (block := _block_among(values[compared])) is not None:
                is_listed = self._with_whole(block, compared, odds)
                values = self._features.standardised(np.flatnonzero(is_listed))
        places = np.flatnonzero(is_listed)
        # A mutation needs its carriers among the lines that this drug was tested on.
        trained = values[: own.size][own]
        rarer = np.minimum((trained > 0).sum(axis=0), (trained < 0).sum(axis=0))
        usable = ~self._features.binary[places] | (rarer >= FEWEST_CARRIERS)
        places, unlisted = places[usable], min(float(odds.sum(where=~is_listed)), 1.0)
        is_promising = bool(odds[places].sum() > 2)
        return Shortlist(places, values[:, usable], self._priors[places], unlisted, is_promising)

    def _with_whole(self, block: FloatArray, compared: IntArray, odds: FloatArray) -> BoolArray:
        """The features that are like `block` on those lines, and a list's worth of the others."""
        places = np.flatnonzero(_highest(odds, _MOST_IN_A_BLOCK))
        values = _directions(self._features.standardised(places)[compared])
        is_in_block = np.zeros(odds.size, bool)
        is_in_block[places] = np.abs(block @ values) >= _CORRELATION_IN_A_BLOCK
        return is_in_block | _passing(np.where(is_in_block, 0, odds))


def _passing(odds: FloatArray) -> BoolArray:
    count = int(np.count_nonzero(odds >= _LEAST_ODDS))
    return _highest(odds, min(max(count, FEWEST_LISTED), MOST_LISTED))


def _highest(odds: FloatArray, count: int) -> BoolArray:
    """Features with the same values come in together."""
    least = np.partition(odds, -count)[-count] if count < odds.size else 0
    return odds >= least * (1 - 1e-9)


def _block_among(values: FloatArray) -> FloatArray | None:
    """The direction of the most typical feature, if a third of them are much like it."""
    values = _directions(values)
    typical = values[:, np.argmax(values.sum(axis=1) @ values)]
    alike = np.count_nonzero(np.abs(typical @ values) >= _CORRELATION_IN_A_BLOCK)
    return typical if 3 * alike >= values.shape[1] else None


def _directions(values: FloatArray) -> FloatArray:
    """Of lines by features, whose products are then correlations."""
    values = values - values.mean(axis=0)
    return np.asarray(values / np.linalg.norm(values, axis=0).clip(1e-9))
