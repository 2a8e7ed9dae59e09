"""A block of drugs against a whole layer. Features with no gap share their work between drugs."""

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, aligned
from theramark.methods.association.scan import Design, Estimates, Features, checked_below, run_test
from theramark.methods.association.spreads import raw_weights, widening
from theramark.methods.association.statistics import (
    Method,
    Test,
    Untested,
    correlation,
    correlation_p,
    why_untested,
)
from theramark.methods.progress import Progress

STATISTICS = (
    "n",
    "spearman",
    "pearson",
    "difference",
    "p_value",
    "p_textbook",
    "effect_beyond_tissue",
    "p_beyond_tissue",
    "left_out",
    "left_out_beyond_tissue",
)
# Few enough that a block's sums stay in the processor's cache.
_FEATURES_AT_ONCE = 512
# A sum of products of doubled ranks reaches n³/3. Drugs with more lines go pair by pair.
_MOST_LINES_IN_32_BITS = 1800
# Sums of squares are differences here, so this share of the whole is rounding error.
_NOTHING_LEFT = 1e-11


def layer_statistics(
    features: Features, design: Design, method: Method, progress: Progress
) -> Estimates:
    """Each of `STATISTICS`, drugs by features. The p-values are `method`'s, or Welch's for 0/1."""
    shape = (len(design.responses), len(features.names))
    found = {name: np.full(shape, np.nan) for name in STATISTICS}
    if not design.tissues.size:
        untested = ("left_out", "left_out_beyond_tissue")
        found |= {name: np.full(shape, float(Untested.FEW_LINES)) for name in untested}
        return found | {"n": np.zeros(shape)}
    responses = _Responses(design)
    apart = responses.n > _MOST_LINES_IN_32_BITS
    everyone = np.ones(len(apart), bool)
    for start in range(0, shape[1], _FEATURES_AT_ONCE):
        progress(start / shape[1])
        block = slice(start, start + _FEATURES_AT_ONCE)
        part = {name: values[:, block] for name, values in found.items()}
        gaps, binary = ~features.complete[block], features.binary[block]
        if not gaps.all():
            for name, values in responses.against(features, block).items():
                part[name][:] = values.T
        needs_pearson = gaps | (~binary & (method == "pearson"))
        pair_by_pair: list[tuple[Test, BoolArray, BoolArray]] = [
            ("spearman", everyone, gaps),
            ("spearman", apart, ~gaps),
            ("pearson", apart, ~needs_pearson),
            ("pearson", everyone, needs_pearson),
            ("welch", everyone, binary),
        ]
        for test, drugs, taken in pair_by_pair:
            if drugs.any() and taken.any():
                some = Design(design.responses[drugs], design.tissues)
                stages = run_test(features, start + np.flatnonzero(taken), some, test)
                for name, values in _reported(stages, test, method).items():
                    part[name][np.ix_(drugs, taken)] = values
    if method == "spearman":
        _check_small(found, features, design, ~apart)
    return found


def _check_small(found: Estimates, features: Features, design: Design, shared: BoolArray) -> None:
    """The shared path cannot check p against shuffling, so the few small ones go pair by pair."""
    names, limits = ("p_value", "p_beyond_tissue"), checked_below(design.responses, "spearman")
    unchecked = features.complete & ~features.binary
    for drug in np.flatnonzero(shared):
        smaller = np.fmin(*(found[name][drug] for name in names))
        rows = np.flatnonzero(unchecked & (smaller < limits[drug]))
        if rows.size:
            alone = Design(design.responses[drug : drug + 1], design.tissues)
            for name, stage in zip(names, run_test(features, rows, alone, "spearman"), strict=True):
                found[name][drug, rows] = stage["p_value"][0]


def _reported(stages: list[Estimates], test: Test, method: Method) -> Estimates:
    raw, adjusted = stages
    effect: Estimates = (
        {"difference": raw["difference"]} if test == "welch" else {test: raw["effect"]}
    )
    if test not in (method, "welch"):
        return {"n": raw["n"], **effect}
    return {
        **effect,
        **{name: raw[name] for name in ("n", "p_value", "p_textbook", "left_out")},
        "effect_beyond_tissue": adjusted["effect"],
        "p_beyond_tissue": adjusted["p_value"],
        "left_out_beyond_tissue": adjusted["left_out"],
    }


