"""A response from wells: one summary of each curve."""

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.methods.curves.summaries import curve_areas, has_other_range, summarise_curves
from theramark.readers.source import Summary

_ROUNDING = 1 - 1e-9


def summarise(
    doses: pd.DataFrame, summary: Summary = "active_area"
) -> tuple[pd.DataFrame, list[str]]:
    """One summary of each curve, as cell lines by drugs, with notes for the user."""
    if summary in ("ic50", "ec50"):
        values, notes = _log_potency(summarise_curves(doses), summary)
    else:
        curves = curve_areas(doses)
        values, notes = curves[summary], _range_notes(curves, summary)
    return values.unstack("drug"), notes


def _range_notes(curves: pd.DataFrame, summary: str) -> list[str]:
    if not (count := has_other_range(curves).sum()):
        return []
    note = (
        f"{count:,} of {len(curves):,} curves cover another range of doses than others of their "
        "drug. Each drug's lines are compared over the doses that nearly all of them share."
    )
    if missing := curves[summary].isna().sum():
        note += f" Curves that lack too much of that range are left missing: {missing:,}."
    return [note]


def _log_potency(curves: pd.DataFrame, summary: str) -> tuple["pd.Series[float]", list[str]]:
    name, side = summary.upper(), curves[f"{summary}_censored"]
    above, below = side == "above", side == "below"
    values = curves[summary].mask(above, curves["max_dose"]).mask(below, curves["min_dose"])
    if values.isna().all():
        raise InputError(f"No curve has enough doses for an {name}. Use the active area instead.")
    notes = [f"The response is log10 of the {name}."]
    if missing := values.isna().sum():
        notes.append(f"Curves with too few doses for an {name} are left missing: {missing:,}.")
    # "Above 1 µM" is not less than 5 µM, so all lines of a drug need the same two limits.
    low, high = curves["area_from"], curves["area_to"]
    unplaced = (above & (values < high * _ROUNDING)) | (below & (values * _ROUNDING > low))
    above = (above | (values > high)) & ~unplaced
    below = (below | (values < low)) & ~unplaced
    # Each curve's limits may differ by a dispenser's error, which must not rank the censored lines.
    low = low.groupby(level="drug").transform("min")
    high = high.groupby(level="drug").transform("max")
    values = values.mask(above, high).mask(below, low).mask(unplaced)
    if censored := (above | below).sum():
        notes.append(
            f"{censored:,} of {len(curves):,} {name}s are censored: {above.sum():,} lie above the "
            f"highest dose and {below.sum():,} below the lowest. They enter at that dose. The "
            "active area has no such limit and is usually the better response."
        )
    if unplaced.any():
        notes.append(
            f"Censored {name}s of curves that stop short of their drug's usual doses cannot be "
            f"ranked among the others, and are left missing: {unplaced.sum():,}."
        )
    return values.apply(np.log10), notes
