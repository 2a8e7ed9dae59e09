"""Which plate each grid of a sheet is of, and which of its readings, from the text around it."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from theramark.readers.formats.rows import Row
from theramark.readers.layouts.plates.readings.titles import is_calculated, plate_and_readout
from theramark.readers.tables.plates.finding import ENVISION, GEN5, SIGNATURES, SOFTMAX, TECAN
from theramark.readers.tables.plates.grids import Grid
from theramark.readers.tables.table import tidy
from theramark.readers.text.labels import KEYED
from theramark.readers.text.vocabulary import LINES, Meaning, means

_NEW_PLATE = {
    SOFTMAX: re.compile(r"Plate:"),
    TECAN: SIGNATURES[TECAN],
    GEN5: re.compile(r"Software Version|Plate Number"),
}
_BARCODE = re.compile(r"(?:plate )?(?:barcode|plate[ -]id(?: \(stacker\))?)[: ]+(.+)", re.I)
# Without a barcode, EnVision writes the time in its place.
_NO_BARCODE = re.compile(r"n/?a|none|no ?read|no barcode|-*|\(.*|.*\d:\d\d.*", re.I)
_TECAN_LABEL = re.compile(r"(?:Label:|Name) (.+)")
_TECAN_CYCLE = re.compile(r"Cycle Nr\.?:? (\d+)")
_WAVELENGTH = re.compile(r"[2-9]\d\d")
_PLAIN_CORNER = re.compile(r"<>|rows?|wells?\b.*|temp.*|.*[/\\].*|unnamed.*|cycle.*", re.I)
# The cells from "Raw" to the wavelengths, in SoftMax Pro's line about a plate.
_TO_WAVELENGTHS = 9


@dataclass(frozen=True)
class Label:
    """Grids with one `section` are surely of one plate.

    Sections with one `name` are of one plate too, if they differ in what their titles `say`.
    """

    section: tuple[object, ...]
    name: str = ""
    barcode: str = ""
    says: str = ""
    readout: str = ""
    is_calculated: bool = False
    texts: Sequence[str] = ()


def labels_of(instrument: str, grids: Sequence[Grid], text: Sequence[Row]) -> list[Label]:
    """`grids` are in the file's order, and `text` has the rows that are in none of them."""
    if not instrument:
        return list(_by_titles(grids))
    read = _by_envision if instrument == ENVISION else _by_headers
    return [
        replace(label, section=(*label.section, *grid.names), name=" ".join(grid.names))
        if grid.names
        else label
        for grid, label in zip(grids, read(instrument, grids, text), strict=True)
    ]


def _by_titles(grids: Sequence[Grid]) -> Iterator[Label]:
    """A title that only names a reading, such as "Normalised", is of the plate before it."""
    are_wavelengths = len(grids) < 5 and all(_WAVELENGTH.fullmatch(grid.title) for grid in grids)
    previous, used = "", set[str]()
    for grid in grids:
        corner = [] if not grid.corner or _PLAIN_CORNER.fullmatch(grid.corner) else [[grid.corner]]
        titles = [_key_and_text(cells) for cells in reversed([*grid.titles, *corner])]
        name, says = ("", f"{grid.title} nm") if are_wavelengths else _name_among(titles)
        name = " ".join(filter(None, grid.names)) or name
        readout = "" if grid.label in grid.names else grid.label
        if not name and (says or readout) and f"{says} {readout}" not in used:
            name = previous
        used = (used if name == previous else set()) | {f"{says} {readout}"}
        previous = name
        barcodes = (text for key, text in titles if _BARCODE.match(f"{key} {text}") and key)
        yield Label(
            section=(grid.start, *grid.names),
            name=name,
            barcode=_barcode(next(barcodes, "")),
            says=says,
            readout=readout,
            is_calculated=is_calculated(f"{says} {readout}"),
            texts=[*grid.names, *(text for _, text in titles)],
        )


def _key_and_text(cells: Sequence[str]) -> tuple[str, str]:
    """ "Cell line: A549" in one cell or in two. Other titles have no key."""
    title = tidy(" ".join(cells))
    if len(cells) == 2 and means(cells[0], Meaning.PLATE, *LINES) and not cells[1].isdecimal():
        return cells[0].rstrip(": "), tidy(cells[1])
    keyed = KEYED.fullmatch(title)
    return (keyed[1], keyed[2]) if keyed and means(keyed[1], Meaning.PLATE, *LINES) else ("", title)


