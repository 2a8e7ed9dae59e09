"""Which columns of a plate map say what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from theramark.errors import InputError
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts import keys
from theramark.readers.layouts.doses.units import linear_doses
from theramark.readers.layouts.plates.maps.words import is_filler, kind_named, places_in
from theramark.readers.tables.stacking import without_unit
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.readers.text.vocabulary import DRUGS, LINES, Meaning, means, name_key
from theramark.wording import listed, quoted

FACTS = ("cell_line", "drug", "dose", "unit", "partner", "partner_dose", "partner_unit", "kind")
_MEANINGS = {
    "partner_dose": [Meaning.PARTNER_DOSE],
    "dose": [Meaning.DOSE],
    "partner": [Meaning.PARTNER],
    "drug": DRUGS,
    "kind": [Meaning.WELL_TYPE],
    "cell_line": LINES,
    "other": [Meaning.REPLICATE, Meaning.CONDITION, Meaning.DOUBLING_TIME],
}
_KIND = re.compile("(well|plate|control)?(kind|type|role|contents?|controls?)")
_FILE = re.compile("(file|sheet)(name)?s?")
_CONTENTS = re.compile("(well)?(contents?|labels?|layout|samples?|conditions?|map)")


@dataclass(frozen=True)
class MapColumns:
    """`named` has the column of each of `FACTS`, and of `day_zero`, where the map has one.

    `wells` is the column of wells, or those of rows and columns, or nothing in a list of plates.
    `units` are those that headings give for `dose` and `partner_dose`. `others` has the remaining
    columns by their names among the statements.
    """

    plate: str | None
    wells: Sequence[str]
    named: Mapping[str, str]
    units: Mapping[str, str]
    others: Mapping[str, str]

    @property
    def has_bare_doses(self) -> bool:
        """Whether "Erlotinib 10" is a drug and its dose, as under the title "Drug (µM)"."""
        return "dose" not in self.named and bool(self.units["dose"])

    def cells_in(self, table: Table) -> dict[str, Cells]:
        """With merged cells filled in."""
        cells = {name: table.use(self.named.get(name)) for name in (*FACTS, "day_zero")}
        for name in ("dose", "partner_dose"):
            if name in self.named and labels.LOG.search(heading := table.heading(self.named[name])):
                cells[name] = _from_logs(table, cells[name], heading)
        if table.well_of or not self.wells or not table.cells(self.wells[0]).where(bool).all():
            return cells
        filled = {}
        if keys.are_group_labels(cells["cell_line"]) and len(cells["cell_line"].names) > 2:
            filled["cell_line"] = cells["cell_line"].filled_down()
        is_dosed = cells["dose"].where(lambda text: text.strip("0.,"))
        if is_dosed.any() and keys.are_group_labels(cells["drug"].take(is_dosed)):
            above = cells["drug"].filled_down().join(cells["dose"], _if_dosed)
            filled["drug"] = cells["drug"].join(above, lambda own, other: own or other)
        for name in filled:
            note = f"Each name in {quoted(self.named[name])} holds for the rows below it."
            table.account.notes.append(note)
        return cells | filled


def _from_logs(table: Table, cells: Cells, heading: str) -> Cells:
    logs = pd.Series(table.parse_numbers(cells.names))
    own = zip(cells.names, logs.isna(), linear_doses(table, logs, heading).fillna(0), strict=True)
    return cells.renamed(text if is_word else f"{dose:.9e}" for text, is_word, dose in own)


def _if_dosed(drug: str, dose: str) -> str:
    return drug if dose and not kind_named(drug) else ""


def find_columns(table: Table, besides: Sequence[str] = ()) -> MapColumns:
    """`besides` are columns that say nothing of a well's contents."""
    wells = well_columns(table)
    free = [c for c in table.columns if c not in (*wells, *besides)]
    free = [column for column in free if any(table.cells(column).names)]

    def take(*candidates: str | None) -> str | None:
        found = next((column for column in candidates if column in free), None)
        if found:
            free.remove(found)
        return found

    def headed(pattern: re.Pattern[str]) -> list[str]:
        return [column for column in table.columns if pattern.fullmatch(name_key(column))]

    plate = take(*table.columns_for(Meaning.PLATE), *filter(names_plates, table.columns))
    if not (wells or plate):
        raise InputError(
            f"{table.filename} names neither wells nor plates, so it is no plate map. Give a "
            'column "Well" or "Plate", or grids with the rows A, B, C and the columns 1, 2, 3. '
            f"Its columns are {listed(table.columns)}."
        )
    exact = {name: take(name) for name in FACTS}
    kinds = [*table.columns_for(Meaning.WELL_TYPE), *headed(_KIND), *([] if wells else free)]
    kinds = [column for column in kinds if _holds_kinds(table, column, has_wells=bool(wells))]
    units = table.columns_for(Meaning.UNIT)
    doses = [c for c in table.columns_for(Meaning.DOSE) if c not in units]
    seconds = [c for c in table.columns_for(Meaning.PARTNER_DOSE) if c not in units]
    named = {
        "partner": exact["partner"] or take(*table.columns_for(Meaning.PARTNER)),
        "dose": exact["dose"] or take(table.given("dose_column"), *_without(doses, seconds)),
        "drug": exact["drug"] or take(table.given("name_column"), *table.columns_for(*DRUGS)),
        "unit": exact["unit"] or take(*units),
    }
    line = keys.line_column(table, [c for c in table.columns if c not in free])
    if named["drug"] is None:
        # "Sample" may head the lines, but not if it lists DMSO.
        unnamed = [c for c in free if c in headed(_CONTENTS) or not table.meanings(c)]
        unnamed += [column for column in (*table.columns_for(Meaning.NAME), *kinds, line) if column]
        named["drug"] = take(*(c for c in unnamed if wells and _holds_drugs(table, c)))
    if named["partner"] is None and named["drug"]:
        again = (c for c in free if table.heading(c) == table.heading(named["drug"] or ""))
        named["partner"] = take(*again)
    paired = doses if named["partner"] else []
    named |= {
        "cell_line": exact["cell_line"] or take(line),
        "partner_dose": exact["partner_dose"] or take(*seconds, *paired),
        "partner_unit": exact["partner_unit"] or take(*(units if named["partner"] else [])),
        "kind": exact["kind"] or take(*kinds),
        "day_zero": take(*(c for c in table.columns_for(Meaning.DAY_ZERO) if _is_mark(table, c))),
    }
    # Beside "day 0", a list's other times still keep its plates apart.
    if (column := named["kind"]) and table.means(column, Meaning.CONDITION, Meaning.REPLICATE):
        free.append(column)
    taken = {"plate", "well", *FACTS}
    return MapColumns(
        plate,
        wells,
        {name: column for name, column in named.items() if column},
        {
            "dose": _unit(table, named["dose"] or named["drug"], table.title_texts),
            "partner_dose": _unit(table, named["partner_dose"] or named["partner"], []),
        },
        {f"{column} [2]" if column in taken else column: column for column in free},
    )


