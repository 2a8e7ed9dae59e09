"""The tables of a `transfer` run."""

from theramark.evaluation import tables as shared
from theramark.stored_models.aligning import ANCHOR, MEASURES, UNKNOWN
from theramark.tables import Column, TableSpec

UNSEEN, ALL = "unseen", "all"

_DRUG = Column("text", "Drug", "Its name in the training screen.")
_PAIR = {"drug": _DRUG, "target_drug": Column("text", "In the target")}
_LINE = Column("text", "Cell line", "Its name in the target.")
_FAMILY = "Over the drugs with the same layer and lines."
_TESTS = {
    **_PAIR,
    "layer": shared.LAYER,
    "model": shared.MODEL,
    "lines": Column("text", "Tested on", '"all" of the target\'s lines, or the "unseen" ones.'),
    "n": Column("integer", "Lines"),
    **shared.score_columns("spearman", intervals=True),
    "spearman": Column("number", "Spearman", "Positive when sensitive lines are predicted so."),
    "concordance": Column(
        "number", "Concordance", "How often the more sensitive of two lines is picked."
    ),
    **{name: column for name, column in shared.TESTS.items() if not name.startswith("q_")},
    "missing_weight": Column(
        "number", "Missing weight", "The share of the model's weight on features the target lacks."
    ),
    "r2": Column("number", "R²", "Of the predictions, moved to the target's mean and scale."),
    "tissue_spearman": Column(
        "number", "Tissue alone", "Spearman of the target's own tissue means, on held-out lines."
    ),
    "tissue_r2": Column("number", "R², tissue alone"),
}

TABLES = {
    "scores": TableSpec(
        "Scores",
        {
            **_TESTS,
            "q_value": Column("number", "q", _FAMILY),
            "q_beyond_tissue": Column("number", "q beyond tissue", _FAMILY),
            "q_corrected": shared.TESTS["q_corrected"],
            "screen_agreement": Column(
                "number", "Screens agree", "Spearman of the two screens, on the lines they share."
            ),
            "shared_lines": Column("integer", "Shared lines", "Those measured in both screens."),
            "verdict": shared.VERDICT,
        },
    ),
    "predictions": TableSpec(
        "Predictions",
        {
            "drug": _DRUG,
            "layer": shared.LAYER,
            "cell_line": _LINE,
            "tissue": shared.TISSUE,
            "seen": Column(
                "flag", "Seen", "The line, or one of its patient, may have been trained on."
            ),
            "observed": Column("number", "Measured", "In the target.", holds="target"),
            "predicted": Column(
                "number",
                "Predicted",
                "Moved to the direction, mean and scale of the target.",
                holds="target",
            ),
            "predicted_as_trained": Column(
                "number",
                "As trained",
                "As the model gives it. Empty if the target's scale cannot be tied to the model's.",
                holds="model",
            ),
        },
    ),
    "shared_responses": TableSpec(
        "Responses in both screens",
        {
            "drug": _DRUG,
            "cell_line": _LINE,
            "tissue": shared.TISSUE,
            "training": Column("number", "In training", holds="training"),
            "target": Column("number", "In the target", holds="target"),
        },
    ),
    "drug_matches": TableSpec(
        "Drug matches",
        {**_PAIR, "how": Column("text", "Matched by"), "used": Column("flag", "Used")},
    ),
    "features": TableSpec(
        "Features",
        {
            "layer": shared.LAYER,
            "target_layer": Column("text", "In the target"),
            "features": Column("integer", "Features", "Those that the model could use."),
            "shared": Column("integer", "Found in the target"),
            "scaling": Column("text", "Scaling"),
            "anchor": ANCHOR,
            **MEASURES,
        },
    ),
    "skipped": shared.SKIPPED,
    "protocol": shared.SHARED["protocol"],
    "unknown": TableSpec(UNKNOWN.title, {"layer": shared.LAYER, **UNKNOWN.columns}, public=False),
    "tests": TableSpec("Tests", _TESTS, public=False),
    "models": TableSpec(
        "Models",
        {
            "layer": shared.LAYER,
            "training_lines": Column("integer", "Training lines"),
            "target_lines": Column("integer", "Target lines"),
            "unseen_lines": Column("integer", "Unseen lines"),
            "unsure": Column("text", "Why no line is known to be unseen"),
            "trainable": Column("flag", "The training data are at hand"),
        },
        public=False,
    ),
}
