"""Plate maps drawn as grids, one for each fact, to tables with one row for each well."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from theramark.errors import InputError
from theramark.plates import WELL_NAMES, WIDTH
from theramark.readers.formats.cells import Cells
from theramark.readers.formats.workbook import UNCALCULATED, Merged
from theramark.readers.layouts.plates.maps.columns import FACTS, fact_headed
from theramark.readers.layouts.plates.maps.words import (
    dose_in,
    is_filler,
    kind_named,
    wells_in_words,
)
from theramark.readers.source import Source
from theramark.readers.tables.plates.grids import Grid
from theramark.readers.tables.refusals import misplaced
from theramark.readers.tables.stacking import table_of
from theramark.readers.tables.table import Table, tidy, uncalculated
from theramark.readers.text import labels, likeness
from theramark.readers.text.labels import KEYED
from theramark.readers.text.numbers import NumberStyle, is_number
from theramark.readers.text.vocabulary import Meaning, means
from theramark.wording import quoted

_PLATE = re.compile(r"\bplate[ _#-]*(?:[a-z]*\d[\w.-]*(?<![.-])|[a-f]\b)", re.I)
_OF_MAP = re.compile(r"(?<![^\W_])(plate[ _]?)?(maps?|layouts?|grids?)(?![^\W_])", re.I)
_PUNCTUATION = " _-–,:;/"
_FEWEST_IN_SERIES = 3


@dataclass
class _Drawn:
    """One grid. `cells` is by place, `stated` has what its titles say of all of its wells.

    `title` is whatever else stands over it, which may tell it from others of its `heading`.
    """

    where: str
    sheet: str
    cells: dict[int, str]
    heading: str = ""
    plate: str = ""
    title: str = ""
    stated: dict[str, str] = field(default_factory=dict)
    # From a title such as "JQ1 (nM)", of a drug or of something else that is dosed.
    name_and_unit: tuple[str, str] | None = None

    @property
    def has_numbers(self) -> bool:
        return 2 * sum(map(is_number, self.cells.values())) > len(self.cells)

    @property
    def is_varied(self) -> bool:
        """Doses recur, and readings do not."""
        return 2 * len(set(self.cells.values())) > len(self.cells)

    @property
    def may_be_readings(self) -> bool:
        return self.has_numbers and self.is_varied and self.fact not in FACTS

    @property
    def fact(self) -> str:
        return fact_headed(self.heading) or self.heading.casefold()


def tables_of_grids(
    source: Source, format: str, sheets: Mapping[str, tuple[Sequence[Grid], Sequence[Merged]]]
) -> list[Table]:
    """`sheets` has each one's grids and merged cells. Plates with the same facts share a table."""
    drawn: list[_Drawn] = []
    for sheet, (grids, merged) in sheets.items():
        own = [each for grid in grids if (each := _drawn(source, sheet, grid, merged)).cells]
        for earlier, each in zip([None, *own], own, strict=False):
            each.plate = each.plate or (earlier.plate if earlier else "")
        drawn += own
    if not drawn:
        raise InputError(f"{source.filename} has empty grids. Write each well's contents in them.")
    # A workbook may hold the readings too.
    if not (drawn := [each for each in drawn if not each.may_be_readings]):
        raise misplaced(source, "response")
    _pair_up(drawn)
    for each in drawn:
        each.heading = each.heading or _unstated_heading(source, each, is_alone=len(drawn) == 1)
    _tell_apart(source, drawn)
    by_plate: dict[str, dict[str, dict[int, str]]] = {}
    for each in drawn:
        own_facts = by_plate.setdefault(each.plate, {})
        for heading, text in each.stated.items():
            own_facts.setdefault(heading, {}).update(dict.fromkeys(each.cells, text))
        own_facts[each.heading] = each.cells
    notes = [note for facts in by_plate.values() for note in _fill_drugs(facts)]
    alike: dict[tuple[str, ...], list[str]] = {}
    for plate, facts in by_plate.items():
        alike.setdefault(tuple(facts), []).append(plate)
    tables = [_table(source, format, {p: by_plate[p] for p in own}) for own in alike.values()]
    tables[0].account.notes += notes[:3]
    return tables


def are_map_grids(source: Source, sheets: Mapping[str, Sequence[Grid]]) -> bool:
    """Whether none of them could be readings."""
    drawn = [_drawn(source, sheet, grid, ()) for sheet, grids in sheets.items() for grid in grids]
    drawn = [each for each in drawn if each.cells]
    has_contents = any(_holds_contents(each) or each.fact == "dose" for each in drawn)
    numbers = [each for each in drawn if each.has_numbers]
    return has_contents and all(each.heading and not each.is_varied for each in numbers)


