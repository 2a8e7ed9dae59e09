"""Raw dose-response files to the rows of `Panel.doses`."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, IntArray
from theramark.errors import AmbiguousFileError, InputError
from theramark.measure import MICROMOLAR
from theramark.readers import limits
from theramark.readers.formats.cells import Cells, groups_of
from theramark.readers.layouts.doses.growth import doublings_of
from theramark.readers.layouts.doses.layout import DoseLayout, find_layout, stray_columns
from theramark.readers.layouts.doses.plates import (
    add_places,
    mark_chosen,
    mark_failed,
    plate_record,
)
from theramark.readers.layouts.doses.replicates import number_replicates
from theramark.readers.layouts.doses.summary import SUMMARIES, chosen_summary, measure_of
from theramark.readers.layouts.doses.units import convert_doses
from theramark.readers.layouts.doses.viability import scale_of, signal_of, to_viability
from theramark.readers.layouts.doses.wells import filled, read_wells
from theramark.readers.layouts.repeats import Fact, conditions_among, facts_in, suffixes
from theramark.readers.source import Reading, ViabilityScale
from theramark.readers.tables.account import reading_of
from theramark.readers.tables.table import Table
from theramark.readers.text import labels, likeness
from theramark.readers.text.vocabulary import DRUGS, Meaning, means
from theramark.readers.values.responses import only_drug_name
from theramark.wording import counted, listed

_COLUMNS = ["cell_line", "drug", "replicate", "dose", "viability"]
# Where the file tells them.
_FURTHER = ["doublings", "plate", "well"]

# A well is impossible if it lies this far outside both 0 to 1 and most of its own curve.
_MOST_ABOVE, _MOST_BELOW = 1.0, 0.75
_MOST_NAMED = 5
_TIME = re.compile(r"time|day|hour|duration|incubation|exposure|h$", re.I)
_AT_START = re.compile(r"(day|d|t)? ?0([.,]0+)? ?(h|hrs?|hours?|d|days?)?", re.I)


def read_doses(table: Table) -> Reading:
    account = table.account
    if (layout := find_layout(table)) is None:
        raise table.must_choose("the doses", "dose_column", table.columns)
    if layout.headings and (stray := stray_columns(table, layout.headings)):
        account.warnings.append(f"No dose can be read in the heading of {listed(stray)}.")
        account.leave_out("column", "no dose in its heading", stray)
    wells, synonyms = read_wells(table, layout)
    wells = _named_wells(table, layout, wells)
    corner = table.heading(layout.dose or table.columns[0])
    unit = _settle_doses(table, layout, wells, corner)
    _mark_day_zero(table, layout, wells)
    wells["suffix"] = _add_conditions(table, layout, wells).categorical()
    has_plates = add_places(table, wells)
    _mark_untreated(table, layout, wells)
    mark_chosen(table, wells)
    heading = (
        labels.LOG.sub("", corner) if layout.headings_name else table.heading(layout.values[0])
    )
    scale = scale_of(table, _kept(table, wells), heading)
    if has_plates:
        wells["signal"] = signal_of(wells, scale)
        mark_failed(table, wells)
    used = _with_viability(table, layout, _kept(table, wells), scale)
    for each in (wells, used):
        each["drug"] = (
            Cells.of(each["drug"]).join(Cells.of(each["suffix"]), str.__add__).categorical()
        )
    if not scale.endswith("fold-change"):
        used = _without_impossible(table, layout, used)
    curves = _points(used)
    limits.check_shape(table.filename, curves["cell_line"].nunique(), curves["drug"].nunique())

    summary = chosen_summary(table, curves)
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
    return replace(reading, plates=plate_record(wells, used) if has_plates else None)


def _settle_doses(table: Table, layout: DoseLayout, wells: pd.DataFrame, corner: str) -> str:
    """Converts the doses, names a lone drug, and gives the user's unit."""
    nearest_first = [corner, *table.title_texts[::-1], table.sheet]
    wells["dose"], unit = convert_doses(table, wells, nearest_first)
    undosed = (wells["kind"] == "treated") & (wells["dose"] == 0)
    wells["kind"] = wells["kind"].mask(undosed, "control")
    if not (wells["kind"] == "treated").any():
        raise InputError(f"{table.filename} has no dose above zero. Check the dose column.")
    if layout.drug is None and (nameless := (wells["drug"] == "") & (wells["dose"] > 0)).any():
        has_name = layout.dose and labels.units_in(corner)
        in_corner = labels.name_in(labels.LOG.sub("", corner)) if has_name else ""
        name = only_drug_name(table, "" if means(in_corner, *DRUGS) else in_corner)
        drugs = Cells.of(wells["drug"])
        is_own = nameless.to_numpy() | (drugs.names == [""])
        named = Cells(is_own.astype(int), ["", name])
        wells["drug"] = drugs.join(named, str.__add__).categorical()
    return unit


