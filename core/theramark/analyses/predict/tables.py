"""The tables of a `predict` run. A drug, a layer and a tissue together name one model."""

from theramark.tables import Column, TableSpec

# The `tissue` of every model unless the run is by tissue. No run has both, so a real tissue of
# this name is told apart by the run's parameters.
POOLED = "all"
MODEL_KEY = ["drug", "layer", "tissue"]
FREE, WITHIN_TISSUE = "free", "within_tissue"
# The `layer` of the tissue model, which reads none.
NO_LAYER = "tissue"
# The markers of each model whose values are kept, and so can be drawn.
TOP_MARKERS = 10

_KEY = {
    "drug": Column("text", "Drug"),
    "layer": Column("text", "Layer"),
    "tissue": Column("text", "Tissue", 'The tissue modelled, or "all" when lines are pooled.'),
}
_MODEL = {**_KEY, "model": Column("text", "Model")}
_LINE = Column("text", "Cell line")
_FEATURE = Column("text", "Feature")
_NULL = Column("text", "Shuffles", '"free" across all lines, or "within_tissue".')
_SIZE = Column("integer", "Size", "What tuning chose, such as the number of leaves or markers.")
_FEATURES = Column("integer", "Features", "Features that the final model uses.")
_VERDICT = Column("text", "Verdict")
_FAMILY = "Benjamini-Hochberg over the drugs modelled with the same layer and tissue."

_SCORES = {
    **_MODEL,
    "targets": Column("text", "Targets", 'The drug\'s targets, separated by ";".'),
    "n": Column("integer", "Lines", "Cell lines with both a response and the layer."),
    "spearman": Column(
        "number", "Spearman", "Held-out predictions against measurements, averaged over repeats."
    ),
    "spearman_low": Column("number", "Spearman, low", "95% interval from resampling patients."),
    "spearman_high": Column("number", "Spearman, high", "95% interval from resampling patients."),
    "r2": Column("number", "R²", "The share of variance that held-out predictions explain."),
    "tissue_spearman": Column(
        "number", "Tissue only", "Spearman of tissue means on the same folds; empty for one tissue."
    ),
}
_CHECKS = {
    "tissue_r2": Column("number", "R², tissue only", "R² of tissue means on the same folds."),
    "test_score": Column(
        "number", "Test score", "The higher of Spearman and R². Shuffles are scored likewise."
    ),
    "plain_spearman": Column(
        "number", "Plain Spearman", "As Spearman, without restoring a tree's ties across folds."
    ),
    "outlier": Column(
        "text", "Outlier", "A line whose response lies so far out that it may mislead."
    ),
}
_FINAL = {
    "components": Column("integer", "Components", "Of the final model, for PLS only."),
    "features": _FEATURES,
}
_SIGNIFICANCE = {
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
}
_BINS = {
    **_KEY,
    "null": _NULL,
    "low": Column("number", "From", "The bin's lower test score. Empty bins are left out."),
    "high": Column("number", "To", "The bin's upper test score."),
    "count": Column("integer", "Shuffles"),
}

_SHUFFLE = {
    **_KEY,
    "null": _NULL,
    "shuffle": Column("integer", "Shuffle", "Counted from 0."),
    "repeat": Column("integer", "Repeat", "Counted from 0."),
    "cap": Column("integer", "Shuffles granted so far"),
}
FOLD_COLUMNS = {
    "shuffled": Column("number", "Shuffled response", "Higher is more sensitive."),
    "predicted": Column("number", "Predicted"),
    "fold": Column("integer", "Fold", "Counted from 0."),
}

TABLES = {
    "scores": TableSpec(
        "Scores",
        {**_SCORES, **_FINAL, **_SIGNIFICANCE, "size": _SIZE, **_CHECKS, "verdict": _VERDICT},
    ),
    "predictions": TableSpec(
        "Held-out predictions",
        {
            **_MODEL,
            "cell_line": _LINE,
            "repeat": Column("integer", "Repeat", "Counted from 1."),
            "fold": Column("integer", "Fold", "Counted from 1."),
            "observed": Column("number", "Measured", holds="response"),
            "predicted": Column(
                "number", "Predicted", "By a model that never saw this line.", holds="response"
            ),
            "components": Column("integer", "Components", "Chosen in training, for PLS only."),
            "size": _SIZE,
        },
    ),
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
            "scale": Column("number", "Scale", "The feature's SD."),
            "importance": Column("number", "Importance", "Another model's own measure, if any."),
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
            "size": _SIZE,
            "features": _FEATURES,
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
        {**_KEY, "cell_line": _LINE, "node": Column("integer", "Node")},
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
    "nulls": TableSpec("Scores of shuffled responses", _BINS),
    "null_quantiles": TableSpec(
        "Quantiles of shuffled scores, read from the bins",
        {
            **_KEY,
            "null": _NULL,
            "low": Column("number", "2.5%"),
            "lower_quartile": Column("number", "25%"),
            "median": Column("number", "Median"),
            "upper_quartile": Column("number", "75%"),
            "high": Column("number", "97.5%"),
        },
        public=False,
    ),
    "skipped": TableSpec("Left out", {**_KEY, "reason": Column("text", "Reason")}),
    "lines": TableSpec(
        "Cell lines",
        {"cell_line": _LINE, "tissue": Column("text", "Tissue", "The line's own tissue.")},
        public=False,
    ),
    "marker_values": TableSpec(
        "Values of each model's top markers",
        {
            "layer": _KEY["layer"],
            "feature": _FEATURE,
            "cell_line": _LINE,
            "value": Column("number", "Value"),
        },
        public=False,
    ),
    "facts": TableSpec(
        "The panel, one row per layer",
        {
            "layer": _KEY["layer"],
            "kind": Column("text", "Kind"),
            "scale": Column("text", "Scale"),
            "transform": Column("text", "Transform"),
            "simulated": Column("flag", "Simulated"),
        },
        public=False,
    ),
    "efforts": TableSpec(
        "What each layer and tissue was given",
        {
            "layer": _KEY["layer"],
            "tissue": _KEY["tissue"],
            "folds": Column("integer", "Folds"),
            "repeats": Column("integer", "Repeats"),
            "reduced": Column("flag", "A default was lowered because the model is slow"),
            "shuffle_seconds": Column("number", "Expected time of one shuffle of every drug"),
        },
        public=False,
    ),
    # What the units hand to `extend` and `combine`.
    "fits": TableSpec("Scores before testing", {**_SCORES, **_CHECKS}, public=False),
    "tallies": TableSpec(
        "Each stretch of shuffles",
        {
            **_KEY,
            "null": _NULL,
            "shuffles": Column("integer", "Shuffles"),
            "hits": Column("integer", "Shuffles that scored as well as the real data"),
            "cap": Column("integer", "Shuffles granted so far"),
        },
        public=False,
    ),
    "shuffle_scores": TableSpec(
        "Each repeat of each shuffle, for models that are computed in pieces",
        {**_SHUFFLE, "spearman": Column("number", "Spearman"), "r2": Column("number", "R²")},
        public=False,
    ),
    "shuffle_folds": TableSpec(
        "Held-out lines of shuffles that take several units", {**_SHUFFLE, **FOLD_COLUMNS}, False
    ),
    "null_parts": TableSpec("The bins of each stretch of shuffles", _BINS, public=False),
    "top_markers": TableSpec(
        "Each model's largest coefficients",
        {**_KEY, "feature": _FEATURE, "rank": Column("integer", "Rank")},
        public=False,
    ),
}
