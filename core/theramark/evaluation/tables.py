"""The columns and tables that every kind which holds lines out has alike."""

from collections.abc import Mapping

from theramark.evaluation.scores import REPORTED, SCORES
from theramark.tables import Column, TableSpec

# The scores that are fair between models.
COMPARABLE = ("spearman_within_folds", "pve")
ALL_REPEATS = -1
# The `tissue` of a row about lines of every tissue.
POOLED = "all"
# The `layer` of a row about all layers together.
ALL_LAYERS = "all"
# The `drug` of a row of `skipped` about a whole tissue or layer.
ALL_DRUGS = "all drugs"
# What stands in place of a layer in a row about tissue alone.
TISSUE_ONLY = "tissue only"

DRUG, LAYER, LINE = Column("text", "Drug"), Column("text", "Layer"), Column("text", "Cell line")
MODEL, TISSUE = Column("text", "Model"), Column("text", "Tissue")
VERDICT = Column("text", "Verdict")
SIZE = Column("integer", "Size", "What tuning chose, such as the number of leaves or markers.")
INTERVAL = "95% interval, from leaving out each patient, or each given fold, in turn."
_FAMILY = "Benjamini-Hochberg over the drugs with the same layer."
_MEANINGS = {
    "spearman": (
        "Spearman",
        "Of each repeat's held-out predictions, pooled over folds. Chance scores below 0.",
    ),
    "spearman_within_folds": (
        "Spearman within folds",
        "From pairs of lines in one fold. Knowing nothing gives 0, whatever the model.",
    ),
    "pve": ("PVE", "The proportion of held-out variance explained. The training mean gives 0."),
    "r2": ("R²", "The share of the variance about the mean of all lines that is explained."),
}


def score_columns(*names: str, intervals: bool = False) -> dict[str, Column]:
    """Of some of `SCORES`."""
    columns = {}
    for name in names:
        title, meaning = _MEANINGS[name]
        columns[name] = Column("number", title, meaning)
        for end in ("low", "high") if intervals else ():
            columns[f"{name}_{end}"] = Column("number", f"{title}, {end}", INTERVAL)
    return columns


def predictions_table(key: Mapping[str, Column], **further: Column) -> TableSpec:
    """`key` names a model. Every score can be computed again from these rows."""
    columns = {
        "cell_line": LINE,
        "repeat": Column("integer", "Repeat", "Counted from 1."),
        "fold": Column("integer", "Fold", "Counted from 1, or as the fold column numbers them."),
        "observed": Column("number", "Measured", holds="response"),
        "predicted": Column(
            "number", "Predicted", "By a model that never saw this line.", holds="response"
        ),
    }
    return TableSpec("Held-out predictions", {**key, **columns, **further})


LINES_SCORED = Column("integer", "Lines", "Cell lines with both a response and the layer.")
TISSUE_ALONE = {
    f"tissue_{name}": Column(
        "number",
        f"{title}, tissue alone",
        "Of tissue means on the same folds; empty for one tissue.",
    )
    for name, (title, _) in _MEANINGS.items()
}
OUTLIER = Column("text", "Outlier", "A line whose response lies so far out that it may mislead.")
TEST_SCORE = Column(
    "number", "Test score", "The higher of Spearman and R². Shuffles are scored likewise."
)
TESTS = {
    "permutations": Column("integer", "Shuffles", "Free shuffles behind the p-value."),
    "p_value": Column(
        "number", "p", "How often shuffles score as well; at least 0.5 if the score is negative."
    ),
    "q_value": Column("number", "q", _FAMILY),
    "permutations_within_tissue": Column("integer", "Shuffles within tissue", "0 for one tissue."),
    "p_beyond_tissue": Column(
        "number", "p beyond tissue", "As p, shuffling within each tissue; empty for one tissue."
    ),
    "q_beyond_tissue": Column("number", "q beyond tissue", _FAMILY),
    "q_corrected": Column(
        "number",
        "q, corrected",
        "The q that decides the verdict, corrected for picking the best of several layers.",
    ),
}
GAIN = {
    "baseline_pve": Column(
        "number", "PVE without layers", "Of the mixed model with only tissue and any covariates."
    ),
    "gain": Column("number", "Gain", "PVE less PVE without layers, on the same folds."),
    "gain_low": Column("number", "Gain, low", INTERVAL),
    "gain_high": Column("number", "Gain, high", INTERVAL),
}
DRAWS = {
    "draws_low": Column("number", "Draws from", "The 10th percentile of Spearman over draws."),
    "draws_high": Column("number", "Draws to", "The 90th percentile of Spearman over draws."),
}
SKIPPED = TableSpec(
    "Left out", {"drug": DRUG, "layer": LAYER, "tissue": TISSUE, "reason": Column("text", "Reason")}
)

SHARED = {
    "skipped": SKIPPED,
    "lines": TableSpec("Cell lines", {"cell_line": LINE, "tissue": TISSUE}, public=False),
    "layers": TableSpec(
        "The layers that were read",
        {
            "layer": LAYER,
            "kind": Column("text", "Kind"),
            "scale": Column("text", "Scale"),
            "transform": Column("text", "Transform"),
        },
        public=False,
    ),
    "protocol": TableSpec(
        "What was done, as notes for the page and as sentences of the methods",
        {"place": Column("text", "Place"), "text": Column("text", "Text")},
        public=False,
    ),
}

_OF_DRUG = {"evaluation": Column("integer", "Evaluation"), "drug": DRUG}
_OF_VARIANT = {**_OF_DRUG, "variant": Column("text", "Variant")}
SHIFTS = {
    **{f"{name}_weight": Column("number", "Weight") for name in REPORTED},
    **{f"{name}_shifts": Column("numbers", "Shifts") for name in REPORTED},
}
# What tasks hand on. A finished run keeps none of it.
WORKING = {
    "fits": TableSpec(
        "Scores before testing",
        {
            **_OF_VARIANT,
            "n": LINES_SCORED,
            **score_columns(*SCORES, intervals=True),
            **TISSUE_ALONE,
            "outlier": OUTLIER,
            "test_score": TEST_SCORE,
            "free_test_score": TEST_SCORE,
            **SHIFTS,
        },
        public=False,
    ),
    "pieces": TableSpec(
        "The predictions of tasks that have only some of the folds",
        {
            **_OF_VARIANT,
            "cells": Column("numbers", "Positions among the repeats by lines"),
            "predicted": Column("numbers", "Predicted"),
        },
        public=False,
    ),
    "transfers": TableSpec(
        "The tests that need no new fit, and the spread of Spearman over draws",
        {
            **_OF_DRUG,
            **{name: Column("integer", name.title()) for name in ("cap", "shuffles", "hits")},
            "p_value": TESTS["p_value"],
            **DRAWS,
        },
        public=False,
    ),
    "layer_tests": TableSpec(
        "The tests of whole layers",
        {**SKIPPED.without("reason"), "null": Column("text", "Null"), "p": TESTS["p_value"]},
        public=False,
    ),
    "shuffles": TableSpec(
        "The scores of each stretch of shuffles, in one repeat or averaged over all",
        {
            **_OF_DRUG,
            "null": Column("text", "Null"),
            "repeat": Column("integer", "Repeat"),
            "start": Column("integer", "First shuffle"),
            "cap": Column("integer", "Shuffles granted so far"),
            "spearman": Column("numbers", "Spearman"),
            "r2": Column("numbers", "R²"),
        },
        public=False,
    ),
}
