"""Finding the header among a file's first rows, and joining one that takes several."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, takewhile
from statistics import median_low

from theramark.errors import InputError
from theramark.readers.formats.cells import Cells
from theramark.readers.formats.rows import Body, HeldBody, Row
from theramark.readers.text import labels
from theramark.readers.text.likeness import is_line_name
from theramark.readers.text.measures import are_measures, measure_key
from theramark.readers.text.numbers import (
    PLUS_MINUS,
    NumberStyle,
    infer_style,
    is_missing,
    is_number,
    printed,
)
from theramark.readers.text.vocabulary import (
    DESCRIPTIONS,
    DRUGS,
    FEATURES,
    IDENTIFIERS,
    LINES,
    STATISTICS,
    Meaning,
    means,
)

_CELLS_TO_JUDGE = 100
_ROW_NUMBER_HEADING = re.compile(r"|#|no\.?|index|row|x|unnamed: 0|\.\.\.1", re.I)

_SHORT_REPLICATE = re.compile(r"\d|[A-F]|I{1,3}", re.I)
_CORNER = (*LINES, *DRUGS, Meaning.DOSE, Meaning.REPLICATE, Meaning.TISSUE, Meaning.CONDITION)
_KEY = re.compile(r"[^:]+:(?: |$)")
_MOST_ROWS, _MOST_STACKED = 3, 12
_MOST_LEADING = 15


@dataclass(frozen=True)
class GctSize:
    """What a GCT file's size line promises."""

    version: str
    rows: int
    columns: int
    leading_columns: int

    def check(self, filename: str, rows: int, all_columns: int) -> None:
        if (rows, columns := all_columns - self.leading_columns) != (self.rows, self.columns):
            raise InputError(
                f"{filename}, row 2: the size line gives {self.rows} rows and {self.columns} "
                f"columns, but the file has {rows} rows and {columns} columns. It may have been "
                "cut: download it again, or correct the size line."
            )


@dataclass(frozen=True)
class Header:
    """`facts` are the rows under it that describe each column, such as its tissue, by name."""

    rows: Sequence[Row]
    names: list[str]
    first_body_row: int
    gct: GctSize | None = None
    facts: Mapping[str, Row] = field(default_factory=dict)


def find_header(filename: str, rows: Sequence[Row], *, measured: bool) -> Header:
    """`measured` says that the body holds numbers or calls, and not annotations."""
    if rows and rows[0].cells[0] in ("#1.2", "#1.3"):
        return _gct_header(filename, rows)
    # cBioPortal ends its comments with "#1", which would pass for a name in the body.
    comments = list(takewhile(lambda row: row.is_comment or re.match(r"#\d", row.text), rows))
    table = [row for row in rows[len(comments) :] if not row.is_comment]
    if not table:
        raise InputError(f"{filename} holds no table. Check that it is the file you meant.")
    cells = [row.cells for row in table]
    at = _header_position(table, cells)
    row, names, below = table[at], cells[at], cells[at + 1 :]
    if comments and at == 0 and _is_commented_header(comments[-1].cells, names, below):
        row, names = comments[-1], comments[-1].cells
        names[0] = names[0].lstrip("# ")
    elif _lacks_corner(names, below):
        names = ["", *names]
    header_rows = [row]
    if measured and names is cells[at] and (joined := _join_subheadings(table, at)):
        header_rows, names = joined
    header = Header(header_rows, names, header_rows[-1].number + 1)
    under = [each for each in table[:-1] if each.number >= header.first_body_row]
    return _with_facts(header, under) if measured else header


def _with_facts(header: Header, under: Sequence[Row]) -> Header:
    """Takes in the rows under the header that hold no values."""
    names, facts, last = list(header.names), {}, header.rows[-1]
    for row in under:
        name, *rest = (cell.strip() for cell in row.text.split(row.separator, _CELLS_TO_JUDGE))
        rest = rest[: _CELLS_TO_JUDGE - 1]
        filled = [cell for cell in rest if not is_missing(cell)]
        numbers = sum(map(is_number, filled))
        # In capitals, AGE or TYPE may as well be a gene with its mutation calls.
        if name.isupper() and "_" not in name:
            break
        if means(name, *FEATURES) and not numbers and not any(rest[3:]) and len(rest) > 3:
            # The headings of the first columns, which pandas and Sanger put last.
            names[: len(filled) + 1] = [name, *filled]
        elif filled and _are_labels(name, filled, names):
            facts[name] = row
        else:
            break
        last = row
    return replace(header, names=names, first_body_row=last.number + 1, facts=facts)