class _Responses:
    """What the features with no gap share. Matrices are lines, or tissues, by drugs."""

    def __init__(self, design: Design) -> None:
        table = pd.DataFrame(design.responses.T)
        seen = table.notna().to_numpy(np.float64)
        varies = (table.max() > table.min()).to_numpy()
        centred = (table - table.mean()).fillna(0).to_numpy()
        self.n, self.centred, self.by_tissue = seen.sum(axis=0), centred, design.by_tissue
        # Zero but for rounding, which a feature's large mean would multiply.
        self.centred_totals = centred.sum(axis=0)
        self.starts = np.r_[0, np.bincount(design.tissues).cumsum()].astype(np.uint32)
        self.squares = np.where(varies, (centred**2).sum(axis=0), np.nan)

        ranks = (2 * table.rank() - self.n - 1).fillna(0).to_numpy()
        member = np.equal.outer(np.arange(design.tissues.max() + 1), design.tissues)
        sizes = member @ seen
        inverse_sizes = 1 / np.maximum(sizes, 1)
        tissue_means = member @ ranks * inverse_sizes
        # The features' ranks are centred, so these need not be, and 0 can stand for a gap.
        whole = (ranks + seen * (self.n + 1)).astype(np.int16)
        about_all = member @ ranks**2
        within = about_all - tissue_means**2 * sizes
        weights = [tissue_means, inverse_sizes, *raw_weights(sizes, within, about_all)]
        weights.append(within / np.maximum(sizes - 1, 1))
        self.groups = list(zip(_in_lanes(whole), _in_lanes(np.stack(weights, 1)), strict=True))
        self.own_ranks = aligned(self.groups[0][0])
        self.degrees_within = self.n - np.count_nonzero(sizes, axis=0) - 1
        squares = about_all.sum(axis=0)
        self.rank_squares = _left(squares, 0)
        self.squares_within = _left(squares, squares - within.sum(axis=0))

    def against(self, features: Features, block: slice) -> Estimates:
        """Features by drugs. The values of features that have gaps mean nothing."""
        xy, xy_between, xx, xx_within, spread, spread_within = self._rank_sums(features, block)
        raw = self._test(xy, _left(xx, 0), self.rank_squares, spread, self.n - 2)
        adjusted = self._test(
            xy - xy_between,
            _left(xx, xx - xx_within),
            self.squares_within,
            spread_within,
            self.degrees_within,
        )
        r = raw["effect"]
        return {
            "n": np.broadcast_to(self.n, r.shape),
            "spearman": r,
            "pearson": np.where(np.isnan(r), np.nan, self._pearson(features, block)),
            "p_value": raw["p_value"],
            "p_textbook": correlation_p(r, self.n - 2),
            "left_out": raw["left_out"],
            "effect_beyond_tissue": adjusted["effect"],
            "p_beyond_tissue": adjusted["p_value"],
            "left_out_beyond_tissue": adjusted["left_out"],
        }

    def _test(
        self,
        xy: FloatArray,
        xx: FloatArray,
        yy: FloatArray,
        spread: FloatArray,
        degrees: FloatArray,
    ) -> Estimates:
        r = correlation(xy, xx, yy, self.n, degrees)
        return {
            "effect": r,
            "p_value": correlation_p(r / np.sqrt(widening(spread, xx, yy, degrees)), degrees),
            "left_out": why_untested(r, self.n, degrees, xx, yy),
        }

    def _pearson(self, features: Features, block: slice) -> FloatArray:
        from theramark.methods.association.rank_kernel import LANES, value_sums

        values = features.values[block]
        # Taking off the median spares the sums of squares from cancelling.
        middle = features.orders[block, features.measured.sum() // 2]
        medians = values[np.arange(len(values)), middle]
        sums = np.empty((len(self.groups), len(values), 2, LANES))
        for (ranks, _), out in zip(self.groups, sums, strict=True):
            value_sums(values, medians, ranks, out)
        totals, squares = self._by_drug(sums)
        xx = _left(squares, totals**2 / np.maximum(self.n, 1))
        filled = values if features.measured.all() else np.where(features.measured, values, 0)
        xy = filled @ self.centred - np.outer(medians, self.centred_totals)
        return correlation(xy, xx, self.squares, self.n, self.n - 2)

    def _rank_sums(self, features: Features, block: slice) -> FloatArray:
        from theramark.methods.association.rank_kernel import LANES, rank_sums

        orders, rises = features.orders[block], features.rises[block]
        sums = np.empty((len(self.groups), len(orders), 6, LANES))
        for (ranks, weights), out in zip(self.groups, sums, strict=True):
            lines = self.by_tissue, self.starts
            rank_sums(orders, rises, ranks, *lines, weights, self.own_ranks, out)
        return self._by_drug(sums)

    def _by_drug(self, sums: FloatArray) -> FloatArray:
        """From groups, features, sums and lanes to sums, features and drugs."""
        _, features, count, _ = sums.shape
        return sums.transpose(2, 1, 0, 3).reshape(count, features, -1)[:, :, : len(self.n)]


def _in_lanes(values: np.ndarray) -> list[np.ndarray]:
    """The columns in groups as wide as the kernel's, the last filled up with zeros."""
    from theramark.methods.association.rank_kernel import LANES

    padded = np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, -values.shape[-1] % LANES)])
    groups = np.split(padded, padded.shape[-1] // LANES, axis=-1)
    return [aligned(group) for group in groups]


def _left(squares: FloatArray, explained: FloatArray | float) -> FloatArray:
    left = squares - explained
    return np.where(left > _NOTHING_LEFT * squares, left, np.nan)
