"""Rows that share a cell line and a drug or feature: replicates, conditions, or a question."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from theramark.arrays import BoolArray, IntArray
from theramark.errors import AmbiguousFileError, Answer
from theramark.readers.formats.cells import Cells, differs, groups_of
from theramark.readers.tables.table import Table
from theramark.readers.text.labels import kind_of_well
from theramark.readers.text.vocabulary import STATISTICS, Meaning
from theramark.readers.values.grid import Grid
from theramark.wording import listed, quoted

_CONDITIONS = {
    *(Meaning.CONDITION, Meaning.TITLE, Meaning.DOSE, Meaning.DRUG),
    *(Meaning.PARTNER, Meaning.PARTNER_DOSE),
}
_REPLICATES = {Meaning.REPLICATE, Meaning.PLATE, Meaning.WELL}
# Rows may differ in these and still be replicates.
_IGNORED = {
    *(*STATISTICS, Meaning.AVERAGE, Meaning.UNIT, Meaning.RELATION),
    *(Meaning.CONTROL, Meaning.BLANK, Meaning.DAY_ZERO, Meaning.DOUBLING_TIME, Meaning.GR_VALUE),
}
# A column of numbers with more levels than this holds measurements, and no condition.
_MOST_LEVELS = 50
# Given each row's group and its cell in some column, the rows whose group that column splits.
Splits = Callable[[IntArray, Cells], BoolArray]


class Fact(NamedTuple):
    """Something that a file says of each of its rows."""

    label: str
    cells: Cells
    is_condition: bool


class Condition(NamedTuple):
    """`suffix` is what each row's drug or feature gains in its name, such as "time 48"."""

    cells: Cells
    suffix: Cells


def use_of(
    table: Table, label: str, meanings: Collection[Meaning]
) -> Literal["replicate", "condition", "unknown", "none"]:
    """What it means that rows differ in a column."""
    options = table.options
    if label in [table.find(name) or name for name in options.replicate_columns or ()]:
        return "replicate"
    if label in [table.find(name) or name for name in options.condition_columns or ()]:
        return "condition"
    if Meaning.SITE in meanings and table.is_layer:
        return "condition"
    if not _REPLICATES.isdisjoint(meanings):
        return "replicate"
    if not _CONDITIONS.isdisjoint(meanings):
        return "condition"
    if not _IGNORED.isdisjoint(meanings):
        return "none"
    return "condition" if options.conditions else "unknown"


def facts_in(
    table: Table, columns: Iterable[str], cells_of: Callable[[str], Cells] | None = None
) -> Iterator[Fact]:
    """The columns that could make two rows different things."""
    for column in columns:
        use = use_of(table, column, table.meanings(column))
        if use == "condition" or (use == "unknown" and not _describes_one_well(table, column)):
            cells = (cells_of or table.cells)(column)
            if len(cells.names) > 1:
                yield Fact(column, cells, use == "condition")


def _describes_one_well(table: Table, column: str) -> bool:
    """A further measurement, a rare remark or a word for controls differs between replicates."""
    if table.declared.get(column) == Meaning.REMARK:
        return True
    if table.means(column, Meaning.REMARK):
        counts = np.sort(np.bincount(table.cells(column).codes))
        return len(counts) < 2 or bool(counts[-2] < max(2, len(table) / 5))
    if table.means(column, Meaning.WELL_TYPE):
        return any(kind_of_well(name) != "treated" for name in table.cells(column).names)
    if not table.is_numeric(column):
        return False
    most = min(max(2, len(table) / 4), _MOST_LEVELS)
    return len(set(table.head(column))) > most or len(table.cells(column).names) > most


def conditions_among(
    table: Table,
    facts: Iterable[Fact],
    groups: IntArray,
    names: Cells,
    *,
    splits: Splits = differs,
    may_be_drug: bool = False,
) -> list[Condition]:
    """The facts that keep rows of one group apart. One of unknown meaning is asked about."""
    found, labels = [], []
    for fact in sorted(facts, key=lambda fact: (not fact.is_condition, fact.label)):
        if not (split := splits(groups, fact.cells)).any():
            continue
        if not fact.is_condition:
            raise _question(table, fact, split, may_be_drug=may_be_drug)
        labels.append(fact.label or "label")
        groups = groups_of(groups, fact.cells)
        applies = np.isin(names.codes, names.codes[split]) & fact.cells.where(bool)
        prefix = "" if table.means(fact.label, Meaning.TITLE, Meaning.DRUG) else fact.label
        said = [f"{prefix} {name}".strip() for name in fact.cells.names]
        suffix = Cells(np.where(applies, fact.cells.codes.astype(int), len(said)), [*said, ""])
        found.append(Condition(fact.cells, suffix))
    table.account.use(*labels)
    if found:
        is_apart = table.options.conditions != "average"
        table.account.options["conditions"] = "separate" if is_apart else "average"
        outcome = "kept apart, under their own names" if is_apart else "averaged, as chosen"
        table.account.warnings.append(f"Repeats differ in {listed(labels)}, and are {outcome}.")
    return found


def suffixes(table: Table, conditions: Sequence[Condition], rows: int) -> Cells:
    """For each row, nothing or such as " (siRNA KD, time 48)"."""
    joined = Cells.blank(rows)
    if table.options.conditions == "average":
        return joined
    for condition in conditions:
        joined = joined.join(condition.suffix, lambda *both: ", ".join(filter(None, both)))
    return joined.map(lambda text: text and f" ({text})")


def split_by_conditions(
    table: Table,
    grid: Grid,
    facts: Iterable[Fact],
    names: Cells,
    places: IntArray,
    *,
    are_lines: bool,
) -> bool:
    """Give a matrix's recurring `names` a feature for each condition, and say if there were any.

    `places` has each name's position in the grid.
    """
    # Among lines, a condition holds for every drug, also in the lines that have it once.
    owners = Cells.blank(len(names)) if are_lines else names
    found = conditions_among(table, facts, names.codes, owners)
    added = suffixes(table, found, len(names)).take(places.argsort())
    if any(added.names):
        grid.split(added, by_line=are_lines)
    return any(added.names)


def _question(table: Table, fact: Fact, split: BoolArray, *, may_be_drug: bool) -> Exception:
    options, column = table.options, fact.label
    what = "drug" if table.is_response else "feature"
    conditions = [*(options.condition_columns or ()), column]
    replicates = [*(options.replicate_columns or ()), column]
    answers = [
        Answer(label="The drug", option="name_column", value=column),
        Answer(label="A condition: keep them apart", option="condition_columns", value=conditions),
        Answer(label="A replicate: average them", option="replicate_columns", value=replicates),
    ]
    shown = listed((name or "(empty)" for name in sorted(fact.cells.take(split).names)), 4)
    return AmbiguousFileError(
        f"{table.place()}: rows of one cell line and {what} differ in the column {quoted(column)}, "
        f"which holds {shown}. What is that column?",
        answers=answers if may_be_drug else answers[1:],
    )
