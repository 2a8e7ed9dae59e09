"""The columns that say which cell line and drug a row is about, in any layout.

An empty cell in one may stand for the name above it, as where cells were merged. It may also be a
slip, so each layout asks for the evidence that its tables can give.
"""

from collections.abc import Collection, Sequence
from itertools import compress
from string import ascii_uppercase

import numpy as np

from theramark.arrays import BoolArray, IntArray
from theramark.errors import AmbiguousFileError, Answer
from theramark.readers.formats.cells import Cells, groups_of, one_after_another, where
from theramark.readers.layouts.naming import STATISTIC, synonyms_of, with_ids
from theramark.readers.tables.table import Table
from theramark.readers.text.labels import kind_of_well
from theramark.readers.text.numbers import is_missing
from theramark.readers.text.vocabulary import (
    DESCRIPTIONS,
    DRUGS,
    FEATURES,
    LINES,
    Meaning,
    means,
    summaries_among,
)
from theramark.wording import listed, quoted

_ROMAN = ["I", "II", "III", "IV", "V", "VI"]


def line_column(table: Table, besides: Collection[str | None] = ()) -> str | None:
    """A name is better than an id, and text than a serial number."""

    def order(column: str) -> tuple[bool, bool, bool]:
        is_declared = column in table.declared
        return not is_declared, table.means(column, Meaning.LINE_ID), table.is_numeric(column)

    columns = [column for column in table.columns_for(*LINES) if column not in besides]
    return table.given("line_column") or min(columns, key=order, default=None)


def name_column(table: Table, line: str | None) -> str | None:
    """The column of drugs or, in a layer, of features."""

    def order(column: str) -> tuple[bool, bool, bool]:
        is_declared, is_site = column in table.declared, table.means(column, Meaning.SITE)
        return not is_declared, table.means(column, *DESCRIPTIONS), not is_site

    named = table.columns_for(Meaning.DRUG)
    if line is not None:
        named += table.columns_for(Meaning.NAME)
    named += table.columns_for(*DRUGS)
    if table.is_layer:
        features = [column for column in table.outer_columns if table.means(column, *FEATURES)]
        named = sorted(features, key=order) + named
    return table.given("name_column") or next((c for c in named if c != line), None)


def identified(table: Table, column: str, cells: Cells | None = None, *, lines: bool) -> Cells:
    """A column's names, told apart and completed by the file's ids."""
    is_feature = not lines and table.is_layer
    meaning = Meaning.LINE_ID if lines else Meaning.FEATURE if is_feature else Meaning.DRUG_ID
    ids = [other for other in table.columns_for(meaning) if other != column]
    is_id = not is_feature and means(table.heading(column), meaning)
    id_column = ids[0] if ids and not is_id else None
    cells = cells or table.cells(column)
    if "" in cells.names and not (is_feature or id_column):
        cells = _filled_names(table, column, cells)
    return with_ids(table, cells, id_column, apart=not is_feature)


def combination_names(drugs: Cells, partners: Cells) -> Cells:
    """ "A + B", in one order for each pair."""
    codes = one_after_another(drugs, partners).categorical().codes.astype(int)
    turned = are_turned(codes[: len(drugs)], codes[len(drugs) :])
    first, second = where(turned, partners, drugs), where(turned, drugs, partners)
    return first.join(second, lambda a, b: a if is_no_drug(b) else f"{a} + {b}")


def are_turned(first: IntArray, second: IntArray) -> BoolArray:
    """The rows that have B + A, where most of that pair's have A + B. A tie goes by the codes."""
    pairs = groups_of(np.minimum(first, second), np.maximum(first, second))
    is_mostly_rising = np.bincount(pairs, np.sign(second - first)) >= 0
    return np.asarray((first != second) & ((first < second) != is_mostly_rising[pairs]))


def is_no_drug(name: str) -> bool:
    return is_missing(name) or kind_of_well(name) == "control"


def other_names(table: Table, column: str, lines: Cells) -> dict[str, tuple[str, ...]]:
    """Each line's names and ids in the table's other columns."""
    others = [other for other in table.columns_for(*LINES) if other != column]
    return synonyms_of(lines, list(map(table.use, others)))


def statistic_rows(table: Table, besides: Collection[str | None]) -> BoolArray:
    """The rows that a column such as "Replicate" calls Mean, SD or n. They are reported.

    Means stay where the file has nothing else.
    """
    rows = np.zeros(len(table), dtype=bool)
    for column in table.columns[:20]:
        is_label = table.means(column, Meaning.REPLICATE)
        if column in besides or not (is_label or table.type_of(column) == "text"):
            continue
        if not (is_label or any(summaries_among(table.head(column)))):
            continue
        cells = table.cells(column)
        found = set(compress(cells.names, summaries_among(cells.names)))
        averages = {name for name in found if means(name, Meaning.AVERAGE)}
        # Elsewhere, SD alone may be stable disease.
        if is_label or (averages and found > averages):
            has_singles = bool(set(cells.names) - found - {""})
            rows |= cells.among(*(found if has_singles else found - averages))
    table.report(rows, STATISTIC)
    return rows


