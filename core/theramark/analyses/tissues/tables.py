"""The tables of a `tissues` run."""

from theramark.evaluation import tables as shared
from theramark.evaluation.scores import REPORTED
from theramark.evaluation.tables import predictions_table, score_columns
from theramark.tables import INTERVAL_END, Column, TableSpec

WITHIN, OTHERS, MATCHED, NAMED = "within", "others", "size-matched", "named"
CHANCE = "chance"
TEST_KEY = ["drug", "layer", "tissue", "trained_on"]
# Ways of training are compared by this score, since chance gives 0 in each.
COMPARED = "spearman_within_folds"
FEWEST_TISSUES = 4

_TISSUE = Column("text", "Tissue", "The tissue that is predicted.")
_TRAINED_ON = Column(
    "text",
    "Trained on",
    '"within" the tissue, all "others", a "size-matched" draw of them, or the "named" tissues.',
)
_KEY = {"drug": shared.DRUG, "layer": shared.LAYER, "tissue": _TISSUE, "trained_on": _TRAINED_ON}
_QUARTILE = "Of the drugs' Spearman within folds."

TABLES = {
    "scores": TableSpec(
        "Scores",
        {
            **_KEY,
            "model": shared.MODEL,
            "n": Column("integer", "Lines", "The tissue's lines that were predicted."),
            "training_lines": Column("integer", "Training lines"),
            **score_columns(*REPORTED, intervals=True),
            **shared.DRAWS,
            "r2": Column("number", "R²", "The variance explained, apart from the tissue's level."),
            **{name: shared.TESTS[name] for name in ("permutations", "p_value", "q_corrected")},
            "q_value": Column("number", "q", "Over all tests with this layer and training."),
            "verdict": shared.VERDICT,
        },
    ),
    "summary": TableSpec(
        "Each tissue and layer",
        {
            **{name: _KEY[name] for name in ("tissue", "layer", "trained_on")},
            "lines": Column("integer", "Lines", "The most that any drug has."),
            "drugs": Column("integer", "Drugs"),
            **score_columns(*REPORTED),
            "lower_quartile": Column("number", "Lower quartile", _QUARTILE),
            "upper_quartile": Column("number", "Upper quartile", _QUARTILE),
            "predicted": Column("integer", "Drugs predicted", "Those whose verdict says so."),
        },
    ),
    "contrasts": TableSpec(
        "Differences across tissues",
        {
            "layer": shared.LAYER,
            "trained_on": _TRAINED_ON,
            "against": Column("text", "Against"),
            "difference": Column("number", "Difference", "In the mean Spearman within folds."),
            "low": Column("number", "Difference, low", INTERVAL_END),
            "high": Column("number", "Difference, high", INTERVAL_END),
            "tissues": Column("integer", "Tissues"),
            "tissues_ahead": Column("integer", "Tissues ahead"),
            "p_value": Column("number", "p", "A two-sided t test, with one value per tissue."),
            "q_value": Column("number", "q", "Over the rows of this table."),
        },
    ),
    "predictions": predictions_table(
        _KEY,
        training_mean=Column("number", "Training mean", "Of the response.", holds="response"),
        training_sd=Column("number", "Training SD", "Of the response.", holds="difference"),
    ),
}
