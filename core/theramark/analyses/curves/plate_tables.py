"""The tables of a curves run's plates, which tell only of the run's own drugs and lines."""

from collections.abc import Collection

import pandas as pd

from theramark.methods.plates.quality import assess
from theramark.methods.synergy.blocks import pair_names
from theramark.plates import CULTURE, DEAD_KINDS
from theramark.runs.analysis import Frames
from theramark.tables import Column, TableSpec, name_columns

_UNTOLD = "Empty where the layout does not allow it to be told."
PLATES = TableSpec(
    "The quality of each plate, for each cell line on it",
    {
        "plate": Column("text", "Plate"),
        "z_prime": Column(
            "number", "Z'", "1 − 3 × (sum of the two SDs) / (gap between vehicle and dead wells)."
        ),
        "ssmd": Column("number", "SSMD", "That gap, over the root of the summed variances."),
        "cell_line": Column("text", "Cell line"),
        "status": Column("text", "Status", "Failed and left-out plates are in no curve."),
        "findings": Column("text", "Findings"),
        "robust_z_prime": Column("number", "Robust Z'", "From medians and 1.4826 × MAD."),
        "judged_z_prime": Column(
            "number", "Judged Z'", "Z', taking dead wells to read 0 where the plate has none."
        ),
        "vehicle_wells": Column("integer", "Vehicle wells"),
        "vehicle_mean": Column("number", "Vehicle mean"),
        "vehicle_cv": Column("number", "Vehicle CV (%)"),
        "dead_kind": Column("text", "Dead wells are", "Positive controls, or else blanks."),
        "dead_wells": Column("integer", "Dead wells"),
        "dead_mean": Column("number", "Dead mean"),
        "edge_effect": Column(
            "number", "Edge (%)", f"The outermost wells less the inner ones. {_UNTOLD}"
        ),
        "row_drift": Column("number", "Row drift (%)", f"The last row less the first. {_UNTOLD}"),
        "column_drift": Column(
            "number", "Column drift (%)", f"The last column less the first. {_UNTOLD}"
        ),
        "replicate_gap": Column(
            "number",
            "Gap to replicates",
            "The root mean square difference from plates with the same line, drugs and doses, in "
            "points of viability.",
        ),
        "has_edge_effect": Column("flag", "Edge effect"),
        "has_row_drift": Column("flag", "Row drift"),
        "has_column_drift": Column("flag", "Column drift"),
        "disagrees": Column("flag", "Disagrees with replicates"),
        "outlying_wells": Column("text", "Outlying controls"),
    },
)
WELLS = TableSpec(
    "Every well of the plates, with its raw value",
    {
        **name_columns("plate", "well", "cell_line", "kind", "drug"),
        "dose": Column("number", "Dose", holds="dose"),
        "partner": Column("text", "Partner"),
        "partner_dose": Column("number", "Partner's dose", holds="dose"),
        "value": Column("number", "Raw value"),
        "percent": Column("number", "Percent of vehicle"),
        "left_out": Column("text", "Left out", "Why, if it is."),
        "plate_row": Column("integer", "Row, from 0"),
        "plate_column": Column("integer", "Column, from 0"),
        "size": Column("integer", "Wells on the plate"),
    },
)
TABLES = {"plates": PLATES, "wells": WELLS}
# Each well of an excerpt has its plate's quality, and that plate's place in the table.
_RANK = "plate_rank"


def excerpt(wells: pd.DataFrame, drugs: Collection[str], pairs: Collection[str]) -> pd.DataFrame:
    """The rows of `Panel.plates` for these drugs alone and these pairs, with their controls.

    They carry their plates' quality, as the wells that are cut away had a part in it.
    """
    plates, wells = _assessed(wells)
    is_treated = wells["kind"] == "treated"
    is_own = is_treated & (wells["partner"] == "") & wells["drug"].isin(drugs)
    paired = wells[is_treated & (wells["partner"] != "")]
    turned = paired.rename(columns={"drug": "partner", "partner": "drug"})
    is_own.loc[paired.index] = pair_names(paired).isin(pairs) | pair_names(turned).isin(pairs)
    marks = pd.DataFrame({"is_own": is_own, "is_treated": is_treated})
    culture = marks.groupby([wells[key] for key in CULTURE]).transform("any")
    # A plate without drugs may count a line's cells on day zero.
    has_line = wells["cell_line"].isin(wells["cell_line"][is_own].unique())
    is_needed = culture["is_own"] | (~culture["is_treated"] & has_line)
    is_shared = (wells["cell_line"] == "") & wells["kind"].isin(DEAD_KINDS)
    is_needed |= is_shared & wells["plate"].isin(wells["plate"][is_needed].unique())
    kept = wells[is_needed & (is_own | ~is_treated) & (wells["kind"] != "unused")]
    # A vehicle well may bear the name of the drug that it serves.
    for name in ("drug", "partner"):
        kept = kept.assign(**{name: kept[name].astype("str").where(kept["kind"] == "treated", "")})
    plates = plates[list(PLATES.columns)].merge(kept[CULTURE].drop_duplicates())
    return kept.merge(plates.reset_index(names=_RANK), "left", CULTURE)


def tabulate(wells: pd.DataFrame | None) -> Frames:
    """From `Panel.plates`, or from an `excerpt` of it."""
    return {} if wells is None else dict(zip(TABLES, _assessed(wells), strict=True))


def _assessed(wells: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    if _RANK not in wells:
        found = assess(wells)
        return found.plates, found.wells
    plates = wells.dropna(subset=_RANK).drop_duplicates(_RANK).sort_values(_RANK)
    carried = [_RANK, *PLATES.without(*CULTURE)]
    return plates, wells.drop(columns=carried).reset_index(drop=True)
