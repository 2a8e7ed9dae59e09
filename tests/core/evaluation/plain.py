"""Slow, plain forms of the engine's folds and scores, and small cohorts to try them on."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata, spearmanr

from tests.core.analyses.predict.simulated import panel_of
from theramark.evaluation.cohort import select
from theramark.methods.folds import INNER_FOLDS, Fold


def cohort_of(x, y, **samples):
    panel = panel_of(x, y, **samples)
    return select(panel, list(panel.response), ["omics"])


def assign_folds(patients, folds, rng):
    _, patient_of_line, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    fold_of_patient = np.empty(sizes.size, int)
    fold_of_patient[np.lexsort((rng.random(sizes.size), -sizes))] = np.arange(sizes.size) % folds
    return fold_of_patient[patient_of_line]


def nested_folds(patients, folds, rng):
    outer, nested = assign_folds(patients, folds, rng), []
    for number in range(outer.max() + 1):
        training = np.flatnonzero(outer != number)
        inner = assign_folds(patients[training], INNER_FOLDS, rng)
        bounds = np.append(0, np.cumsum(np.bincount(inner)))
        by_inner = training[np.argsort(inner, kind="stable")]
        nested.append(Fold(by_inner, bounds, np.flatnonzero(outer == number)))
    return nested


def scores_from(predictions):
    """One model's scores from its rows of `predictions`, as the manual tells anyone to get them."""
    pooled, right, gaps, errors, totals = [], 0, 0, 0, 0
    for _, rows in predictions.groupby("repeat"):
        varies = rows["predicted"].nunique() > 1
        pooled.append(spearmanr(rows["observed"], rows["predicted"]).statistic if varies else 0)
        for _, fold in rows.assign(rank=rankdata(rows["observed"])).groupby("fold"):
            rank, predicted = fold["rank"].to_numpy(), fold["predicted"].to_numpy()
            gap = np.subtract.outer(rank, rank)
            right += (gap * np.sign(np.subtract.outer(predicted, predicted))).sum()
            gaps += np.abs(gap).sum()
            training = rows["observed"].drop(fold.index)
            errors += ((fold["observed"] - predicted) ** 2).sum() / training.var()
            totals += ((fold["observed"] - training.mean()) ** 2).sum() / training.var()
    scores = np.mean(pooled), right / gaps, 1 - errors / totals
    return pd.Series(scores, ["spearman", "spearman_within_folds", "pve"])
