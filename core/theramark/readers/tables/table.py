"""A file's table: typed columns with their meanings, on which every layout is built."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from theramark.arrays import BoolArray, FloatArray
from theramark.errors import AmbiguousFileError, InputError
from theramark.readers.formats.cells import Cells
from theramark.readers.formats.header import GctSize
from theramark.readers.formats.rows import Block, Body
from theramark.readers.formats.workbook import UNCALCULATED
from theramark.readers.publishers import Publisher
from theramark.readers.source import MOST_NAMED, Part, ReadOptions, Source
from theramark.readers.tables.account import Account, answers_to
from theramark.readers.tables.columns import ColumnType, column_types, meanings_of
from theramark.readers.text.numbers import (
    NumberStyle,
    infer_style,
    is_missing,
    parse_cells,
    reads_either_way,
    unguarded,
    visible,
)
from theramark.readers.text.vocabulary import DESCRIPTIONS, Meaning, name_key
from theramark.wording import listed, quoted

# The middle of a wider table is a matrix, where AF and DP are genes and no headings.
_FIRST_COLUMNS, _LAST_COLUMNS = 250, 20


@dataclass(frozen=True, eq=False)
class Table:
    """A `row` counts from 0 within the body; `place` gives the user's number.

    `header` has the headings as typed, so some may be blank or repeated. `columns` has a distinct
    label for each ("column 1", "AKT [2]"), and is what the methods take. `positions` are their
    places in the body. `sample` has the first rows, and costs no pass over the file.
    """

    source: Source
    format: str
    header: list[str]
    sample: list[list[str]]
    body: Body
    positions: list[int]
    account: Account = field(default_factory=Account)
    # None unless the file is text.
    separator: str | None = None
    # The rows above the header.
    titles: Sequence[Sequence[str]] = ()
    # The rows under it that describe each column, by their name.
    facts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    sheet: str = ""
    # Each row's sheet, in a workbook that has several.
    sheets: Cells | None = None
    # What `sheets` names: in a table of several files, those.
    part: Part = "sheet"
    gct: GctSize | None = None
    # The numbers of the rows that lack their last cells. It grows as a streamed body is read.
    short_rows: Collection[int] = ()
    # What a publisher or the user says that a column is, whatever its heading.
    declared: Mapping[str, Meaning] = field(default_factory=dict)
    publisher: Publisher = field(default_factory=Publisher)
    # For a column, what stands for each pattern of its cells.
    rewrites: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # In a table that was made from plates, the well that a row's number stands for.
    well_of: Callable[[int], str] | None = None
    # How the numbers are written, where that need not be inferred.
    known_style: NumberStyle | None = None

    def __len__(self) -> int:
        return len(self.body.row_numbers)

    @property
    def filename(self) -> str:
        return self.source.filename

    @property
    def options(self) -> ReadOptions:
        return self.source.options

    @property
    def is_layer(self) -> bool:
        return self.source.role == "layer"

    @property
    def is_response(self) -> bool:
        return self.source.role == "response"

    @property
    def title_texts(self) -> list[str]:
        return [" ".join(cells) for cells in self.titles]

    @cached_property
    def columns(self) -> list[str]:
        if "" not in (distinct := set(self.header)) and len(distinct) == len(self.header):
            return list(self.header)
        labels: dict[str, None] = {}
        repeats: Counter[str] = Counter()
        for position, heading in zip(self.positions, self.header, strict=True):
            label = name = heading or f"column {position + 1}"
            while label in labels:
                repeats[name] += 1
                label = f"{name} [{repeats[name] + 1}]"
            labels[label] = None
        return list(labels)

    @cached_property
    def outer_columns(self) -> list[str]:
        """The columns whose headings may have a meaning: in a wide table, those at its ends."""
        return list(dict.fromkeys([*self.columns[:_FIRST_COLUMNS], *self.columns[-_LAST_COLUMNS:]]))

    def unused_columns(self) -> list[str]:
        return [c for c in self.outer_columns if c not in self.account.accounted_columns]

    def heading(self, column: str) -> str:
        return self.header[self.index(column)]

    def type_of(self, column: str) -> ColumnType:
        return self._types[self.index(column)]

    def is_numeric(self, column: str) -> bool:
        return self.type_of(column) in ("whole", "fraction")

    def holds_names(self, column: str) -> bool:
        """T47D looks like a mutation, and is one only where a table may hold calls."""
        is_call = self.type_of(column) == "calls"
        return self.type_of(column) == "text" or (is_call and not self.may_hold_calls)

    @cached_property
    def may_hold_calls(self) -> bool:
        """Words such as "wt" are calls only in a layer that holds no measurements."""
        measured = (c for c, t in zip(self.columns, self._types, strict=True) if t == "fraction")
        return self.is_layer and all(self.means(c, *DESCRIPTIONS) for c in measured)

    def meanings(self, column: str) -> Mapping[Meaning, int]:
        """Each that the column may have, with the rank of its heading among that meaning's."""
        return self._meanings.get(column, {})

    def means(self, column: str, *meanings: Meaning) -> bool:
        return column in self._meanings and not self._meanings[column].keys().isdisjoint(meanings)

    def columns_for(self, *meanings: Meaning) -> list[str]:
        return by_rank(self._meanings, meanings)

    def column_for(self, *meanings: Meaning) -> str | None:
        return next(iter(self.columns_for(*meanings)), None)

    def given(self, option: str) -> str | None:
        """The column that a read option names."""
        name = getattr(self.options, option)
        return None if name is None else self.columns[self.index(name)]

    def find(self, name: str) -> str | None:
        """The column of that name, whatever its case and punctuation."""
        return name if name in self._indices else self._by_key.get(name_key(name))

    def index(self, column: str) -> int:
        if (label := self.find(column)) is None:
            raise no_such_column(self.filename, column, self.columns)
        return self._indices[label]

    def head(self, column: str) -> list[str]:
        """A column's cells in `sample`."""
        at = self.index(column)
        return [row[at] for row in self.sample]

    def present(self, column: str) -> list[str]:
        """A column's cells in `sample` that are not missing."""
        return [cell for cell in self.head(column) if not is_missing(cell)]

    def raw(self, column: str) -> pa.ChunkedArray:
        return self.body.column(self.positions[self.index(column)])

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        return self.body.blocks([self.positions[self.index(column)] for column in columns])

    def cells(self, column: str) -> Cells:
        """With single spaces and otherwise as typed: "" when empty, and "NA" is text."""
        if column not in self._cells:
            cells = Cells.of(self.raw(column))
            if not _is_tidy("|".join(["", *cells.names, ""])):
                cells = cells.map(tidy)
            for pattern, new in self.rewrites.get(column, {}).items():
                cells = cells.map(partial(_rewritten, re.compile(pattern), new))
            self._cells[column] = cells
        return self._cells[column]

    def use(self, column: str | None) -> Cells:
        """An optional column's cells, entered in the account as used. Blank if there is none."""
        self.account.use(column)
        return Cells.blank(len(self)) if column is None else self.cells(column)

    def text(self, column: str) -> "pd.Series[str]":
        return self.cells(column).series().rename(column)

    def numbers(self, column: str, missing: Collection[str] = ()) -> FloatArray:
        """A column's finite numbers, NaN where missing. Any other cell is an error."""
        cells = self.cells(column)
        values, others = parse_cells(pa.array(cells.names, pa.string()), self.style)
        others = np.array([at for at in others if cells.names[at] not in missing], dtype=int)
        if others.size:
            row = int(np.isin(cells.codes, others).argmax())
            raise self.not_a_number(cells.names[cells.codes[row]], row, column)
        return values[cells.codes]

    def parse_numbers(self, texts: Iterable[str]) -> FloatArray:
        """Texts as numbers in this file's style, and NaN where they are none."""
        return parse_cells(pa.array(list(texts), pa.string()), self.style)[0]

    def with_meanings(self, meanings: Mapping[str, Meaning]) -> "Table":
        return replace(self, declared={**self.declared, **meanings})

    def with_title(self, title: str) -> "Table":
        return replace(self, titles=[*self.titles, [title]])

    def only(self, rows: BoolArray) -> "Table":
        if rows.all():
            return self
        kept = np.flatnonzero(rows)
        return replace(
            self, body=self.body.take(kept), sheets=self.sheets and self.sheets.take(kept)
        )

    def report(self, rows: BoolArray, reason: str, what: Part = "row") -> None:
        """Enter rows in the account as left out."""
        if self.well_of:
            numbers = np.unique(self.body.row_numbers[rows])
            wells = map(self.well_of, numbers[:MOST_NAMED].tolist())
            self.account.leave_out("well", reason, wells, count=len(numbers))
            return
        if self.sheets is None or len(self.sheets.names) == 1:
            self.account.leave_out(what, reason, rows=self.body.row_numbers[rows])
            return
        for code, sheet in enumerate(self.sheets.names):
            numbers = self.body.row_numbers[rows & (self.sheets.codes == code)]
            self.account.leave_out(what, f"{reason}, in {self.part} {quoted(sheet)}", rows=numbers)

    def without(self, rows: BoolArray, reason: str) -> "Table":
        self.report(rows, reason)
        if rows.all():
            raise self.nothing_left()
        return self.only(~rows)

    def close_account(self) -> None:
        """Report each column that the layout did not use, by its meaning, and what applied."""
        account, unused = self.account, defaultdict(list)
        replicates = {self.find(name) for name in self.options.replicate_columns or ()}
        for column in self.columns:
            if column not in account.accounted_columns:
                meanings = [Meaning.REPLICATE] if column in replicates else self.meanings(column)
                other = "other numbers" if self.is_numeric(column) else "text that names no row"
                reason = next((each.value for each in meanings), other)
                unused["empty" if self.type_of(column) == "empty" else reason].append(column)
        for reason, columns in unused.items():
            account.leave_out("column", reason, columns)
        if short := self.short_rows:
            rows = f"{min(short)} and {len(short) - 1:,} more" if len(short) > 1 else min(short)
            account.notes.append(
                f"Shorter than the header, so the last cells count as empty: row {rows}."
            )
        if self.style.decimal_mark == "comma":
            account.options["decimal_mark"] = "comma"

    def nothing_left(self) -> InputError:
        return nothing_left(self.source, self.account)

    def place(self, row: int | None = None, column: str | None = None) -> str:
        """Such as `rppa.csv, row 14, column "AKT"`."""
        return ", ".join([self.filename, *self.address(row, column)])

    def address(self, row: int | None = None, column: str | None = None) -> list[str]:
        if self.well_of:
            return [] if row is None else [self.well_of(self.body.row_numbers[row])]
        parts = []
        if self.sheets and (row is not None or len(self.sheets.names) == 1):
            parts.append(f"{self.part} {quoted(self.sheets.names[self.sheets.codes[row or 0]])}")
        if row is not None:
            parts.append(f"row {self.body.row_numbers[row]}")
        if column is not None:
            parts.append(f"column {quoted(column)}")
        return parts

    def not_a_number(self, text: str, row: int, column: str) -> InputError:
        return not_a_number(self.place(row, column), text)

    def must_choose(self, what: str, option: str, columns: Sequence[str]) -> InputError:
        return AmbiguousFileError(
            f"{self.place()}: it is not clear which column holds {what}.", {option: columns[:60]}
        )

    @cached_property
    def style(self) -> NumberStyle:
        if self.known_style:
            return self.known_style
        if mark := self.options.decimal_mark:
            return NumberStyle(mark, point_is_decimal=mark == "point" or self.format == "Parquet")
        return infer_style(self.sample, self.separator)

    @cached_property
    def _types(self) -> list[ColumnType]:
        return column_types(self.sample, self.style)

    @cached_property
    def _meanings(self) -> dict[str, dict[Meaning, int]]:
        found = {
            column: meanings_of(self.heading(column), self.head(column), self.type_of(column))
            for column in self.outer_columns
        }
        found |= {column: {meaning: -1} for column, meaning in self.declared.items()}
        return {column: meanings for column, meanings in found.items() if meanings}

    @cached_property
    def _cells(self) -> dict[str, Cells]:
        return {}

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {label: at for at, label in enumerate(self.columns)}

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {name_key(label): label for label in reversed(self.columns)}