def _drawn(source: Source, sheet: str, grid: Grid, merged: Sequence[Merged]) -> _Drawn:
    where = ", ".join([source.filename, *([f"sheet {quoted(sheet)}"] if sheet else [])])
    if grid.stray:
        raise InputError(
            f"{where}, row {grid.stray.number}: this row of the grid has no fitting letter. "
            "Letter the rows A, B, C and so on."
        )
    drawn = _Drawn(f"{where}, row {grid.start[0]}", sheet, _cells(where, grid, merged))
    corner = [grid.corner] if labels.name_in(grid.corner) or labels.units_in(grid.corner) else []
    for cells in ([grid.label], corner, *reversed(grid.titles)):
        _read_title(drawn, [tidy(cell) for cell in cells if cell])
    of_sheet = _Drawn("", "", drawn.cells)
    _read_title(of_sheet, [sheet] if sheet else [])
    drawn.heading = drawn.heading or of_sheet.heading
    drawn.sheet = of_sheet.plate or of_sheet.title
    return drawn


def _cells(where: str, grid: Grid, merged: Sequence[Merged]) -> dict[int, str]:
    cells = {row * WIDTH + column: tidy(text) for row, column, text in grid.wells()}
    if lacking := [place for place, text in cells.items() if text == UNCALCULATED]:
        raise uncalculated(f"{where}, {wells_in_words(lacking)}")
    rows = dict(zip(grid.row_numbers, grid.rows, strict=True))
    columns = dict(enumerate(grid.columns, start=grid.start[1]))
    for down, across in merged:
        if down.start in rows and across.start in columns:
            text = cells.get(rows[down.start] * WIDTH + columns[across.start], "")
            own = [c for at, c in columns.items() if at in across]
            cells |= {r * WIDTH + c: text for at, r in rows.items() if at in down for c in own}
    return {place: text for place, text in cells.items() if text}


def _read_title(drawn: _Drawn, cells: Sequence[str]) -> None:
    """The nearest title comes first, and what it says holds."""
    if len(cells) == 2 and (means(cells[0], Meaning.PLATE) or fact_headed(cells[0])):
        cells = [f"{cells[0].rstrip(': ')}: {cells[1]}"]
    for text in cells:
        if match := KEYED.fullmatch(text):
            if means(match[1], Meaning.PLATE):
                drawn.plate = drawn.plate or match[2]
                continue
            if fact_headed(match[1]) not in ("", "dose") and not fact_headed(match[2]):
                drawn.stated.setdefault(match[1], match[2])
                continue
        if match := _PLATE.search(text):
            drawn.plate = drawn.plate or match[0]
            text = text.replace(match[0], "").replace("()", "")
        text = " ".join(_OF_MAP.sub("", text).strip(_PUNCTUATION).split())
        if not drawn.heading and (heading := _heading_in(drawn, text)):
            drawn.heading = heading
        else:
            drawn.title = drawn.title or text


def _heading_in(drawn: _Drawn, text: str) -> str:
    unit = labels.unit_near([text], may_be_molar=True)
    fact = fact_headed(text)
    if fact in ("dose", "partner_dose") and _has_names(drawn):
        return f"Drug ({unit})" if unit else "Drug"
    if labels.split_replicate(text)[1] and fact not in FACTS:
        return ""
    if fact or not unit:
        return text if fact else ""
    if not drawn.has_numbers:
        return f"Drug ({unit})" if _has_names(drawn) else f"Dose ({unit})"
    if (name := labels.name_in(text)) and not fact_headed(name):
        drawn.name_and_unit = name, unit
        if not likeness.DRUG.fullmatch(name):
            return ""
        drawn.stated["Drug"] = name
    return f"Dose ({unit})"


def _has_names(drawn: _Drawn) -> bool:
    """Whether many cells are neither a dose nor a control."""
    texts = set(drawn.cells.values())
    doses = [dose_in(text, NumberStyle()) for text in texts]
    return doses.count(None) > sum(bool(dose and dose.dose) for dose in doses)


def _holds_contents(drawn: _Drawn) -> bool:
    texts = set(drawn.cells.values())
    is_named = any(kind_named(t) == "control" or labels.DOSE_WITH_UNIT.search(t) for t in texts)
    return is_named and not drawn.has_numbers


