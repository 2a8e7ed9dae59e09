"""A dose-response file in any layout to one row for each well, with the file's own numbers.

The columns are:

    cell_line, drug, dose, unit, value
    kind             treated, control, blank, positive, day-zero or unused
    control, blank, day_zero   those values, where the file gives them for this very well
    partner, partner_dose, partner_unit   the second drug that the row names; otherwise empty
    plate            the plate's label
    run              the label of a replicate that has rows of its own
    lane             the label of a replicate that has columns of its own
    repeat           a column's number among those of one dose
    row              the table's row, where a row holds a whole curve, and otherwise 0
    screen, name     what else a dose's label says
    solvent          "none" for an untreated control
    at, column       the well's row in the table, and its position among the layout's values
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.readers.formats.cells import Cells, one_after_another, where
from theramark.readers.formats.workbook import UNCALCULATED
from theramark.readers.layouts import keys
from theramark.readers.layouts.doses.layout import DoseLayout
from theramark.readers.layouts.doses.partners import dose_cells, read_partners
from theramark.readers.layouts.naming import name_drugs, name_lines, name_rows
from theramark.readers.layouts.repeats import use_of
from theramark.readers.tables.columns import NUMBER_LIST
from theramark.readers.tables.table import Table
from theramark.readers.text import labels, likeness
from theramark.readers.text.labels import Label
from theramark.readers.text.measures import statement_in
from theramark.readers.text.numbers import is_missing, parse_cells
from theramark.readers.text.vocabulary import STATISTICS, Meaning, means
from theramark.wording import listed, quoted

_TEXTS = [
    *("cell_line", "drug", "kind", "unit", "plate", "run", "lane", "repeat", "screen", "name"),
    *("solvent", "partner", "partner_unit"),
]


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
            texts[name] = self.texts[name].join(
                other.texts[name], _JOINS.get(name, _own_unless_unsaid)
            )
        return _Facts(texts, other.numbers | self.numbers)


def _own_unless_unsaid(own: str, other: str) -> str:
    return other if own in ("", "treated") and other else own


# A dose's own unit is nearer to it than the row's.
_JOINS: dict[str, Callable[[str, str], str]] = {
    "run": str.__add__,
    "kind": lambda row, own: own if own == "blank" else _own_unless_unsaid(row, own),
    "unit": lambda row, own: own or row,
}


def read_wells(table: Table, layout: DoseLayout) -> tuple[pd.DataFrame, dict[str, tuple[str, ...]]]:
    """The wells, with texts as categories; and the file's other names for its cell lines."""
    rows, kept, synonyms = _row_facts(table, layout)
    if layout.dose and any(map(NUMBER_LIST.fullmatch, table.head(layout.values[0]))):
        facts = _listed_wells(table, layout.dose, layout.values[0], rows, kept)
    else:
        facts = _grid_wells(table, layout, rows, kept)
    if not (size := len(facts.numbers["value"])):
        raise InputError(f"{table.filename} has doses but no values. Check the value column.")
    texts = dict.fromkeys(_TEXTS, Cells.blank(size)) | facts.texts
    _assign_label_names(texts, facts.numbers["dose"])
    columns = {name: cells.categorical() for name, cells in texts.items()}
    wells = pd.DataFrame({"row": 0, "partner_dose": 0.0, **columns, **facts.numbers}, copy=False)
    return wells.assign(kind=wells["kind"].cat.set_categories(get_args(labels.Kind))), synonyms


def filled(table: Table, layout: DoseLayout, column: str) -> Cells:
    """A column as it would be without merged cells."""
    cells = table.cells(column)
    if "" not in cells.names or table.well_of:
        return cells
    # One word among blanks, such as "KD", marks a condition; it is no merged cell.
    if column in (layout.drug, layout.unit, layout.line) or len(cells.names) > 2:
        cells = keys.filled_runs(cells, least_runs=2 if column == layout.line else np.inf)
    if layout.line is None or column == layout.line:
        return cells
    return cells.filled_down(restarts=table.cells(layout.line).where(bool))


def _row_facts(
    table: Table, layout: DoseLayout
) -> tuple[_Facts, BoolArray, dict[str, tuple[str, ...]]]:
    """What each row says, which rows hold wells, and the lines' other names."""
    rest = [column for column in table.outer_columns if column not in layout.used]
    repeats = [c for c in rest if use_of(table, c, table.meanings(c)) == "replicate"]
    plates = [column for column in repeats if table.means(column, Meaning.PLATE)]
    runs = [c for c in repeats if c not in plates and not table.means(c, Meaning.WELL)]
    table.account.use(*layout.used)
    nothing = Cells.blank(len(table))
    facts = {"plate": nothing, "run": nothing}
    for name, columns in (("plate", plates), ("run", runs)):
        for cells in (filled(table, layout, each) for each in columns):
            facts[name] = facts[name].join(cells, "{} {}".format)
    kept, synonyms = ~keys.statistic_rows(table, [layout.line, layout.drug]), {}
    numbers: dict[str, FloatArray | IntArray] = {"at": np.arange(len(table))}
    if layout.partner and layout.partner_dose:
        firsts = table.cells(layout.drug).names if layout.drug else ()
        facts["partner"], numbers["partner_dose"], facts["partner_unit"] = read_partners(
            table, layout.partner, layout.partner_dose, layout.partner_unit, firsts
        )
    for name, column in (("cell_line", layout.line), ("drug", layout.drug)):
        if column:
            replicates, reasons = _add_names(table, layout, facts, name, column)
            facts["run"] = facts["run"].join(replicates, str.__add__)
            kept = keys.without_reasons(table, kept, reasons)
    if layout.dose:
        results = kept & table.cells(layout.dose).where(_is_result)
        table.report(results, "a result worked out from the wells")
        kept &= ~results
    if layout.line:
        synonyms = keys.other_names(table, layout.line, facts["cell_line"])
    if layout.unit:
        facts["unit"] = filled(table, layout, layout.unit).map(labels.unit_in)
    drugs, well_types = facts.get("drug", nothing), table.use(table.column_for(Meaning.WELL_TYPE))
    partners, lines = (facts.get(name, nothing) for name in ("partner", "cell_line"))
    facts["kind"] = _kinds(drugs, partners, lines, well_types)
    facts["solvent"] = drugs.join(well_types, _solvent)
    for name in ("control", "blank", "day_zero"):
        column = getattr(layout, name)
        numbers[name] = table.numbers(column) if column else np.full(len(table), np.nan)
    return _Facts(facts, numbers), kept, synonyms


def _add_names(
    table: Table, layout: DoseLayout, facts: dict[str, Cells], name: str, column: str
) -> tuple[Cells, Cells]:
    """Gives each row's replicate, and the reason to leave it out."""
    cells = filled(table, layout, column)
    if name == "cell_line" or "partner" not in facts:
        cells = keys.identified(table, column, cells, lines=name != "drug")
        name_each = name_drugs if name == "drug" else name_lines
        facts[name], replicates, reasons = name_rows(table, cells, name_each)
        return replicates, reasons
    # Together, so that a drug has one spelling in both columns.
    names, replicates, reasons = name_rows(
        table, one_after_another(cells, facts["partner"]), name_drugs
    )
    own = slice(len(table))
    facts["drug"], facts["partner"] = names.take(own), names.take(slice(len(table), None))
    return replicates.take(own), reasons.take(own)


def _is_result(text: str) -> bool:
    """Such as "IC50" or "Hill slope", under the doses."""
    if not text[:1].isalpha() or labels.DOSE_WITH_UNIT.search(text):
        return False
    stated = statement_in(text)
    return bool(stated and stated.of_curve) or means(text, *STATISTICS)


def _solvent(*names: str) -> str:
    return "none" if any(map(labels.is_untreated, names)) else ""


def _kinds(drugs: Cells, partners: Cells, lines: Cells, well_types: Cells) -> Cells:
    """What each row's wells hold. The column of well types outranks the drug's and line's names."""
    of_lines, stated = (cells.map(labels.kind_of_well) for cells in (lines, well_types))
    known = {*drugs.names, *partners.names}
    of_drugs = drugs.map(lambda name: labels.kind_among(name, known))
    kinds = of_drugs.join(of_lines, lambda kind, of_line: "blank" if of_line == "blank" else kind)
    return kinds.join(stated, lambda kind, own: kind if own == "treated" else own)


def _grid_wells(table: Table, layout: DoseLayout, rows: _Facts, kept: BoolArray) -> _Facts:
    columns = _column_facts(table, layout)
    values = _values(table, [layout.values[int(at)] for at in columns.numbers["column"]], kept)
    is_filled = ~np.isnan(values) & kept[:, None]
    has_values = np.asarray(is_filled.any(axis=1))
    table.report(kept & ~has_values, "no values")
    if layout.dose:
        doses = table.cells(layout.dose)
        if layout.partner and layout.drug:
            named = ~table.cells(layout.drug).where(keys.is_no_drug)
            is_second = rows.texts["partner"].where(bool)
            doses = where(is_second, dose_cells(table, layout.dose, named & is_second), doses)
        rows = rows.add(_row_doses(table, layout.dose, doses, has_values, rows.texts["kind"]))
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
        values[block.rows, block.columns] = numbers.reshape(-1, block.width)
        for at, cell in zip(others.tolist(), block.cells.take(others).to_pylist(), strict=True):
            text, (row, column) = str(cell).strip(), block.place(at)
            if not kept[row]:
                continue
            if text == UNCALCULATED or (re.search(r"\d", text) and not text.endswith("*")):
                raise table.not_a_number(text, row, columns[column])
            words[", ".join(table.address(row, columns[column]))] = text
    if words:
        table.account.leave_out("well", "a word or a star in place of a value", words)
        said = listed(dict.fromkeys(words.values()))
        table.account.warnings.append(f"Wells with words or a star are missing: {said}.")
    return values


def _column_facts(table: Table, layout: DoseLayout) -> _Facts:
    places = np.arange(len(layout.values))
    if layout.headings:
        parsed = list(layout.headings.values())
        facts = _label_facts(parsed, "lane")
        same = [label._replace(replicate="") for label in parsed]
        facts.texts["repeat"] = _replicate_labels(same, [label.replicate for label in parsed])
        facts.numbers["column"] = places
        return facts
    headings = list(map(table.heading, layout.values))
    if layout.headings_name is None:
        said = [labels.split_replicate(text)[1] for text in headings]
        lanes = _replicate_labels([""] * len(headings), said)
        return _Facts({"lane": lanes, "repeat": lanes}, {"column": places})
    is_line = layout.headings_name == "line"
    named = (name_lines if is_line else name_drugs)(table, headings)
    kept = table.account.leave_out_each("column", layout.values, [each.left_out for each in named])
    names, replicates, _ = zip(*(each for each in named if not each.left_out), strict=True)
    lanes = _replicate_labels(names, replicates)
    texts = {"cell_line" if is_line else "drug": Cells.of(names), "lane": lanes, "repeat": lanes}
    # "Empty" is more likely a line with the empty vector.
    blanks = [labels.kind_of_well(n) == "blank" and n.lower() != "empty" for n in names]
    texts["kind"] = Cells.of(["blank" if is_blank else "treated" for is_blank in blanks])
    return _Facts(texts, {"column": places[kept]})


def _replicate_labels(groups: Sequence[Hashable], said: Sequence[str]) -> Cells:
    """Each column's own replicate label, or else its number within its group."""
    counters: dict[Hashable, Iterator[int]] = defaultdict(lambda: count(1))
    numbers = [str(next(counters[group])) for group in groups]
    return Cells.of([own or number for own, number in zip(said, numbers, strict=True)])


def _label_facts(parsed: Sequence[Label], replicate_as: str) -> _Facts:
    fields = ("kind", "unit", "name", "screen")
    texts = {name: Cells.of([getattr(each, name) for each in parsed]) for name in fields}
    texts[replicate_as] = Cells.of([each.replicate for each in parsed])
    texts["solvent"] = Cells.of(["none" if each.untreated else "" for each in parsed])
    return _Facts(texts, {"dose": np.array([each.dose for each in parsed])})


def _row_doses(
    table: Table, column: str, doses: Cells, has_values: BoolArray, kinds: Cells
) -> _Facts:
    # Controls and blanks need no dose, and their own name says what they are.
    dosed = np.flatnonzero(has_values & kinds.among("treated"))
    treated = keys.filled_runs(doses.take(dosed))
    parsed = []
    for code, text in enumerate(treated.names):
        label = labels.parse_label(text, table.style)
        if (label := label or (Label("positive") if labels.POISON.search(text) else None)) is None:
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
    """From rows that have a list of doses in one cell and their values in another, as CCLE's do."""
    doses, values = (table.text(column)[kept].str.split(r"[,;]") for column in (dose, value))
    if (uneven := doses.map(len) != values.map(len)).any():
        row = uneven.index[uneven][0]
        raise InputError(
            f"{table.place(row, value)}: there are {len(values[row])} values for "
            f"{len(doses[row])} doses. Give one for each, or NA."
        )
    places = doses.explode().index.to_numpy()
    numbers = {"dose": _unlisted(table, dose, doses), "value": _unlisted(table, value, values)}
    wells = rows.take(places)
    wells.numbers |= {**numbers, "row": places, "column": np.zeros_like(places)}
    return wells.take(np.flatnonzero(~np.isnan(numbers["dose"] + numbers["value"])))


def _unlisted(table: Table, column: str, lists: pd.Series) -> FloatArray:
    """The numbers in all of the lists, whose index gives their rows."""
    texts = lists.explode()
    numbers, others = parse_cells(pa.array(texts.tolist(), pa.string()), table.style)
    if others.size:
        raise table.not_a_number(texts.iloc[others[0]], texts.index[others[0]], column)
    return numbers


def _assign_label_names(texts: dict[str, Cells], doses: FloatArray | IntArray) -> None:
    """The words beside a dose name whatever the file does not name elsewhere.

    One name with a single dose, beside a series of doses, is a positive control.
    """
    names = texts["name"]
    if not any(names.names):
        return
    treated = texts["kind"].among("treated")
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
