"""Whatever among a file's rows is laid out as the wells of a plate, in any shape."""

import re
from collections.abc import Sequence

from theramark.plates import SHAPES
from theramark.readers.formats.rows import Row
from theramark.readers.tables.plates.grids import Grid, find_grids, row_of
from theramark.readers.tables.plates.lists import wells_across, wells_down
from theramark.readers.tables.plates.unlettered import under_numbers, without_numbers
from theramark.readers.text.vocabulary import IDENTIFIERS, Meaning, means

GEN5, SOFTMAX, ENVISION, TECAN = "Gen5", "SoftMax Pro", "EnVision", "Tecan"
SIGNATURES = {
    SOFTMAX: re.compile(r"##BLOCKS|Plate: .* (Plate|Time)Format "),
    ENVISION: re.compile(r"Plate information$|Results for .* channel|Exported with EnVision"),
    TECAN: re.compile(r"(Application|Programm): (Tecan|SparkControl)|Well positions"),
    GEN5: re.compile(r"Software Version\b|Procedure Details$"),
}


def instrument_of(rows: Sequence[Row]) -> str:
    """Empty if the rows do not say."""
    titles = [row.title for row in rows[:200] if len(row.text) < 1000]
    return next((name for name, mark in SIGNATURES.items() if any(map(mark.match, titles))), "")


def readings_among(rows: Sequence[Row], *, has_map: bool = False) -> list[Grid]:
    """In the file's order. `rows` are those that are not blank.

    What may as well be a small matrix counts only with a plate map, or in an instrument's file.
    """
    by_instrument = bool(instrument_of(rows))
    is_sure = has_map or by_instrument
    grids = [grid for grid in find_grids(rows) if _is_plate(grid, is_sure=is_sure)]
    taken = {number for grid in grids for number in (grid.start[0], *grid.row_numbers)}
    rest = [row for row in rows if row.number not in taken]
    grids += wells_down(rest, is_sure=is_sure, by_instrument=by_instrument)
    for grid in {grid.start: grid for grid in grids}.values():
        taken.update(grid.row_numbers)
    rest = [row for row in rest if row.number not in taken]
    others = [*under_numbers(rest), *wells_across(rest, is_sure=is_sure)]
    taken |= {number for grid in others for number in (grid.start[0], *grid.row_numbers)}
    bare = list(without_numbers(rows, taken))
    # Beside whole plates, one of another height is damaged. By itself, it is no plate.
    grids += others + (bare if is_sure or not all(grid.stray for grid in bare) else [])
    return sorted(grids, key=lambda grid: grid.start)


def _is_plate(grid: Grid, *, is_sure: bool) -> bool:
    # In a table, a row such as "A, 1, 2, 3" heads nothing.
    if row_of(grid.corner) is not None:
        return False
    if means(grid.corner, *IDENTIFIERS, Meaning.DOSE) and not is_sure:
        return False
    shape = len(grid.rows), len(grid.columns)
    is_large = shape[0] >= 3 and shape[1] >= 6
    return is_sure or is_large or grid.corner == "<>" or shape[1] in (SHAPES[96][1], SHAPES[384][1])