def _is_tidy(names: str) -> bool:
    """Whether `tidy` would change nothing. The names are joined by bars, to check all at once."""
    is_plain = names.isascii() and names.isprintable()
    return is_plain and not any(mark in names for mark in ("  ", " |", "| ", '="'))


def _rewritten(pattern: re.Pattern[str], new: str, text: str) -> str:
    return match.expand(new) if (match := pattern.fullmatch(text)) else text


def tidy(text: str) -> str:
    return " ".join(unguarded(visible(text).strip()).split())


def by_rank(ranked: Mapping[str, Mapping[Meaning, int]], meanings: Sequence[Meaning]) -> list[str]:
    """The columns that have one of the meanings: in their order, and the plainest heading first."""
    found: list[str] = []
    for meaning in meanings:
        ranks = {column: own[meaning] for column, own in ranked.items() if meaning in own}
        found += sorted(ranks, key=ranks.__getitem__)
    return list(dict.fromkeys(found))


def no_such_column(place: str, name: str, columns: Sequence[str]) -> InputError:
    return InputError(f"{place} has no column {quoted(name)}. Choose one of {listed(columns, 20)}.")


def nothing_left(source: Source, account: Account) -> InputError:
    why = f"{source.filename} has no values to use. {account.in_words()}".strip()
    return InputError(f"{why} Check that it is the file you meant.")


def not_a_number(place: str, text: str) -> InputError:
    if text == UNCALCULATED:
        return uncalculated(place)
    start = f"{place}: {quoted(text.strip())}"
    if reads_either_way(text):
        marks = {"point": "A point, as in 1,234.5", "comma": "A comma, as in 1.234,5"}
        return AmbiguousFileError(
            f"{start} may be a decimal, or may have a mark between thousands. "
            "Which is the decimal mark?",
            {"decimal_mark": list(marks)},
            answers_to("decimal_mark", marks),
        )
    return InputError(f"{start} is not a number. Correct it or leave the cell empty.")


def uncalculated(place: str) -> InputError:
    return InputError(
        f"{place}: the cell holds a formula whose result was never saved. "
        "Open the workbook in Excel or LibreOffice, and save it again."
    )
