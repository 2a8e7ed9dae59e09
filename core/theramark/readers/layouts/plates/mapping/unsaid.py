"""What the maps leave unsaid, and the plates' own names tell: the cell line, and the time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import compress

import numpy as np

from theramark.arrays import BoolArray
from theramark.errors import InputError
from theramark.readers.formats.cells import Cells, differs
from theramark.readers.layouts.plates.mapping.fit import Fit
from theramark.readers.layouts.plates.mapping.names import PLATE, Said, lines_of
from theramark.readers.text.vocabulary import Meaning, means, name_key
from theramark.wording import joined, listed, quoted

_TIME = re.compile("time|day|hour|duration|incubation|exposure", re.I)
_ZERO = re.compile(r"\D*0[0.,]*\D*")


def at_time_zero(fit: Fit, named: Sequence[Said], is_described: BoolArray) -> BoolArray:
    """The wells of the plates whose time is 0, in a map or in their names.

    A map outranks the names of the plates that it `is_described` by. Other times become a fact.
    """
    wells = fit.wells
    is_first = np.array([each.is_day_zero for each in named])
    is_first &= ~is_described & ~is_first.all()
    if is_first.any():
        names = listed(compress(wells.names, is_first), 4)
        fit.account.notes.append(f"By their names, these plates are of day zero: {names}.")
    for name, cells in wells.facts.items():
        if _TIME.match(name) and means(name, Meaning.CONDITION):
            is_later = wells.any_on_plate(
                cells.where(lambda text: text and not _ZERO.fullmatch(text))
            )
            at_start = cells.where(_ZERO.fullmatch) & wells.on_plates(~is_later) & is_later.any()
            return np.asarray(at_start | wells.on_plates(is_first))
    times = ["" if each.is_day_zero else each.time.lower() for each in named]
    if len(set(map(name_key, times)) - {""}) > 1:
        wells.facts["time"] = Cells.of(times).take(wells.plate)
    return wells.on_plates(is_first)


def check_named_lines(fit: Fit, named: Sequence[Said], has_own_line: BoolArray) -> None:
    """A map that is kept for the next plates may still name the first one's line."""
    wells, lines = fit.wells, fit.wells.facts["cell_line"]
    is_given = lines.where(bool) & ~wells.on_plates(has_own_line) & fit.is_used
    if not is_given.any() or differs(wells.plate[is_given], given := lines.take(is_given)).any():
        return
    line = given.names[0]
    plates = compress(zip(wells.names, named, strict=True), wells.any_on_plate(is_given))
    own = {plate: name_key(said.lines[0]) for plate, said in plates if said.lines}
    if others := [plate for plate, key in own.items() if key not in name_key(line)]:
        text = (
            f"{fit.maps} gives every plate the cell line {quoted(line)}, but the names of "
            f"{listed(others, 4)} say another. Take the line out of the map, or give each plate's "
            'in a map with the columns "Plate" and "Cell line".'
        )
        if len(set(own.values())) > 1:
            raise InputError(text)
        fit.account.warnings.append(text)


def add_lines(fit: Fit, named: Sequence[Said]) -> None:
    wells = fit.wells
    lacks = ~wells.any_on_plate(wells.facts["cell_line"].where(bool))
    lacks &= wells.any_on_plate(wells.of_kind("treated", "control", "day-zero"))
    is_told = name_key(fit.source.options.line_column or "") == name_key(PLATE)

    def lines_for(plates: BoolArray) -> dict[str, str]:
        said = dict(compress(zip(wells.names, named, strict=True), plates))
        found = lines_of(said, fit.maps, is_told=is_told) if said else []
        return dict(zip(said, found, strict=True))

    lines: dict[str, str] = {}
    # Leaving a plate out should change no other's name, but its own need not be clear.
    with suppress(InputError):
        lines = lines_for(lacks)
    lines = lines or lines_for(lacks & wells.any_on_plate(fit.is_used))
    own = Cells.of([lines.get(name, name) for name in wells.names]).take(wells.plate)
    wells.set("cell_line", wells.on_plates(lacks), own)
    if lines:
        fit.account.options["line_column"] = PLATE if is_told else None
        examples = joined([f"{line} for {quoted(plate)}" for plate, line in lines.items()], 4)
        fit.account.notes.append(f"The cell lines are taken from the plates' names: {examples}.")
