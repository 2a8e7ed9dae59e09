"""A block of drugs against a whole layer. Features with no gap share their work between drugs."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.association.design import Design, Features
from theramark.methods.association.scan import Estimates, heavily_tied, run_test
from theramark.methods.association.statistics import (
    MANY_RANKS,
    Method,
    Test,
    correlation,
    correlation_p,
)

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
# A sum of products of doubled ranks reaches n³/3. Drugs with more lines go pair by pair.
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
    # The shared path cannot check p against shuffling, which ties or few lines call for.
    apart = heavily_tied(design.responses) | (responses.n < MANY_RANKS)
    apart |= responses.n > _MOST_LINES_IN_32_BITS
    everyone = np.ones(len(apart), bool)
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
            ("spearman", apart, ~gaps & ~binary),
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
        member = np.equal.outer(np.arange(design.tissues.max() + 1), design.tissues)
        sizes = member @ seen
        inverse_sizes = 1 / np.maximum(sizes, 1)
        tissue_means = member @ ranks * inverse_sizes
        # The features' ranks are centred, so these need not be, and 0 can stand for a gap.
        whole = (ranks + seen * (self.n + 1)).astype(np.int32)
        self.groups = list(zip(*map(_in_lanes, (whole, tissue_means, inverse_sizes)), strict=True))
        self.degrees_within = self.n - np.count_nonzero(sizes, axis=0) - 1
        squares = (ranks**2).sum(axis=0)
        self.rank_squares = _left(squares, 0)
        self.squares_within = _left(squares, (tissue_means**2 * sizes).sum(axis=0))

    def against(self, features: Features, block: slice) -> Estimates:
        """Features by drugs. The values of features that have gaps mean nothing."""
        raw, within = self._spearman(features, block)
        p = correlation_p(raw, self.n - 2)
        return {
            "n": np.broadcast_to(self.n, raw.shape),
            "spearman": raw,
            "pearson": np.where(np.isnan(raw), np.nan, self._pearson(features, block)),
            "p_value": p,
            "p_textbook": p,
            "effect_beyond_tissue": within,
            "p_beyond_tissue": correlation_p(within, self.degrees_within),
        }

    def _pearson(self, features: Features, block: slice) -> FloatArray:
        values = features.values[block]
        # Taking off the median spares the sums of squares from cancelling.
        middle = features.orders[block, features.measured.sum() // 2, None]
        x = values - np.take_along_axis(values, middle, axis=1)
        x[:, ~features.measured] = 0
        xy, totals = np.hsplit(x @ self.centred_and_seen, 2)
        x *= x
        xx = _left(x @ self.seen, totals**2 / np.maximum(self.n, 1))
        return correlation(xy, xx, self.squares, self.n, self.n - 2)

    def _spearman(self, features: Features, block: slice) -> tuple[FloatArray, FloatArray]:
        from theramark.methods.association.rank_kernel import LANES, rank_sums

        values, orders, n = features.values[block], features.orders[block], self.n
        sums = np.zeros((len(self.groups), len(values), 4, LANES))
        for (ranks, *by_tissue), out in zip(self.groups, sums, strict=True):
            totals = np.empty((len(by_tissue[0]) + 2, LANES), np.int32)
            rank_sums(values, orders, ranks, self.tissues, *by_tissue, totals, out)
        by_drug = sums.transpose(2, 1, 0, 3).reshape(4, len(values), -1)[:, :, : len(n)]
        xy, ties, xy_between, xx_between = by_drug
        xx = (n**3 - n) / 3 - ties
        within = (xy - xy_between, _left(xx, xx_between), self.squares_within)
        return (
            correlation(xy, _left(xx, 0), self.rank_squares, n, n - 2),
            correlation(*within, n, self.degrees_within),
        )


def _in_lanes(values: np.ndarray) -> list[np.ndarray]:
    """The columns in groups as wide as the kernel's, the last filled up with zeros."""
    from theramark.methods.association.rank_kernel import LANES

    padded = np.pad(values, [(0, 0), (0, -values.shape[1] % LANES)])
    return [np.ascontiguousarray(group) for group in np.hsplit(padded, padded.shape[1] // LANES)]


def _left(squares: FloatArray, explained: FloatArray | float) -> FloatArray:
    left = squares - explained
    return np.where(left > _NOTHING_LEFT * squares, left, np.nan)
