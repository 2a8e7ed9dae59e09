"""The rows of the sheets of an Excel workbook."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from xml.etree import ElementTree

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.formats.rows import BOUNDARY, Row, RowSource
from theramark.readers.source import Source
from theramark.readers.text.numbers import reads_either_way, visible

# Stands in a cell whose formula was never worked out, which would otherwise pass for empty or 0.
UNCALCULATED = "=formula"
_CELL = rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["']([^<>]*)(?<!/)>"""
_FILLED_CELL = re.compile(_CELL)
_FORMULA = re.compile(_CELL + rb"\s*<f(?:[^<>]*/>|[^<]*</f>)\s*(?:<v>([^<]*))?")
_SPARSE_CELLS = 2_000_000
# The numbers of the rows of merged cells, and their positions within those rows.
Merged = tuple[range, range]


class Workbook:
    """`names` are those of its sheets, and `shown` of the sheets that are not hidden."""

    def __init__(self, source: Source, *, zipped: bool) -> None:
        self._source, self._zipped = source, zipped
        self._loaded: dict[str, RowSource] = {}
        self._with_formulas: set[str] = set()
        with self._opening():
            if zipped:
                _check_archive(source)
            with source.path.open("rb") as file:
                self._book = CalamineWorkbook.from_filelike(file)
        sheets = [s for s in self._book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        self.names = [sheet.name for sheet in sheets]
        self.shown = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]

    def rows(self, name: str) -> RowSource:
        if name not in self._loaded:
            with self._opening():
                # The older format's own bounds, 65,536 by 256, are within the limit.
                formulas = _survey(self._source, name) if self._zipped else {}
                sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
            self._with_formulas |= {name} if formulas else set()
            self._loaded[name] = RowSource("Excel workbook", partial(_rows, sheet, formulas))
        return self._loaded[name]

    def merged(self, name: str) -> list[Merged]:
        self.rows(name)  # It refuses a sheet that is too large.
        with self._opening():
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=True)
        margin = sheet.start[1] if sheet.start and name not in self._with_formulas else 0
        return [
            (range(top + 1, bottom + 2), range(left - margin, right + 1 - margin))
            for (top, left), (bottom, right) in sheet.merged_cell_ranges or ()
        ]

    @contextmanager
    def _opening(self) -> Iterator[None]:
        try:
            yield
        except (CalamineError, zipfile.BadZipFile, zlib.error, ElementTree.ParseError) as error:
            raise InputError(
                f"{self._source.filename} is a damaged or password-protected workbook. "
                "Open it in Excel and save it again as .xlsx, without a password."
            ) from error


def _check_archive(source: Source) -> None:
    with zipfile.ZipFile(source.path) as archive:
        # Reading checks the sizes that the archive declares, which calamine does not.
        if "xl/_rels/workbook.xml.rels" not in archive.namelist() or archive.testzip():
            raise zipfile.BadZipFile


def _survey(source: Source, name: str) -> dict[int, list[int]]:
    """The columns of each row's formulas that have no saved result.

    Refuses a sheet from its cell addresses: its stated dimension need not be true.
    """
    rows = columns = filled = 0
    formulas = []
    tail = b""
    with zipfile.ZipFile(source.path) as archive, archive.open(_part(archive, name)) as xml:
        unopened = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        while rows * columns <= limits.MAX_WORKBOOK_CELLS and (chunk := xml.read(1 << 22)):
            text, ending, tail = (tail + chunk).rpartition(b"c>")
            text, tail = text + ending, tail[-100_000:]
            found = _FILLED_CELL.findall(text)
            filled += len(found)
            rows = max([rows, *(int(row[:9]) for row in {cell[1] for cell in found})])
            columns = max([columns, *map(_column_number, {cell[0] for cell in found})])
            formulas += _FORMULA.findall(text) if b"<f" in text else []
    if rows * columns > min(limits.MAX_WORKBOOK_CELLS, max(_SPARSE_CELLS, 100 * filled)):
        raise InputError(
            f'{source.filename}, sheet "{name}": the cells reach row {rows:,} and column '
            f"{columns:,}, which is too large a sheet. Delete any stray cell far from the table, "
            "or save the table as CSV."
        )
    # A program that writes formulas leaves their results empty or 0, for Excel to work out.
    placeholders = unopened and all(result in (b"", b"0") for *_, result in formulas)
    lacking: dict[int, list[int]] = {}
    for letters, row, attributes, result in formulas:
        if placeholders or not (result or b'"str"' in attributes):
            lacking.setdefault(int(row), []).append(_column_number(letters) - 1)
    return lacking


def _part(archive: zipfile.ZipFile, name: str) -> str:
    """The member of the archive that holds a sheet."""
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).findall(".//{*}sheet")
    ids = {
        value
        for sheet in sheets
        for key, value in sheet.items()
        if sheet.get("name") == name and key.endswith("}id")
    }
    for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        part = "xl/" + link.get("Target", "").removeprefix("/").removeprefix("xl/")
        if link.get("Id") in ids and part in archive.namelist():
            return part
    raise zipfile.BadZipFile


def _column_number(letters: bytes) -> int:
    return sum((letter & 31) * 26**power for power, letter in enumerate(reversed(letters[:7])))


def _rows(sheet: CalamineSheet, formulas: dict[int, list[int]]) -> Iterator[Row]:
    if sheet.start is None:
        return
    margin = sheet.start[1] if formulas else 0
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        texts = [""] * margin + list(map(_as_text, cells))
        for at in formulas.get(number, ()):
            texts += [""] * (at + 1 - len(texts))
            texts[at] = UNCALCULATED
        yield Row(number, visible(BOUNDARY.join(texts)))


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        # Beside text cells with decimal commas, "1.234" would pass for over a thousand.
        return f"{text}0" if text[-4:-3] == "." and reads_either_way(text) else text
    if isinstance(cell, datetime.date):
        return cell.isoformat()
    return str(cell).replace(BOUNDARY, " ")