def _are_labels(name: str, cells: Sequence[str], headings: Sequence[str]) -> bool:
    """Some lines have numbers for names, and all COSMIC ids are numbers."""
    numbers = sum(map(is_number, cells))
    if means(name, Meaning.LINE_ID):
        return True
    if means(name, Meaning.CELL_LINE):
        return numbers < len(cells) / 4 and not any(map(_is_key_heading, headings[1:9]))
    if name.isalpha() and means(name, Meaning.CONDITION, Meaning.REPLICATE) and numbers:
        # Times and batches are a few whole numbers, in a matrix with its lines across.
        is_matrix = not headings[0] or means(headings[0], *FEATURES, Meaning.DRUG)
        return is_matrix and all(map(str.isdecimal, cells)) and len(set(cells)) <= len(cells) / 2
    is_group = name.lower() in ("group", "class", "category", "batch")
    return not numbers and (is_group or means(name, *DESCRIPTIONS))


def _is_key_heading(heading: str) -> bool:
    return means(heading, *IDENTIFIERS)


def table_positions(
    names: Sequence[str], sample: Sequence[Sequence[str]], body: Body
) -> tuple[list[int], int | None]:
    """The positions of the table's columns, without empty margins; and that of any row numbers."""

    def is_filled(at: int) -> bool:
        if any(row[at] for row in sample):
            return True
        return isinstance(body, HeldBody) and any(map(str.strip, Cells.of(body.column(at)).names))

    positions = [at for at, name in enumerate(names) if name or is_filled(at)]
    if len(positions) > 1 and sample and _ROW_NUMBER_HEADING.fullmatch(names[positions[0]]):
        first, second = ([row[at] for row in sample] for at in positions[:2])
        counts_up = any(first == [str(n + at) for at in range(len(first))] for n in (0, 1))
        words = sum(not is_number(cell) and not is_missing(cell) for cell in second)
        # Beside a tissue, numbers can only be the names. R keeps a subset's old row numbers.
        has_names = words > len(second) / 2 and not means(names[positions[1]], *DESCRIPTIONS)
        unnamed = has_names and (counts_up or all(map(is_line_name, second[:3])))
        named = any(_is_key_heading(names[at]) for at in positions[1 : 8 if counts_up else 2])
        if all(map(str.isdigit, first)) and (named or unnamed):
            return positions[1:], positions[0]
    return positions, None


def _header_position(table: Sequence[Row], cells: Sequence[list[str]]) -> int:
    filled = [sum(map(bool, row)) for row in cells]
    most = max(filled)
    if most == 2 and len(cells[0]) == 1 and len(cells) > 2 and _is_data(cells[1], cells[2:]):
        return 0  # One heading over R's row names and one column.
    at = next(
        at
        for at, count in enumerate(filled)
        if count > most / 2 or (most == 2 and _extent(cells[at]) == max(map(_extent, cells)))
    )
    while at + 2 < len(cells) and _is_title(
        cells[at], cells[at + 1 : at + 12], gap=table[at + 1].number > table[at].number + 1
    ):
        at += 1
    return at


def _is_title(row: list[str], below: Sequence[list[str]], *, gap: bool) -> bool:
    """Whether a row with several cells, such as "Plate:, 3", still stands above the header."""
    if row[0].endswith(":") and sum(map(bool, row)) == 2 and not is_number(below[0][-1]):
        return True
    numbers = [_count_numbers(other) for other in below]
    if _extent(row) >= median_low(map(_extent, below)):
        # Names of groups leave gaps, over a header that has none.
        has_gaps = not all(row[1 : _extent(row)]) and all(below[0][1 : _extent(row)])
        return has_gaps and numbers[0] == 0 and all(numbers[1:])
    if any(numbers):
        return numbers[0] == 0 and sum(map(bool, below[0])) >= sum(map(bool, row))
    return gap or len(row) != len(below[0]) - 1


def _is_commented_header(comment: list[str], row: list[str], below: Sequence[list[str]]) -> bool:
    if len(comment) != len(row) or len(row) < 2 or not all(comment[1:]):
        return False
    if comment[0] == "#CHROM":
        return True
    # Some lines have numbers for names, such as 697.
    if not _is_key_heading(comment[0]) and 4 * _count_numbers(comment) > len(comment[1:50]):
        return False
    return _is_data(row, below)


