"""A block of drugs against a whole layer. Features with no gap share their work between drugs."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.association.design import Design, Features
from theramark.methods.association.scan import Estimates, heavily_tied, run_test
from theramark.methods.association.statistics import Method, Test, correlation, correlation_p

STATISTICS = (
    "n",
    "spearman",
    "pearson",
    "difference",
    "p_value",
    "p_textbook",
    "effect_beyond_tissue",
    "p_beyond_tissue",
)
# Few enough that a block's sums stay in the processor's cache.
_FEATURES_AT_ONCE = 256
# A sum of products of doubled ranks reaches n³/3, and 32-bit arithmetic is twice as quick.
_MOST_LINES_IN_32_BITS = 1800
# Sums of squares are differences here, so this share of the whole is rounding error.
_NOTHING_LEFT = 1e-11


def layer_statistics(
    features: Features, design: Design, method: Method, progress: Callable[[float], None]
) -> Estimates:
    """Each of `STATISTICS`, drugs by features. The p-values are `method`'s, or Welch's for 0/1."""
    shape = (len(design.responses), len(features.names))
    found = {name: np.full(shape, np.nan) for name in STATISTICS}
    responses = _Responses(design)
    # The shared path cannot check p against shuffling, which heavily tied responses call for.
    tied = heavily_tied(design.responses)
    everyone = np.ones(len(tied), bool)
    for start in range(0, shape[1], _FEATURES_AT_ONCE):
        progress(start / shape[1])
        block = slice(start, start + _FEATURES_AT_ONCE)
        part = {name: values[:, block] for name, values in found.items()}
        gaps, binary = ~features.complete[block], features.binary[block]
        if not gaps.all():
            for name, values in responses.against(features, block).items():
                part[name][:] = values.T
        pair_by_pair: list[tuple[Test, BoolArray, BoolArray]] = [
            ("spearman", everyone, gaps),
            ("spearman", tied, ~gaps & ~binary),
            ("pearson", everyone, gaps | (~binary & (method == "pearson"))),
            ("welch", everyone, binary),
        ]
        for test, drugs, taken in pair_by_pair:
            if drugs.any() and taken.any():
                some = Design(design.responses[drugs], design.tissues)
                stages = run_test(features, start + np.flatnonzero(taken), some, test)
                for name, values in _reported(stages, test, method).items():
                    part[name][np.ix_(drugs, taken)] = values
    return found


def _reported(stages: list[Estimates], test: Test, method: Method) -> Estimates:
    raw, adjusted = stages
    effect: Estimates = (
        {"difference": raw["difference"]} if test == "welch" else {test: raw["effect"]}
    )
    if test not in (method, "welch"):
        return {"n": raw["n"], **effect}
    return {
        **effect,
        **{name: raw[name] for name in ("n", "p_value", "p_textbook")},
        "effect_beyond_tissue": adjusted["effect"],
        "p_beyond_tissue": adjusted["p_value"],
    }


class _Responses:
    """What the features with no gap share. Matrices are lines, or tissues, by drugs."""

    def __init__(self, design: Design) -> None:
        table = pd.DataFrame(design.responses.T)
        seen = table.notna().to_numpy(np.float64)
        varies = (table.max() > table.min()).to_numpy()
        centred = (table - table.mean()).fillna(0).to_numpy()
        self.n, self.tissues = seen.sum(axis=0), design.tissues
        self.seen, self.centred_and_seen = seen, np.hstack([centred, seen])
        self.squares = np.where(varies, (centred**2).sum(axis=0), np.nan)

        ranks = (2 * table.rank() - self.n - 1).fillna(0).to_numpy()
        narrow = self.n.max() <= _MOST_LINES_IN_32_BITS
        whole, self.sum_type = ("int16", "int32") if narrow else ("int64", "int64")
        self.whole = [np.ascontiguousarray(values, whole) for values in (seen, ranks)]
        member = np.equal.outer(np.arange(design.tissues.max() + 1), design.tissues)
        sizes = member @ seen
        self.inverse_sizes = 1 / np.maximum(sizes, 1)
        self.tissue_means = member @ ranks * self.inverse_sizes
        self.degrees_within = self.n - np.count_nonzero(sizes, axis=0) - 1
        squares = (ranks**2).sum(axis=0)
        self.rank_squares = _left(squares, 0)
        self.squares_within = _left(squares, (self.tissue_means**2 * sizes).sum(axis=0))

    def against(self, features: Features, block: slice) -> Estimates:
        """Features by drugs. The values of features that have gaps mean nothing."""
        raw, within = self._spearman(features, block)
        n = np.broadcast_to(self.n, raw.shape)
        p = correlation_p(raw, n - 2)
        return {
            "n": n,
            "spearman": raw,
            "pearson": np.where(np.isnan(raw), np.nan, self._pearson(features, block)),
            "p_value": p,
            "p_textbook": p,
            "effect_beyond_tissue": within,
            "p_beyond_tissue": correlation_p(within, np.broadcast_to(self.degrees_within, n.shape)),
        }

    def _pearson(self, features: Features, block: slice) -> FloatArray:
        values = features.values[block]
        # Taking off one line's value spares the sums of squares from cancelling.
        x = values - values[:, self.seen.sum(axis=1).argmax(), None]
        x[:, ~features.measured] = 0
        xy, totals = np.hsplit(x @ self.centred_and_seen, 2)
        x *= x
        xx = _left(x @ self.seen, totals**2 / np.maximum(self.n, 1))
        return correlation(xy, xx, self.squares, self.n, self.n - 2)

    def _spearman(self, features: Features, block: slice) -> tuple[FloatArray, FloatArray]:
        from theramark.methods.association.rank_kernel import rank_sums

        values, (seen, ranks), n = features.values[block], self.whole, self.n
        xy = np.zeros((len(values), len(n)), self.sum_type)
        totals = np.zeros((len(values), *self.inverse_sizes.shape), self.sum_type)
        ties = np.zeros(xy.shape)
        below = np.zeros((len(seen) + 1, len(n)), seen.dtype)
        runs = np.empty((len(seen), 2), np.uint32)
        orders = features.orders[block]
        rank_sums(values, orders, seen, ranks, self.tissues, below, runs, xy, totals, ties)
        by_tissue = totals.astype(np.float64)
        xy_between = np.einsum("ftd,td->fd", by_tissue, self.tissue_means)
        by_tissue *= by_tissue
        # The kernel's ranks are 1, 3, 5, ..., whose mean is n.
        xx_between = np.einsum("ftd,td->fd", by_tissue, self.inverse_sizes) - n**3
        xx = (n**3 - n - ties) / 3
        within = (xy - xy_between, _left(xx, xx_between), self.squares_within)
        return (
            correlation(xy.astype(np.float64), _left(xx, 0), self.rank_squares, n, n - 2),
            correlation(*within, n, self.degrees_within),
        )


def _left(squares: FloatArray, explained: FloatArray | float) -> FloatArray:
    left = squares - explained
    return np.where(left > _NOTHING_LEFT * squares, left, np.nan)
