"""A file's rows, whatever its format, and which of those under a header hold data."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from theramark.errors import InputError
from theramark.readers.source import Source
from theramark.readers.text.vocabulary import IDENTIFIERS, Meaning, means

# Stands between cells that may contain the file's own separator.
BOUNDARY = "\x1f"
HEADER_AGAIN = "a repeat of the header"
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 40_000
# Not "#12", which names a compound; nor "#N/A" or "#DIV/0!"; nor the heading "#".
_COMMENT = re.compile(
    rf"\s*(?:```|!(?:[Ss]eries|Sample)_"
    rf"|#(?!\d|N/?[AV]\b|[A-Z/0]+[!?]|{BOUNDARY}+[^{BOUNDARY}]))"
)
_TOTAL = re.compile(rf"\s*(?:grand )?totals?:? *(?:{BOUNDARY}|$)", re.IGNORECASE)
_NOTE = re.compile(
    rf"[\s*†‡]*(?:(?:foot)?notes?|source|legend|abbreviations?|comments?)\s*:|notes?{BOUNDARY}"
    r"|\s*[*†‡]+ ?[a-z]{2,} [a-z]{2}",
    re.IGNORECASE,
)
_NOTES_BEGIN = re.compile(r"(?:(?:foot)?notes?|legend|abbreviations|references):?", re.IGNORECASE)
# True of the first cell of every comment, total and note, and of few others.
MAY_BE_ASIDE = r"(?i)^\s*(?:[`!#*†‡]|grand|total|note|footnote|source|legend|abbrev|comment)"
_MAY_BE_ASIDE = re.compile(MAY_BE_ASIDE)


class Row(NamedTuple):
    """One string, because a Python object for each cell would cost more than its parsing."""

    number: int
    text: str
    separator: str = BOUNDARY

    @property
    def start(self) -> str:
        return self.text[:100].replace(self.separator, BOUNDARY)

    @property
    def cells(self) -> list[str]:
        return list(map(str.strip, self.text.split(self.separator)))

    @property
    def width(self) -> int:
        return self.text.count(self.separator) + 1

    @property
    def title(self) -> str:
        return " ".join(filter(None, self.cells))

    @property
    def is_note(self) -> bool:
        """Such as "Note: 72 h, n = 3", which its commas may have cut into cells."""
        return bool(_NOTE.match(self.start))

    @property
    def is_blank(self) -> bool:
        return not self.start.strip() and not any(self.cells)  # BOUNDARY is white space.

    @property
    def is_comment(self) -> bool:
        return bool(_COMMENT.match(self.start))

    def padded(self, width: int) -> list[str]:
        return (self.cells + [""] * width)[:width]


@dataclass(frozen=True)
class RowSource:
    """`read` starts a pass over all rows. A text file has a `separator` and an `encoding`."""

    format: str
    read: Callable[[], Iterator[Row]]
    separator: str | None = None
    encoding: str | None = None


def _is_sentence(row: Row) -> bool:
    """One that its own commas have cut into cells, each with words and a space before them."""
    first, *rest = row.text.split(row.separator)
    are_words = all(cell.startswith(" ") and re.search("[a-z]{3}|=", cell) for cell in rest)
    return " " in first.strip() and bool(rest) and are_words


def first_rows(rows: Iterator[Row]) -> list[Row]:
    """Enough rows to see a table's shape in, without the blank ones."""
    sample: list[Row] = []
    cells = count = 0
    for row in rows:
        if row.is_blank:
            continue
        sample.append(row)
        if not row.is_comment or len(sample) > 50 * _SAMPLE_ROWS:
            count += 1
            cells += row.text.count(row.separator)
        if count >= _SAMPLE_ROWS or (cells > _SAMPLE_CELLS and count >= 6):
            break
    return sample


@dataclass(eq=False)
class Sieve:
    """Tells data from whatever else stands under a header. A row that it is not shown is data."""

    source: Source
    header: Sequence[Row]
    first_row: int
    width: int
    # Some programs leave out a row's last cells when they are empty. From others, that is damage.
    allows_short_rows: bool = True
    skipped: dict[str, list[int]] = field(default_factory=dict)
    short_rows: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.headings = self.header[0].padded(self.width)
        # A heading such as "Cell line" can only start another header, wherever it stands.
        is_key = means(self.headings[0], *IDENTIFIERS, Meaning.DOSE)
        self._corner_starts_header = is_key and self.source.is_measured
        self._starts = {row.start.partition(BOUNDARY)[0].strip() for row in self.header}
        self._repeats = [row.padded(self.width) for row in self.header]
        self._ending = self.header[0].cells[-1][-50:]
        self._last = self.first_row - 1
        self._started = self._after_gap = self._in_notes = False

    def holds_data(self, row: Row) -> bool:
        """Rows come in order. Most are told by their two ends, without being split."""
        if row.number > self._last + 1:
            self._started, self._after_gap = True, False
        self._last = row.number
        corner = row.text[:100].partition(row.separator)[0].strip()
        may_be_header = corner in self._starts or row.text[-100:].rstrip().endswith(self._ending)
        may_be_aside = not corner or corner.count(" ") > 1 or _MAY_BE_ASIDE.match(corner)
        if may_be_header or self._after_gap or may_be_aside:
            if row.is_blank:
                self._after_gap = self._started
                return False
            is_header = may_be_header and self._is_header(row)
            if reason := HEADER_AGAIN if is_header else self._reason_to_skip(row):
                self._in_notes &= not is_header
                self.skipped.setdefault(reason, []).append(row.number)
                return False
        self._started, self._after_gap = True, False
        return True

    def fitted(self, row: Row) -> Row:
        """The row with exactly `width` cells."""
        if row.width == self.width:
            return row
        cells = row.text.split(row.separator)
        lacking = self.width - len(cells)
        if "".join(cells[self.width :]).strip():
            advice = "Give every column a name, and put quotes around a cell with a separator in it"
        elif lacking > 0 and len(cells) > 1 and not self.allows_short_rows:
            advice = "Complete the row, or download the file again if it was cut off"
        else:
            if lacking > 0 and len(cells) > 1 and row.separator != BOUNDARY:
                self.short_rows.add(row.number)
            return row._replace(text=row.separator.join(cells[: self.width] + [""] * lacking))
        raise InputError(
            f"{self.source.filename}, row {row.number}: there are {len(cells):,} cells, but the "
            f"table has {self.width:,} columns. {advice}."
        )

    def _reason_to_skip(self, row: Row) -> str | None:
        if row.is_comment or row.is_note:
            return "a comment"
        if self.source.is_measured and row.width < self.width and _is_sentence(row):
            return "a footnote"
        if self._after_gap and self.width > 1:
            filled = [cell for cell in row.cells if cell]
            self._in_notes |= len(filled) == 1 and bool(_NOTES_BEGIN.fullmatch(filled[0]))
            if self._in_notes or (len(filled) == 1 and " " in filled[0]):
                return "a footnote"
        return "a total" if self._started and _TOTAL.match(row.start) else None

    def _is_header(self, row: Row) -> bool:
        """Also a block's own header, which has other doses, or its title in the corner."""
        cells = row.padded(self.width)
        if cells in self._repeats or (self._corner_starts_header and cells[0] == self.headings[0]):
            return True
        return cells[1:] == self.headings[1:] and sum(map(bool, cells[1:])) > 1
