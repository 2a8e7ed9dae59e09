"""Whether an empty cell stands for the name above it, as it does where cells were merged.

A gap may also be a slip, so each layout asks for the evidence that its tables can give.
"""

import numpy as np

from theramark.readers.formats.cells import Cells, groups_of
from theramark.readers.tables.table import Table
from theramark.readers.text.numbers import is_missing
from theramark.readers.text.vocabulary import DRUGS, LINES, Meaning
from theramark.wording import quoted


def filled_names(table: Table, column: str, cells: Cells) -> Cells:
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
