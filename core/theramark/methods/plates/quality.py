"""All that is known of each plate's quality, with a status and its reasons in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from theramark import plates
from theramark.methods.plates.agreement import replicate_gaps
from theramark.methods.plates.alike import WITH_CELLS, levels, with_sets
from theramark.methods.plates.position import LEAST_EFFECT, position_effects
from theramark.plates import CULTURE, GOOD_Z_PRIME
from theramark.wording import capitalised, joined, natural_order

# The worst first.
STATUSES = KEPT, FAILED, WEAK, CHECK, UNJUDGED, LEFT_OUT, GOOD = (
    *("failed but kept", "failed", "weak", "check"),
    *("not judged", "left out", "good"),
)
# A control this far off is named: see `plates.outlying_controls`.
_ODD_SHARE, _ODD_SDS = 0.2, 5
_CONTENT = ["cell_line", "kind", "drug", "dose", "partner", "partner_dose"]
_EFFECT_WORDS = {
    "edge_effect": "Wells on the edge read {} than inner wells",
    "row_drift": "The last row reads {} than the first",
    "column_drift": "The last column reads {} than the first",
}


@dataclass(frozen=True, eq=False)
class Quality:
    """`plates` has a row for each plate and cell line; `wells` are `Panel.plates` with `percent`.

    Effects and gaps are in percent of the vehicle, and NaN where they cannot be told.
    """

    plates: pd.DataFrame
    wells: pd.DataFrame


def assess(wells: pd.DataFrame) -> Quality:
    """The quality of every plate of `Panel.plates`, in the order of their names."""
    wells = wells.reset_index(drop=True)
    judged = plates.separation(wells)
    level = levels(wells, judged)
    living = wells.assign(level=level)[wells["kind"].isin(WITH_CELLS)]
    living["culture"] = living.groupby(CULTURE).ngroup()
    found = _facts(living).join(judged, on=CULTURE)
    living = living[living["is_counted"]]
    living["content"] = living.groupby(_CONTENT, dropna=False).ngroup()
    treated = living.assign(is_used=living["left_out"] == "")[living["kind"] == "treated"]
    found = found.join(position_effects(with_sets(living), len(found)))
    found = found.join(replicate_gaps(treated, found["vehicle_cv"]))
    found[[*LEAST_EFFECT, "replicate_gap", "vehicle_cv"]] *= 100
    found = found.fillna({"vehicle_wells": 0, "dead_wells": 0, "dead_kind": ""})
    found["outlying_wells"] = _outlying(wells, found)
    found["findings"] = [" ".join(_findings(row)) for row in found.itertuples()]
    found["status"] = list(map(_status, found.itertuples()))
    found = found.sort_values(CULTURE, key=lambda names: names.map(natural_order))
    return Quality(found.reset_index(drop=True), wells.assign(percent=100 * level))


def worst_first(judged: pd.DataFrame) -> pd.DataFrame:
    """Rows of `Quality.plates`, by status and then by Z'. A wrong plate is worse than an uneven."""
    ranked = judged.assign(rank=judged["status"].map(STATUSES.index) - judged["disagrees"] / 2)
    return judged.loc[ranked.sort_values(["rank", "judged_z_prime"], kind="stable").index]


def _facts(living: pd.DataFrame) -> pd.DataFrame:
    marks = pd.DataFrame(
        {
            "is_dropped": living["left_out"] == plates.FAILED,
            "is_treated": living["kind"] == "treated",
            "has_vehicle": (living["kind"] == "control") & living["is_counted"],
            "is_wanted": living["left_out"] != plates.BY_USER,
        }
    )
    first = living.drop_duplicates("culture").set_index("culture")[[*CULTURE, "fault"]]
    return first.sort_index().join(marks.groupby(living["culture"]).any())


def _outlying(wells: pd.DataFrame, found: pd.DataFrame) -> list[str]:
    """A line's own, and those of no line."""
    is_odd = wells.index.isin(plates.outlying_controls(wells, _ODD_SHARE, _ODD_SDS))
    odd = wells[is_odd | (wells["left_out"] == plates.OUTLYING)]
    names = odd["well"] + (odd["left_out"] == plates.OUTLYING).map({True: " (left out)", False: ""})
    named = names.groupby([odd[key] for key in CULTURE]).agg(list).to_dict()
    return [
        joined([*named.get((plate, line), ()), *named.get((plate, ""), ())])
        for plate, line in found[CULTURE].itertuples(index=False)
    ]


def _status(plate: Any) -> str:
    if not plate.is_wanted:
        return LEFT_OUT
    if plate.fault:
        return FAILED if plate.is_dropped else KEPT
    if pd.isna(plate.judged_z_prime) or (plate.is_treated and not plate.has_vehicle):
        return UNJUDGED
    if plate.judged_z_prime < GOOD_Z_PRIME:
        return WEAK
    has_effect = any(getattr(plate, f"has_{name}") for name in LEAST_EFFECT)
    return CHECK if has_effect or plate.disagrees or plate.outlying_wells else GOOD


def _findings(plate: Any) -> Iterator[str]:
    if plate.fault:
        yield f"{capitalised(plate.fault)}."
    elif plate.judged_z_prime < GOOD_Z_PRIME:
        yield f"Z' is below {GOOD_Z_PRIME:g}."
    if plate.dead_mean > plate.vehicle_mean:
        yield "Its dead wells read more than its vehicle wells. Was it turned round?"
    if plate.disagrees:
        yield f"It differs from its replicates by {plate.replicate_gap:.0f} points of viability."
    for name, words in _EFFECT_WORDS.items():
        if getattr(plate, f"has_{name}"):
            size = getattr(plate, name)
            side = "more" if size > 0 else "less"
            yield f"{words.format(side)}, by {abs(size):.0f}% of the vehicle."
    if plate.outlying_wells:
        yield f"Far from the other controls: {plate.outlying_wells}."
    if not plate.has_vehicle:
        yield "It has no vehicle wells." if plate.is_treated else "It holds no treated wells."
    elif plate.vehicle_wells == 1:
        yield "It has only one vehicle well."
    elif plate.dead_wells < 2:
        yield "It has too few positive controls or blanks for Z', and is judged by its vehicle."
