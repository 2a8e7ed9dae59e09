"""The tables of a `tissues` run."""

from theramark.tables import Column, TableSpec

WITHIN, OTHERS, MATCHED, NAMED = "within", "others", "size-matched", "named"
TRAININGS = (WITHIN, OTHERS, MATCHED, NAMED)
CHANCE = "chance"
TEST_KEY = ["drug", "layer", "tissue", "trained_on"]

_LAYER, _TISSUE = Column("text", "Layer"), Column("text", "Tissue", "The tissue that is predicted.")
_KEY = {"drug": Column("text", "Drug"), "layer": _LAYER, "tissue": _TISSUE}
_TRAINED_ON = Column(
    "text",
    "Trained on",
    '"within" the tissue, all "others", a "size-matched" draw of them, or the "named" tissues.',
)
_CHANCE = Column("number", "Chance", "The mean score of shuffled responses: 0 for a transfer.")
_FITS = {
    **_KEY,
    "trained_on": _TRAINED_ON,
    "model": Column("text", "Model"),
    "n": Column("integer", "Lines", "The tissue's lines that were predicted."),
    "training_lines": Column("integer", "Training lines"),
    "spearman": Column("number", "Spearman", "The mean over repeats or draws."),
    "chance": _CHANCE,
    "draws_low": Column("number", "Draws from", "The 10th percentile of size-matched draws."),
    "draws_high": Column("number", "Draws to", "The 90th percentile of size-matched draws."),
    "pooled_spearman": Column(
        "number",
        "Pooled Spearman",
        "Within the tissue, as `predict` scores it. It is biased down, so do not compare it.",
    ),
    "r2": Column(
        "number", "R²", "The share of variance explained, leaving aside the tissue's mean level."
    ),
}
_TEST = {
    "permutations": Column("integer", "Shuffles"),
    "p_value": Column("number", "p", "How often the tissue's shuffled responses score as well."),
}

TABLES = {
    "scores": TableSpec(
        "Scores",
        {
            **_FITS,
            **_TEST,
            "q_value": Column(
                "number", "q", "Over all drugs and tissues with this layer and training."
            ),
        },
    ),
    "summary": TableSpec(
        "Each tissue and layer",
        {
            "tissue": _TISSUE,
            "layer": _LAYER,
            "trained_on": _TRAINED_ON,
            "lines": Column("integer", "Lines", "The most that any drug has."),
            "drugs": Column("integer", "Drugs"),
            "spearman": Column("number", "Mean Spearman", "Over the drugs."),
            "chance": _CHANCE,
            "lower_quartile": Column("number", "Lower quartile"),
            "upper_quartile": Column("number", "Upper quartile"),
            "predicted": Column(
                "integer", "Drugs predicted", "Those with q of at most 0.05, and R² of at least −1."
            ),
        },
    ),
    "contrasts": TableSpec(
        "Differences across tissues",
        {
            "layer": _LAYER,
            "trained_on": _TRAINED_ON,
            "against": Column("text", "Against"),
            "difference": Column("number", "Difference", "In Spearman: the mean over tissues."),
            "low": Column("number", "95% from"),
            "high": Column("number", "95% to"),
            "tissues": Column("integer", "Tissues"),
            "tissues_ahead": Column("integer", "Tissues ahead"),
            "p_value": Column("number", "p", "A two-sided t test, with one value per tissue."),
            "q_value": Column("number", "q", "Over the rows of this table."),
        },
    ),
    "predictions": TableSpec(
        "Predictions",
        {
            **_KEY,
            "trained_on": _TRAINED_ON,
            "cell_line": Column("text", "Cell line"),
            "observed": Column("number", "Measured", holds="response"),
            "predicted": Column(
                "number", "Predicted", "The mean over repeats or draws.", holds="response"
            ),
        },
    ),
    "skipped": TableSpec("Left out", {**_KEY, "reason": Column("text", "Reason")}),
    "fits": TableSpec("Fits", _FITS, public=False),
    "tests": TableSpec(
        "Tests",
        {
            **_KEY,
            "trained_on": _TRAINED_ON,
            **_TEST,
            "hits": Column("integer", "Hits"),
            "cap": Column("integer", "Most shuffles"),
        },
        public=False,
    ),
    "facts": TableSpec(
        "Facts",
        {"simulated": Column("flag", "Simulated")},
        public=False,
    ),
}
