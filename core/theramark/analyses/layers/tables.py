"""The tables of a `layers` run."""

from theramark.tables import Column, TableSpec

# Values of the column `tissue`, besides the tissues themselves.
POOLED, WITHIN = "all lines", "within tissues"
# Values of the column `layer`, besides the layers themselves.
TISSUE_ONLY, EARLY, LATE = "tissue only", "early integration", "late integration"

_TISSUE = Column("text", "Tissue", "The lines that the models were trained and tested on.")
_LAYER, _OTHER = Column("text", "Data"), Column("text", "Against")
_DRUG, _LINE = Column("text", "Drug"), Column("text", "Cell line")
_LINES = Column("integer", "Lines")
_SPEARMAN = Column(
    "number", "Spearman", "From pairs of lines in one fold. Knowing nothing gives 0."
)
_PVE = Column("number", "PVE", "The proportion of variance explained. 0 is the training mean's.")
_INTERVAL = "95% interval, from leaving out each patient in turn."
_LOW, _HIGH = Column("number", "95% from", _INTERVAL), Column("number", "95% to", _INTERVAL)
_GAIN = {"difference": Column("number", "Gain"), "low": _LOW, "high": _HIGH}

TABLES = {
    "summary": TableSpec(
        "Accuracy of each layer",
        {
            "tissue": _TISSUE,
            "layer": _LAYER,
            "model": Column("text", "Model"),
            "spearman": _SPEARMAN,
            "spearman_low": _LOW,
            "spearman_high": _HIGH,
            "pve": _PVE,
            "pve_low": Column("number", "PVE, low", _INTERVAL),
            "pve_high": Column("number", "PVE, high", _INTERVAL),
            "drugs": Column("integer", "Drugs"),
            "lines": _LINES,
        },
    ),
    "differences": TableSpec(
        "Paired differences",
        {
            "tissue": _TISSUE,
            "layer": _LAYER,
            "other": _OTHER,
            "score": Column("text", "Score"),
            **_GAIN,
            "drugs_ahead": Column("integer", "Ahead for"),
            "drugs_behind": Column("integer", "Behind for"),
        },
    ),
    "by_drug": TableSpec(
        "Accuracy for each drug",
        {
            "tissue": _TISSUE,
            "drug": _DRUG,
            "layer": _LAYER,
            "n": _LINES,
            "spearman": _SPEARMAN,
            "low": _LOW,
            "high": _HIGH,
            "pve": _PVE,
            "pooled_spearman": Column(
                "number", "Pooled Spearman", "Over all folds at once, which is biased below zero."
            ),
        },
    ),
    "drug_differences": TableSpec(
        "Paired differences in Spearman for each drug",
        {"tissue": _TISSUE, "drug": _DRUG, "layer": _LAYER, "other": _OTHER, **_GAIN},
    ),
    "predictions": TableSpec(
        "Held-out predictions",
        {
            "tissue": _TISSUE,
            "drug": _DRUG,
            "layer": _LAYER,
            "cell_line": _LINE,
            "observed": Column("number", "Measured", holds="response"),
            "predicted": Column("number", "Predicted", "The mean over repeats.", holds="response"),
        },
    ),
    "gene_sets": TableSpec(
        "Gene sets against random sets",
        {
            "gene_set": Column("text", "Gene set"),
            "layer": Column("text", "Layer"),
            "features": Column("integer", "Features"),
            "spearman": _SPEARMAN,
            "random_spearman": Column("number", "Random sets", "Their mean Spearman."),
            "random_sets": Column("integer", "Sets drawn"),
            "p_value": Column("number", "p", "How often a random set does as well."),
            "q_value": Column("number", "q", "Over all gene sets and layers of the run."),
        },
    ),
    "lines": TableSpec("Cell lines", {"cell_line": _LINE, "tissue": Column("text", "Tissue")}),
    "skipped": TableSpec(
        "Not scored", {"tissue": _TISSUE, "drug": _DRUG, "reason": Column("text", "Reason")}
    ),
    "shifts": TableSpec(
        "The change in the scores of some drugs, summed, on leaving out a patient",
        {
            "tissue": _TISSUE,
            "layer": _LAYER,
            "patient": Column("integer", "Patient"),
            "spearman": _SPEARMAN,
            "pve": _PVE,
        },
        public=False,
    ),
    "subset_scores": TableSpec(
        "Scores of gene sets and of random sets",
        {
            "layer": _LAYER,
            "features": Column("integer", "Features"),
            "gene_set": Column("text", "Gene set", "Empty for a random set."),
            "draw": Column("integer", "Draw", "-1 for a gene set."),
            "spearman": _SPEARMAN,
        },
        public=False,
    ),
    "layers": TableSpec(
        "The layers, with the one predicted",
        {
            "layer": _LAYER,
            "kind": Column("text", "Kind"),
            "lines_without": Column("integer", "Lines if it were not needed"),
        },
        public=False,
    ),
    "facts": TableSpec(
        "Facts of the run",
        {
            "simulated": Column("flag", "Simulated"),
            "lines": Column("integer", "Lines, with or without the layers"),
            "gene_sets": Column("integer", "Gene sets chosen"),
            "gaps_left_out": Column("flag", "Missing responses were left out of training"),
        },
        public=False,
    ),
}
