"""Whatever among a file's rows is laid out as the wells of a plate, in any shape."""

from collections.abc import Sequence

from theramark.plates import SHAPES
from theramark.readers.formats.rows import Row
from theramark.readers.layouts.plates.grids import Grid, find_grids
from theramark.readers.layouts.plates.lists import wells_across, wells_down
from theramark.readers.layouts.plates.unlettered import under_numbers, without_numbers
from theramark.readers.text.vocabulary import IDENTIFIERS, Meaning, means


def readings_among(rows: Sequence[Row], *, is_sure: bool = False) -> list[Grid]:
    """In the file's order. `rows` are those that are not blank.

    Unless it `is_sure` that there are plates, what may as well be a small matrix is passed over.
    """
    grids = [grid for grid in find_grids(rows) if _is_plate(grid, is_sure=is_sure)]
    taken = {number for grid in grids for number in (grid.start[0], *grid.row_numbers)}
    rest = [row for row in rows if row.number not in taken]
    grids += wells_down(rest, is_sure=is_sure)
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
    if means(grid.corner, *IDENTIFIERS, Meaning.DOSE) and not is_sure:
        return False
    shape = len(grid.rows), len(grid.columns)
    is_large = shape[0] >= 3 and shape[1] >= 6
    return is_sure or is_large or grid.corner == "<>" or shape[1] in (SHAPES[96][1], SHAPES[384][1])