def without_reasons(table: Table, kept: BoolArray, reasons: Cells) -> BoolArray:
    """Those of the `kept` rows that have no reason to be left out. The others are reported."""
    for reason in sorted(filter(None, reasons.names)):
        table.report(kept & reasons.among(reason), reason)
    return kept & ~reasons.where(bool)


def are_lettered_replicates(table: Table, columns: Sequence[str], *, by_mean: bool) -> bool:
    """Whether value columns are replicates by the user's word, or are headed A, B, C or 1, 2, 3.

    With `by_mean`, a column of means beside them settles it. In doubt, the user is asked.
    """
    options = table.options
    if columns and {table.find(name) for name in options.replicate_columns or ()} >= set(columns):
        table.account.options["replicate_columns"] = options.replicate_columns
        return True
    series = (list(ascii_uppercase[:6]), list("123456"), _ROMAN)
    headings = [table.heading(column).upper() for column in columns]
    if len(columns) < 2 or not any(headings == each[: len(columns)] for each in series):
        return False
    if {table.find(name) for name in options.condition_columns or ()} >= set(columns):
        return False
    has_mean = bool(table.columns_for(Meaning.AVERAGE, Meaning.SPREAD))
    if table.columns_for(*DRUGS, Meaning.TITLE) or (by_mean and has_mean):
        return True
    if not (by_mean or has_mean):
        return False
    raise AmbiguousFileError(
        f"{table.place()}: are the columns {listed(columns)} replicates, or different drugs?",
        answers=[
            Answer(label="Replicates", option="replicate_columns", value=list(columns)),
            Answer(label="Different drugs", option="condition_columns", value=list(columns)),
        ],
    )


def _filled_names(table: Table, column: str, cells: Cells) -> Cells:
    """For lines or drugs: filled if another column starts over under each name."""
    filled = cells.filled_down()
    if not _is_each_written_once(cells) or "" in filled.names:
        return cells
    for other in table.columns_for(*LINES, *DRUGS, Meaning.REPLICATE, Meaning.CONDITION):
        within = table.cells(other)
        recurs = other != column and 2 * len(within.names) <= len(within)
        if recurs and groups_of(filled, within).max() + 1 == len(cells):
            note = f"Each name in {quoted(column)} holds for the rows below it."
            table.account.notes.append(note)
            return filled
    return cells


def filled_calls(table: Table, line: str, gene: str, change: str | None) -> tuple[Cells, Cells]:
    """The lines and genes of a list of calls: filled if they have more than one gap."""

    def is_merged(cells: Cells) -> bool:
        return _is_each_written_once(cells) and cells.among("").sum() > 1

    lines, genes = table.cells(line), table.cells(gene)
    continues_line = np.zeros(len(table), dtype=bool)
    if is_merged(lines):
        continues_line, lines = lines.among(""), lines.filled_down()
    if change and (is_merged(genes) or (continues_line.any() and "" in genes.names)):
        filled = genes.filled_down(restarts=continues_line.any() & ~continues_line).series()
        # A row without a change may be that of a line without mutations, or of no gene.
        genes = Cells.of(filled.mask(table.cells(change).where(is_missing), genes.series()))
    for column, cells in ((line, lines), (gene, genes)):
        if cells.where(bool).sum() > table.cells(column).where(bool).sum():
            table.account.warnings.append(
                f"Each name in {quoted(column)} is taken to hold for the empty cells below it."
            )
    return lines, genes


def filled_runs(cells: Cells, *, least_runs: float = np.inf) -> Cells:
    """For doses, whose names recur: filled if gaps follow half of the entries, or `least_runs`."""
    given = cells.where(bool)
    runs = np.count_nonzero(given[:-1] & ~given[1:])
    return cells.filled_down() if runs and runs >= min(least_runs, given.sum() / 2) else cells


def are_group_labels(cells: Cells) -> bool:
    """For annotations: whether a few labels, from the first row on, each head a group of rows."""
    given = cells.where(bool)
    return bool(given[0] and _is_each_written_once(cells) and 1 < given.sum() <= len(cells) / 2)


def _is_each_written_once(cells: Cells) -> bool:
    return bool(cells.where(bool).sum() == len(set(cells.names) - {""}))
