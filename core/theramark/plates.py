"""Plates: their sizes, the names of their wells, and how well their controls are told apart.

`wells` is always a table like `Panel.plates`.
"""

import re
from collections.abc import Collection
from itertools import product
from string import ascii_uppercase

import numpy as np
import pandas as pd

from theramark.wording import signed

# Rows and columns, by the number of wells.
SHAPES = {6: (2, 3), 12: (3, 4), 24: (4, 6), 48: (6, 8), 96: (8, 12), 384: (16, 24), 1536: (32, 48)}
ROW_NAMES = [*ascii_uppercase, *(f"A{letter}" for letter in "ABCDEF")]
# On a plate of any size, a well's place is its row times this, plus its column.
WIDTH = SHAPES[1536][1]
WELL_NAMES = [f"{row}{column + 1}" for row in ROW_NAMES for column in range(WIDTH)]
# Each cell line on a plate has controls of its own.
CULTURE = ["plate", "cell_line"]
GOOD_Z_PRIME = 0.5
# Below this, the signals of living and of dead cells overlap.
LEAST_Z_PRIME = 0.0
# In the order in which they stand for dead cells.
DEAD_KINDS = ("positive", "blank")
# Positive controls that leave more than this of the vehicle's signal have not killed every cell.
MOST_IF_DEAD = 0.2
# Why a well is left out.
BY_USER, FAILED, OUTLYING = "by your choice", "its plate failed", "far from the other controls"

_WELL = re.compile(r"(A?[A-Z])[ _:-]?0*([1-9]\d?)", re.I)
_SD_PER_MAD = 1.4826
# Vehicles of several drugs count apart if their means differ by this share, and their wells'
# variance is then this share of what it was.
_VEHICLES_DIFFER_BY, _VARIANCE_LEFT = 0.15, 0.25
_FEWEST_TO_OUTVOTE, _WELLS_PER_OUTLIER = 4, 6


def well_name(row: int, column: int) -> str:
    """Rows and columns count from 0."""
    return WELL_NAMES[row * WIDTH + column]


def row_name(text: str) -> str:
    """The letter of a row that may be numbered from 1."""
    is_number = text.isdecimal() and 0 < int(text[:9]) <= len(ROW_NAMES)
    return ROW_NAMES[int(text[:9]) - 1] if is_number else text


def well_place(name: str) -> tuple[int, int] | None:
    """The row and column of a name such as "B3" or "b03"; None if it names no well."""
    match = _WELL.fullmatch(name.strip())
    if not match or match[1].upper() not in ROW_NAMES or int(match[2]) > WIDTH:
        return None
    return ROW_NAMES.index(match[1].upper()), int(match[2]) - 1


def plate_size(last_row: int, last_column: int) -> int:
    """The smallest plate of 96 wells or more that has this row and column."""
    fitting = (size for size, (r, c) in SHAPES.items() if last_row < r and last_column < c)
    return max(96, next(fitting))


def well_entry(plate: str, well: str) -> str:
    """As the read options `left_out` and `kept_plates` name a well or, without one, a plate."""
    return f"{plate}:{well}" if well else plate


def split_entry(entry: str) -> tuple[str, str]:
    """The plate and the well, which is empty unless the entry ends in one."""
    plate, _, well = entry.rpartition(":")
    place = well_place(well) if plate else None
    return (plate.strip(), well_name(*place)) if place else (entry, "")


def z_text(z_prime: float) -> str:
    """Z' has no lower limit, and its digits say nothing there."""
    return "under −10" if z_prime < -10 else signed(z_prime)


def of_lines(wells: pd.DataFrame, lines: Collection[str]) -> pd.DataFrame:
    """These lines' wells, and the dead wells that their plates are judged by, under no name."""
    is_own, is_shared = wells["cell_line"].isin(lines), wells["cell_line"] == ""
    is_needed = is_shared & wells["plate"].isin(wells["plate"][is_own].unique())
    is_needed &= wells["kind"] != "unused"
    for kind in DEAD_KINDS:
        is_dead = wells["kind"] == kind
        has = (is_dead & wells["is_counted"])[is_own].groupby([wells[key] for key in CULTURE]).sum()
        is_needed |= is_dead & wells["plate"].isin(has[has < 2].index.unique("plate"))
    kept = wells.assign(cell_line=wells["cell_line"].astype("str").where(is_own, ""))
    return kept[is_own | is_needed]


def control_wells(wells: pd.DataFrame) -> pd.DataFrame:
    """The controls that count, with a number in `alike` for those that should read the same.

    On a plate without vehicle wells, the day-zero wells stand in for them.
    """
    texts = [*CULTURE, "kind", "drug"]
    is_control = wells["kind"].isin(["control", "day-zero", *DEAD_KINDS]) & wells["is_counted"]
    found = wells.loc[is_control, [*texts, "signal"]].astype(dict.fromkeys(texts, "str"))
    cultures = found.groupby(CULTURE).ngroup()
    has_vehicle = (found["kind"] == "control").groupby(cultures).transform("any")
    found = found[(found["kind"] != "day-zero") | ~has_vehicle]
    found = found.assign(kind=found["kind"].replace("day-zero", "control"))
    treated = set(wells["drug"][wells["kind"] == "treated"].unique())
    found["drug"] = found["drug"].map({n: _served(n, treated) for n in found["drug"].unique()})
    pooled, named = (found.groupby(keys).ngroup() for keys in (texts[:-1], texts))
    is_apart = (found["kind"] == "control") & _differ(found["signal"], pooled, named)
    return found.assign(alike=named.where(is_apart, -1 - pooled))


