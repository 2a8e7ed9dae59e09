"""The papers' claims, and how each is judged from a result."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from theramark.analyses.layers.tables import ALL_LINES, EARLY, SCORE, TISSUE_ONLY, WITHIN
from theramark.analyses.layers.text import ALIKE, both_ways
from theramark.evaluation.variants import LATE
from theramark.methods.models.catalogue import MODELS

ALIKE_PVE = 0.02
AGREES, DISAGREES, UNDECIDED, NOT_RUN = "agrees", "disagrees", "undecided", "not run"
LEANS_WITH, LEANS_AGAINST = "same order, within noise", "other order, within noise"


class Judged(NamedTuple):
    claim: str
    finding: str
    difference: float = np.nan
    low: float = np.nan
    high: float = np.nan


def more(difference, low, high, margin):
    """The paper has the first side ahead."""
    if low > 0:
        return AGREES
    if high < 0:
        return DISAGREES
    return LEANS_WITH if difference > 0 else LEANS_AGAINST


def alike(difference, low, high, margin):
    """The paper has the two about equal."""
    if -margin < low and high < margin:
        return AGREES
    return DISAGREES if low > margin or high < -margin else UNDECIDED


def no_more(difference, low, high, margin):
    """The paper has the first side gain nothing."""
    if low > 0:
        return DISAGREES
    return AGREES if high < margin else UNDECIDED


# The claim, the run and lines that test it, the rule, and the two sides. None is the better layer.
LAYER_CLAIMS = [
    (
        "Within tissues, protein beats mutations (Fig 5B)",
        "layers",
        WITHIN,
        more,
        "rppa",
        "mutations",
    ),
    (
        "Within tissues, RNA beats mutations (Fig 5B)",
        "layers",
        WITHIN,
        more,
        "expression",
        "mutations",
    ),
    (
        "Within tissues, RNA and protein are about equal (Figs 4B, 5B)",
        "layers",
        WITHIN,
        alike,
        "expression",
        "rppa",
    ),
    (
        "Within tissues, RNA has a slight edge on protein (Fig 5A)",
        "layers",
        WITHIN,
        more,
        "expression",
        "rppa",
    ),
    (
        "Across tissues, protein beats mutations (Fig 5C)",
        "layers",
        ALL_LINES,
        more,
        "rppa",
        "mutations",
    ),
    (
        "Across tissues, RNA beats mutations (Fig 5C)",
        "layers",
        ALL_LINES,
        more,
        "expression",
        "mutations",
    ),
    (
        "Across tissues, RNA and protein are about equal (Fig 5C)",
        "layers",
        ALL_LINES,
        alike,
        "expression",
        "rppa",
    ),
    ("Protein beats tissue alone (Fig 5C)", "layers", ALL_LINES, more, "rppa", TISSUE_ONLY),
    ("RNA beats tissue alone (Fig 5C)", "layers", ALL_LINES, more, "expression", TISSUE_ONLY),
    ("Tissue alone beats mutations (Fig 5C)", "layers", ALL_LINES, more, TISSUE_ONLY, "mutations"),
    (
        "Within tissues, early integration does not beat the better layer (Fig S13)",
        "integration",
        WITHIN,
        no_more,
        EARLY,
        None,
    ),
    (
        "Within tissues, late integration does not beat the better layer (Fig 4B)",
        "integration",
        WITHIN,
        no_more,
        LATE,
        None,
    ),
    (
        "Within tissues, RNA predicts protein better than mutations do (Figs S15, S16)",
        "protein",
        WITHIN,
        more,
        "expression",
        "mutations",
    ),
]
# The rule, the two models, and where the paper says so.
MODEL_CLAIMS = [
    (more, "lacrosse", "spike-slab-mrf", "Fig 2b"),
    (more, "lacrosse", "lasso", "Fig 2b"),
    (more, "lacrosse", "kbmtl", "Fig 2b"),
    (more, "spike-slab", "lasso", "Fig 2b"),
    (alike, "group-lasso", "lasso", "Fig 2b"),
    (alike, "kbmtl", "lasso", "Fig 2b"),
    (more, "lasso", "factor-analysis", "Fig 2b"),
    (more, "spike-slab-mrf", "spike-slab", "Fig 2b"),
    (more, "group-lasso-targets", "lasso", "Fig 2b"),
    (no_more, "factor-analysis-mrf", "factor-analysis", "Fig 2b"),
    (alike, "ridge", "lasso", "Fig 3, on CTRP"),
    (alike, "elastic-net", "lasso", "Fig 3, on CTRP"),
    (more, "group-lasso", "lasso", "Fig 3, on CTRP"),
    (more, "group-elastic-net", "group-lasso", "Fig 3, on CTRP"),
    (more, "lacrosse", "group-elastic-net", "Fig 3, on CTRP"),
    (more, "group-elastic-net", "kbmtl", "Fig 3, on CTRP"),
    (more, "lasso", "mvlr", "Fig 3, on CTRP"),
]
_VERBS = {more: "beats", alike: "is about equal to", no_more: "does not beat"}


def judge_layers(results):
    for claim, run, tissue, rule, layer, other in LAYER_CLAIMS:
        gains = both_ways(results[run]["differences"])
        gains = gains.set_index(["score", "tissue", "layer"]).sort_index()
        rows = gains.loc[[(SCORE, tissue, layer)]]
        rows = rows[rows["other"] == other] if other else rows.nsmallest(1, "difference")
        interval = rows[["difference", "low", "high"]].to_numpy()[0]
        yield Judged(claim, rule(*interval, ALIKE), *interval)


def judge_models(result, published):
    """The paper chose these pairs, so their intervals are not corrected for all the others.

    Its claims are about its own Lacrosse, which `published` holds.
    """
    folds = result["by_fold"].pivot(index="fold", columns="model", values="pve")
    folds["lacrosse"] = published["by_fold"].set_index("fold")["pve"]
    for rule, model, other, where in MODEL_CLAIMS:
        first = MODELS[model].title if model in MODELS else model
        second = MODELS[other].phrase if other in MODELS else other
        claim = f"{first} {_VERBS[rule]} {second} ({where})"
        if model in folds and other in folds:
            gains = (folds[model] - folds[other]).to_numpy()
            # The paper's paired t test, widened as in the table `tests`.
            error = stats.sem(gains) * np.sqrt(1 + gains.size / (gains.size - 1))
            interval = gains.mean(), *stats.t.interval(0.95, gains.size - 1, gains.mean(), error)
            yield Judged(claim, rule(*interval, ALIKE_PVE), *interval)
        else:
            yield Judged(claim, NOT_RUN)
