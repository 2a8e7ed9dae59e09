"""A dose-response file in any layout to one row for each well, with the file's own numbers.

The columns are cell_line, drug, kind, dose, unit, value, control and blank (the file's own, for
that well), plate, run (a replicate named in rows), row (where a row holds a whole curve), lane (a
replicate in columns), repeat (a column's turn among those of one dose), screen and name (what else
a dose's label says), solvent ("none" for an untreated control), and at and column (the well's place
in the table and the layout's values).
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import get_args

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.readers.formats.cells import Cells
from theramark.readers.formats.workbook import UNCALCULATED
from theramark.readers.layouts import keys
from theramark.readers.layouts.doses.layout import Layout
from theramark.readers.layouts.naming import name_drugs, name_lines, name_rows
from theramark.readers.layouts.repeats import use_of
from theramark.readers.tables.column_types import NUMBER_LIST
from theramark.readers.tables.table import Table
from theramark.readers.text import labels, likeness
from theramark.readers.text.labels import Label
from theramark.readers.text.measures import statement_in
from theramark.readers.text.numbers import is_missing, parse_cells
from theramark.readers.text.vocabulary import STATISTICS, Meaning, means
from theramark.wording import listed, quoted

_TEXTS = [
    *("cell_line", "drug", "kind", "unit", "plate", "run", "lane", "repeat", "screen", "name"),
    "solvent",
]
# Among doses, these can only be there to kill.
_POISON = re.compile(r"stauro|\bsts\b|triton|\bsds\b|digitonin|mg.?132", re.I)


@dataclass
class _Facts:
    """What the table's rows, or its value columns, each say about all of their wells."""

    texts: dict[str, Cells]
    numbers: dict[str, FloatArray | IntArray]

    def take(self, places: IntArray) -> "_Facts":
        texts = {name: cells.take(places) for name, cells in self.texts.items()}
        return _Facts(texts, {name: values[places] for name, values in self.numbers.items()})

    def add(self, other: "_Facts") -> "_Facts":
        """Where both have a fact, the own one holds unless it is empty or says only "treated"."""
        texts = other.texts | self.texts
        for name in self.texts.keys() & other.texts.keys():
            texts[name] = self.texts[name].join(other.texts[name], _JOINS.get(name, _first_said))
        return _Facts(texts, other.numbers | self.numbers)


def _first_said(own: str, other: str) -> str:
    return other if own in ("", "treated") and other else own


# A dose's own unit is nearer to it than the row's.
_JOINS: dict[str, Callable[[str, str], str]] = {
    "run": str.__add__,
    "kind": lambda row, own: own if own == "blank" else _first_said(row, own),
    "unit": lambda row, own: own or row,
}


def read_wells(table: Table, layout: Layout) -> tuple[pd.DataFrame, dict[str, tuple[str, ...]]]:
    """The wells, with texts as categories; and the file's other names for its cell lines."""
    rows, kept, synonyms = _row_facts(table, layout)
    if layout.dose and any(map(NUMBER_LIST.fullmatch, table.head(layout.values[0]))):
        facts = _listed_wells(table, layout.dose, layout.values[0], rows, kept)
    else:
        facts = _grid_wells(table, layout, rows, kept)
    if not (size := len(facts.numbers["value"])):
        raise InputError(f"{table.filename} has doses but no values. Check the value column.")
    texts = dict.fromkeys(_TEXTS, Cells.constant("", size)) | facts.texts
    _place_names(texts, facts.numbers["dose"])
    columns = {name: cells.categorical() for name, cells in texts.items()}
    wells = pd.DataFrame({"row": 0, **columns, **facts.numbers}, copy=False)
    return wells.assign(kind=wells["kind"].cat.set_categories(get_args(labels.Kind))), synonyms


def filled(table: Table, layout: Layout, column: str) -> Cells:
    """A column as it would be without merged cells."""
    cells = table.cells(column)
    if "" not in cells.names:
        return cells
    # One word among blanks, such as "KD", marks a condition; it is no merged cell.
    if column in (layout.drug, layout.unit, layout.line) or len(cells.names) > 2:
        cells = _filled_down(cells, least_runs=2 if column == layout.line else np.inf)
    if layout.line is None or column == layout.line:
        return cells
    return cells.filled_down(restarts=table.cells(layout.line).where(bool))