def _served(vehicle: str, drugs: Collection[str]) -> str:
    """The drug, or else the condition, that has this vehicle to itself. Other names are pooled."""
    if vehicle in drugs:
        return vehicle
    endings = (vehicle[found.start() :] for found in re.finditer(r" \(", vehicle))
    return next((end for end in endings if any(drug.endswith(end) for drug in drugs)), "")


def _differ(
    signals: "pd.Series[float]", pooled: "pd.Series[int]", named: "pd.Series[int]"
) -> "pd.Series[bool]":
    """Two drugs' own vehicles, or two conditions', may read differently on a sound plate."""
    own, together = signals.groupby(named), signals.groupby(pooled)
    means, sizes = own.transform("mean"), own.transform("size")
    spread = means.groupby(pooled).transform("max") - means.groupby(pooled).transform("min")
    freedom = (1 - 1 / sizes).groupby(pooled).transform("sum")
    within = ((signals - means) ** 2).groupby(pooled).transform("sum") / freedom
    return (
        (sizes.groupby(pooled).transform("min") > 1)
        & (spread > _VEHICLES_DIFFER_BY * together.transform("mean"))
        & (within < _VARIANCE_LEFT * together.transform("var"))
    )


def separation(wells: pd.DataFrame) -> pd.DataFrame:
    """How far the vehicle wells lie from dead ones, indexed by plate and cell line.

    `dead_kind` is "positive", else "blank", else empty. Without such wells there is no Z' or SSMD.
    `judged_z_prime` is what a plate passes or fails by: it then takes dead wells to read 0, and it
    is below 0 if they read more than the vehicle, as when a plate is turned round. One vehicle
    well can fail a plate, but not pass it.
    """
    controls = control_wells(wells)
    live = _spread(controls[controls["kind"] == "control"], CULTURE)
    dead = _dead_spread(controls, live)
    gap = (live["mean"] - dead["mean"].fillna(0)).replace(0, -np.finfo(float).eps)
    z_prime = 1 - 3 * (live["sd"] + dead["sd"]) / gap.abs()
    robust_gap = (live["median"] - dead["median"]).abs().replace(0, np.nan)
    robust = 1 - 3 * (live["mad"] + dead["mad"]) / robust_gap
    at_best = 1 - 3 * (live["sd"].fillna(dead["sd"]).fillna(0) + dead["sd"].fillna(0)) / gap.abs()
    judged = at_best.mask(gap < 0, np.minimum(at_best - 1, -1))
    return pd.DataFrame(
        {
            "vehicle_wells": live["n"].astype(int),
            "dead_wells": dead["n"].fillna(0).astype(int),
            "dead_kind": dead["kind"],
            "vehicle_mean": live["mean"],
            "dead_mean": dead["mean"],
            "vehicle_cv": live["sd"] / live["mean"].abs().replace(0, np.nan),
            "z_prime": z_prime,
            "robust_z_prime": robust.where(z_prime.notna()),
            "ssmd": gap / (live["sd"] ** 2 + dead["sd"] ** 2).replace(0, np.nan) ** 0.5,
            "judged_z_prime": judged.where((live["n"] > 1) | (judged < LEAST_Z_PRIME)),
        }
    )


def _dead_spread(controls: pd.DataFrame, live: pd.DataFrame) -> pd.DataFrame:
    """Each line's own dead wells, or else its plate's. A lone well is the last resort."""
    dead, kinds = np.full(live.shape, np.nan), np.full(len(live), "", dtype=object)
    for fewest, kind, keys in product((2, 1), DEAD_KINDS, (CULTURE, ["plate"])):
        own = controls[controls["kind"] == kind]
        if len(own) and (kinds == "").any():
            places = live.index if keys == CULTURE else live.index.get_level_values("plate")
            found = _spread(own.assign(alike=0), keys).reindex(places)
            takes = (kinds == "") & (found["n"] >= fewest).to_numpy()
            dead[takes], kinds[takes] = found[takes], kind
    return pd.DataFrame(dead, live.index, live.columns).assign(kind=kinds.astype(str))


def _spread(controls: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Of several sets of wells that are alike, the lowest level and the spread within them."""
    signals, groups = controls["signal"], controls.groupby(keys)
    sets = controls.groupby([*keys, "alike"])["signal"]
    mean, median = sets.transform("mean"), sets.transform("median")
    each = pd.DataFrame({"mean": mean, "median": median, "squares": (signals - mean) ** 2})
    each = each.assign(distance=(signals - median).abs())
    together = each.groupby([controls[key] for key in keys])
    freedom = groups.size() - groups["alike"].nunique()
    found = together[["mean", "median"]].min()
    return found.assign(
        n=groups.size(),
        sd=(together["squares"].sum() / freedom.where(freedom > 0)) ** 0.5,
        mad=_SD_PER_MAD * together["distance"].median(),
    )


def outlying_controls(wells: pd.DataFrame, share: float, sds: float) -> "pd.Index[int]":
    """The index of the few controls that lie far from the median of their like.

    Far is over `share` of the way between living and dead cells, and `sds` SDs of the others.
    """
    controls = control_wells(wells)
    signals, alike = controls["signal"], controls["alike"]
    median, size = (signals.groupby(alike).transform(how) for how in ("median", "size"))
    is_live, plate = controls["kind"] == "control", controls["plate"]
    top = median.where(is_live, median.where(is_live).groupby(plate).transform("max"))
    bottom = median.mask(is_live).groupby(plate).transform("min").fillna(0)
    distance = (signals - median).abs()
    is_far = (distance > share * (top - bottom)) & (top > bottom)
    are_few = is_far.groupby(alike).transform("sum") <= (size // _WELLS_PER_OUTLIER).clip(lower=1)
    stands_out = distance > sds * signals.mask(is_far).groupby(alike).transform("std")
    return controls.index[is_far & are_few & stands_out & (size >= _FEWEST_TO_OUTVOTE)]
