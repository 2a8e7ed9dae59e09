"""Raw dose-response files to the rows of `Panel.doses`, `Panel.combinations` and `Panel.plates`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.measure import MICROMOLAR
from theramark.readers import limits
from theramark.readers.formats.cells import Cells, in_order
from theramark.readers.layouts.doses.block_scale import scale_of_blocks
from theramark.readers.layouts.doses.blocks import combination_rows
from theramark.readers.layouts.doses.conditions import add_conditions, mark_day_zero
from theramark.readers.layouts.doses.failing import mark_chosen, mark_failed
from theramark.readers.layouts.doses.growth import add_growth, growth_warnings, with_gr_as_readout
from theramark.readers.layouts.doses.layout import DoseLayout, find_layout, stray_columns
from theramark.readers.layouts.doses.leaving_out import (
    leave_out_wells,
    mark_untreated,
    without_impossible,
)
from theramark.readers.layouts.doses.lone_line import lines_without_column
from theramark.readers.layouts.doses.partners import settle_partners
from theramark.readers.layouts.doses.plates import add_places, plate_record
from theramark.readers.layouts.doses.replicates import number_replicates
from theramark.readers.layouts.doses.summary import SUMMARIES, chosen_summary, measure_of
from theramark.readers.layouts.doses.units import convert_doses
from theramark.readers.layouts.doses.viability import scale_of, signal_of, to_viability
from theramark.readers.layouts.doses.wells import read_wells
from theramark.readers.source import Reading, ViabilityScale
from theramark.readers.tables.account import reading_of
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.readers.text.vocabulary import DRUGS, means
from theramark.readers.values.responses import only_drug_name
from theramark.wording import counted, listed

_COLUMNS = ["cell_line", "drug", "replicate", "dose", "viability"]
# Where the file tells them.
_FURTHER = ["doublings", "gr", "hours", "plate", "well"]


def read_doses(table: Table) -> Reading:
    table, account = with_gr_as_readout(table), table.account
    if (layout := find_layout(table)) is None:
        raise table.must_choose("the doses", "dose_column", table.columns)
    if layout.headings and (stray := stray_columns(table, layout.headings)):
        account.warnings.append(f"No dose can be read in the heading of {listed(stray)}.")
        account.leave_out("column", "no dose in its heading", stray)
    wells, synonyms = read_wells(table, layout)
    wells = _named_wells(table, layout, wells)
    corner = table.heading(layout.dose or table.columns[0])
    unit = _settle_doses(table, layout, wells, corner)
    mark_day_zero(table, layout, wells)
    add_conditions(table, layout, wells)
    has_plates = add_places(table, wells)
    mark_untreated(table, layout, wells)
    mark_chosen(table, wells)
    heading = (
        labels.LOG.sub("", corner) if layout.headings_name else table.heading(layout.values[0])
    )
    find_scale = scale_of_blocks if (wells["partner"] != "").any() else scale_of
    scale = find_scale(table, _kept(table, wells), heading)
    if has_plates:
        wells["signal"] = signal_of(wells, scale)
        mark_failed(table, wells)
    used = _with_viability(table, layout, _kept(table, wells), scale)
    for each in (wells, used):
        for name in ("drug", "partner"):
            suffixes = Cells.of(each[f"{name}_suffix"])
            each[name] = Cells.of(each[name]).join(suffixes, str.__add__).categorical()
    if not scale.endswith("fold-change"):
        used = without_impossible(table, layout, used)
    curves = _points(_alone(table, used))
    limits.check_shape(table.filename, curves["cell_line"].nunique(), curves["drug"].nunique())

    combinations = None if scale == "gr" else combination_rows(table, used)
    plates = plate_record(wells, used) if has_plates else None
    if scale == "gr":
        _drop_viability(table, used, curves, plates)
    account.warnings += growth_warnings(curves)
    summary = chosen_summary(table, used, curves)
    _record_options(table, layout)
    account.options |= {"viability_scale": scale, "summary": summary}
    account.notes.insert(0, _overview(curves, unit))
    table.close_account()
    reading = reading_of(
        table.source,
        table.format,
        account,
        curves,
        synonyms=synonyms,
        measure=measure_of(summary, unit),
        higher_is=SUMMARIES[summary].higher_is,
    )
    return replace(reading, combinations=combinations, plates=plates)


def _settle_doses(table: Table, layout: DoseLayout, wells: pd.DataFrame, corner: str) -> str:
    """Converts the doses, names a lone drug, and gives the user's unit."""
    unit = convert_doses(table, layout, wells, corner)
    undosed = (wells["kind"] == "treated") & (wells["dose"] == 0)
    wells["kind"] = wells["kind"].mask(undosed, "control")
    if layout.drug is None and (nameless := (wells["drug"] == "") & (wells["dose"] > 0)).any():
        has_name = layout.dose and labels.units_in(corner)
        in_corner = labels.name_in(labels.LOG.sub("", corner)) if has_name else ""
        name = only_drug_name(table, "" if means(in_corner, *DRUGS) else in_corner)
        drugs = Cells.of(wells["drug"])
        is_own = nameless.to_numpy() | (drugs.names == [""])
        named = Cells(is_own.astype(int), ["", name])
        wells["drug"] = drugs.join(named, str.__add__).categorical()
    settle_partners(layout, wells)
    if not (wells["kind"] == "treated").any():
        raise InputError(f"{table.filename} has no dose above zero. Check the dose column.")
    return unit