def _kept(table: Table, wells: pd.DataFrame) -> pd.DataFrame:
    kept = wells[(wells["left_out"] == "") & ~wells["kind"].isin(["untreated", "unused"])]
    if not (kept["kind"] == "treated").any():
        raise table.nothing_left()
    return kept.copy()


def _with_viability(
    table: Table, layout: DoseLayout, wells: pd.DataFrame, scale: ViabilityScale
) -> pd.DataFrame:
    """The treated wells that have one, and the `doublings` of their controls where known."""
    wells["viability"] = to_viability(table, wells, scale)
    lost = (wells["kind"] == "treated") & wells["viability"].isna()
    _leave_out_wells(table, layout, wells[lost], "no usable control")
    if "well" not in wells:
        _leave_out_wells(table, layout, wells[wells["kind"] == "positive"], "a positive control")
    if scale != "counts":
        reason = "a control, and the values are normalised already"
        _leave_out_wells(table, layout, wells[wells["kind"].isin(["control", "blank"])], reason)
        table.account.leave_out("column", reason, filter(None, [layout.control, layout.blank]))
    elif (doublings := doublings_of(wells)).notna().any():
        wells["doublings"] = doublings
    return wells.dropna(subset="viability")


def _points(wells: pd.DataFrame) -> pd.DataFrame:
    """The rows of `Panel.doses`."""
    further = [name for name in _FURTHER if name in wells and (name != "plate" or "well" in wells)]
    points = wells.assign(replicate=number_replicates(wells))[_COLUMNS + further]
    points = points.sort_values(_COLUMNS + further, ignore_index=True)
    texts = points.select_dtypes("category").columns
    return points.assign(**{name: Cells.of(points[name]).series() for name in texts})


