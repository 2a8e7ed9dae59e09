"""Which column of a matrix names its rows, and which columns hold its values."""

import re

from theramark.errors import InputError
from theramark.readers.layouts.naming import STATISTIC
from theramark.readers.tables.table import Table
from theramark.readers.text import likeness
from theramark.readers.text.numbers import is_missing, is_number
from theramark.readers.text.vocabulary import DESCRIPTIONS, IDENTIFIERS, LINES, Meaning, means
from theramark.wording import listed, quoted

_ROW_LABELS = (*DESCRIPTIONS, Meaning.REPLICATE, Meaning.PLATE, Meaning.DOSE, Meaning.NAME)
_HIGHEST_AGE = 120
_SAMPLE_FIRST = re.compile(r"(?!log|hg\d|grch)([^ _.]+)[ _.](.+)", re.IGNORECASE)
# AGE is a gene too, and a column of ages has no fractions or calls.
_MAY_BE_GENE = re.compile(r"(?!ID$|CHR|START|END$|LENGTH|STRAND|ENTREZ|COSMIC)[A-Z]+")


def name_column(table: Table) -> str:
    _require_header(table)
    line, name = table.given("line_column"), table.given("name_column")
    lines_across = table.options.orientation == "lines-in-columns"
    if given := (name or line) if lines_across else (line or name):
        return given
    first = table.columns[0]
    declared = [c for c, m in table.declared.items() if m in (Meaning.CELL_LINE, Meaning.GENE)]
    if table.gct or (not table.header[0] and table.type_of(first) != "fraction"):
        return first
    near_ends = dict.fromkeys([*table.columns[:30], table.columns[-1]])
    candidates = [column for column in near_ends if table.type_of(column) != "fraction"]
    texts = [column for column in candidates if table.holds_names(column)]
    named = [column for column in candidates if means(table.heading(column), *IDENTIFIERS)]
    distinct = [c for c in candidates if len(set(table.head(c))) > 0.6 * len(table.sample)]
    named_texts = [column for column in named if column in texts]
    preferred = [
        *declared,
        *(c for c in named_texts if table.means(c, *LINES)),
        *(c for c in named_texts if table.means(c, Meaning.SITE)),
        *(c for c in named_texts if not table.means(c, Meaning.CONDITION, Meaning.DRUG_ID)),
        *(c for c in texts if table.means(c, Meaning.NAME) and not table.means(c, Meaning.DRUG_ID)),
        *(c for c in texts if table.means(c, *IDENTIFIERS)),
        *named,
        *(c for c in distinct if c in texts and (c == first or not table.means(c, *_ROW_LABELS))),
        *(c for c in (*distinct, *texts) if c == first),
    ]
    if not preferred:
        raise InputError(
            f"{table.filename} has no column of names: its first column, {quoted(first)}, holds "
            "values. Put the names in the first column."
        )
    return preferred[0]


def value_columns(table: Table, names_at: str) -> list[str]:
    """Among genes, only the columns at either end can be told for annotations."""
    leading = table.gct.leading_columns if table.gct else 0
    columns = [column for column in table.columns[leading:] if column != names_at]
    is_text = table.holds_names

    def annotates(column: str) -> bool:
        if column in table.declared or column in table.account.accounted_columns:
            return True
        if table.means(column, *_ROW_LABELS, *IDENTIFIERS):
            return not (_is_feature(table, column) or _is_sample(table, column))
        if table.heading(column).lower() == "order":
            return True
        return is_text(column) and not _is_measured(table, column)

    if not table.gct:
        spreads = [c for c in table.outer_columns if table.heading(c) in ("±", "+/-", "+-")]
        table.account.leave_out("column", STATISTIC, spreads)
        sites = table.columns_for(Meaning.SITE) if table.is_layer else []
        others = {*spreads, *sites, *(c for c, m in table.declared.items() if m in _ROW_LABELS)}
        columns = [c for c in columns if c not in others]
        start = next((at for at, c in enumerate(columns) if not annotates(c)), len(columns))
        columns = columns[start:]
        while len(columns) > 1 and annotates(columns[-1]):
            columns.pop()
        if table.is_response:
            columns = [c for c in columns if not (table.means(c, *_ROW_LABELS) and annotates(c))]
    columns = [c for c in columns if not is_text(c) or any(map(is_number, table.head(c)))]
    if not columns:
        words = [] if names_at == table.columns[-1] else table.present(table.columns[-1])
        advice = f" Write numbers for words such as {quoted(words[0])}." if words else ""
        raise InputError(
            f"{table.place()} has no column of numbers; its columns are {listed(table.columns)}. "
            f"Check that it is the {table.source.role} file, with one value in each cell.{advice}"
        )
    for column in columns:
        if not table.heading(column):
            raise InputError(
                f"{table.place()}, {column}: the column has values and no heading. "
                "Name it or delete it."
            )
    return columns