def _name_among(titles: Sequence[tuple[str, str]]) -> tuple[str, str]:
    """The plate's name, and what is said of the reading. The nearest title comes first."""
    name, said = "", []
    for _, text in titles:
        name, says = plate_and_readout(text)
        said.append(says)
        if name:
            break
    keyed = [text for key, text in titles if key and means(key, Meaning.PLATE)]
    keyed += [text for key, text in titles if key]
    return next(iter(keyed), name), " ".join(filter(None, reversed(said)))


def _barcode(text: str) -> str:
    return "" if _NO_BARCODE.fullmatch(text := tidy(text)) else text


def _by_headers(instrument: str, grids: Sequence[Grid], text: Sequence[Row]) -> Iterator[Label]:
    """Gen5, SoftMax Pro and Tecan head each plate with lines about it."""
    plate, label, cycle, facts = Label((0,)), "", "", list[str]()
    at, reads = 0, Counter[str]()
    for grid in grids:
        while at < len(text) and text[at].number <= grid.start[0]:
            row, title, at = text[at], text[at].title, at + 1
            if _NEW_PLATE[instrument].match(title):
                facts, reads = row.cells, Counter()
                name = title.removeprefix("Plate Number") if "Number" in title else ""
                name = row.padded(2)[1] if instrument == SOFTMAX else name.strip(": ")
                plate = Label((row.number,), name)
            elif barcode := _BARCODE.fullmatch(title):
                plate = replace(plate, barcode=_barcode(barcode[1]))
                plate = replace(plate, section=(plate.section[0], plate.barcode))
            elif named := _TECAN_LABEL.fullmatch(title):
                label, cycle = named[1], ""
            elif counted := _TECAN_CYCLE.fullmatch(title):
                cycle = f"Cycle {counted[1]}"
        if instrument == SOFTMAX:
            readout = _softmax_readout(grid, facts, reads)
        else:
            alone = len(grid.titles[-1:]) == 1 == len(grid.titles[-1]) and ": " not in grid.title
            title = grid.title if alone and grid.title not in ("Results", label) else ""
            parts = [label, title, cycle] if instrument == TECAN else [title * (not grid.label)]
            readout = " ".join(filter(None, [*parts, grid.label]))
        is_made = is_calculated(readout, by_instrument=instrument == GEN5)
        yield replace(plate, readout=readout, is_calculated=is_made)


def _softmax_readout(grid: Grid, facts: Sequence[str], reads: Counter[str]) -> str:
    """Raw values have temperatures beside them. Those of one time go by wavelength."""
    if "Reduced" in facts or not grid.corner.startswith("Temp"):
        return "Reduced"
    at = facts.index("Raw") + _TO_WAVELENGTHS if "Raw" in facts else len(facts)
    wavelengths = [f"{each} nm" for each in _WAVELENGTH.findall("".join(facts[at : at + 1]))]
    turn = reads[grid.label]
    reads[grid.label] += 1
    return " ".join([*(wavelengths[turn : turn + 1] or ["Raw"]), grid.label]).strip()


def _by_envision(_: str, grids: Sequence[Grid], text: Sequence[Row]) -> Iterator[Label]:
    """Each block has a table of "Plate information", which may be set to come after it."""
    tables = {
        header.number: dict(zip(header.cells, row.cells, strict=False))
        for header, row in pairwise(text)
        if header.cells[0] == "Plate" and {"Repeat", "Barcode"} <= set(header.cells)
    }
    numbers = list(tables)
    comes_first = bool(numbers) and numbers[0] < grids[0].start[0]
    has_repeats = len({facts["Repeat"] for facts in tables.values() if "Repeat" in facts}) > 1
    for grid in grids:
        at = min(bisect_right(numbers, grid.start[0]) - comes_first, len(numbers) - 1)
        facts = tables[numbers[at]] if numbers else {}
        name, barcode = f"Plate {facts.get('Plate', 1)}", _barcode(facts.get("Barcode", ""))
        readout = grid.label or grid.title.removeprefix("Results for ").partition(" = ")[0]
        repeat = f" repeat {facts.get('Repeat')}" if has_repeats else ""
        is_made = readout.startswith("Calc")
        yield Label((name, barcode), name, barcode, "", readout + repeat, is_made)
