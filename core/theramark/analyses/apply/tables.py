"""The tables of an `apply` run."""

from theramark.methods.intervals import LEVEL
from theramark.stored_models.aligning import ANCHOR, MEASURES, UNKNOWN
from theramark.tables import Column, TableSpec, name_columns

_INTERVAL = f"The {LEVEL:.0%} interval, from the model's errors on held-out lines."
_PREDICTION = {
    "predicted": Column(
        "number",
        "Predicted",
        "In the measure of the training screen. Empty if only ranks are given.",
        holds="response",
    ),
    "low": Column("number", "Predicted, low", _INTERVAL, holds="response"),
    "high": Column("number", "Predicted, high", _INTERVAL, holds="response"),
}
_RANK = Column("integer", "Rank", "Among the drug's untested lines; 1 is the most sensitive.")
_UNUSUAL = Column("text", "Unlike the training lines", "Why, if it is. Trust such a line less.")

TABLES = {
    "predictions": TableSpec(
        "Predictions for untested lines",
        {
            **name_columns("drug", "cell_line", "tissue"),
            **_PREDICTION,
            "unusual": _UNUSUAL,
            "rank": _RANK,
        },
    ),
    "plate": TableSpec(
        "The next plate",
        {
            **name_columns("drug"),
            "pair": Column("integer", "Pair", "The first is predicted to differ most."),
            **name_columns("tissue"),
            "expected": Column("text", "Expected", '"sensitive" or "resistant".'),
            **name_columns("cell_line"),
            **_PREDICTION,
            "rank": _RANK,
        },
    ),
    "drugs": TableSpec(
        "How far to trust each drug's predictions",
        {
            **name_columns("drug"),
            "untested": Column("integer", "Untested lines"),
            "predictive": Column("flag", "Predictive", "Whether it gets a plate."),
            "spearman": Column("number", "Spearman", "On lines held out of the training screen."),
            "q_value": Column("number", "q", "From the training run's test, if it had one."),
            "margin": Column(
                "number",
                "Margin",
                f"Half the width of one {LEVEL:.0%} interval for all of these lines.",
                holds="difference",
            ),
            "coverage": Column(
                "number", "Coverage", "The share of held-out lines within the other folds' margins."
            ),
            "checked": Column("integer", "New lines measured", "Those the model never saw."),
            "checked_coverage": Column("number", "Their coverage"),
            "missing_weight": Column(
                "number", "Weight missing", "The share on features that these lines lack."
            ),
        },
    ),
    "lines": TableSpec(
        "Cell lines",
        {
            **name_columns("cell_line", "tissue"),
            "distance": Column(
                "number", "Distance", "In its farthest layer; 99% of training lines lie within 1."
            ),
            "unusual": _UNUSUAL,
        },
    ),
    "layers": TableSpec(
        "How each layer was read",
        {
            "layer": Column("text", "Model's layer"),
            "target_layer": Column("text", "Layer used"),
            "features": Column("integer", "Features of the model"),
            "shared": Column("integer", "Found"),
            "scaling": Column("text", "Scaling"),
            "anchor": ANCHOR,
            **MEASURES,
        },
    ),
    "unknown": UNKNOWN,
    "facts": TableSpec(
        "Facts of the run",
        {
            "model": Column("text", "Model"),
            "training_lines": Column("integer", "Training lines"),
            "unchecked": Column("flag", "New lines were measured, but in another way"),
            "widened": Column("flag", "Intervals widen for lines unlike the training lines"),
            "one_width": Column("flag", "One interval width for all lines"),
        },
        public=False,
    ),
}