def _kept(table: Table, wells: pd.DataFrame) -> pd.DataFrame:
    kept = wells[(wells["left_out"] == "") & ~wells["kind"].isin(["untreated", "unused"])]
    if not (kept["kind"] == "treated").any():
        raise table.nothing_left()
    _alone(table, kept[kept["kind"] == "treated"])
    return kept.copy()


def _alone(table: Table, treated: pd.DataFrame) -> pd.DataFrame:
    """The wells of one drug alone."""
    if not (is_alone := treated["partner"] == "").any():
        raise InputError(
            f"{table.filename} has only wells with two drugs. Synergy compares those with each "
            "drug alone, so add rows for that: the same doses, with the other drug's dose as 0."
        )
    return treated if is_alone.all() else treated[is_alone]


def _with_viability(
    table: Table, layout: DoseLayout, wells: pd.DataFrame, scale: ViabilityScale
) -> pd.DataFrame:
    """The treated wells that have one, and their GR values where known."""
    wells["viability"] = to_viability(table, wells, scale)
    lost = (wells["kind"] == "treated") & wells["viability"].isna()
    leave_out_wells(table, layout, wells[lost], "no usable control")
    if "well" not in wells:
        leave_out_wells(table, layout, wells[wells["kind"] == "positive"], "a positive control")
    if scale != "counts":
        reason = "a control, and the values are normalised already"
        leave_out_wells(table, layout, wells[wells["kind"].isin(["control", "blank"])], reason)
        table.account.leave_out("column", reason, filter(None, [layout.control, layout.blank]))
    add_growth(table, layout, wells, scale)
    return wells.dropna(subset="viability")


def _drop_viability(table: Table, used: pd.DataFrame, *tables: pd.DataFrame | None) -> None:
    """GR values stood in for it so far."""
    if (used["partner"] != "").any():
        table.account.warnings.append(
            "Wells with two drugs are left out: synergy needs viabilities, and these are GR values."
        )
    for rows in tables:
        if rows is not None:
            rows["viability"] = np.nan


def _points(wells: pd.DataFrame) -> pd.DataFrame:
    """The rows of `Panel.doses`."""
    further = [name for name in _FURTHER if name in wells and (name != "plate" or "well" in wells)]
    points = wells.assign(replicate=number_replicates(wells))[_COLUMNS + further]
    return in_order(points, _COLUMNS + further)


def _named_wells(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> pd.DataFrame:
    if (wells["cell_line"] == "").all():
        wells["cell_line"] = lines_without_column(table, layout, wells).categorical()
    nameless = (wells["cell_line"] == "") & ~wells["kind"].isin(["blank", "positive", "unused"])
    if layout.drug and (wells["drug"] != "").any():
        nameless |= (wells["drug"] == "") & (wells["kind"] == "treated") & (wells["dose"] != 0)
    leave_out_wells(table, layout, wells[wells["kind"] == "unused"], "not used")
    if not nameless.any():
        return wells
    count = counted(nameless.sum(), "value")
    table.account.warnings.append(f"Left out {count} without the name of a cell line or drug.")
    leave_out_wells(table, layout, wells[nameless], "no cell line or drug")
    return wells[~nameless].copy()


def _record_options(table: Table, layout: DoseLayout) -> None:
    one_value = layout.dose and not layout.headings_name and len(layout.values) == 1
    table.account.options |= {
        "layout": "doses",
        "orientation": "lines-in-columns" if layout.headings_name == "line" else "lines-in-rows",
        "line_column": layout.line,
        "name_column": layout.drug,
        "dose_column": layout.dose,
        "value_column": layout.values[0] if one_value else table.options.value_column,
    }
    names = ["line_column", "name_column"]
    if layout.dose:
        names += ["dose_column", "value_column"]
    columns = [column for column in table.columns if column not in layout.headings][:200]
    table.account.choices |= dict.fromkeys(names, columns)


def _overview(curves: pd.DataFrame, unit: str) -> str:
    lines, drugs = curves[["cell_line", "drug"]].nunique()
    most = curves["replicate"].max()
    replicates = "no replicates" if most == 1 else f"up to {most} replicates"
    ends = curves["dose"].agg(["min", "max"]) / MICROMOLAR.get(unit, 1)
    low, high = (float(f"{dose:.3g}") for dose in ends)
    doses = f"doses of {low:g} to {high:g} {unit}".strip()
    return (
        f"Read {counted(len(curves), 'well')} of {counted(lines, 'cell line')} and "
        f"{counted(drugs, 'drug')}, at {doses}, with {replicates}."
    )
