"""A response from wells: one summary of each curve."""

import numpy as np
import pandas as pd

from theramark.assembly.synergy import synergy_response
from theramark.errors import InputError
from theramark.methods.curves.fit import MIN_DOSES
from theramark.methods.curves.summaries import CURVE, curve_areas, has_other_range, summarise_curves
from theramark.readers.layouts.doses.summary import OF_GR, SUMMARIES, SYNERGY
from theramark.readers.source import Reading, Summary
from theramark.wording import listed

_ROUNDING = 1 - 1e-9


def response_matrix(reading: Reading) -> tuple[pd.DataFrame, list[str]]:
    """Cell lines by drugs, or by pairs of drugs, with notes for the user."""
    understood = reading.understanding
    if understood.options.layout != "doses":
        return reading.table, []
    summary = understood.options.summary or "active_area"
    if reason := _why_impossible(reading, summary):
        possible = ", ".join(understood.choices.get("summary", ()))
        raise InputError(
            f"The response cannot be {SUMMARIES[summary].name}: {reason} Or choose another curve "
            f"summary: {possible}."
        )
    if summary in SYNERGY and reading.combinations is not None:
        return synergy_response(reading.combinations, summary)
    return summarise(reading.table, summary)


def _why_impossible(reading: Reading, summary: Summary) -> str:
    known = reading.table.reindex(columns=["viability", "gr", "doublings"]).notna().any()
    if summary not in OF_GR and not known["viability"]:
        return "the file has GR values and no viabilities. Give the viabilities or the counts."
    if summary in SYNERGY and reading.combinations is None:
        return "no well has two drugs. Add columns for the second drug and its dose."
    if summary not in OF_GR or known["gr"]:
        return ""
    if known["doublings"]:
        return "no line's untreated cells grew. Check the day-zero counts or doubling times."
    if "assay_hours" in reading.understanding.choices:
        return "doubling times need the hours that cells had their drug. Give those (assay_hours)."
    return (
        "nothing says how fast the cells grew. Add day-zero wells, or a column "
        '"Doubling time (h)" to this file or a cell-line table.'
    )


def summarise(
    doses: pd.DataFrame, summary: Summary = "active_area"
) -> tuple[pd.DataFrame, list[str]]:
    """One summary of each curve, as cell lines by drugs, with notes for the user."""
    about, read = SUMMARIES[summary], "gr" if summary in OF_GR else "viability"
    # Wells without GR values still set their drug's range, as they do in a curves run.
    doses = doses.filter([*CURVE, "dose", "viability", read])
    curves = summarise_curves(doses) if about.needs_fit else curve_areas(doses)
    known = curves.index.isin(doses.dropna(subset=read).groupby(CURVE).size().index)
    curves, notes = curves[known], []
    if not known.all():
        lines = doses["cell_line"][doses.groupby(CURVE)[read].transform("count") == 0]
        notes.append(
            f"Curves without GR values are left missing: {(~known).sum():,} of {len(known):,}, "
            f"in {listed(sorted(lines.unique()))}."
        )
    if about.is_dose:
        values, own_notes = _log_potency(curves, summary)
    elif about.needs_fit:
        fitted = curves[curves["doses"] >= MIN_DOSES]
        own_notes = _unfitted_notes(curves["doses"] < MIN_DOSES, summary)
        values, own_notes = curves[summary], own_notes + _range_notes(fitted, summary)
    else:
        values, own_notes = curves[summary], _range_notes(curves, summary)
    matrix = values.unstack("drug")
    return matrix.reindex(
        columns=pd.Index(doses["drug"].unique(), name="drug").sort_values()
    ), notes + own_notes


def _area_beside(summary: Summary) -> str:
    return SUMMARIES["gr_aoc" if summary in OF_GR else "active_area"].name


def _unfitted_notes(unfitted: "pd.Series[bool]", summary: Summary) -> list[str]:
    name = SUMMARIES[summary].name
    one = f"{'an' if name[0] in 'IE' else 'a'} {name}"
    if unfitted.all():
        raise InputError(
            f"No curve has enough doses for {one}. Use the {_area_beside(summary)} instead."
        )
    note = f"Curves with too few doses for {one} are left missing: {unfitted.sum():,}."
    return [note] if unfitted.any() else []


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


def _log_potency(curves: pd.DataFrame, summary: Summary) -> tuple["pd.Series[float]", list[str]]:
    name, side = summary.upper(), curves[f"{summary}_censored"]
    above, below = side == "above", side == "below"
    values = curves[summary].mask(above, curves["max_dose"]).mask(below, curves["min_dose"])
    notes = [f"The response is log10 of the {name}.", *_unfitted_notes(values.isna(), summary)]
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
            f"{_area_beside(summary)} has no such limit and is usually the better response."
        )
    if unplaced.any():
        notes.append(
            f"Censored {name}s of curves that stop short of their drug's usual doses cannot be "
            f"ranked among the others, and are left missing: {unplaced.sum():,}."
        )
    return values.apply(np.log10), notes
