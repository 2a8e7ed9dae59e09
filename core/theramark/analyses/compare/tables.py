"""The tables of a `compare` run."""

from theramark.tables import Column, TableSpec

_MODEL, _DRUG = Column("text", "Model"), Column("text", "Drug")
_LINE, _FOLD = Column("text", "Cell line"), Column("text", "Fold")
_INTERVAL = "95% interval, from the spread between folds."
_WIDENED = "Paired by fold and two-sided, allowing for the training lines that folds share."
_HOLM = "Corrected by Holm's method for all pairs of models."
_SCORES = {
    "pve": Column(
        "number", "PVE", "The proportion of held-out variance explained. 0 is the training mean's."
    ),
    "c_index": Column(
        "number",
        "Concordance",
        "The share of pairs of lines in a fold that are ranked rightly, averaged over drugs. "
        "Chance gives 0.5.",
    ),
}
_N = Column("integer", "Responses", "The held-out responses scored, which all models share.")

TABLES = {
    "summary": TableSpec(
        "Accuracy of each model",
        {
            "model": _MODEL,
            **_SCORES,
            "pve_low": Column("number", "PVE, low", _INTERVAL),
            "pve_high": Column("number", "PVE, high", _INTERVAL),
            "n": _N,
        },
    ),
    "differences": TableSpec(
        "The best model against each other",
        {
            "model": Column("text", "Best model"),
            "other": Column("text", "Against"),
            "difference": Column("number", "Gain in PVE"),
            "low": Column("number", "Gain, low", _INTERVAL),
            "high": Column("number", "Gain, high", _INTERVAL),
            "folds_ahead": Column("integer", "Folds ahead"),
            "drugs_ahead": Column("integer", "Drugs ahead"),
        },
    ),
    "tests": TableSpec(
        "Paired tests between models",
        {
            "model": _MODEL,
            "other": Column("text", "Against"),
            "score": Column("text", "Score"),
            "difference": Column("number", "Mean gain", "Each fold counts the same."),
            "folds": Column("integer", "Folds"),
            "p_t": Column("number", "p, t test", _WIDENED),
            "p_wilcoxon": Column("number", "p, Wilcoxon", _WIDENED),
            "p_widened": Column("number", "p, t test", _WIDENED),
            "p_t_holm": Column("number", "p, t test, corrected", _HOLM),
            "p_wilcoxon_holm": Column("number", "p, Wilcoxon, corrected", _HOLM),
            "p_holm": Column("number", "p, t test, corrected", _HOLM),
        },
    ),
    "cpu_time": TableSpec(
        "CPU time of each model",
        {
            "model": _MODEL,
            "fold": _FOLD,
            "seconds": Column("number", "CPU seconds", "To tune, fit and predict, on one core."),
        },
    ),
    "by_fold": TableSpec(
        "Accuracy in each fold", {"model": _MODEL, "fold": _FOLD, **_SCORES, "n": _N}
    ),
    "by_drug": TableSpec(
        "Accuracy for each drug",
        {
            "model": _MODEL,
            "drug": _DRUG,
            **_SCORES,
            "n": _N,
            "variance_share": Column(
                "number", "Share of variance", "The drug's weight in the overall PVE."
            ),
        },
    ),
    "predictions": TableSpec(
        "Held-out predictions",
        {
            "model": _MODEL,
            "drug": _DRUG,
            "cell_line": _LINE,
            "fold": _FOLD,
            "observed": Column("number", "Measured", holds="response"),
            "predicted": Column(
                "number", "Predicted", "From the lines of the other folds.", holds="response"
            ),
        },
    ),
    "lines": TableSpec(
        "Cell lines and their folds",
        {"cell_line": _LINE, "tissue": Column("text", "Tissue"), "fold": _FOLD},
    ),
    "skipped": TableSpec(
        "Drugs that were not scored", {"drug": _DRUG, "reason": Column("text", "Reason")}
    ),
    "skipped_models": TableSpec(
        "Models that were not scored", {"model": _MODEL, "reason": Column("text", "Reason")}
    ),
    "facts": TableSpec(
        "Facts of the run",
        {
            "simulated": Column("flag", "Simulated"),
            "without_layer": Column("integer", "Lines without a layer"),
            "without_fold": Column("integer", "Lines without a fold"),
            "scarce_layers": Column("text", "Layers that under half of the lines have"),
            "split_patients": Column("integer", "Patients in several folds"),
        },
        public=False,
    ),
    "layers": TableSpec("Layers", {"layer": Column("text", "Layer")}, public=False),
}
