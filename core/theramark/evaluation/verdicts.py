"""From a model's scores and tests to its verdict."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theramark.arrays import BoolArray
from theramark.evaluation.scores import TIED
from theramark.evaluation.significance import too_few_shuffles
from theramark.methods.significance import passes
from theramark.pages.verdicts import FAR_OFF, TISSUE_HIGHER, TOO_FEW_SHUFFLES, is_far_off
from theramark.panel import UNKNOWN_TISSUE

BEYOND_TISSUE = "Predictable beyond tissue"
PREDICTABLE = "Predictable"
TISSUE_UNKNOWN = "Predictable; tissue not ruled out"
UNTESTED = "Not tested"
MAYBE_TISSUE = "May be tissue alone"
NOT_PREDICTABLE = "Not predictable"
NO_CLEAR_GAIN = "Signal; gain uncertain"
PASSED = (BEYOND_TISSUE, TISSUE_UNKNOWN, PREDICTABLE)
# Two models that differ by next to nothing can still differ steadily.
LEAST_GAIN = 0.01


def tested_within_tissue(scores: pd.DataFrame) -> bool:
    return bool(scores["p_beyond_tissue"].notna().any())


def deciding_test(scores: pd.DataFrame) -> pd.DataFrame:
    """With `p`, `q` and `shuffles` of the test within tissue, or else of the free one."""
    p, shuffles = "p_value", "permutations"
    if tested_within_tissue(scores):
        p, shuffles = "p_beyond_tissue", "permutations_within_tissue"
    return scores.assign(p=scores[p], q=scores["q_corrected"], shuffles=scores[shuffles])


def where_tissue_is_unknown(
    scores: pd.DataFrame, tissues: set[str], *, by_tissue: bool, model: str | None
) -> "bool | pd.Series[bool]":
    """Where tissue may be the cause, and no test can rule that out."""
    if by_tissue:
        return scores["tissue"] == UNKNOWN_TISSUE
    is_testable = len(tissues) == 1 or model == "tissue" or tested_within_tissue(scores)
    return tissues == {UNKNOWN_TISSUE} or not is_testable


def verdicts(scores: pd.DataFrame, tissue_unknown: ArrayLike) -> np.ndarray:
    """Of rows like those of `Outcome.scores`. `tissue_unknown` says where it is not ruled out."""
    rows, within = deciding_test(scores), tested_within_tissue(scores)
    positive, far_off = rows["test_score"] > 0, is_far_off(rows["r2"])
    passed = positive & passes(rows["q"])
    undecided = too_few_shuffles(rows["test_score"], rows["p"], rows["q"], rows["shuffles"])
    cases = {
        UNTESTED: rows["shuffles"] == 0,
        FAR_OFF: passed & far_off,
        TISSUE_HIGHER: passed & within & tissue_scores_higher(rows),
        BEYOND_TISSUE: passed & within,
        TISSUE_UNKNOWN: passed & np.asarray(tissue_unknown),
        PREDICTABLE: passed,
        TOO_FEW_SHUFFLES: undecided & ~far_off,
        MAYBE_TISSUE: positive & passes(rows["q_corrected_free"]) & ~far_off,
    }
    return np.select([np.asarray(case) for case in cases.values()], list(cases), NOT_PREDICTABLE)


def gain_verdicts(scores: pd.DataFrame, tissue_unknown: ArrayLike) -> np.ndarray:
    """In two parts: whether the layers tell anything, and whether that makes predictions better."""
    rows = deciding_test(scores)
    tells = passes(rows["q"])
    gains = (rows["gain_low"] > 0) & (rows["gain"] >= LEAST_GAIN) & (rows["pve"] > 0)
    cases = {
        UNTESTED: rows["p"].isna(),
        FAR_OFF: tells & is_far_off(rows["r2"]),
        NO_CLEAR_GAIN: tells & ~gains,
        BEYOND_TISSUE: tells & tested_within_tissue(scores),
        TISSUE_UNKNOWN: tells & np.asarray(tissue_unknown),
        PREDICTABLE: tells,
        MAYBE_TISSUE: passes(rows["q_corrected_free"]),
    }
    return np.select([np.asarray(case) for case in cases.values()], list(cases), NOT_PREDICTABLE)


def spearman_verdicts(scores: pd.DataFrame, tissue_unknown: bool) -> np.ndarray:
    """Of tests of the pooled Spearman alone, whose rows may lack the columns that do not apply."""
    within_folds = ["spearman_within_folds", "tissue_spearman_within_folds"]
    optional = ["r2", "tissue_r2", "tissue_spearman", "p_beyond_tissue", "q_corrected_free"]
    rows = scores.reindex(columns=scores.columns.union([*optional, *within_folds]))
    rows = rows.fillna({"permutations": 0, "permutations_within_tissue": 0})
    return verdicts(rows.assign(test_score=rows["spearman"]), tissue_unknown)


def ranking_column(scores: pd.DataFrame) -> str:
    """The score of ranks that `tissue_scores_higher` goes by."""
    return "spearman_within_folds" if scores["spearman_within_folds"].notna().any() else "spearman"


def tissue_scores_higher(scores: pd.DataFrame) -> BoolArray:
    """Whether tissue means rank the lines better than a model, unless it leads by more in √R².

    Ranks are compared within folds, which is fair to a tree, wherever there are pairs to compare.
    """
    behind = scores["tissue_spearman_within_folds"] - scores["spearman_within_folds"]
    behind = behind.fillna(scores["tissue_spearman"] - scores["spearman"])
    ours, theirs = (np.sqrt(scores[name].clip(lower=0)) for name in ("r2", "tissue_r2"))
    return np.asarray(behind > np.fmax(ours - theirs, TIED))
