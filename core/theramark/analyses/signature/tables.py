"""The tables of a `signature` run. A drug and a layer together name one signature."""

from dataclasses import replace

from theramark.evaluation.scores import SCORES
from theramark.evaluation.tables import (
    DRUG,
    LAYER,
    LINES_SCORED,
    OUTLIER,
    TISSUE_ALONE,
    VERDICT,
    predictions_table,
    score_columns,
)
from theramark.tables import Column, TableSpec

KEY = ["drug", "layer"]
# The predictor of the rows of `accuracy` that make the curve.
FIXED_SIZE = "signature"

BEYOND_TISSUE = "Signature beyond tissue"
FOUND = "Signature"
MAYBE_TISSUE = "Signature; tissue not ruled out"
NONE = "No signature"

_KEY = {"drug": DRUG, "layer": LAYER}
_FEATURE, _MARKERS = Column("text", "Marker"), Column("integer", "Markers")
ACCURACY = {
    **score_columns("r2", intervals=True),
    **score_columns("spearman", "spearman_within_folds", "pve"),
}
_FULL_MODEL = {
    f"full_{name}": replace(column, title=f"{column.title}, full model")
    for name, column in score_columns(*SCORES).items()
}
_TESTS = {
    "p_value": Column(
        "number", "p", "How often the best of all features correlates as well with a shuffle."
    ),
    "p_beyond_tissue": Column("number", "p beyond tissue", "As p, within tissues."),
}
_TERMS = {
    **_KEY,
    "rank": Column("integer", "Step", "The order in which the markers were selected."),
    "feature": _FEATURE,
    "coefficient": Column(
        "number",
        "Coefficient",
        "SDs of response per SD of the marker. Positive means more sensitive.",
    ),
    "slope": Column(
        "number",
        "Slope",
        "Units of response per unit of the marker, as both are given.",
        holds="difference",
    ),
    "centre": Column(
        "number", "Centre", "The marker's mean, which also fills gaps.", holds="feature"
    ),
    "scale": Column(
        "number", "Scale", "The marker's SD, negative in a screen where higher is more resistant."
    ),
    "intercept": Column(
        "number",
        "Intercept",
        "A prediction is intercept + Σ slope × (value − centre).",
        holds="difference",
    ),
    "response_scale": Column(
        "number", "Response scale", "The response's SD, negative if higher is more resistant."
    ),
    "transform": Column(
        "text", "Transform", "What was applied to the layer's file to give values."
    ),
    **_TESTS,
}
_SELECTED = Column("number", "Selected", "The share of training sets that selected it.")
_STAND_INS = {
    **_KEY,
    "feature": _FEATURE,
    "stand_in": Column("text", "Stand-in"),
    "correlation": Column("number", "Correlation", "Pearson, with the marker, over all lines."),
}
STABILITY = {
    "selected": _SELECTED,
    "selected_or_stand_in": Column(
        "number", "It or a stand-in", "The share that selected it or a close stand-in."
    ),
}

TABLES = {
    "summary": TableSpec(
        "Each drug's signature",
        {
            **_KEY,
            "verdict": VERDICT,
            "n": LINES_SCORED,
            "markers": Column("integer", "Markers", "Empty where there is no signature."),
            **ACCURACY,
            "full_model": Column("text", "Full model", "The one recommended for the layer."),
            **_FULL_MODEL,
            "tissue_r2": TISSUE_ALONE["tissue_r2"],
            "p_value": Column("number", "p", "Of its strongest marker, against all features."),
            "q_value": Column("number", "q", "Benjamini-Hochberg over the drugs of the layer."),
            "p_beyond_tissue": _TESTS["p_beyond_tissue"],
            "q_beyond_tissue": Column("number", "q beyond tissue"),
            "q_corrected": Column(
                "number", "q, corrected", "For picking the better test and the best layer."
            ),
            "outlier": OUTLIER,
        },
    ),
    "signatures": TableSpec(
        "Markers, weights and scaling", {**_TERMS, **STABILITY, "verdict": VERDICT}
    ),
    "accuracy": TableSpec(
        "Held-out accuracy by the number of markers",
        {
            **_KEY,
            "predictor": Column(
                "text",
                "Predictor",
                '"signature", "tuned size", "full" or, for tissue alone, "tissue only".',
            ),
            "markers": Column("integer", "Markers", '0 unless the predictor is "signature".'),
            **ACCURACY,
        },
    ),
    "selection": TableSpec(
        "How often each feature was selected, at the signature's size",
        {**_KEY, "feature": _FEATURE, "selected": _SELECTED},
    ),
    "stand_ins": TableSpec("Close stand-ins of the markers", _STAND_INS),
    "predictions": predictions_table(
        _KEY,
        markers=Column("integer", "Markers", "Chosen within the training lines."),
        full_predicted=Column(
            "number", "Predicted, full model", "With all features on offer.", holds="response"
        ),
    ),
    # The page reads these for the sizes that were not chosen.
    "candidates": TableSpec(
        "The signature of each size",
        {**_TERMS, "markers": _MARKERS, "shuffles": Column("integer", "Shuffles allowed")},
        public=False,
    ),
    "neighbours": TableSpec("Close stand-ins of the markers of any size", _STAND_INS, public=False),
    "picks": TableSpec(
        "The markers of each training set",
        {
            **_KEY,
            "markers": _MARKERS,
            "training_set": Column("integer", "Training set"),
            "feature": _FEATURE,
        },
        public=False,
    ),
}
