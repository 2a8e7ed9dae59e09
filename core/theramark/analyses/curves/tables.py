"""The tables of a curves run."""

from theramark.evaluation.tables import SHARED
from theramark.tables import Column, TableSpec, name_columns

_CURVE = name_columns("cell_line", "drug")
_REPLICATE = Column("integer", "Replicate")
_ACTIVE_AREA = Column(
    "number", "Active area", "Mean inhibition over log dose, from 0 (none) to 1 (complete)."
)
_WELL_SD = Column("number", "Well SD", "The SD of viability between wells of one dose.")
_GR_AOC = Column(
    "number", "GR AOC", "Mean of 1 − GR over log dose: 0 is no effect, 1 no growth, 2 no survivor."
)
_GR_WELL_SD = Column("number", "Well SD of GR", "The SD of GR values between wells of one dose.")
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
        "dss": Column("number", "DSS", "The drug sensitivity score DSS2, from 0 (none) to 50."),
        "dss1": Column("number", "DSS1", "The fit's area above 10% inhibition, from 0 to 100."),
        "dss3": Column("number", "DSS3", "DSS2, weighted by the range of doses that inhibit."),
        "gr_aoc": _GR_AOC,
        "gr50": Column(
            "number", "GR50", "The dose at which the fit is at half the growth rate.", holds="dose"
        ),
        "gr50_censored": Column("text", "GR50 censored", _CENSORED),
        "gr_max": Column(
            "number", "GRmax", "The lower GR value of the two highest doses. Below 0, cells die."
        ),
        "gr_inf": Column("number", "GRinf", "The GR fit's value at an infinite dose."),
        "gr_slope": Column("number", "GR slope", "The GR fit's Hill coefficient; empty if flat."),
        "gr_midpoint": Column(
            "number", "GR midpoint", "The log10 of GEC50, for drawing the fit; empty if flat."
        ),
        "doublings": Column("number", "Doublings", "Of untreated cells, during the assay."),
        "gr_well_sd": _GR_WELL_SD,
    },
)
POINTS = TableSpec(
    "Measurements",
    {
        **_CURVE,
        "replicate": _REPLICATE,
        "dose": Column("number", "Dose", holds="dose"),
        "viability": Column("number", "Viability", "1 is untreated."),
        "gr": Column("number", "GR value", "1 is untreated, 0 is no growth and −1 no survivor."),
        **name_columns("plate", "well"),
    },
)
REPLICATES = TableSpec(
    "Replicates' areas",
    {**_CURVE, "replicate": _REPLICATE, "active_area": _ACTIVE_AREA, "gr_aoc": _GR_AOC},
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
        "gr_icc": Column(
            "number", "ICC of GR", "The share of variance in GR AOC that lies between lines."
        ),
        "gr_well_sd": _GR_WELL_SD,
    },
)
RESPONSE_KIND = TableSpec(
    "The panel's response", {"is_gr": Column("flag", "Made from GR values")}, public=False
)

TABLES = {
    "summaries": SUMMARIES,
    "points": POINTS,
    "replicates": REPLICATES,
    "agreement": AGREEMENT,
    "response_kind": RESPONSE_KIND,
    "protocol": SHARED["protocol"],
}
