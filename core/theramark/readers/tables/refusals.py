"""Files that are valid, but belong in another place or are not analysed."""

from collections.abc import Sequence

from theramark.errors import AmbiguousFileError, Answer, InputError
from theramark.plates import ROW_NAMES, well_place
from theramark.readers.formats.rows import Row
from theramark.readers.source import Role, Source
from theramark.readers.tables.plates.finding import readings_among
from theramark.readers.text.numbers import is_number
from theramark.readers.text.vocabulary import IDENTIFIERS, means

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
AS_MATRIX = Answer(label="Read it as a matrix all the same", option="layout", value="wide")
_FIRST_WELLS = {(row, column) for row in range(2) for column in range(3)}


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
    if (grids := readings_among(first)) or _has_plate(rows):
        is_timed = any(grid.corner.startswith("Temp") for grid in grids)
        advice = "Add it as the response, with a plate map"
        if source.role == "response":
            advice = (
                "Give plates apart from any table, with their columns numbered from 1, and add a "
                "plate map"
            )
        raise AmbiguousFileError(
            f"{source.filename} looks like a plate, as a plate reader saves it. {advice}.",
            # Beside a column of temperatures, the rows have no names that a matrix could use.
            answers=[AS_MATRIX] if source.is_measured and not is_timed else [],
        )


def _are_gene_sets(source: Source, rows: Sequence[list[str]]) -> bool:
    if len(rows) < 2 or any(len(row) < 3 for row in rows):
        return False
    if sum(is_number(row[2]) for row in rows) > len(rows) / 4:
        return False
    return ".gmt" in source.filename.lower() or all(row[1].startswith("http") for row in rows)


def _has_plate(rows: Sequence[list[str]]) -> bool:
    """Wells that head a matrix, or the rows A to H under headings such as doses."""
    filled = [[cell for cell in row[:60] if cell] for row in rows]
    for at, header in enumerate(filled):
        if len(header) < 12:
            continue
        wells = set(map(well_place, header)) - {None}
        if len(wells) >= 24 and wells >= _FIRST_WELLS:
            return True
        starts = [row[0].upper() for row in filled[at + 1 : at + 9] if len(row) > 5]
        if starts == ROW_NAMES[:8] and len(header) < 26 and not means(header[0], *IDENTIFIERS):
            return True
    return False