def _row_facts(
    table: Table, layout: Layout
) -> tuple[_Facts, BoolArray, dict[str, tuple[str, ...]]]:
    """With the rows that hold wells, and the lines' other names."""
    rest = [column for column in table.outer_columns if column not in layout.used]
    repeats = [c for c in rest if use_of(table, c, table.meanings(c)) == "replicate"]
    plates = [column for column in repeats if table.means(column, Meaning.PLATE)]
    runs = [c for c in repeats if c not in plates and not table.means(c, Meaning.WELL)]
    table.account.use(*layout.used)
    nothing = Cells.constant("", len(table))
    facts = {"plate": nothing, "run": nothing}
    for name, columns in (("plate", plates), ("run", runs)):
        for cells in (filled(table, layout, each) for each in columns):
            facts[name] = facts[name].join(cells, "{} {}".format)
    kept, synonyms = ~keys.statistic_rows(table, [layout.line, layout.drug]), {}
    for name, column, name_each in (
        ("cell_line", layout.line, name_lines),
        ("drug", layout.drug, name_drugs),
    ):
        if column:
            cells = keys.identified(
                table, column, filled(table, layout, column), lines=name != "drug"
            )
            facts[name], replicates, reasons = name_rows(table, cells, name_each)
            facts["run"] = facts["run"].join(replicates, str.__add__)
            kept = keys.without_reasons(table, kept, reasons)
    if layout.dose:
        results = kept & table.cells(layout.dose).where(_is_result)
        table.report(results, "a result worked out from the wells")
        kept &= ~results
    if layout.line:
        synonyms = keys.other_names(table, layout.line, facts["cell_line"])
    if layout.unit:
        units = filled(table, layout, layout.unit)
        facts["unit"] = units.map(labels.unit_in)
    facts["kind"] = _kinds(table, facts.get("drug", nothing), facts.get("cell_line", nothing))
    well_type = table.column_for(Meaning.WELL_TYPE)
    types = table.cells(well_type) if well_type else nothing
    facts["solvent"] = facts.get("drug", nothing).join(types, _solvent)
    numbers: dict[str, FloatArray | IntArray] = {"at": np.arange(len(table))}
    for name, column in (("control", layout.control), ("blank", layout.blank)):
        numbers[name] = table.numbers(column) if column else np.full(len(table), np.nan)
    return _Facts(facts, numbers), kept, synonyms


def _is_result(text: str) -> bool:
    """Such as "IC50" or "Hill slope", under the doses."""
    if not text[:1].isalpha() or labels.DOSE_WITH_UNIT.search(text):
        return False
    stated = statement_in(text)
    return bool(stated and stated.of_curve) or means(text, *STATISTICS)


def _solvent(*names: str) -> str:
    return "none" * any(map(labels.is_untreated, names))


def _kinds(table: Table, drugs: Cells, lines: Cells) -> Cells:
    kinds = drugs.map(labels.kind_of_well)
    blank = lines.map(lambda name: "blank" * (labels.kind_of_well(name) == "blank"))
    kinds = kinds.join(blank, lambda kind, is_blank: is_blank or kind)
    if column := table.column_for(Meaning.WELL_TYPE):
        table.account.use(column)
        said = table.cells(column).map(labels.kind_of_well)
        kinds = kinds.join(said, lambda kind, own: kind if own == "treated" else own)
    return kinds


def _filled_down(cells: Cells, *, least_runs: float = np.inf) -> Cells:
    """Merged cells arrive with their text in the first row only. A stray gap is left as it is.

    Gaps are filled where they follow half of the entries, or `least_runs` of them.
    """
    given = cells.where(bool)
    runs = np.count_nonzero(given[:-1] & ~given[1:])
    return cells.filled_down() if runs and runs >= min(least_runs, given.sum() / 2) else cells


def _grid_wells(table: Table, layout: Layout, rows: _Facts, kept: BoolArray) -> _Facts:
    columns = _column_facts(table, layout)
    values = _values(table, [layout.values[int(at)] for at in columns.numbers["column"]], kept)
    is_filled = ~np.isnan(values) & kept[:, None]
    has_values = np.asarray(is_filled.any(axis=1))
    table.report(kept & ~has_values, "no values")
    if layout.dose:
        rows = rows.add(_row_doses(table, layout.dose, has_values, rows.texts["kind"]))
    else:
        # Each row is a replicate, whether or not the file numbers it.
        rows.numbers["row"] = rows.numbers["at"]
    row, column = np.nonzero(is_filled)
    wells = rows.take(row).add(columns.take(column))
    wells.numbers["value"] = values[row, column]
    return wells


def _values(table: Table, columns: list[str], kept: BoolArray) -> FloatArray:
    """A word such as "contaminated" stands for a missing well, as does Prism's excluded "40*".

    A broken number is an error.
    """
    values = np.empty((len(table), len(columns)))
    words = {}
    for block in table.blocks(columns):
        numbers, others = parse_cells(block.cells, table.style)
        within = columns[block.columns]
        values[block.rows, block.columns] = numbers.reshape(-1, len(within))
        for at, cell in zip(others.tolist(), block.cells.take(others).to_pylist(), strict=True):
            text, row = str(cell).strip(), block.rows.start + at // len(within)
            if not kept[row]:
                continue
            if text == UNCALCULATED or (re.search(r"\d", text) and not text.endswith("*")):
                raise table.not_a_number(text, row, within[at % len(within)])
            words[", ".join(table.address(row, within[at % len(within)]))] = text
    if words:
        table.account.leave_out("well", "a word or a star in place of a value", words)
        said = listed(dict.fromkeys(words.values()))
        table.account.warnings.append(f"Wells with words or a star are missing: {said}.")
    return values


