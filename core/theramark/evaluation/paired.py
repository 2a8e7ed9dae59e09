"""Scores fold by fold, and the papers' paired tests between models over those folds."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from theramark.arrays import FloatArray
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.scores import TIED, pair_sums, squared_errors
from theramark.evaluation.splits import NO_FOLD


def fold_scores(held: HeldOut) -> pd.DataFrame:
    """For each repeat and fold (by name): PVE pooled over drugs, and their mean concordance."""
    scheme, scored = held.scheme, held.fold_of != NO_FOLD
    fit_of = np.where(scored, scheme.folds * np.arange(scheme.repeats)[:, None] + held.fold_of, 0)
    errors, totals = squared_errors(held)
    squares = pd.DataFrame({"errors": errors[scored], "totals": totals[scored], "n": 1})
    sums = squares.groupby(fit_of[scored]).sum()
    gains, pairs = map(pd.DataFrame, pair_sums(held, fit_of, by_gap=False))
    repeat, fold = np.divmod(sums.index.to_numpy(), scheme.folds)
    return sums[["n"]].assign(
        repeat=1 + repeat,
        fold=np.array(scheme.names)[fold],
        pve=1 - sums["errors"] / sums["totals"].where(sums["totals"] > 0),
        c_index=(1 + (gains / pairs).mean()) / 2,
    )


def paired_tests(scores: pd.DataFrame, planned: int) -> pd.DataFrame:
    """Of each pair of models (columns). `scores` is indexed by `fold`, and perhaps by repeat.

    Holm's correction is for so many `planned` pairs.
    """
    scores, rows = scores.dropna(), []
    folds = scores.index.get_level_values("fold").nunique()
    for model, other in combinations(scores.columns if folds > 1 else [], 2):
        gains = (scores[model] - scores[other]).to_numpy()
        rows.append((model, other, gains.mean(), gains.size, *paired_p_values(gains, folds)))
    names = ["model", "other", "difference", "folds", "p_widened", "p_wilcoxon"]
    tests = pd.DataFrame(rows, columns=names)
    return tests.assign(
        p_holm=holm(tests["p_widened"].to_numpy(), planned),
        p_wilcoxon_holm=holm(tests["p_wilcoxon"].to_numpy(), planned),
    )


def paired_p_values(differences: FloatArray, folds: int) -> tuple[float, float]:
    """Two-sided p-values of the t test and of Wilcoxon's signed rank test.

    Folds share most of their training lines, so their spread understates the noise, the more so
    the more repeats there are. Both tests widen it as Nadeau and Bengio (2003) do, Wilcoxon's
    through the normal score of its p-value.
    """
    from scipy.stats import wilcoxon

    count, signed = differences.size, differences[np.abs(differences) > TIED]
    if not signed.size:
        return 1.0, 1.0
    widening = np.sqrt(1 + count / (folds - 1))
    error = max(widening * differences.std(ddof=1) / np.sqrt(count), TIED)
    by_ranks = special.ndtri(wilcoxon(signed).pvalue / 2) if signed.size > 1 else 0.0
    by_t = special.stdtr(count - 1, -abs(differences.mean()) / error)
    return float(2 * by_t), float(2 * special.ndtr(by_ranks / widening))


def holm(p_values: FloatArray, planned: int = 0) -> FloatArray:
    """p-values corrected so that the chance of any false claim among them is what they say.

    Tests that were `planned` and are missing count as p = 1.
    """
    ascending = np.argsort(p_values)
    scaled = p_values[ascending] * (max(p_values.size, planned) - np.arange(p_values.size))
    corrected = np.empty(p_values.size)
    corrected[ascending] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected
