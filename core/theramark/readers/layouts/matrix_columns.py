"""Which column of a matrix names its rows, and which columns hold its samples' values."""

import re
from collections import defaultdict

from theramark.errors import InputError
from theramark.readers.layouts.naming import STATISTIC, is_file_name, quantity_rank, split_quantity
from theramark.readers.tables.table import Table
from theramark.readers.text import likeness
from theramark.readers.text.numbers import is_missing, is_number
from theramark.readers.text.vocabulary import (
    DESCRIPTIONS,
    FEATURES,
    IDENTIFIERS,
    LINES,
    Meaning,
    means,
    name_key,
    words,
)
from theramark.wording import listed, quoted

_ROW_LABELS = (*DESCRIPTIONS, Meaning.REPLICATE, Meaning.PLATE, Meaning.DOSE, Meaning.NAME)
_HIGHEST_AGE = 120
_SAMPLE_FIRST = re.compile(r"(?!log|hg\d|grch)([^ _.]+)[ _.](.+)", re.IGNORECASE)
# AGE is a gene too, and a column of ages has no fractions or calls.
_MAY_BE_GENE = re.compile(r"(?!ID$|CHR|START|END$|LENGTH|STRAND|ENTREZ|COSMIC)[A-Z]+")

# What pipelines say of each feature, as the `words` of a heading. RT-112 is a cell line.
_OF_FEATURE = re.compile(
    r"\b([pq] ?val(ues?)?|p ?adj|fdr|peptides|psms?|coverage|length|(un)?stranded|retention)\b"
    r"|\b(gene len|exons|gc content|chromosome|mol(ecular)? weight)\b"
    r"|^(base ?mean|log ?2? ?(fold ?change|fc)|lfc ?se|stat|ave ?expr|log ?cpm|width|score|rank"
    r"|gc( content| percent)?|m ?z|rt( min| s)?|(exact |monoisotopic )?mass|mw( k ?da)?|charge)$"
)
# Perseus marks each column that holds no sample with its type.
_TYPED = re.compile(r"[CMNT]: ")
# What limma and edgeR call their statistics.
_TESTS = {"t", "B", "F", "LR"}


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
        texts = [] if names_at == table.columns[-1] else table.present(table.columns[-1])
        advice = f" Write numbers for words such as {quoted(texts[0])}." if texts else ""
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


def _labels_rows(table: Table, column: str) -> bool:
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
    texts = {cell for cell in cells if not is_number(cell)}
    return len(texts) <= 2 and any(map(is_number, cells))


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


def sample_columns(
    table: Table, names_at: str, columns: list[str]
) -> tuple[list[str], list[str], str]:
    """Of a pipeline's many columns, the samples'; their labels; and what they measure."""
    found, measure = _declared(table)
    if not found and table.is_layer and not table.means(names_at, *LINES):
        found, measure = _by_quantity(table, columns)
        # "CD4 count" may be a feature.
        side = likeness.which_are_lines(table.head(names_at), list(found.values()))
        has_features = table.means(names_at, *FEATURES) or len(table) > likeness.MANY_LINES
        found = found if side or (side is None and has_features) else {}
    if found:
        others = [column for column in columns if column not in found]
        table.account.leave_out("column", f"other than each sample's {measure}", others)
        return list(found), list(found.values()), measure
    files = [column for column in columns if is_file_name(table.heading(column))]
    columns = files if len(files) > max(1, len(columns) / 2) else columns
    return columns, list(map(table.heading, columns)), table.publisher.measures.get("", "")


def only_lines(table: Table, columns: list[str], labels: list[str]) -> tuple[list[str], list[str]]:
    """Where the lines stand across, without the columns among them that describe the rows."""
    label_of = dict(zip(columns, labels, strict=True))
    described = [
        column
        for column, label in label_of.items()
        if _OF_FEATURE.search(words(label)) or _TYPED.match(label) or not split_quantity(label)[0]
    ]
    # Samples may be lettered too.
    if described and not any(len(label) == 1 for label in set(labels) - _TESTS):
        described += [column for column, label in label_of.items() if label in _TESTS]
    others = {*described, *(c for c in table.outer_columns if _labels_rows(table, c))}
    if kept := [column for column in columns if column not in others]:
        table.account.leave_out("column", "numbers that are no cell line's", described)
        return kept, [label_of[column] for column in kept]
    if table.options.orientation or not table.is_layer:
        return columns, labels
    raise InputError(
        f"{table.place()} has no column for a cell line: {listed(columns)} are measures or "
        "statistics. If it is one sample's file, join the samples in one table, with a column "
        "for each."
    )


def _declared(table: Table) -> tuple[dict[str, str], str]:
    for pattern, measure in table.publisher.samples.items():
        matches = {c: re.fullmatch(pattern, table.heading(c), re.I) for c in table.columns}
        if found := {column: match[1] for column, match in matches.items() if match}:
            return found, measure
    return {}, ""


def _by_quantity(table: Table, columns: list[str]) -> tuple[dict[str, str], str]:
    """Headings such as "A549_TPM", perhaps beside "A549_count". `measure` chooses among them."""
    samples: dict[str, dict[str, str]] = defaultdict(dict)
    for column in columns:
        sample, quantity = split_quantity(table.heading(column))
        if sample and quantity and not is_file_name(table.heading(column)):
            samples[quantity][column] = sample
    most = max(map(len, samples.values()), default=0)
    asked = name_key(table.options.measure or "").removesuffix("s")
    best = min(
        (quantity for quantity, own in samples.items() if len(own) > most / 2),
        key=lambda each: (not (asked and asked in name_key(each)), quantity_rank(each)),
        default="",
    )
    if most < 2:
        return {}, ""
    names = set(samples[best].values())
    theirs = sum(any(name in column for name in names) for column in columns[:500])
    return (samples[best], best) if theirs > len(columns[:500]) / 2 else ({}, "")