def _unstated_heading(source: Source, drawn: _Drawn, *, is_alone: bool) -> str:
    """From the file's name or from the cells. Any other title is that of a condition."""
    of_file, texts = _Drawn("", "", drawn.cells), set(drawn.cells.values())
    _read_title(of_file, [source.stem.replace("_", " ")])
    if is_alone and of_file.heading:
        drawn.stated |= of_file.stated
        return of_file.heading
    if all(kind_named(text) or is_filler(text) for text in texts):
        return "Well type"
    if _holds_contents(drawn):
        return "Drug" if _has_names(drawn) else "Dose"
    if likeness.line_share(texts) >= 0.3:
        return "Cell line"
    if likeness.are_drugs(texts):
        return "Drug"
    if not is_alone and (title := drawn.title or drawn.sheet):
        drawn.title = ""
        return title
    raise InputError(
        f"{drawn.where}: nothing says what this grid holds. Give it a title such as "
        '"Drug", "Dose (µM)" or "Cell line".'
    )


def _pair_up(drawn: Sequence[_Drawn]) -> None:
    """Two series of doses over the same wells, each titled with its drug, are a checkerboard."""
    for _, grids in groupby(drawn, lambda each: (each.sheet, each.plate)):
        dosed = [(each, each.name_and_unit) for each in grids if each.name_and_unit]
        if len(dosed) != 2 or dosed[0][1][0] == dosed[1][1][0]:
            continue
        first, second = (each.cells for each, _ in dosed)
        pairs = {(first[place], second[place]) for place in first.keys() & second.keys()}
        if min(len({pair[side] for pair in pairs}) for side in (0, 1)) < _FEWEST_IN_SERIES:
            continue
        for (each, (name, unit)), side in zip(dosed, ("", " 2"), strict=True):
            each.stated.pop("Drug", None)
            each.stated[f"Drug{side}"] = name
            each.heading, each.title = f"Dose{side} ({unit})", ""


def _tell_apart(source: Source, drawn: Sequence[_Drawn]) -> None:
    """Grids of one fact are those of different plates, which their sheets or titles name."""

    def repeated() -> list[_Drawn]:
        counts = Counter((each.plate, each.fact) for each in drawn)
        return [each for each in drawn if counts[each.plate, each.fact] > 1]

    if len({each.sheet for each in repeated()}) > 1:
        sheets = {each.sheet for each in repeated()}
        for each in drawn:
            each.plate = each.plate or (each.sheet if each.sheet in sheets else "")
    if repeated():
        title = ""
        for each in drawn:
            title = each.title or title
            each.plate = each.plate or title or each.stated.get(next(iter(each.stated), ""), "")
    if twice := repeated():
        raise InputError(
            f"{twice[-1].where}: this is a second grid of {quoted(twice[-1].heading)}. Title each "
            'with its plate, as "Plate 2", or a second drug as "Drug 2" and "Dose 2".'
        )


def _fill_drugs(facts: Mapping[str, dict[int, str]]) -> list[str]:
    """Saved as text, merged cells keep their name only in the first. The doses show the rest."""
    by_fact = {fact_headed(heading): cells for heading, cells in facts.items()}
    drugs, doses = by_fact.get("drug", {}), by_fact.get("dose", {})
    lacking = sorted(
        place
        for place, dose in doses.items()
        if place not in drugs and dose[0].isdecimal() and dose.strip("0.,")
        if not kind_named(by_fact.get("kind", {}).get(place, ""))
    )

    def filled(*steps: int) -> dict[int, str]:
        found = {p: name for p, name in drugs.items() if not (kind_named(name) or is_filler(name))}
        for step in steps:
            for place in lacking:
                if place not in found and place - step in found:
                    found[place] = found[place - step]
        return {place: found[place] for place in lacking if place in found}

    ways = [way for way in (filled(1), filled(WIDTH)) if len(way) == len(lacking)]
    ways = ways or [way for way in (filled(1, WIDTH),) if way == filled(WIDTH, 1)]
    if not lacking or not ways or ways[0] != ways[-1] or len(ways[0]) < len(lacking):
        return []
    drugs.update(ways[0])
    return [f"A drug's name also holds for the empty cells beside it: {wells_in_words(lacking)}."]


def _table(
    source: Source, format: str, plates: Mapping[str, Mapping[str, Mapping[int, str]]]
) -> Table:
    wells = [(p, at) for p, facts in plates.items() for at in sorted(set().union(*facts.values()))]
    columns = {
        "plate": Cells.of([plate for plate, _ in wells]),
        "well": Cells.of([WELL_NAMES[place] for _, place in wells]),
    }
    for heading in next(iter(plates.values())):
        texts = [plates[plate][heading].get(place, "") for plate, place in wells]
        columns[f"{heading} [2]" if heading in columns else heading] = Cells.of(texts)

    def well_of(row: int) -> str:
        plate, place = wells[row]
        return f"{plate}:{WELL_NAMES[place]}" if plate else f"well {WELL_NAMES[place]}"

    return replace(table_of(source, format, columns), well_of=well_of)
