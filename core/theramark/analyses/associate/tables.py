"""The tables of an `associate` run, and the columns that the explorer's listings share."""

from theramark.tables import Column, TableSpec

_SIGN = "Positive means more sensitive."
_FAMILY = "Benjamini-Hochberg over the features of one layer, for one drug."
_ONE_TISSUE = "Empty for one tissue."

COLUMNS = {
    "drug": Column("text", "Drug"),
    "layer": Column("text", "Layer"),
    "feature": Column("text", "Feature"),
    "test": Column("text", "Test", 'The correlation tested, or "welch" for a feature of 0 and 1.'),
    "n": Column("integer", "Lines", "Cell lines with both values, one for each patient."),
    "spearman": Column("number", "Spearman", _SIGN),
    "pearson": Column("number", "Pearson", _SIGN),
    "difference": Column(
        "number",
        "Difference",
        f"Of lines with a 1 from lines with a 0, in response units. {_SIGN}",
        holds="difference",
    ),
    "p_value": Column(
        "number",
        "p",
        "The test's p, unless wide tissues, outliers, ties or a small group make it too small.",
    ),
    "q_value": Column("number", "q", _FAMILY),
    "effect_beyond_tissue": Column(
        "number", "r beyond tissue", f"The tested correlation, within tissues. {_ONE_TISSUE}"
    ),
    "p_beyond_tissue": Column("number", "p beyond tissue", f"As p, within tissues. {_ONE_TISSUE}"),
    "q_beyond_tissue": Column("number", "q beyond tissue", _FAMILY),
    "p_textbook": Column("number", "Textbook p", "The test's p, with no such allowance."),
}
REASON = Column("text", "Reason", "Why the pair has no test.")
_KEY = {"drug": COLUMNS["drug"], "layer": COLUMNS["layer"]}

TABLES = {
    "associations": TableSpec("Every feature against every drug", COLUMNS),
    "top": TableSpec(
        "The leading features of each drug and layer",
        {
            **COLUMNS,
            "kind": Column("text", "Kind of layer"),
            "strength": Column(
                "number", "Pearson's r", f"Within tissues, if there are several. {_SIGN}"
            ),
            "found": Column(
                "flag", "Found", "q is at most 0.05, beyond tissue if there are several."
            ),
        },
    ),
    "counts": TableSpec(
        "Features tested and found",
        {
            **_KEY,
            "lines": Column(
                "integer", "Lines", "With the response and the layer, one per patient."
            ),
            "tested": Column("integer", "Tested", "Features that vary in enough lines."),
            "found_raw": Column("integer", "Found before adjustment", "q is at most 0.05."),
            "found": Column("integer", "Found", "Beyond tissue, if there are several."),
            "detectable": Column(
                "number", "Detectable r", "A lone marker this strong is found four times in five."
            ),
        },
    ),
    "left_out": TableSpec(
        "Pairs that could not be tested", {**_KEY, "feature": COLUMNS["feature"], "reason": REASON}
    ),
    "reasons": TableSpec(
        "Features left out for each reason",
        {**_KEY, "reason": REASON, "features": Column("integer", "Features")},
        public=False,
    ),
    "facts": TableSpec(
        "The panel",
        {
            "several_tissues": Column("flag", "Several tissues"),
            "own_spreads": Column("flag", "Each tissue has its own spread"),
            "simulated": Column("flag", "Simulated"),
        },
        public=False,
    ),
}
