"""What else keeps the wells of one line and drug apart: the time, a knock-down, a medium."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, IntArray
from theramark.readers.formats.cells import Cells, differs, groups_of, one_after_another
from theramark.readers.layouts.doses.durations import time_columns
from theramark.readers.layouts.doses.layout import DoseLayout
from theramark.readers.layouts.doses.wells import filled
from theramark.readers.layouts.repeats import Fact, conditions_among, facts_in, suffixes
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import Meaning

_AT_START = re.compile(r"(day|d|t)? ?0([.,]0+)? ?(h|hrs?|hours?|d|days?)?", re.I)


def mark_day_zero(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> None:
    """Controls at time 0, where no drug has been given yet, count the cells at the start."""
    for column in time_columns(table):
        at_start = filled(table, layout, column).where(_AT_START.fullmatch)[wells["at"]]
        if at_start.any() and not (at_start & (wells["kind"] == "treated")).any():
            wells["kind"] = wells["kind"].mask(at_start & (wells["kind"] == "control"), "day-zero")


def add_conditions(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> None:
    """Adds `condition`, and what a well's drugs gain in their names: `drug_suffix` and so on.

    A condition is a further column in which one line and drug has two or more series of doses.
    `culture` has those that day-zero wells share, such as a knock-down but not the time.
    """
    size = len(wells)
    lines, drugs, partners = (Cells.of(wells[key]) for key in ("cell_line", "drug", "partner"))
    # A well with two drugs comes a second time, under its partner's name.
    combined = np.flatnonzero(partners.where(bool))
    rows = np.concatenate([np.arange(size), combined])
    names = one_after_another(drugs, partners.take(combined))
    treated: BoolArray = (wells["kind"] == "treated").to_numpy()[rows]
    doses = groups_of(*(pd.factorize(wells[key])[0] for key in ("dose", "partner_dose")))
    facts = _facts(table, layout, wells)
    if layout.partner:
        # Such as a drug's id, or the number of its dose.
        treatments = groups_of(Cells.of(wells["block"]), drugs, doses)
        facts = (f for f in facts if f.is_condition or differs(treatments, f.cells).any())
    doses = doses[rows]

    def splits(curves: IntArray, cells: Cells) -> BoolArray:
        # A readout's chance ties give a level two or three doses; a condition has about all.
        curve, level = curves[treated], groups_of(curves, cells)[treated]
        all_doses, own = (_distinct(each, doses[treated]) for each in (curve, level))
        is_series = (own >= np.minimum(all_doses, 2)) & (3 * own >= all_doses)
        several = _distinct(curve[is_series], level[is_series]) > 1
        return np.isin(curves, curve[is_series][several])

    found = conditions_among(
        table,
        (fact._replace(cells=fact.cells.take(rows)) for fact in facts),
        groups_of(lines, drugs, partners)[rows],
        names,
        splits=splits,
        may_be_drug=layout.drug is None and len(drugs.names) == 1,
    )
    labelled = culture = Cells.blank(size)
    at_start: BoolArray = (wells["kind"] == "day-zero").to_numpy()
    for cells in (condition.cells.take(slice(size)) for condition in found):
        labelled = labelled.join(cells, "{}\n{}".format)
        if np.isin(cells.codes[at_start], cells.codes[treated[:size]]).all():
            culture = culture.join(cells, "{}\n{}".format)
    wells["condition"], wells["culture"] = labelled.categorical(), culture.categorical()
    added = one_after_another(suffixes(table, found, len(rows)), Cells.blank(1))
    seconds = np.full(size, len(rows))
    seconds[combined] = np.arange(size, len(rows))
    wells["drug_suffix"] = added.take(slice(size)).categorical()
    wells["partner_suffix"] = added.take(seconds).categorical()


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
