"""The tables of a `signature` run. A drug and a layer together name one signature."""

from theramark.analyses.predict import tables as predict
from theramark.evaluation.tables import SHARED
from theramark.tables import Column, TableSpec

KEY = ["drug", "layer"]
# Beside the signatures of each size, these are scored on the same folds.
FIXED_SIZE, TUNED_SIZE, FULL_MODEL, TISSUE_ONLY = "signature", "tuned size", "full", "tissue only"

BEYOND_TISSUE = "Signature beyond tissue"
FOUND = "Signature"
MAYBE_TISSUE = "Signature; tissue not ruled out"
NONE = "No signature"

_KEY = {"drug": Column("text", "Drug"), "layer": Column("text", "Layer")}
_FEATURE = Column("text", "Marker")
_MARKERS = Column("integer", "Markers")
_VERDICT = Column("text", "Verdict")
_REPEAT = Column("integer", "Repeat", "Counted from 1.")
_TUNED = "On held-out lines, with the markers and their number both chosen without those lines."
_BOUNDS = {
    "r2_low": Column("number", "R², low", "95% interval over patients."),
    "r2_high": Column("number", "R², high", "95% interval over patients."),
}
_POINT = {
    **_KEY,
    "predictor": Column("text", "Predictor", '"signature", "tuned size", "full" or "tissue only".'),
    "markers": Column("integer", "Markers", '0 unless the predictor is "signature".'),
    "r2": Column("number", "R²", "The share of variance that held-out predictions explain."),
    "spearman": Column("number", "Spearman"),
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
    "scale": Column("number", "Scale", "The marker's SD."),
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
            "verdict": _VERDICT,
            "n": Column("integer", "Lines"),
            "markers": Column("integer", "Markers", "Empty where there is no signature."),
            "r2": Column("number", "R²", _TUNED),
            **_BOUNDS,
            "spearman": Column("number", "Spearman", _TUNED),
            "full_model": Column("text", "Full model", "The one recommended for the layer."),
            "full_r2": Column("number", "R², full model", "With all features on offer."),
            "tissue_r2": Column("number", "R², tissue only", "Empty for one tissue."),
            "p_value": Column("number", "p", "Of its strongest marker, against all features."),
            "q_value": Column("number", "q", "Benjamini-Hochberg over the drugs of the layer."),
            "p_beyond_tissue": _TESTS["p_beyond_tissue"],
            "q_beyond_tissue": Column("number", "q beyond tissue"),
            "outlier": predict.TABLES["scores"].columns["outlier"],
        },
    ),
    "signatures": TableSpec(
        "Markers, weights and scaling", {**_TERMS, **STABILITY, "verdict": _VERDICT}
    ),
    "accuracy": TableSpec("Held-out accuracy by the number of markers", {**_POINT, **_BOUNDS}),
    "selection": TableSpec(
        "How often each feature was selected, at the signature's size",
        {**_KEY, "feature": _FEATURE, "selected": _SELECTED},
    ),
    "stand_ins": TableSpec("Close stand-ins of the markers", _STAND_INS),
    "predictions": TableSpec(
        "Held-out predictions",
        {
            **_KEY,
            **{
                name: predict.TABLES["predictions"].columns[name]
                for name in ("cell_line", "repeat", "fold", "observed", "predicted")
            },
            "markers": Column("integer", "Markers", "Chosen within the training lines."),
        },
    ),
    "skipped": TableSpec("Left out", {**_KEY, "reason": Column("text", "Reason")}),
    "lines": SHARED["lines"],
    "facts": SHARED["layers"],
    # What the units hand to `combine`, and the page reads for other sizes.
    "candidates": TableSpec("The signature of each size", {**_TERMS, "markers": _MARKERS}, False),
    "neighbours": TableSpec("Close stand-ins of the markers of any size", _STAND_INS, False),
    "models": TableSpec(
        "What needs no folds",
        {
            **_KEY,
            "n": Column("integer", "Lines"),
            "full_model": Column("text", "Full model"),
            "outlier": Column("text", "Outlier"),
        },
        public=False,
    ),
    "repeats": TableSpec(
        "Each repeat's accuracy",
        {**_POINT, "repeat": _REPEAT, "error": Column("number", "Standard error of R²")},
        public=False,
    ),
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
