"""The tables of a `predict` run. A drug, a layer and a tissue together name one model."""

from dataclasses import replace

from theramark.evaluation import tables as shared
from theramark.evaluation.tables import predictions_table, score_columns
from theramark.methods.intervals import LEVEL
from theramark.pages.borrowing import borrowing_tables
from theramark.pages.markers import MARKER_COLUMNS
from theramark.tables import Column, TableSpec

MODEL_KEY = ["drug", "layer", "tissue"]
# The `layer` of the tissue model, which reads none.
NO_LAYER = "tissue"
# The `layer` of the final model that predicts a line outside the reference from its own layers.
OMICS_ALONE = "all, from omics alone"
# The markers of each model whose values are kept, and so can be drawn.
TOP_MARKERS = 10
QUANTILES = {
    "low": 0.025,
    "lower_quartile": 0.25,
    "median": 0.5,
    "upper_quartile": 0.75,
    "high": 0.975,
}

_KEY = {
    "drug": shared.DRUG,
    "layer": shared.LAYER,
    "tissue": Column("text", "Tissue", 'The tissue modelled, or "all" when lines are pooled.'),
}
_MODEL = {**_KEY, "model": shared.MODEL}
_FEATURE = Column("text", "Feature")
_NULL = Column("text", "Shuffles", '"free" across all lines, or "within_tissue".')
_FEATURES = Column("integer", "Features", "Features that the final model uses.")
_BOUND = f"An end of the {LEVEL:.0%} interval, from the errors on held-out lines."

