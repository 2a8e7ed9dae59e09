"""How often untreated cells doubled during the assay, which is what GR values need."""

import numpy as np
import pandas as pd

from theramark.readers.layouts.doses.controls import closest_mean

# A day-zero plate has no drugs, and may have a run of its own.
_SCOPES = (
    ["cell_line", "culture", "plate"],
    ["cell_line", "culture", "run"],
    ["cell_line", "culture"],
)


def doublings_of(wells: pd.DataFrame) -> "pd.Series[float]":
    """For each treated well, from counts that have their `control` and `blank`; NaN if unknown."""
    treated, starts = (wells[wells["kind"] == kind] for kind in ("treated", "day-zero"))
    starts = starts.assign(value=starts["value"] - starts["blank"])
    start = closest_mean(treated["day_zero"] - treated["blank"], treated, starts, _SCOPES)
    growth = (treated["control"] - treated["blank"]) / start.where(start > 0)
    return growth.where(growth > 0).apply(np.log2)
