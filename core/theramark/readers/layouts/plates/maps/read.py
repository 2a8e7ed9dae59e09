"""A plate map to its statements, which `Reading` describes."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from theramark.arrays import IntArray
from theramark.errors import InputError
from theramark.readers.formats.cells import Cells, groups_of
from theramark.readers.layouts.plates.maps.columns import MapColumns, find_columns
from theramark.readers.layouts.plates.maps.places import statement_places
from theramark.readers.layouts.plates.maps.sheets import map_tables
from theramark.readers.layouts.plates.maps.words import (
    NO_CELLS,
    Treatment,
    dose_in,
    is_filler,
    kind_named,
    line_named,
    parts_of,
    split_line,
    treatment_in,
)
from theramark.readers.source import Reading, Source
from theramark.readers.tables.account import Account, reading_of
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.readers.text.numbers import is_missing
from theramark.wording import counted, joined, quoted

_TREATED = re.compile("(sample|compound|cpd|drug|test|treatment|trt|library)s?", re.I)
_YES = re.compile("y(es)?|x|true|1", re.I)


class Contents(NamedTuple):
    """What a statement says that a well holds."""

    cell_line: str
    drug: str
    dose: str
    unit: str
    partner: str
    partner_dose: str
    partner_unit: str
    kind: str


def read_map(source: Source) -> Reading:
    """`source` is unpacked."""
    account = Account()
    tables = map_tables(source, account)
    frames = []
    for table in tables:
        said = statements_in(table, find_columns(table))
        frames.append(
            pd.DataFrame({name: _as_typed(cells).series() for name, cells in said.items()})
        )
        account.notes += table.account.notes
        account.left_out += [each for each in table.account.left_out if each.what != "sheet"]
    frame = pd.concat(frames, ignore_index=True).fillna("")
    account.notes.insert(0, _overview(frame))
    given = {"sheet", "dose_unit", "dose_column", "name_column", "line_column"}
    account.options |= source.options.model_dump(include=given, exclude_none=True)
    return reading_of(source, tables[0].format, account, frame)


def _as_typed(cells: Cells) -> Cells:
    """Without the quote that a drawn map has before text which a spreadsheet would run."""
    return cells.map(lambda text: re.sub(r"^'(?=[=+@-])", "", text))


def statements_in(table: Table, columns: MapColumns) -> dict[str, Cells]:
    """A statement for each well of each row."""
    rows, plates, wells = statement_places(table, columns)
    said = _contents(table, columns)
    for name, column in columns.others.items():
        said[name] = table.cells(column).map(lambda text: "" if is_missing(text) else text)
    return {"plate": plates, "well": wells} | {name: said[name].take(rows) for name in said}


def _contents(table: Table, columns: MapColumns) -> dict[str, Cells]:
    """Rows that read alike are worked out once."""
    cells = columns.cells_in(table)
    lines = cells["cell_line"]
    # Only PBS or the like, in place of a line, bears on the rest of a row.
    cells["cell_line"] = lines.map(lambda name: name if is_filler(name) else "")
    groups = groups_of(*cells.values())
    firsts: IntArray = np.unique(groups, return_index=True)[1]
    texts = zip(*(own.take(firsts).tolist() for own in cells.values()), strict=True)
    found = [
        _Row(table, columns, int(row), dict(zip(cells, own, strict=True))).contents()
        for row, own in zip(firsts, texts, strict=True)
    ]
    sides = map(Cells.of, zip(*found, strict=True))
    said = {name: side.take(groups) for name, side in zip(Contents._fields, sides, strict=True)}
    drugs = {*said["drug"].names, *said["partner"].names}
    for name in sorted({*drugs, *cells["partner"].names}):
        if labels.kind_among(name, drugs) != labels.kind_of_well(name):
            raise InputError(
                f"{table.filename}: {quoted(name)} may be a drug, or mark the wells of day zero. "
                'Give the drug another name, or write "day zero".'
            )
    if "cell_line" in columns.named:
        said["cell_line"] = lines.map(line_named)
    return said


class _Row(NamedTuple):
    """`texts` has the row's cell for each field of `Contents`, and for `day_zero`."""

    table: Table
    columns: MapColumns
    row: int
    texts: Mapping[str, str]

    def contents(self) -> Contents:
        line, stated = "", self.texts["kind"]
        drug = self.texts["drug"] or self.texts["cell_line"]
        kind = "treated" if _TREATED.fullmatch(stated) else kind_named(stated)
        kind = "day-zero" if _YES.fullmatch(self.texts["day_zero"]) else kind
        if is_missing(drug) and (is_filler(stated) or labels.is_untreated(stated)):
            drug = stated
        if self.columns.wells and not (kind or drug or is_missing(stated)):
            raise InputError(
                f"{self.table.place(self.row, self.columns.named['kind'])}: {quoted(stated)} is no "
                'kind of well. Write "treated", "vehicle", "blank", "positive control", "day zero" '
                'or "unused".'
            )
        if "cell_line" not in self.columns.named:
            line, drug = split_line(drug)
        is_dosed = kind in ("", "treated") and not kind_named(drug) and not is_filler(drug)
        first, second = self._treatments(drug, is_dosed=is_dosed)
        if kind in ("", "treated"):
            kind = _kind_of(first, second) or ("" if is_filler(first.drug) else kind)
        if kind in ("treated", ""):
            return Contents(line, *first, *second, kind)
        # "cells" is an untreated well, which the solvent's wells outrank.
        name = "cells only" if first.drug.lower() == "cells" else first.drug
        return Contents(line, name, "", "", *Treatment(), kind)

    def _treatments(self, drug: str, *, is_dosed: bool) -> tuple[Treatment, Treatment]:
        names = [drug, self.texts["partner"]]
        doses = [self.texts["dose"], self.texts["partner_dose"]]
        in_name, in_dose = parts_of(drug), parts_of(doses[0])
        # With one dose and none of their own, "A + B" is a mixture that is dosed as one drug.
        has_doses = len(in_dose) > 1 or doses[1] or labels.DOSE_WITH_UNIT.search(drug)
        if len(in_name) > 1 and not names[1] and (has_doses or self.columns.has_bare_doses):
            if len(in_name) > 2 or len(in_dose) > 2:
                raise InputError(
                    f"{self.table.place(self.row)}: {quoted(drug)} is more than two drugs, and a "
                    "combination is a pair. Name the mixture as one drug, or leave the well out."
                )
            names, doses = in_name, in_dose if len(in_dose) > 1 else doses
        first = self._treatment(names[0], doses[0], "dose", "unit", is_dosed=is_dosed)
        second = self._treatment(names[1], doses[1], "partner_dose", "partner_unit", is_dosed=True)
        if (
            kind_named(second.drug)
            or is_filler(second.drug)
            or (not second.drug and second.dose == "0")
        ):
            return first, Treatment()
        second = second._replace(unit=second.unit or (first.unit if second.dose else ""))
        return first, second

    def _treatment(
        self, name: str, text: str, field: str, unit_field: str, *, is_dosed: bool
    ) -> Treatment:
        style, column = self.table.style, self.columns.named.get(field)
        named = treatment_in(name, style, bare_dose=self.columns.has_bare_doses)
        dosed = dose_in(text, style)
        if dosed is None and is_dosed and not kind_named(name):
            raise InputError(
                f"{self.table.place(self.row, column)}: {quoted(text)} is no dose. Give a number, "
                'or "DMSO" for a control.'
            )
        dosed = dosed or Treatment()
        if dosed.drug:
            return dosed if is_dosed or not name else named
        dose = dosed.dose or named.dose
        unit = dosed.unit if dosed.dose else named.unit
        unit = unit or labels.unit_in(self.texts[unit_field]) or self.columns.units[field]
        return Treatment(named.drug, dose, unit if dose or self.texts[unit_field] else "")


def _kind_of(first: Treatment, second: Treatment) -> str:
    if second.dose not in ("", "0") and kind_named(first.drug) in ("", "control"):
        return "treated"
    return kind_named(first.drug) or ("treated" if first.drug and not is_filler(first.drug) else "")


def _overview(said: pd.DataFrame) -> str:
    names = {
        "well": said["well"],
        "plate": said["plate"],
        "cell line": said["cell_line"][said["cell_line"] != NO_CELLS],
        "drug": pd.concat([said["drug"][said["kind"] == "treated"], said["partner"]]),
    }
    counts = {noun: len(set(own.unique()) - {""}) for noun, own in names.items()}
    return f"The map names {joined([counted(n, noun) for noun, n in counts.items() if n])}."