def _is_data(row: list[str], below: Sequence[list[str]]) -> bool:
    if any(map(_is_key_heading, row)):
        return False
    if _count_numbers(row) and row[0]:
        return True
    # Text that comes again lower in its column is a value, unless the whole header does.
    below = [cells for cells in below if cells != row]
    return any(
        cell and cell == other for cells in below for cell, other in zip(row, cells, strict=False)
    )


def _lacks_corner(names: list[str], below: Sequence[list[str]]) -> bool:
    """R writes no heading over its row names."""
    longer = [row for row in below if len(row) == len(names) + 1]
    return len(longer) > len(below) / 2 and any(row[-1] for row in longer) and bool(names[0])


def _extent(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def _count_numbers(row: list[str]) -> int:
    return sum(map(is_number, row[1:50]))


def _gct_header(filename: str, rows: Sequence[Row]) -> Header:
    version = rows[0].cells[0][1:]
    sizes = " ".join(rows[1].cells).split() if len(rows) > 2 else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError(
            f"{filename}, row 2: a GCT file gives its numbers of rows and columns here, and its "
            "header in row 3. Restore them, or delete the first two rows."
        )
    height, width, row_fields, column_fields = [*map(int, sizes), 1, 0][:4]
    size = GctSize(version, height, width, 1 + row_fields)
    return Header([rows[2]], rows[2].cells, rows[2].number + 1 + column_fields, size)


def _join_subheadings(rows: Sequence[Row], at: int) -> tuple[list[Row], list[str]] | None:
    """The header's rows and its headings, if it takes more than the cells of `rows[at]`."""
    width = max(row.width for row in rows[at : at + 2])
    if stacked := _stacked(rows[: at + _MOST_STACKED], width):
        return stacked
    for top in range(max(at - _MOST_ROWS + 1, 0), at + 1):
        names, end = rows[top].padded(width), top + 1
        while end < min(top + _MOST_ROWS, len(rows) - 1):
            if not (joined := _join(names, rows[end].padded(width), rows[end].separator)):
                break
            names, end = joined, end + 1
        if end > max(at, top + 1):
            return list(rows[top:end]), names
    # With its gaps, a header of merged cells may have been taken for a title.
    for top in range(max(at - 1, 0), min(at + 1, len(rows) - 2)):
        upper, lower = rows[top].padded(width), rows[top + 1].padded(width)
        spread, merged = _merged(upper, lower)
        are_values = all(_is_value(lower[to]) for to in merged[:9])
        if merged and are_values and not means(lower[0], *_CORNER):
            return [rows[top]], [spread[to] if to in merged else n for to, n in enumerate(upper)]
    return None


def _is_value(cell: str) -> bool:
    is_bound = (own := printed(cell)) is not None and bool(own.before)
    return is_number(cell) or is_missing(cell) or is_bound or bool(PLUS_MINUS.fullmatch(cell))


def _stacked(rows: Sequence[Row], width: int) -> tuple[list[Row], list[str]] | None:
    """Labelled rows that name each protein, over the row that heads the lines' own columns."""
    naming: dict[int, tuple[int, str]] = {}
    for end, row in enumerate(rows[:-1]):
        start = list(map(str.strip, row.text.split(row.separator, _MOST_LEADING)[:_MOST_LEADING]))
        at, label = next(((at, cell) for at, cell in enumerate(start) if cell), (0, ""))
        lines = [to for to, cell in enumerate(start) if means(cell, *LINES)]
        if means(label, *FEATURES) and not lines and 2 * sum(map(bool, row.cells)) > width:
            naming[end] = at, label
        elif naming and lines and end > 1:
            # Antibodies tell a protein's forms apart, and symbols say more than accessions.
            order = sorted(naming, key=lambda n: not means(naming[n][1], Meaning.GENE))
            order.sort(key=lambda n: not means(naming[n][1], Meaning.SITE))
            leading = 1 + max(naming[order[0]][0], lines[-1])
            if leading < 2 or not any(map(is_number, rows[end + 1].cells[leading:][:50])):
                return None
            top = 0 if all(rows[0].padded(width)[leading:]) else min(naming)
            choices = [rows[n].padded(width)[leading:] for n in (*order, top)]
            names = [next(filter(None, own), "") for own in zip(*choices, strict=True)]
            return list(rows[top : end + 1]), row.padded(width)[:leading] + names
        elif lines or (naming and not label):
            break
    return None


def _merged(upper: list[str], lower: list[str]) -> tuple[list[str], list[int]]:
    """The upper row filled to the right; and the columns under merged headings, if several are."""
    keyed = [_KEY.match(cell) for cell in upper if cell]
    if len({key[0] for key in keyed if key}) == 1 and sum(map(bool, keyed)) > 1:
        upper = [_KEY.sub("", cell) for cell in upper]  # "Compound: A", "Compound: B"
    elif any(keyed) or (all(upper[1:]) and len(set(upper)) == len(upper)):
        return upper, []
    spread = Cells.of(upper).filled_down().tolist()
    spans = [list(run) for name, run in groupby(range(len(upper)), spread.__getitem__) if name]
    merged = [at for span in spans if sum(bool(lower[at]) for at in span) > 1 for at in span]
    return spread, merged if len({spread[at] for at in merged}) > 1 else []


def _join(upper: list[str], lower: list[str], separator: str) -> list[str] | None:
    below = [cell for cell in lower if cell]
    if _are_units(below) and sum(map(bool, upper)) >= len(below) and not _are_titles(upper, lower):
        spread = _merged(upper, lower)[0]
        return [
            f"{spread[at] if unit else upper[at]} {unit}".strip() for at, unit in enumerate(lower)
        ]
    spread, merged = _merged(upper, lower)
    if not merged and all(upper[1:]) and len(lower) > 2 and are_measures(lower[1:]):
        measures = map(" ".join, zip(upper[1:], lower[1:], strict=True))
        is_corner = not lower[0] or means(lower[0], *_CORNER)
        return [_one_heading(upper[0], lower[0]), *measures] if is_corner else None
    if not merged or means(lower[merged[0]], *LINES, Meaning.DOSE):
        return None
    under = [lower[at] for at in merged if lower[at]]
    corner = [cell for cell in lower[: merged[0]] if cell]
    is_labelled = all(means(cell, *_CORNER) or labels.units_in(cell) for cell in corner)
    # Under a heading, or as a dose, the corner's cell starts a row of values.
    if not is_labelled and any(map(is_number, under)) and (upper[0] or is_number(corner[0])):
        return None
    if _are_replicates(under):
        names = [_with_replicate(spread[at], lower[at]) for at in merged]
    elif _are_doses(under, infer_style([under], separator)):
        names = [lower[at] and _with_dose(spread[at], lower[at]) for at in merged]
    elif len(set(under)) < len(under) and not any(map(is_number, under)) and _are_headings(under):
        names = [lower[at] and f"{spread[at]} {lower[at]}" for at in merged]
    else:
        return None
    joined = dict(zip(merged, names, strict=True))
    return [
        joined.get(at, _one_heading(*pair))
        for at, pair in enumerate(zip(upper, lower, strict=True))
    ]


def _one_heading(upper: str, lower: str) -> str:
    if _are_units([lower]):
        return f"{upper} {lower}".strip()
    return lower if means(lower, *_CORNER) else upper or lower


def _are_units(cells: Sequence[str]) -> bool:
    return any(map(labels.units_in, cells[:50])) and not any(map(labels.name_in, cells))


def _are_titles(upper: list[str], lower: list[str]) -> bool:
    return not any(name and unit for name, unit in zip(upper, lower, strict=True))


def _are_replicates(cells: Sequence[str]) -> bool:
    named = [cell for cell in cells if not means(cell, *STATISTICS, Meaning.AVERAGE)]
    return 1 < len(set(named)) < len(named) and all(
        _SHORT_REPLICATE.fullmatch(cell) or labels.is_replicate(cell) for cell in named
    )


def _are_doses(cells: Sequence[str], style: NumberStyle) -> bool:
    parsed = [label for cell in cells if (label := labels.parse_label(cell, style))]
    return len(parsed) >= 0.7 * len(cells) and labels.is_dose_series(parsed)


def _are_headings(cells: Sequence[str]) -> bool:
    """Not a first row of calls or censored values, whose cells recur as well."""
    return not any(is_missing(cell) or re.match(r"[<>]|(?i:wt|mut|p\.)", cell) for cell in cells)


def _with_replicate(name: str, cell: str) -> str:
    if _SHORT_REPLICATE.fullmatch(cell):
        return f"{name} rep {len(cell) if cell[0] in 'Ii' else cell}"
    return f"{name} {cell}" if cell else ""


def _with_dose(banner: str, cell: str) -> str:
    rest, replicate = labels.split_replicate(banner)
    units = labels.units_in(rest)
    dose = f"{cell} {units.pop()}" if len(units) == 1 and is_number(cell) else cell
    name = f"{rest if measure_key(rest) else labels.name_in(rest)}{labels.JOINT}{dose}"
    return f"{name} rep {replicate}" if replicate else name
