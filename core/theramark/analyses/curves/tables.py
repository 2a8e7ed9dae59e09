"""The tables of a curves run."""

from theramark.evaluation.tables import SHARED
from theramark.tables import Column, TableSpec, name_columns

_CURVE = name_columns("cell_line", "drug")
_REPLICATE = Column("integer", "Replicate")
_ACTIVE_AREA = Column(
    "number", "Active area", "Mean inhibition over log dose, from 0 (none) to 1 (complete)."
)
_WELL_SD = Column("number", "Well SD", "The SD of viability between wells of one dose.")
_CENSORED = "Whether it lies above or below the tested doses."
_COMPARED = "The doses over which the drug's lines are compared."

SUMMARIES = TableSpec(
    "Curve summaries",
    {
        **_CURVE,
        "mean_viability": Column("number", "Mean viability", "Over log dose; 1 is untreated."),
        "active_area": _ACTIVE_AREA,
        "ic50": Column(
            "number", "IC50", "The dose at which the fit is at half viability.", holds="dose"
        ),
        "emax": Column("number", "Emax", "Inhibition at the highest dose compared."),
        "ic50_censored": Column("text", "IC50 censored", _CENSORED),
        "ec50": Column(
            "number", "EC50", "The dose at which the fit has made half its fall.", holds="dose"
        ),
        "ec50_censored": Column("text", "EC50 censored", _CENSORED),
        "slope": Column("number", "Slope", "The fit's Hill coefficient."),
        "top": Column("number", "Top", "The fit's viability at no dose."),
        "bottom": Column("number", "Bottom", "The fit's viability at an infinite dose."),
        "midpoint": Column(
            "number", "Midpoint", "The log10 of a dose, for drawing the fit; not censored."
        ),
        "rmse": Column("number", "Fit error", "The RMS distance of the doses' means from the fit."),
        "doses": Column("integer", "Doses"),
        "min_dose": Column("number", "Lowest dose", holds="dose"),
        "max_dose": Column("number", "Highest dose", holds="dose"),
        "area_from": Column("number", "Areas from", _COMPARED, holds="dose"),
        "area_to": Column("number", "Areas to", _COMPARED, holds="dose"),
        "replicates": Column("integer", "Replicates"),
        "well_sd": _WELL_SD,
        "flags": Column("text", "Flags", "Reasons to look at the curve before trusting its fit."),
    },
)
POINTS = TableSpec(
    "Measurements",
    {
        **_CURVE,
        "replicate": _REPLICATE,
        "dose": Column("number", "Dose", holds="dose"),
        "viability": Column("number", "Viability", "1 is untreated."),
    },
)
REPLICATES = TableSpec(
    "Replicates' areas", {**_CURVE, "replicate": _REPLICATE, "active_area": _ACTIVE_AREA}
)
AGREEMENT = TableSpec(
    "Replicate agreement",
    {
        "drug": _CURVE["drug"],
        "lines": Column("integer", "Lines", "The cell lines that have replicates."),
        "icc": Column(
            "number", "ICC", "The share of variance in active area that lies between lines."
        ),
        "well_sd": _WELL_SD,
    },
)

TABLES = {
    "summaries": SUMMARIES,
    "points": POINTS,
    "replicates": REPLICATES,
    "agreement": AGREEMENT,
    "protocol": SHARED["protocol"],
}
