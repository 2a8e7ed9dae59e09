"""Files that are valid, but belong in another place or are not analysed."""

import re
from collections.abc import Sequence
from itertools import pairwise
from string import ascii_uppercase

from theramark.errors import AmbiguousFileError, Answer, InputError
from theramark.readers.formats.rows import Row
from theramark.readers.source import Role, Source
from theramark.readers.text.numbers import is_number
from theramark.readers.text.vocabulary import IDENTIFIERS, Meaning, means

# What a file of each role is, and its place.
ROLES: dict[Role, tuple[str, str]] = {
    "response": ("drug responses", "the response"),
    "layer": ("measurements of genes or proteins", "a layer"),
    "samples": ("a table of cell lines", "a cell-line table"),
    "drugs": ("a table of drugs", "a drug table"),
    "features": ("a table of antibodies or probes", "an antibody table"),
    "genes": ("a table of gene names and ids", "a gene table"),
    "gene_sets": ("a GMT file", "gene sets"),
    "plate_map": ("a plate map", "a plate map"),
}
_AS_MATRIX = Answer(label="Read it as a matrix all the same", option="layout", value="wide")
_WELL = re.compile(r"([A-P])0?(\d\d?)", re.I)
_WELLS = {"A1", "A2", "A3", "B1", "B2", "B3"}


def misplaced(source: Source, role: Role, *insist: Answer | None) -> InputError:
    """Each of `insist` reads the file where it is."""
    what, place = ROLES[role]
    return AmbiguousFileError(
        f"{source.filename} looks like {what}, so it belongs as {place}, and not as "
        f"{ROLES[source.role][1]}.",
        answers=[Answer(label=f"Use it as {place}", role=role), *filter(None, insist)],
    )


def refuse_other_formats(source: Source, first: Sequence[Row]) -> None:
    """From a file's first rows, before any header is looked for."""
    rows = [row.cells for row in first[:200] if len(row.text) < 100_000]
    if source.role != "gene_sets" and _are_gene_sets(source, rows):
        raise misplaced(source, "gene_sets")
    if source.options.layout is not None or (first[:1] and first[0].text.startswith("#1.")):
        return
    if _has_plate(rows) or _is_bare_plate(rows):
        # Beside a column of temperatures, the rows have no names that a matrix could use.
        has_names = not any(cell.startswith("Temperature") for row in rows for cell in row[:2])
        raise AmbiguousFileError(
            f"{source.filename} looks like a plate, as a plate reader saves it, and Theramark does "
            "not read plates. Give a table with the cell line, drug and dose of each well.",
            answers=[_AS_MATRIX] if source.is_measured and has_names else [],
        )


def _are_gene_sets(source: Source, rows: Sequence[list[str]]) -> bool:
    if len(rows) < 2 or any(len(row) < 3 for row in rows):
        return False
    if sum(is_number(row[2]) for row in rows) > len(rows) / 4:
        return False
    return ".gmt" in source.filename.lower() or all(row[1].startswith("http") for row in rows)


def _has_plate(rows: Sequence[list[str]]) -> bool:
    filled = [[cell for cell in row[:60] if cell] for row in rows]
    for at, header in enumerate(filled):
        below = filled[at + 1 : at + 34]
        if _are_wells(header, named=bool(below and below[0]) and below[0][0][0].isalpha()):
            return True
        if not header or means(header[0], *IDENTIFIERS):
            continue
        numbers = [int(cell) for cell in header if cell.isdecimal()]
        counts_up = len(numbers) >= 6 and all(b == a + 1 for a, b in pairwise(numbers))
        starts = [row[0].upper() for row in below if len(row) > 5]
        letters = [start for start in starts if re.fullmatch("A?[A-Z]", start)]
        if counts_up and len(letters) >= 3 and letters[:3] == sorted(set(letters[:3])):
            return True
        if counts_up and numbers[-1] in (12, 24, 48) and header[0].startswith("Temperature"):
            return True
        if len(header) >= 12 and "".join(letters[:9]) in (ascii_uppercase[:8], ascii_uppercase[:9]):
            has_names = any(len(row) > 5 and len(row[0]) > 1 for row in below[:8])
            return not has_names and len(header) < 26
    return _lists_wells([row for row in filled if len(row) > 1])


def _is_bare_plate(rows: Sequence[list[str]]) -> bool:
    """Numbers in the shape of a plate, without a heading or a name."""
    filled = [cells for row in rows[:40] if (cells := list(filter(None, row[:60])))]
    shapes = {(len(filled), len(row)) for row in filled}
    is_plate = shapes in ({(8, 12)}, {(16, 24)}, {(32, 48)})
    return is_plate and all(is_number(cell) for row in filled for cell in row)


def _lists_wells(rows: Sequence[list[str]]) -> bool:
    """Rows that give a well and its reading, and nothing of what it held."""
    at = next((at for at, row in enumerate(rows) if _WELL.fullmatch(row[0])), None)
    if at is None:
        return False
    header = rows[at - 1] if at else [""]
    if any(means(heading, *IDENTIFIERS, Meaning.DOSE) for heading in header[1:]):
        return False
    is_bare = len(header) <= 2 or means(header[0], Meaning.WELL)
    wells = [row[0] for row in rows[at:] if len(row) <= 2 or (is_bare and _are_readings(row[1:]))]
    return _are_wells([header[0], *wells], named=False)


def _are_readings(cells: Sequence[str]) -> bool:
    return all(len(cell) == 1 or is_number(cell) for cell in cells)


def _are_wells(cells: Sequence[str], *, named: bool) -> bool:
    """A few codes such as A1 may be compounds: after a heading of names, or over `named` rows."""
    wells = {f"{m[1].upper()}{m[2]}" for cell in cells if (m := _WELL.fullmatch(cell))}
    if not wells >= _WELLS:
        return False
    return len(wells) >= 24 or not (named or means(cells[0], *IDENTIFIERS))
