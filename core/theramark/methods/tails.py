"""Tails of a quadratic form, and of the sum of a few values drawn from each of some groups."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.significance import SMALLEST_P

_HALVINGS = 40
# Beyond so many, they take longer than all else.
_MOST_EIGENVALUES = 250


class QuadraticForm:
    """Of `z @ matrix @ z`, where `z` has `degrees` dimensions and points in any direction alike.

    Its squared length is `degrees` too. The eigenvalues are `weights`, taken `counts` times.
    """

    def __init__(self, matrix: FloatArray, degrees: int) -> None:
        size = np.sqrt(np.vdot(matrix, matrix) / degrees)
        self._unit = size * degrees
        if len(matrix) > _MOST_EIGENVALUES:
            scaled = np.multiply(matrix, 1 / size, dtype=np.float32)
            self.weights, self.counts = _three_weights(scaled, degrees)
        else:
            weights = np.linalg.eigvalsh(matrix) / size
            self.weights = weights[np.argsort(-np.abs(weights))[:degrees]]
            self.counts = np.ones(degrees)

    @np.errstate(divide="ignore", invalid="ignore")
    def chance_above(self, values: FloatArray) -> FloatArray:
        """By saddlepoint (Kuonen 1999)."""
        weights = self.weights[:, None] - values / self._unit
        lowest, highest = weights.min(axis=0), weights.max(axis=0)
        low, high = 0.5 / lowest, 0.5 / highest
        for _ in range(_HALVINGS):
            point = (low + high) / 2
            tilted = weights / (1 - 2 * point * weights)
            is_above = self.counts @ tilted > 0
            low, high = np.where(is_above, low, point), np.where(is_above, point, high)
        w = np.sign(point) * np.sqrt((self.counts @ np.log1p(-2 * point * weights)).clip(0))
        u = point * np.sqrt(2 * self.counts @ tilted**2)
        z = np.where(np.abs(w) < 1e-3, 0, w + np.log(u / w) / w)
        return np.select([lowest >= 0, highest <= 0], [1, 0], special.ndtr(-z)).clip(SMALLEST_P)


def _three_weights(matrix: SingleArray, degrees: int) -> tuple[FloatArray, FloatArray]:
    """With the eigenvalues' first four moments. One is the largest eigenvalue, which makes the far
    tail err on the large side (Gauss-Radau quadrature)."""
    from scipy.optimize import nnls  # Slow to load, and every process would.
    from scipy.sparse.linalg import eigsh

    square = matrix @ matrix.T
    traces = [
        matrix.diagonal(),
        square.diagonal(),
        *(np.vecdot(square, m) for m in (matrix, square)),
    ]
    moments = np.append(degrees, np.sum(traces, axis=1, dtype=np.float64))
    start = np.random.default_rng(0).normal(size=len(matrix))
    top = 1.001 * eigsh(matrix, 1, which="LA", v0=start, tol=1e-3)[0].item()
    rest = top * moments[:-1] - moments[1:]
    factors = np.linalg.lstsq([rest[:2], rest[1:3]], -rest[2:])[0]
    weights = np.append(np.roots([1, *factors[::-1]]).real, top)
    return weights, nnls(np.vander(weights, increasing=True).T, moments[:3])[0]


class DrawnSums:
    """Exact, for up to `most` of each group's whole numbers, drawn without replacement."""

    def __init__(self, groups: Sequence[IntArray], most: int) -> None:
        self._groups, self._most = groups, most
        self._ways: dict[int, FloatArray] = {}

    def p_values(self, drawn: IntArray, sums: IntArray) -> FloatArray:
        """Twice the smaller tail, when so many are `drawn` from each group."""
        chances, least = np.ones(1), 0
        for group in np.flatnonzero(drawn).tolist():
            values, count = self._groups[group], drawn[group]
            ways = self._ways_of(group)[count, : count * np.ptp(values) + 1]
            chances, least = np.convolve(chances, ways / ways.sum()), least + count * values.min()
        tails = np.minimum(chances.cumsum(), chances[::-1].cumsum()[::-1])
        return np.asarray(2 * tails[sums - least]).clip(max=1)

    def least_p_values(self, drawn: IntArray) -> FloatArray:
        """Of the largest or smallest sum, for each row of `drawn`, which may exceed `most`."""
        logs = np.zeros((2, len(drawn)))
        for values, counts in zip(self._groups, drawn.T, strict=True):
            every = np.arange(values.size + 1)
            for side, ordered in enumerate((np.sort(values), np.sort(-values))):
                # Only among those that tie with the last one drawn is there a choice.
                last = np.append(ordered[0], ordered)
                before, through = (ordered.searchsorted(last, end) for end in ("left", "right"))
                chances = _log_ways(through - before, every - before) - _log_ways(every[-1], every)
                logs[side] += chances[counts]
        return np.asarray(2 * np.exp(logs.min(axis=0))).clip(SMALLEST_P, 1)

    def _ways_of(self, group: int) -> FloatArray:
        """To reach each sum, by the number drawn, counting values from the group's least."""
        if group not in self._ways:
            values = self._groups[group] - self._groups[group].min()
            size = self._most * values.max() + 1
            ways = self._ways[group] = np.zeros((self._most + 1, size))
            ways[0, 0] = 1
            for value in values.tolist():
                ways[1:, value:] += ways[:-1, : size - value]
        return self._ways[group]


def _log_ways(among: IntArray, drawn: IntArray) -> FloatArray:
    return np.asarray(-np.log(among + 1) - special.betaln(among - drawn + 1, drawn + 1))