def _column_facts(table: Table, layout: Layout) -> _Facts:
    places = np.arange(len(layout.values))
    if layout.headings:
        parsed = list(layout.headings.values())
        facts = _label_facts(parsed, "lane")
        same = [label._replace(replicate="") for label in parsed]
        facts.texts["repeat"] = _turns(same, [label.replicate for label in parsed])
        facts.numbers["column"] = places
        return facts
    headings = list(map(table.heading, layout.values))
    if layout.headings_name is None:
        lanes = _turns([""] * len(headings), [labels.split_replicate(text)[1] for text in headings])
        return _Facts({"lane": lanes, "repeat": lanes}, {"column": places})
    is_line = layout.headings_name == "line"
    named = (name_lines if is_line else name_drugs)(table, headings)
    kept = keys.without_columns(table, layout.values, named)
    names, replicates, _ = zip(*(each for each in named if not each.left_out), strict=True)
    lanes = _turns(names, replicates)
    texts = {"cell_line" if is_line else "drug": Cells.of(names), "lane": lanes, "repeat": lanes}
    # "Empty" is sooner a line with the empty vector.
    blanks = [labels.kind_of_well(n) == "blank" and n.lower() != "empty" for n in names]
    texts["kind"] = Cells.of(["blank" if is_blank else "treated" for is_blank in blanks])
    return _Facts(texts, {"column": places[kept]})


def _turns(groups: Sequence[Hashable], said: Sequence[str]) -> Cells:
    """Each column's own label, or else its turn within its group."""
    counters: dict[Hashable, Iterator[int]] = defaultdict(lambda: count(1))
    turns = [str(next(counters[group])) for group in groups]
    return Cells.of([own or turn for own, turn in zip(said, turns, strict=True)])


def _label_facts(parsed: Sequence[Label], replicate_as: str) -> _Facts:
    fields = {name: name for name in ("kind", "unit", "name", "screen")} | {
        replicate_as: "replicate"
    }
    texts = {
        name: Cells.of([getattr(each, own) for each in parsed]) for name, own in fields.items()
    }
    texts["solvent"] = Cells.of(["none" * each.untreated for each in parsed])
    return _Facts(texts, {"dose": np.array([each.dose for each in parsed])})


def _row_doses(table: Table, column: str, has_values: BoolArray, kinds: Cells) -> _Facts:
    # Controls and blanks need no dose, and their own name says what they are.
    dosed = np.flatnonzero(has_values & kinds.where("treated".__eq__))
    treated = _filled_down(table.cells(column).take(dosed))
    parsed = []
    for code, text in enumerate(treated.names):
        label = labels.parse_label(text, table.style)
        if (label := label or (Label("positive") if _POISON.search(text) else None)) is None:
            row = int(dosed[treated.codes == code][0])
            if text == UNCALCULATED:
                raise table.not_a_number(text, row, column)
            problem = "The dose is missing" if is_missing(text) else f"{quoted(text)} is no dose"
            raise InputError(
                f'{table.place(row, column)}: {problem}. Give a number, or "DMSO" for a control.'
            )
        parsed.append(label)
    codes = np.full(len(table), len(parsed))
    codes[dosed] = treated.codes
    return _label_facts([*parsed, Label("control")], "run").take(codes)


def _listed_wells(table: Table, dose: str, value: str, rows: _Facts, kept: BoolArray) -> _Facts:
    doses, values = (table.text(column)[kept].str.split(r"[,;]") for column in (dose, value))
    if (uneven := doses.map(len) != values.map(len)).any():
        row = uneven.index[uneven][0]
        raise InputError(
            f"{table.place(row, value)}: there are {len(values[row])} values for "
            f"{len(doses[row])} doses. Give one for each, or NA."
        )
    places = (each := doses.explode()).index.to_numpy()
    numbers = {
        "dose": table.parse_numbers(each, dose),
        "value": table.parse_numbers(values.explode(), value),
    }
    wells = rows.take(places)
    wells.numbers |= {**numbers, "row": places, "column": np.zeros_like(places)}
    return wells.take(np.flatnonzero(~np.isnan(numbers["dose"] + numbers["value"])))


def _place_names(texts: dict[str, Cells], doses: FloatArray | IntArray) -> None:
    """The words beside a dose name whatever the file does not name elsewhere.

    One name with a single dose, beside a series of doses, is a positive control.
    """
    names = texts["name"]
    if not any(names.names):
        return
    treated = texts["kind"].where("treated".__eq__)
    counts = pd.Series(doses[treated]).groupby(names.series()[treated].to_numpy()).nunique()
    if counts.max() >= 3 and ("" in counts or len(counts) == 2):
        controls = set(counts.index[counts == 1]) - {""}
        texts["kind"] = texts["kind"].join(
            names, lambda kind, n: "positive" if n in controls else kind
        )
        names = texts["name"] = names.map(lambda name: "" if name in controls else name)
    given = list(filter(None, names.names))
    if given and not any(map(likeness.TIME.fullmatch, given)):
        for column in ("cell_line", "drug"):
            if not any(texts[column].names):
                texts[column], texts["name"] = names, texts[column]
                return