def _named_wells(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> pd.DataFrame:
    if (wells["cell_line"] == "").all():
        wells["cell_line"] = Cells.constant(_only_line(table, layout), len(wells)).categorical()
    nameless = (wells["cell_line"] == "") & ~wells["kind"].isin(["blank", "positive", "unused"])
    if layout.drug and (wells["drug"] != "").any():
        nameless |= (wells["drug"] == "") & (wells["kind"] == "treated") & (wells["dose"] != 0)
    _leave_out_wells(table, layout, wells[wells["kind"] == "unused"], "not used")
    if not nameless.any():
        return wells
    count = counted(nameless.sum(), "value")
    table.account.warnings.append(f"Left out {count} without the name of a cell line or drug.")
    _leave_out_wells(table, layout, wells[nameless], "no cell line or drug")
    return wells[~nameless].copy()


def _mark_day_zero(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> None:
    """Controls at time 0, where no drug has been given yet, count the cells at the start."""
    for column in filter(_TIME.match, table.columns_for(Meaning.CONDITION)):
        at_start = filled(table, layout, column).where(_AT_START.fullmatch)[wells["at"]]
        if at_start.any() and not (at_start & (wells["kind"] == "treated")).any():
            wells["kind"] = wells["kind"].mask(at_start & (wells["kind"] == "control"), "day-zero")


def _only_line(table: Table, layout: DoseLayout) -> str:
    """The line that a title names, unless it is the title of one block among others."""
    lines = _lines_in(" ".join([*table.title_texts, table.sheet]))
    for column in filter(table.holds_names, table.outer_columns):
        named = list(map(_lines_in, set(table.head(column))))
        if any(named) and any(own != lines for own in named):
            lines = set()
    if len(lines) != 1 or layout.line:
        others = [c for c in table.columns[:60] if c not in layout.headings and c != layout.line]
        raise AmbiguousFileError(
            f"{table.filename} names no cell lines. Choose the cell-line column, or add one.",
            {"line_column": others},
        )
    table.account.notes.append(f"The cell line is {listed(lines)}, as the title says.")
    return lines.pop()


def _lines_in(text: str) -> set[str]:
    return {name for word in text.split() if likeness.is_line_name(name := word.strip(",.:;()"))}


def _add_conditions(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> Cells:
    """Adds `condition`, and gives what each well's drug gains in its name.

    A condition is a further column in which one line and drug has two or more series of doses.
    `culture` has those that day-zero wells share, such as a knock-down but not the time.
    """
    lines, drugs = (Cells.of(wells[column]) for column in ("cell_line", "drug"))
    treated: BoolArray = (wells["kind"] == "treated").to_numpy()
    doses = pd.factorize(wells["dose"])[0]

    def splits(curves: IntArray, cells: Cells) -> BoolArray:
        # A readout's chance ties give a level two or three doses; a condition has about all.
        curve, level = curves[treated], groups_of(curves, cells)[treated]
        all_doses, own = (_distinct(each, doses[treated]) for each in (curve, level))
        is_series = (own >= np.minimum(all_doses, 2)) & (3 * own >= all_doses)
        several = _distinct(curve[is_series], level[is_series]) > 1
        return np.isin(curves, curve[is_series][several])

    found = conditions_among(
        table,
        _facts(table, layout, wells),
        groups_of(lines, drugs),
        drugs,
        splits=splits,
        may_be_drug=layout.drug is None and len(drugs.names) == 1,
    )
    labelled = culture = Cells.blank(len(wells))
    at_start: BoolArray = (wells["kind"] == "day-zero").to_numpy()
    for cells in (condition.cells for condition in found):
        labelled = labelled.join(cells, "{}\n{}".format)
        if np.isin(cells.codes[at_start], cells.codes[treated]).all():
            culture = culture.join(cells, "{}\n{}".format)
    wells["condition"], wells["culture"] = labelled.categorical(), culture.categorical()
    return suffixes(table, found, len(wells))


def _facts(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> Iterator[Fact]:
    others = [c for c in table.columns_for(Meaning.CELL_LINE) if c != layout.line]
    rest = table.unused_columns() + others
    rows = wells["at"].to_numpy()
    yield from facts_in(table, rest, lambda column: filled(table, layout, column).take(rows))
    for label, column in (("screen", "screen"), ("", "name")):
        if len((cells := Cells.of(wells[column])).names) > 1:
            yield Fact(label, cells, is_condition=True)


def _distinct(groups: IntArray, values: IntArray) -> IntArray:
    """For each row, the number of distinct values in its group."""
    firsts = np.unique(groups_of(groups, values), return_index=True)[1]
    return np.bincount(groups[firsts], minlength=1)[groups]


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


def _leave_out_wells(table: Table, layout: DoseLayout, wells: pd.DataFrame, reason: str) -> None:
    """As rows or columns, where those are left out whole."""
    in_row = np.bincount(wells["at"], minlength=len(table))
    table.report(in_row == len(layout.values), reason)
    wells = wells[in_row[wells["at"]] < len(layout.values)]
    counts = wells["column"].value_counts()
    whole = sorted(counts.index[counts == len(table)])
    table.account.leave_out("column", reason, [layout.values[at] for at in whole])
    rest = wells[~wells["column"].isin(whole)]
    table.account.leave_out("well", reason, _places(table, layout, rest), count=len(rest))


def _mark_untreated(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> None:
    """Treated wells hold the solvent too, so wells with it are the better control."""
    if not (wells["solvent"] == "none").any():
        return
    controls = wells[wells["kind"] == "control"]
    # A drug in water may have untreated wells of its own, beside another's DMSO.
    is_own = controls["drug"].isin(wells["drug"][wells["kind"] == "treated"].unique())
    scope = [controls[key] for key in ("cell_line", "plate", "run")]
    scope.append(controls["drug"].astype(str).where(is_own, ""))
    has_solvent = controls["solvent"] != "none"
    spare = controls[~has_solvent & has_solvent.groupby(scope).transform("any")]
    _leave_out_wells(table, layout, spare, "untreated, beside controls with the solvent")
    kinds = wells["kind"].cat.add_categories("untreated")
    wells["kind"] = kinds.mask(wells.index.isin(spare.index), "untreated")


def _without_impossible(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> pd.DataFrame:
    """A typo such as 985 for 98.5 would outweigh the rest of its curve."""
    viability, answer = wells["viability"], table.options.impossible_wells
    if answer == "keep" or viability.between(-_MOST_BELOW, 1 + _MOST_ABOVE).all():
        table.account.options["impossible_wells"] = answer
        return wells
    curves = viability.groupby([wells["cell_line"], wells["drug"]])
    high, low = (curves.transform("quantile", share, "nearest") for share in (0.7, 0.3))
    too_high = viability > high.clip(lower=1) + _MOST_ABOVE
    impossible = wells[too_high | (viability < low.clip(upper=0) - _MOST_BELOW)]
    if impossible.empty:
        return wells
    places = _places(table, layout, impossible)
    table.account.leave_out("well", "no possible viability", places, count=len(impossible))
    table.account.options["impossible_wells"] = "leave-out"
    if answer is None:
        some = zip(places[:_MOST_NAMED], impossible.itertuples(), strict=False)
        named = [f"{place} ({well.cell_line}, {well.value:g})" for place, well in some]
        table.account.ask(
            f"Left out {counted(len(impossible), 'well')} whose viability is impossible: "
            f"{'; '.join(named)}. Correct the file if that is a slip. Is it right to leave it out?",
            "impossible_wells",
            {"leave-out": "Yes, leave it out", "keep": "No, keep it"},
        )
    return wells.drop(index=impossible.index)


def _places(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> list[str]:
    some = zip(wells["at"][:200], wells["column"][:200], strict=True)
    return [", ".join(table.address(row, layout.values[at])) for row, at in some]