def labels_rows(table: Table, column: str) -> bool:
    """Whether a column that stands among cell lines says something of each row."""
    # Samples may be lettered, and "H" is then no time in hours.
    meanings = (Meaning.ANNOTATION,) if table.type_of(column) == "fraction" else _ROW_LABELS
    return len(column) > 1 and table.means(column, *meanings) and not _is_sample(table, column)


def _is_sample(table: Table, column: str) -> bool:
    """ "A549_low_dose" heads a sample and no doses. So does "SiHa_low_dose" beside it."""
    own = _SAMPLE_FIRST.fullmatch(table.heading(column))
    if not table.is_layer or not own or not table.is_numeric(column):
        return False
    alike = filter(None, map(_SAMPLE_FIRST.fullmatch, table.header[:200]))
    starts = [own[1], *(match[1] for match in alike if match[2] == own[2])]
    return any(likeness.is_line_name(s) or re.search(r"[A-Za-z]-?\d", s) for s in starts)


def _is_feature(table: Table, column: str) -> bool:
    """Whether a column holds values, whatever its heading seems to mean."""
    holds = table.type_of(column)
    if table.is_response:
        # "Day 3 IC50" and "Dose 1" head values; "Time" and "Dose" do not.
        return holds == "fraction" and table.means(column, Meaning.SUMMARY)
    if not _MAY_BE_GENE.fullmatch(table.heading(column)):
        return False
    cells = table.head(column)
    if holds in ("fraction", "calls") or set(cells) <= {"0", "1", "2", "", "NA"}:
        return True
    if column == "AGE" and all(int(cell) <= _HIGHEST_AGE for cell in cells if cell.isdecimal()):
        return False
    # Among the counts of other genes it is a gene too, unless its values recur as times do.
    near = [c for c in table.outer_columns[1:] if c != column and table.is_numeric(c)]
    return (
        holds == "whole"
        and len(set(cells)) > len(cells) / 2
        and likeness.line_likeness(near) < 0
        and all(table.type_of(c) == "whole" for c in near)
        and 2 * sum(max(map(len, table.head(c))) > 1 for c in near) > len(near)
    )


def _is_measured(table: Table, column: str) -> bool:
    """Tells a drug with many cells like "inactive" from a column of names, some of them numbers."""
    cells = table.present(column)
    words = {cell for cell in cells if not is_number(cell)}
    return len(words) <= 2 and any(map(is_number, cells))


def _require_header(table: Table) -> None:
    cells = [cell for cell in table.header[1:200] if not is_missing(cell)]
    corner = table.header[0]
    if table.gct or not corner or means(corner, *IDENTIFIERS) or not all(map(is_number, cells)):
        return
    is_name = likeness.LINE.fullmatch(corner) or likeness.FEATURE.fullmatch(corner)
    if not all(map(str.isdecimal, cells)) or len(set(cells)) < len(cells) or is_name:
        raise InputError(
            f"{table.place()} starts with a row of values, not a header. "
            "Add a first row that names the columns."
        )
