"""Each well as a share of its vehicle, and the sets of wells that should read the same."""

import numpy as np
import pandas as pd

from theramark.plates import CULTURE, MOST_IF_DEAD, control_wells

WITH_CELLS = ["treated", "control", "untreated", "day-zero"]
# Below this, an error in the dose outweighs any effect of the well's place.
_LEAST_ALIVE = 0.6
# A curve's lowest dose does nothing if the next doses, this many, leave this much on average.
_NEXT_DOSES, _INACTIVE_ABOVE = 2, 0.85


def levels(wells: pd.DataFrame, judged: pd.DataFrame) -> "pd.Series[float]":
    """The viability of each well, even of controls and left-out wells. `judged` is `separation`."""
    is_zero = (judged["dead_kind"] == "blank") | (
        judged["dead_mean"] <= MOST_IF_DEAD * judged["vehicle_mean"]
    )
    # On a failed plate, the dead wells may read as much as the vehicle.
    zero = judged["dead_mean"].where(is_zero & (judged["judged_z_prime"] >= 0), 0)
    ends = pd.DataFrame({"zero": zero, "full": judged["vehicle_mean"]})
    own = wells[CULTURE].join(ends, on=CULTURE)[list(ends)]
    # Blanks belong to no line.
    shared = wells.loc[wells["cell_line"] == "", ["plate"]]
    own = own.fillna(shared.join(ends.groupby(level="plate").mean(), on="plate")[list(ends)])
    vehicles = control_wells(wells).query("kind == 'control'")
    own.loc[vehicles.index, "full"] = vehicles.groupby("alike")["signal"].transform("mean")
    window = own["full"] - own["zero"]
    return wells["viability"].fillna((wells["signal"] - own["zero"]) / window.where(window > 0))


def with_sets(wells: pd.DataFrame) -> pd.DataFrame:
    """Adds `alike`, a set's number or -1, and `relative`, a well's level over that of its set.

    `wells` have cells, and the columns culture and content (numbers) and level. The vehicle wells
    and the lowest doses that do nothing are one set. So are the wells of any other content.
    """
    sets = wells.groupby(["culture", "content"]).ngroup()
    mean = wells["level"].groupby(sets).transform("mean")
    is_vehicle = (wells["kind"] == "control") | sets.isin(_inactive(wells, sets, mean))
    is_usable = mean >= np.where(wells["kind"] == "treated", _LEAST_ALIVE, np.finfo(float).eps)
    alike = sets.where(is_usable, -1).mask(is_vehicle, len(wells) + wells["culture"])
    return wells.assign(alike=alike, relative=wells["level"] / mean.mask(is_vehicle, 1))


def _inactive(
    wells: pd.DataFrame, sets: "pd.Series[int]", mean: "pd.Series[float]"
) -> "pd.Series[int]":
    """Chosen by the next doses, since choosing wells by their own level would hide an effect."""
    is_first = (wells["kind"] == "treated") & (wells["partner"] == "") & ~sets.duplicated()
    doses = wells.loc[is_first, ["culture", "drug", "dose"]]
    curve = doses.groupby(["culture", "drug"]).ngroup()
    doses = doses[["dose"]].assign(curve=curve, mean=mean, set=sets).sort_values(["curve", "dose"])
    by_curve = doses.groupby("curve")["mean"]
    following = pd.concat([by_curve.shift(-1 - step) for step in range(_NEXT_DOSES)], axis=1)
    does_nothing = following.mean(axis="columns", skipna=False) >= _INACTIVE_ABOVE
    return doses["set"][does_nothing & ~doses["curve"].duplicated()]
