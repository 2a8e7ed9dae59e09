"""The tables of a `lacrosse` run. LCs are numbered from 1, by the variance that they explain."""

from theramark.evaluation.scores import REPORTED
from theramark.evaluation.tables import (
    DRUG,
    LAYER,
    LINE,
    SHARED,
    TISSUE,
    predictions_table,
    score_columns,
)
from theramark.tables import Column, TableSpec

# An LC, a loading or a marker is confident when it is in at least this share of the draws.
CONFIDENT = 0.5
# Chains disagree on a quantity whose R-hat is above this.
HIGHEST_R_HAT = 1.1

_LC = Column("integer", "LC", "The latent characteristic.")
_FEATURE = {"layer": LAYER, "feature": Column("text", "Feature")}
_GENES = Column("text", "Genes", 'The feature\'s genes, separated by ";".')
_INCLUSION = Column("number", "Inclusion", "The share of all draws that have it in this LC.")
_CHAIN = Column("integer", "Chain", "Counted from 1.")
_COMPONENT = Column("integer", "Component", "An axis of the stored model, not an LC.")
_CORRELATION = Column("number", "r", "Pearson's r, with gaps filled by the mean.")
_DESCRIPTIVE = "Descriptive: the model chose these pairs on the same lines."
_STATE = {
    "chain": _CHAIN,
    "round": Column("integer", "Rounds done"),
    "state": Column("text", "State", "NumPy arrays, as an .npz archive in base64."),
}

