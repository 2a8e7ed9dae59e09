"""A small table of responses as papers print it, with units, brackets and words, as numbers."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from theramark.measure import unit_factor
from theramark.readers.formats.rows import HeldBody
from theramark.readers.tables.table import Table, tidy
from theramark.readers.text import labels
from theramark.readers.text.measures import Statement, as_stated
from theramark.readers.text.numbers import (
    NumberStyle,
    Printed,
    infer_style,
    parse_cells,
    parse_number,
    printed,
)
from theramark.readers.text.vocabulary import MEASUREMENTS, Meaning
from theramark.readers.values.decoder import NO_EFFECT
from theramark.readers.values.responses import stated_near
from theramark.wording import listed

_MOST_CELLS = 200_000
# An interval, a spread or a count. Other words may change what the number means.
_ASIDE = re.compile(r"(?:[\d\s.,;:%()\[\]=±+/−–—-]|(?<=\d)e|\b(?:to|n|ci|sd|sem?)\b)*", re.I)
# For each column, what stands for some of its cells.
_Changes = dict[str, dict[str, str]]


def with_plain_numbers(table: Table, *, is_long: bool) -> Table:
    """A cell that cannot be read safely stays as it is, and is refused if it is needed."""
    if not isinstance(table.body, HeldBody) or len(table) * len(table.columns) > _MOST_CELLS:
        return table
    columns = (table.columns_for(*MEASUREMENTS) if is_long else []) or [
        c for c in table.columns[1:] if set(table.meanings(c)) <= {*MEASUREMENTS, Meaning.AVERAGE}
    ]
    odd = {column: _odd_cells(table, column) for column in columns}
    if not any(odd.values()):
        return table
    stated = {column: _stated(table, column) for column in columns}
    changes: _Changes = {column: {} for column in columns}
    with_units: dict[tuple[str, str], Printed] = {}
    brackets, words = [], set()
    for column, texts in odd.items():
        for text in texts:
            if (cell := printed(text)) and _is_aside(cell):
                if cell.units:
                    with_units[column, text] = cell
                else:
                    changes[column][text] = cell.before + cell.number + cell.after
                if re.search(r"[(\[].*\d", cell.rest):
                    brackets.append(text)
            elif NO_EFFECT.fullmatch(text) and stated[column].concentration:
                changes[column][text] = "Inf"
                words.add(text)
    if brackets:
        table.account.notes.append(f"What stands in brackets is not read: {listed(brackets, 2)}.")
    if words:
        table.account.warnings.append(
            f"Read as an infinite concentration, the most resistant: {listed(sorted(words))}. "
            "Empty such cells if they were not measured."
        )
    return _rewritten(_in_one_unit(table, with_units, stated, changes), changes)


def _odd_cells(table: Table, column: str) -> list[str]:
    """Those that are no plain numbers, in a column that has numbers."""
    names = table.cells(column).names
    others = parse_cells(pa.array(names, pa.string()), table.style)[1]
    return [names[at] for at in others] if others.size and any(map(printed, names)) else []


def _is_aside(cell: Printed) -> bool:
    rest = cell.rest
    for unit in cell.units:
        rest = rest.replace(unit, "")
    return bool(cell.rest.strip() and _ASIDE.fullmatch(rest))


def _stated(table: Table, column: str) -> Statement:
    heading = table.heading(column)
    stated = stated_near(table, None, ["", heading, table.header[0]])
    unit = labels.unit_near([heading])
    stated = stated if stated.measure.name or stated.measure.unit else as_stated(unit)
    return stated.with_measure(unit=unit) if unit and stated.concentration else stated


def _in_one_unit(
    table: Table,
    cells: Mapping[tuple[str, str], Printed],
    stated: Mapping[str, Statement],
    changes: _Changes,
) -> Table:
    """Adds to `changes` each cell in its column's unit, or in one that the table then states."""
    own = {key: labels.units_in(" ".join(cell.units)) for key, cell in cells.items()}
    units = {key: min(each) for key, each in own.items() if len(each) == 1}
    if not units or _has_units_by_row(table):
        return table
    amounts = {c: s for c, s in stated.items() if s.concentration or not s.measure.name}
    amounts = {column: each for column, each in amounts.items() if not each.measure.log}
    unstated = [column for column, each in amounts.items() if not each.measure.unit]
    # Beside ">10 µM", a bare 20 may well be in nM.
    has_bare = any(
        printed(text) and (c, text) not in units for c in unstated for text in table.cells(c).names
    )
    common = "" if has_bare else Counter(units.values()).most_common(1)[0][0]
    common = "µM" if common == "M" else common  # A title's lone M is taken for no unit.
    style = table.style
    if style.decimal_mark is None:
        style = infer_style([[cell.number] for cell in cells.values()], table.separator)
    converted = set()
    for (column, text), unit in units.items():
        target = (amounts[column].measure.unit or common) if column in amounts else ""
        if (new := _converted(cells[column, text], unit, target, style)) is not None:
            changes[column][text] = new
            converted.add((unit, target))
    table.account.notes += sorted(f"Converted from {a} to {b}." for a, b in converted if a != b)
    if not (named := [amounts[c].measure.name for c in unstated if common and changes[c]]):
        return table
    if table.options.measure or not named[0]:
        options = table.options.model_copy(update={"measure": f"{named[0]} ({common})".strip()})
        return replace(table, source=replace(table.source, options=options))
    return table.with_title(common)


def _has_units_by_row(table: Table) -> bool:
    names = table.cells(table.columns[0]).names
    return bool(table.column_for(Meaning.UNIT) or labels.unit_near(names))


def _converted(cell: Printed, unit: str, target: str, style: NumberStyle) -> str | None:
    number = cell.number
    if unit != target:
        factor, value = unit_factor(unit, target), parse_number(number, style)
        if factor is None or value is None:
            return None
        number = f"{value * factor:.10g}"
        if re.fullmatch(r"\d+\.\d{3}", number):
            number += "0"  # A fourth decimal keeps it from looking like thousands.
        number = number.replace(".", ",") if style.decimal_mark == "comma" else number
    return cell.before + number + cell.after


def _rewritten(table: Table, changes: _Changes) -> Table:
    changes = {column: own for column, own in changes.items() if own}
    if not changes or not isinstance(table.body, HeldBody):
        return table
    columns, sample = list(table.body.columns), [list(row) for row in table.sample]
    for column, own in changes.items():
        cells, at = table.cells(column), table.index(column)
        texts = cells.renamed(own.get(text, text) for text in cells.names).tolist()
        columns[table.positions[at]] = pa.chunked_array([texts], pa.string())
        for row in sample:
            row[at] = own.get(tidy(row[at]), row[at])
    return replace(table, body=replace(table.body, columns=columns), sample=sample)
