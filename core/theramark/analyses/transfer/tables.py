"""The tables of a `transfer` run."""

from theramark.stored_models.scaling import ANCHOR, MEASURES
from theramark.tables import Column, TableSpec

UNSEEN, ALL = "unseen", "all"

_DRUG = Column("text", "Drug", "Its name in the training screen.")
_PAIR = {"drug": _DRUG, "target_drug": Column("text", "In the target")}
_LAYER, _LINE = Column("text", "Layer"), Column("text", "Cell line", "Its name in the target.")
_TISSUE = Column("text", "Tissue")
_FAMILY = "Over the drugs with the same layer and lines."
_TESTS = {
    **_PAIR,
    "layer": _LAYER,
    "model": Column("text", "Model"),
    "lines": Column("text", "Tested on", '"all" of the target\'s lines, or the "unseen" ones.'),
    "n": Column("integer", "Lines"),
    "spearman": Column("number", "Spearman", "Positive when sensitive lines are predicted so."),
    "spearman_low": Column("number", "95% from", "From resampling patients."),
    "spearman_high": Column("number", "95% to"),
    "concordance": Column(
        "number", "Concordance", "How often the more sensitive of two lines is picked."
    ),
    "permutations": Column("integer", "Shuffles"),
    "p_value": Column("number", "p", "How often the target's shuffled responses score as well."),
    "p_beyond_tissue": Column("number", "p beyond tissue", "With shuffles within each tissue."),
    "missing_weight": Column(
        "number", "Missing weight", "The share of the model's weight on features the target lacks."
    ),
    "r2": Column("number", "R²", "Of the predictions, moved to the target's mean and scale."),
    "tissue_spearman": Column(
        "number", "Tissue only", "Spearman of the target's own tissue means, on held-out lines."
    ),
    "tissue_r2": Column("number", "R², tissue only"),
}
AGREEMENT = Column(
    "number", "Screens agree", "Spearman of the two screens' responses, on the lines they share."
)

TABLES = {
    "scores": TableSpec(
        "Scores",
        {
            **_TESTS,
            "q_value": Column("number", "q", _FAMILY),
            "q_beyond_tissue": Column("number", "q beyond tissue", _FAMILY),
            "screen_agreement": AGREEMENT,
            "shared_lines": Column("integer", "Shared lines", "Those measured in both screens."),
        },
    ),
    "predictions": TableSpec(
        "Predictions",
        {
            "drug": _DRUG,
            "layer": _LAYER,
            "cell_line": _LINE,
            "tissue": _TISSUE,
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
            "tissue": _TISSUE,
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
            "layer": _LAYER,
            "target_layer": Column("text", "In the target"),
            "features": Column("integer", "Features", "Those that the model could use."),
            "shared": Column("integer", "Found in the target"),
            "scaling": Column("text", "Scaling"),
            "anchor": ANCHOR,
            **MEASURES,
        },
    ),
    "skipped": TableSpec(
        "Left out", {"drug": _DRUG, "layer": _LAYER, "reason": Column("text", "Reason")}
    ),
    "tests": TableSpec("Tests", _TESTS, public=False),
    "models": TableSpec(
        "Models",
        {
            "layer": _LAYER,
            "training_lines": Column("integer", "Training lines"),
            "target_lines": Column("integer", "Target lines"),
            "unseen_lines": Column("integer", "Unseen lines"),
            "unsure": Column("text", "Why no line is known to be unseen"),
        },
        public=False,
    ),
    "facts": TableSpec(
        "Facts",
        {
            "stored": Column("flag", "From a stored model"),
            "trainable": Column("flag", "The training data are at hand"),
            "tissues_known": Column("flag", "The target has tissues"),
            "simulated": Column("flag", "Simulated"),
        },
        public=False,
    ),
}
