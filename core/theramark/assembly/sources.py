"""Reading a panel's files together: each settles the others' sides, and none copies another."""

import filecmp
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.assembly.responses import response_matrix
from theramark.errors import AmbiguousFileError, InputError
from theramark.panel import Panel
from theramark.readers.layouts.plates.mapping.names import PLATE, LinesQuestionError
from theramark.readers.names.lines import parse_name
from theramark.readers.names.matching import table_directory
from theramark.readers.read import read_source
from theramark.readers.source import Orientation, Reading, Source

_DRUGS_LOOKED_AT = 20
# With fewer distinct values, two columns may be equal, or in one order, by chance.
_FEWEST_IF_EQUAL, _FEWEST_IF_RANKED = 5, 8

COPY_OF_RESPONSE = (
    "holds the same values as the response, so each drug would predict itself. Is it the file "
    "that you meant? A layer is something else that was measured, such as protein or RNA levels."
)


def read_file(source: Source) -> Reading:
    """As `read_source`, with a layer always a matrix: raw doses become a summary of each curve."""
    reading = read_source(source)
    understood = reading.understanding
    if reading.role != "layer" or understood.options.layout != "doses":
        return reading
    matrix, notes = response_matrix(reading)
    options = understood.options.model_copy(update={"layout": None})
    understood = understood.model_copy(
        update={"options": options, "notes": [*understood.notes, *notes]}
    )
    return replace(reading, table=matrix, understanding=understood)


def read_sources(
    sources: Sequence[Source], *, read: Callable[[Source], Reading] = read_file
) -> list[Reading | InputError]:
    """Each source's reading, or why there is none.

    Where a file does not say which side holds the cell lines, it is the side that shares more
    names with the other files. The plate maps among the sources are those of the response.
    """
    maps = tuple(source for source in sources if source.role == "plate_map")
    sources = [replace(s, plate_maps=maps) if maps and s.role == "response" else s for s in sources]
    results = [_attempt(read, source) for source in sources]
    readings = {at: result for at, result in enumerate(results) if isinstance(result, Reading)}
    for at, turn in _settle_orientations(readings).items():
        was = readings[at].understanding.options.orientation
        other: Orientation = "lines-in-rows" if was == "lines-in-columns" else "lines-in-columns"
        if turn:
            options = sources[at].options.model_copy(update={"orientation": other})
            results[at] = _attempt(read, replace(sources[at], options=options))
        else:
            confirmed = readings[at].understanding.model_copy(update={"orientation_guessed": False})
            results[at] = replace(readings[at], understanding=confirmed)
    for at, result in enumerate(results):
        if isinstance(result, LinesQuestionError) and _are_known(result.lines, results):
            options = sources[at].options.model_copy(update={"line_column": PLATE})
            results[at] = _attempt(read, replace(sources[at], options=options))
        elif isinstance(result, AmbiguousFileError):
            results[at] = _asked_of_copy(result, sources[at], sources)
    return results


def _attempt(read: Callable[[Source], Reading], source: Source) -> Reading | InputError:
    try:
        return read(source)
    except InputError as error:
        return error


def _are_known(names: Sequence[str], results: Sequence[Reading | InputError]) -> bool:
    """Whether the other files have most of these as cell lines."""
    known = set().union(*(_line_keys(each) for each in results if isinstance(each, Reading)))
    return 2 * len(_keys(names) & known) > len(names)


def _settle_orientations(readings: dict[int, Reading]) -> dict[int, bool]:
    """Whether to turn each guessed file that the others say something about."""
    guessed = [at for at, reading in readings.items() if reading.understanding.orientation_guessed]
    if not guessed:
        return {}
    known = set().union(*(_line_keys(readings[at]) for at in readings if at not in guessed))
    sides = {
        at: (_keys(readings[at].table.index), _keys(readings[at].table.columns)) for at in guessed
    }
    turns = {}
    while sides:
        evidence = {at: _evidence(*sides[at], known) for at in sides}
        if not any(evidence.values()):
            evidence = _from_response(sides, readings)
        if not any(evidence.values()):
            break
        at = max(evidence, key=lambda at: abs(evidence[at]))
        turns[at] = evidence[at] < 0
        known |= sides.pop(at)[turns[at]]
    return turns


def _from_response(
    sides: dict[int, tuple[set[str], set[str]]], readings: dict[int, Reading]
) -> dict[int, int]:
    """Two layers may share their genes, but the response and a layer share only cell lines."""
    in_layers = set().union(
        *(side for at in sides if readings[at].role == "layer" for side in sides[at])
    )
    return {at: _evidence(*sides[at], in_layers) for at in sides if readings[at].role == "response"}


def _evidence(rows: set[str], columns: set[str], known: set[str]) -> int:
    """Positive if the rows are the cell lines. A gene may share a line's name, so one won't do."""
    lead = len(rows & known) - len(columns & known)
    return lead if abs(lead) >= max(2, min(len(rows), len(columns), len(known)) / 20) else 0


def _line_keys(reading: Reading) -> set[str]:
    if reading.role == "samples":
        names = table_directory(reading.table).names.values()
        return _keys(name for synonyms in names for name in synonyms)
    if reading.role not in ("response", "layer"):
        return set()
    is_doses = reading.understanding.options.layout == "doses"
    lines = reading.table["cell_line"].unique() if is_doses else reading.table.index
    return _keys([*lines, *(name for names in reading.synonyms.values() for name in names)])


def _keys(names: Iterable[str]) -> set[str]:
    return {parse_name(name).key for name in names}


def _asked_of_copy(
    asked: AmbiguousFileError, source: Source, sources: Sequence[Source]
) -> AmbiguousFileError:
    """A file that is the response already must not be told to become the response."""
    others = [answer for answer in asked.question.answers if answer.role != "response"]
    if others != asked.question.answers and any(
        each.role == "response"
        and each.path.is_file()
        and filecmp.cmp(each.path, source.path, shallow=False)
        for each in sources
    ):
        return AmbiguousFileError(f"{source.filename} {COPY_OF_RESPONSE}", asked.choices, others)
    return asked


def is_copy_of_response(panel: Panel, layer: str) -> bool:
    """Whether most drugs are in it: with equal values, or by name and with another scale."""
    values = panel.layers[layer].values
    lines = panel.response.index.intersection(values.index)
    drugs = panel.response.loc[lines].iloc[:, :_DRUGS_LOOKED_AT]
    copies = sum(_is_among(drugs[drug].dropna(), values) for drug in drugs.columns)
    return 2 * copies > drugs.shape[1]


def _is_among(drug: "pd.Series[float]", values: pd.DataFrame) -> bool:
    distinct = drug.nunique()
    if distinct > 1 and drug.name in values.columns:
        feature = values[drug.name].loc[drug.index]
        in_order = any(feature.rank().equals(ranks) for ranks in (drug.rank(), (-drug).rank()))
        if feature.equals(drug) or (in_order and distinct >= _FEWEST_IF_RANKED):
            return True
    if distinct < _FEWEST_IF_EQUAL:
        return False
    # One line's values single out the few features that are worth a look.
    rows, matrix = values.index.get_indexer(drug.index), values.to_numpy()
    likely = np.flatnonzero(matrix[rows[drug.argmax()]] == drug.max())
    return any(np.array_equal(matrix[rows, at], drug.to_numpy()) for at in likely)