TABLES = {
    "scores": TableSpec(
        "Scores",
        {
            **_MODEL,
            "targets": Column("text", "Targets", 'The drug\'s targets, separated by ";".'),
            "n": shared.LINES_SCORED,
            **score_columns("spearman", "spearman_within_folds", "pve", intervals=True),
            **shared.GAIN,
            **score_columns("r2"),
            **shared.TISSUE_ALONE,
            "test_score": shared.TEST_SCORE,
            **shared.TESTS,
            "components": Column("integer", "Components", "Of the final model, for PLS only."),
            "size": shared.SIZE,
            "features": _FEATURES,
            "outlier": shared.OUTLIER,
            "verdict": shared.VERDICT,
        },
    ),
    "markers": TableSpec(
        "Markers of the mixed model",
        {"drug": shared.DRUG, **MARKER_COLUMNS, "tissue": _KEY["tissue"]},
    ),
    "variance_shares": TableSpec(
        "Where the mixed model finds each drug's variance",
        {
            "drug": shared.DRUG,
            "part": Column(
                "text",
                "Part",
                "Reference, tissue, covariates, markers, many features or unexplained.",
            ),
            "layer": Column("text", "Layer", "That of the many features."),
            "share": Column("number", "Share", "Of the variance, as expected in new lines."),
            "tissue": _KEY["tissue"],
        },
    ),
    "overall": TableSpec(
        "The mixed model's scores over all drugs",
        {
            "layer": _KEY["layer"],
            "tissue": _KEY["tissue"],
            "drugs": Column("integer", "Drugs"),
            **score_columns("pve", intervals=True),
            **shared.GAIN,
        },
    ),
    "predictions": predictions_table(
        _MODEL,
        components=Column("integer", "Components", "Chosen in training, for PLS only."),
        size=shared.SIZE,
    ),
    **borrowing_tables("tissue"),
    "untested": TableSpec(
        "Predictions for lines without a response, from a reference",
        {
            "drug": shared.DRUG,
            "cell_line": shared.LINE,
            "line_tissue": Column("text", "Line's tissue"),
            "predicted": Column("number", "Predicted", holds="response"),
            "low": Column("number", "Predicted, low", _BOUND, holds="response"),
            "high": Column("number", "Predicted, high", _BOUND, holds="response"),
            "in_reference": Column(
                "flag", "In the reference", "If not, the line is predicted from its omics alone."
            ),
            "tissue_tested": Column(
                "flag", "Tissue tested", "Whether the drug was tested on a line of this tissue."
            ),
            "layer": _KEY["layer"],
            "tissue": _KEY["tissue"],
        },
    ),
    "omics_predictions": replace(predictions_table(_MODEL), public=False),
    "coefficients": TableSpec(
        "Coefficients of the final models",
        {
            **_KEY,
            "feature": _FEATURE,
            "coefficient": Column(
                "number",
                "Coefficient",
                "SDs of response per SD of the feature; for trees, the share of variance that its "
                "splits remove. Positive means more sensitive.",
            ),
            "vip": Column("number", "VIP", "Importance in a PLS projection; 1 is average."),
            "centre": Column(
                "number", "Centre", "The feature's mean, which also fills gaps.", holds="feature"
            ),
            "scale": Column(
                "number",
                "Scale",
                "The feature's SD, negative in a screen where higher is more resistant.",
            ),
            "importance": Column("number", "Importance", "Another model's own measure, if any."),
            "feature_layer": Column("text", "Feature's layer"),
        },
    ),
    "models": TableSpec(
        "Final models",
        {
            **_MODEL,
            "intercept": Column("number", "Intercept", "The mean response.", holds="response"),
            "response_scale": Column(
                "number",
                "Response scale",
                "The response's SD, negative if higher is more resistant. A linear model predicts "
                "intercept + response_scale × Σ coefficient × (value − centre) / scale.",
            ),
            "size": shared.SIZE,
            "features": _FEATURES,
            "curvature": Column(
                "number",
                "Curvature",
                "0 but for the mixed model. Its sum s, with the effects of tissue and covariates, "
                "becomes s + curvature × min(s², 4).",
            ),
        },
    ),
    "tree_nodes": TableSpec(
        "Nodes of the final trees",
        {
            **_KEY,
            "node": Column("integer", "Node", "Counted from 0 within a model."),
            "root": Column("flag", "Root", "A tree starts here. A forest averages its trees."),
            "feature": Column("text", "Feature", "The feature that splits; empty at a leaf."),
            "threshold": Column("number", "Threshold", "In the layer's units.", holds="feature"),
            "below": Column("integer", "Below", "The next node for a value up to the threshold."),
            "above": Column("integer", "Above", "The next node for a higher value."),
            "predicted": Column("number", "Predicted", holds="response"),
            "lines": Column("integer", "Lines", "Training lines that reached the node."),
        },
    ),
    "leaves": TableSpec(
        "The leaf of each line, in models that are a single tree",
        {**_KEY, "cell_line": shared.LINE, "node": Column("integer", "Node")},
        public=False,
    ),
    "tissue_effects": TableSpec(
        "Tissue effects of the final models",
        {
            **_KEY,
            "line_tissue": Column("text", "Line's tissue"),
            "effect": Column(
                "number",
                "Effect",
                "SDs of response, added to the model's sum. Positive means more sensitive.",
            ),
        },
    ),
    "covariate_effects": TableSpec(
        "Covariate effects of the final models",
        {
            **_KEY,
            "covariate": Column("text", "Covariate"),
            "category": Column("text", "Category", "It counts as 1, and any other as 0."),
            "centre": Column("number", "Centre", "The mean of the training lines."),
            "sd": Column("number", "SD"),
            "effect": Column(
                "number",
                "Effect",
                "SDs of response for one unit above the centre. Positive means more sensitive.",
            ),
        },
    ),
    "covariates": TableSpec(
        "What was adjusted for", {"covariate": Column("text", "Covariate")}, public=False
    ),
    "nulls": TableSpec(
        "Scores of shuffled responses",
        {
            **_KEY,
            "null": _NULL,
            "low": Column("number", "From", "The bin's lower test score. Empty bins are left out."),
            "high": Column("number", "To", "The bin's upper test score."),
            "count": Column("integer", "Shuffles"),
        },
    ),
    "null_quantiles": TableSpec(
        "Quantiles of shuffled scores",
        {
            **_KEY,
            "null": _NULL,
            **{name: Column("number", f"{share:.1%}") for name, share in QUANTILES.items()},
        },
        public=False,
    ),
    "marker_values": TableSpec(
        "Values of each model's top markers",
        {
            "layer": _KEY["layer"],
            "feature": _FEATURE,
            "cell_line": shared.LINE,
            "value": Column("number", "Value"),
        },
        public=False,
    ),
    "top_markers": TableSpec(
        "Each model's largest coefficients",
        {**_KEY, "feature": _FEATURE, "rank": Column("integer", "Rank")},
        public=False,
    ),
}
