"""The cell line of a file that has no column for it."""

import pandas as pd

from theramark.errors import AmbiguousFileError, Answer, Question
from theramark.readers.formats.cells import Cells, differs, groups_of
from theramark.readers.layouts.doses.layout import DoseLayout
from theramark.readers.tables.table import Table
from theramark.readers.text import likeness
from theramark.readers.text.vocabulary import Meaning
from theramark.wording import listed

_UNNAMED = "Unnamed line"


def lines_without_column(table: Table, layout: DoseLayout, wells: pd.DataFrame) -> Cells:
    """The line that a title names, unless it is the title of one block among others."""
    lines = _lines_in(" ".join([*table.title_texts, table.sheet]))
    for column in filter(table.holds_names, table.outer_columns):
        named = list(map(_lines_in, set(table.head(column))))
        if any(named) and any(own != lines for own in named):
            lines = set()
    if len(lines) != 1 and layout.partner and not layout.line:
        return _unnamed_lines(table, wells)
    if len(lines) != 1 or layout.line:
        others = [c for c in table.columns[:60] if c not in layout.headings and c != layout.line]
        raise AmbiguousFileError(
            f"{table.filename} names no cell lines. Choose the cell-line column, or add one.",
            {"line_column": others},
        )
    table.account.notes.append(f"The cell line is {listed(lines)}, as the title says.")
    return Cells.constant(lines.pop(), len(wells))


def _unnamed_lines(table: Table, wells: pd.DataFrame) -> Cells:
    """Synergy needs no line. But blocks that repeat a pair may be lines as well as replicates."""
    drugs, partners = Cells.of(wells["drug"]), Cells.of(wells["partner"])
    pairs = drugs.join(partners, lambda *both: " + ".join(sorted(both)))
    blocks = Cells.of(wells["plate"]).map(str.strip)
    repeated = differs(groups_of(pairs, Cells.of(wells["run"])), blocks) & partners.where(bool)
    columns = table.columns_for(Meaning.PLATE)
    replicates = table.options.replicate_columns or ()
    if not repeated.any() or set(columns) <= {table.find(name) for name in replicates}:
        table.account.notes.append(
            f'The file names no cell line, so all of its wells are those of "{_UNNAMED}". To '
            'compare lines, add a column "Cell line".'
        )
        return Cells.constant(_UNNAMED, len(wells))
    text = (
        f"The file names no cell line, and has {listed(sorted(pairs.take(repeated).names), 3)} in "
        "several blocks. Each block is kept apart, as a line of its own. If they are different "
        'lines, add a column "Cell line". Are they replicates in one line?'
    )
    answer = Answer(
        label="Yes, they are replicates", option="replicate_columns", value=[*replicates, *columns]
    )
    table.account.questions.append(Question(text=text, answers=[answer]))
    return blocks.map(lambda name: f"{_UNNAMED} of block {name}")


def _lines_in(text: str) -> set[str]:
    return {name for word in text.split() if likeness.is_line_name(name := word.strip(",.:;()"))}
