"""The tables of a `compare` run."""

from theramark.evaluation.scores import REPORTED
from theramark.evaluation.tables import DRUG, LINE, MODEL, TISSUE, predictions_table, score_columns
from theramark.pages.borrowing import borrowing_tables
from theramark.tables import Column, TableSpec

_OTHER, _FOLD = Column("text", "Against"), Column("text", "Fold")
_FIT = {"model": MODEL, "repeat": Column("integer", "Repeat", "Counted from 1."), "fold": _FOLD}
_SHARED_INTERVAL = "The intervals of all pairs of models hold together at 95%."
_WIDENED = "Paired by fold and two-sided, allowing for the training lines that folds share."
_HOLM = "Corrected by Holm's method for all pairs of models."
_CONCORDANCE = Column(
    "number",
    "Concordance",
    "The share of pairs of lines in a fold that are ranked rightly, averaged over drugs. "
    "Chance gives 0.5.",
)
_N = Column("integer", "Responses", "The held-out responses scored, which all models share.")
_SCORES = {**score_columns("pve"), "c_index": _CONCORDANCE, "n": _N}

TABLES = {
    "summary": TableSpec(
        "Accuracy of each model",
        {
            "model": MODEL,
            **_SCORES,
            **score_columns(*REPORTED, intervals=True),
            "predicts": Column(
                "flag", "Predicts", "PVE is above 0, allowing for the number of models tried."
            ),
        },
    ),
    "differences": TableSpec(
        "The best model against each other",
        {
            "model": Column("text", "Best model"),
            "other": _OTHER,
            "difference": Column("number", "Gain in PVE"),
            "low": Column("number", "Gain, low", _SHARED_INTERVAL),
            "high": Column("number", "Gain, high", _SHARED_INTERVAL),
            "folds_ahead": Column("integer", "Folds ahead", "Among those of all repeats."),
            "drugs_ahead": Column("integer", "Drugs ahead"),
        },
    ),
    "tests": TableSpec(
        "Paired tests between models",
        {
            "model": MODEL,
            "other": _OTHER,
            "score": Column("text", "Score"),
            "difference": Column("number", "Mean gain", "Each fold counts the same."),
            "folds": Column("integer", "Folds"),
            "p_wilcoxon": Column("number", "p, Wilcoxon", _WIDENED),
            "p_widened": Column("number", "p, t test", _WIDENED),
            "p_wilcoxon_holm": Column("number", "p, Wilcoxon, corrected", _HOLM),
            "p_holm": Column("number", "p, t test, corrected", _HOLM),
        },
    ),
    "cpu_time": TableSpec(
        "CPU time of each model",
        {**_FIT, "seconds": Column("number", "CPU seconds", "Of one fold, tuning included.")},
    ),
    "by_fold": TableSpec("Accuracy in each fold", {**_FIT, **_SCORES}),
    "by_drug": TableSpec(
        "Accuracy for each drug",
        {
            "model": MODEL,
            "drug": DRUG,
            **_SCORES,
            "variance_share": Column(
                "number", "Share of variance", "The drug's weight in the overall PVE."
            ),
            **score_columns(*REPORTED),
        },
    ),
    "predictions": predictions_table({"model": MODEL, "drug": DRUG}, fold=_FOLD),
    "lines": TableSpec(
        "Cell lines and their folds in the first repeat",
        {"cell_line": LINE, "tissue": TISSUE, "fold": _FOLD},
    ),
    **borrowing_tables("model"),
    "skipped_models": TableSpec(
        "Models that were not scored", {"model": MODEL, "reason": Column("text", "Reason")}
    ),
}