TABLES = {
    "lcs": TableSpec(
        "Latent characteristics",
        {
            "lc": _LC,
            "recurrence": Column("number", "Recurrence", "The share of all draws that have it."),
            "chains": Column("integer", "Chains", "Chains that have it in half their draws."),
            "variance_explained": Column(
                "number", "Variance explained", "Its share of all responses' variance, as fitted."
            ),
            "drugs": Column("integer", "Drugs", "Drugs with an inclusion of at least 0.5."),
            "markers": Column("integer", "Markers", "Features with an inclusion of at least 0.5."),
            "general_correlation": Column(
                "number",
                "r with general sensitivity",
                "Pearson's r of its activity with general drug sensitivity; empty for few drugs.",
            ),
            "general": Column("flag", "General sensitivity", "It is the LC that tracks that."),
        },
    ),
    "loadings": TableSpec(
        "Loadings",
        {
            "lc": _LC,
            "drug": DRUG,
            "loading": Column(
                "number",
                "Loading",
                "SDs of response per SD of the LC's activity. Positive means more sensitive.",
            ),
            "inclusion": _INCLUSION,
        },
    ),
    "weights": TableSpec(
        "Weights of the features in at least 2% of draws",
        {
            "lc": _LC,
            **_FEATURE,
            "weight": Column(
                "number",
                "Weight",
                "SDs of activity per SD of the feature. Positive means more sensitive to the drugs "
                "with a positive loading.",
            ),
            "inclusion": _INCLUSION,
            "genes": _GENES,
        },
    ),
    "shares": TableSpec(
        "What each LC's activity is made of",
        {
            "lc": _LC,
            "source": Column(
                "text", "Source", '"markers", "background", "tissue" or "unexplained".'
            ),
            "layer": Column("text", "Layer", "The layer of a background; otherwise empty."),
            "share": Column("number", "Share", "Of the activity's variance."),
        },
    ),
    "activities": TableSpec(
        "Activity of each LC in each cell line",
        {
            "lc": _LC,
            "cell_line": LINE,
            "tissue": TISSUE,
            "activity": Column("number", "Activity", "From responses and features, in SDs."),
            "expected": Column("number", "Expected", "The part that features and tissue give."),
        },
    ),
    "maps": TableSpec(
        "Drug-gene maps: each LC's leading drugs against its leading features",
        {
            "lc": _LC,
            "drug": DRUG,
            **_FEATURE,
            "n": Column("integer", "Lines"),
            "test": Column("text", "Test", '"spearman", or "welch" for features of 0 and 1.'),
            "effect": Column("number", "Correlation", "Positive means more sensitive."),
            "p_value": Column("number", "p", _DESCRIPTIVE),
            "signed_log_p": Column("number", "Signed −log10 p", _DESCRIPTIVE),
        },
    ),
    "stand_ins": TableSpec(
        "Features that could stand in for a leading one",
        {
            **_FEATURE,
            "stand_in_layer": Column("text", "Layer of the stand-in"),
            "stand_in": Column("text", "Stand-in"),
            "correlation": _CORRELATION,
        },
    ),
    "correlates": TableSpec(
        "The features of each layer that follow each LC's activity most closely",
        {"lc": _LC, **_FEATURE, "genes": _GENES, "correlation": _CORRELATION},
    ),
    "trace": TableSpec(
        "Trace",
        {
            "chain": _CHAIN,
            "sweep": Column("integer", "Sweep", "Counted from 1; the first half is warm-up."),
            "lcs": Column("integer", "LCs"),
            "loadings": Column("integer", "Loadings", "Those that are not zero."),
            "markers": Column("integer", "Markers", "Weights that are not zero."),
            "explained": Column(
                "number", "Explained", "Variance that features and tissue explain; not held out."
            ),
            "noise": Column("number", "Noise", "Variance that the LCs' activities leave."),
        },
    ),
    "diagnostics": TableSpec(
        "Agreement of the chains",
        {
            "quantity": Column("text", "Quantity", 'A column of the trace, or "predictions".'),
            "r_hat": Column("number", "R-hat", "Near 1 when the chains agree."),
            "ess": Column("number", "Effective samples"),
            "agree": Column("flag", "Chains agree", f"R-hat is at most {HIGHEST_R_HAT}."),
        },
    ),
    "drugs": TableSpec(
        "Drugs modelled",
        {
            "drug": DRUG,
            "targets": Column("text", "Targets", 'The drug\'s targets, separated by ";".'),
            "n": Column("integer", "Lines", "Cell lines with a response."),
            "intercept": Column(
                "number", "Intercept", "The mean response, in its own units.", holds="response"
            ),
            "sd": Column("number", "SD", "Of the response, in its own units."),
            **score_columns(*REPORTED),
        },
    ),
    "summary": TableSpec("Held-out accuracy, all drugs", score_columns(*REPORTED, intervals=True)),
    "predictions": predictions_table({"drug": DRUG}),
    "model_features": TableSpec(
        "Stored model: the features that it reads",
        {
            **_FEATURE,
            "genes": _GENES,
            "centre": Column("number", "Centre", "The feature's mean, which also fills gaps."),
            "scale": Column("number", "Scale", "What the centred feature is divided by."),
        },
        public=False,
    ),
    "model_slopes": TableSpec(
        "Stored model: each row of model_features in turn, by components",
        {"slope": Column("number", "Slope", "Markers and background together.")},
        public=False,
    ),
    "model_tissues": TableSpec(
        "Stored model: tissues by components",
        {"tissue": TISSUE, "component": _COMPONENT, "effect": Column("number", "Effect")},
        public=False,
    ),
    "model_drugs": TableSpec(
        "Stored model: drugs by components",
        {
            "drug": DRUG,
            "component": _COMPONENT,
            "effect": Column("number", "Effect", "In the response's own units and direction."),
        },
        public=False,
    ),
    "layers": TableSpec(
        "The layers that were read",
        {
            **SHARED["layers"].columns,
            "lines": Column("integer", "Lines", "Modelled cell lines that have the layer."),
            "features": Column("integer", "Features", "Those that the model could use."),
        },
        public=False,
    ),
    # What the units hand to `extend` and `combine`.
    "checkpoints": TableSpec("Where each stretch ended", _STATE, public=False),
    "draws": TableSpec("Draws from the posterior", _STATE, public=False),
}
