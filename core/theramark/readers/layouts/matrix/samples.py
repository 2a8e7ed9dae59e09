"""Of a matrix's columns of numbers, those of the samples."""

import re
from collections import defaultdict

from theramark.errors import InputError
from theramark.readers.layouts.matrix.columns import labels_rows
from theramark.readers.tables.table import Table
from theramark.readers.text import likeness
from theramark.readers.text.sample_names import is_file_name, quantity_rank, split_quantity
from theramark.readers.text.vocabulary import FEATURES, LINES, name_key, words
from theramark.wording import listed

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
    others = {*described, *(c for c in table.outer_columns if labels_rows(table, c))}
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
