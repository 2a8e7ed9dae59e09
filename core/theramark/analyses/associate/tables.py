"""The tables of an `associate` run."""

from theramark.evaluation.tables import SHARED
from theramark.pages.associations import COLUMNS, DETECTABLE, LAYER_COUNTS, REASON, SIGN
from theramark.tables import Column, TableSpec, name_columns

# The features of each drug and layer that "top" holds.
LEADING = 25
_KEY = name_columns("drug", "layer")

TABLES = {
    "associations": TableSpec("Every feature against every drug", COLUMNS),
    "top": TableSpec(
        "The leading features of each drug and layer",
        {
            **COLUMNS,
            "kind": Column("text", "Kind of layer"),
            "strength": Column(
                "number", "Pearson's r", f"Within tissues, if there are several. {SIGN}"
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
            **LAYER_COUNTS,
            "found_raw": Column("integer", "Found before adjustment", "q is at most 0.05."),
            "found": Column("integer", "Found", "Beyond tissue, if there are several."),
            "detectable": DETECTABLE,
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
    "protocol": SHARED["protocol"],
}