def well_columns(table: Table) -> list[str]:
    """The column that names the wells, or those of their rows and columns."""
    found = {name_key(column): column for column in table.columns_for(Meaning.WELL)}
    across = found.pop("column", None) or found.pop("col", None)
    down = found.pop("row", None)
    for column in found.values():
        if not (down and across and table.is_numeric(column)):
            return [column]
    if down and across:
        return [down, across]
    for column in table.columns[:20]:
        names = set(table.present(column))
        is_free = not table.means(column, Meaning.PLATE, *DRUGS, Meaning.REPLICATE)
        has_rows = len({name[0] for name in names}) > 1
        if is_free and has_rows and len(names) > 5 and all(map(places_in, names)):
            return [column]
    return []


def fact_headed(heading: str) -> str:
    """Which fact of a well a heading is about. Empty for one that is not known."""
    if _KIND.fullmatch(name_key(heading)):
        return "drug" if _CONTENTS.fullmatch(name_key(heading)) else "kind"
    if means(heading, Meaning.UNIT) and not labels.units_in(heading):
        return "partner_unit" if re.search(r"2|partner|second", heading, re.I) else "unit"
    found = (fact for fact, meanings in _MEANINGS.items() if means(heading, *meanings))
    fact = next(found, "")
    return name_key(heading) if fact == "other" else fact


def names_plates(heading: str) -> bool:
    return means(heading, Meaning.PLATE) or bool(_FILE.fullmatch(name_key(heading)))


def _without(columns: Sequence[str], others: Sequence[str]) -> list[str]:
    return [column for column in columns if column not in others]


def _holds_kinds(table: Table, column: str, *, has_wells: bool) -> bool:
    names = table.cells(column).names
    if not has_wells:
        return "day-zero" in map(kind_named, names)
    return any(kind_named(name) or is_filler(name) for name in names)


def _holds_drugs(table: Table, column: str) -> bool:
    names = table.cells(column).names
    has_doses = any(map(labels.DOSE_WITH_UNIT.search, names))
    if has_doses or fact_headed(without_unit(column)) == "drug":
        return True
    is_kind = _KIND.fullmatch(name_key(column)) and not _CONTENTS.fullmatch(name_key(column))
    is_kind = is_kind or table.means(column, Meaning.WELL_TYPE)
    return not is_kind and "control" in map(kind_named, names)


def _is_mark(table: Table, column: str) -> bool:
    """Yes or no, and not the count at time zero."""
    return not table.is_numeric(column) or set(table.cells(column).names) <= {"", "0", "1"}


def _unit(table: Table, column: str | None, titles: Sequence[str]) -> str:
    heading = labels.unit_near([table.heading(column)], may_be_molar=True) if column else ""
    return table.options.dose_unit or heading or labels.unit_near(titles)
