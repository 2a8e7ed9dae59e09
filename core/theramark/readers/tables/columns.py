"""What a column holds and what it means, judged by its heading and its first cells."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from theramark.readers.formats.workbook import UNCALCULATED
from theramark.readers.text import labels, likeness
from theramark.readers.text.call_words import decode
from theramark.readers.text.measures import are_measures, statement_in
from theramark.readers.text.numbers import NumberStyle, parse_cells, printed, reads_either_way
from theramark.readers.text.vocabulary import IDENTIFIERS, STATISTICS, Meaning, means, ranks

# "calls" are words such as "wt" and "p.V600E".
ColumnType = Literal["empty", "text", "calls", "whole", "fraction"]

# Several numbers in one cell, as CCLE gives them.
NUMBER_LIST = re.compile(r"(?:[-+.\deE]+\s*[,;]\s*){2,}[-+.\deE]+")
# Meant as a value, so it deserves an error and not to be passed over as text.
_MISTYPED = re.compile(rf"[$€£(]?\s*\d[\d.,]*\s*[*)€]*|{UNCALCULATED}")
_NUMBER, _CALL, _WORD = 1, 2, 3
_NAMES = (*IDENTIFIERS, Meaning.PARTNER, Meaning.UNIT, Meaning.WELL_TYPE)
_AMOUNTS = (Meaning.DOSE, Meaning.CONTROL, Meaning.BLANK, Meaning.SIGNAL, Meaning.VIABILITY)
_BELOW_ANY_HEADING = 99
_RELATIONS = {"<", ">", "<=", ">=", "≤", "≥", "=", "~"}
# "Exp 3", "B", "II", a date or a barcode, and not "3D" or "collagen".
_SERIAL = re.compile(r"\d$|\d\D*\d\D*\d|(?:^|[\W_])(?:[A-Z]|I+V?)$", re.IGNORECASE)


def column_types(sample: Sequence[Sequence[str]], style: NumberStyle) -> list[ColumnType]:
    if not (texts := [cell for row in sample for cell in row]):
        return []
    numbers, others = parse_cells(pa.array(texts, pa.string()), style)
    kinds = np.where(np.isnan(numbers), 0, _NUMBER)
    kind_of = {text: _kind_of_cell(text, style) for text in {texts[at] for at in others}}
    kinds[others] = [kind_of[texts[at]] for at in others]
    values, calls, words = (
        (kinds == kind).reshape(len(sample), -1).sum(axis=0) for kind in (_NUMBER, _CALL, _WORD)
    )
    fractions = (numbers % 1 > 0).reshape(len(sample), -1).any(axis=0)
    # A drug with many cells like "inactive" is still a column of values.
    tests = [fractions & (5 * values > words), words > values + calls, calls > 0, values > 0]
    types: list[ColumnType] = np.select(
        tests, ["fraction", "text", "calls", "whole"], "empty"
    ).tolist()
    return types


def _kind_of_cell(text: str, style: NumberStyle) -> int:
    if (
        printed(text)
        or reads_either_way(text)
        or _MISTYPED.fullmatch(text)
        or NUMBER_LIST.fullmatch(text)
    ):
        return _NUMBER
    meaning = decode(text, style, calls=True)
    return _WORD if meaning is None else _NUMBER if meaning[0] == "censored" else _CALL


def meanings_of(heading: str, cells: Sequence[str], holds: ColumnType) -> dict[Meaning, int]:
    """Each meaning that the column may have, with the rank of its heading."""
    names = set(cells) - {""} if holds in ("text", "calls") else set()
    if names and {name.strip("'") for name in names} <= _RELATIONS:
        return {Meaning.RELATION: 0}
    if names and are_measures(names):
        return {Meaning.MEASURE: 0}
    found = ranks(heading)
    if (stated := statement_in(heading)) and holds != "text":
        found[Meaning.SUMMARY] = 2 * stated.rank[0] + stated.rank[1]
    ruled_out: list[Meaning] = []
    if holds == "fraction":
        ruled_out += _NAMES
    if holds == "text" and 2 * sum(map(_may_label_replicate, names)) <= len(names):
        # Only the plainest headings make replicates of such words.
        ruled_out += [each for each in (Meaning.REPLICATE, Meaning.PLATE) if found.get(each)]
    if labels.split_replicate(heading)[1] and holds != "text":
        ruled_out += [Meaning.REPLICATE, Meaning.PLATE]  # "Rep 2" heads values, "Rep" labels.
    if Meaning.GR_VALUE in found:
        return {Meaning.GR_VALUE: 0}
    if Meaning.UNIT in found and any(map(labels.units_in, cells)):
        return {Meaning.UNIT: 0}
    if found.keys() & {*STATISTICS, Meaning.DAY_ZERO}:
        ruled_out += [*_AMOUNTS, Meaning.SUMMARY, Meaning.VALUE, Meaning.AVERAGE]
    if holds != "text" and found.keys() & {Meaning.VIABILITY, Meaning.SUMMARY, Meaning.SIGNAL}:
        ruled_out += [Meaning.UNIT, Meaning.REPLICATE, Meaning.PLATE]
    found = {meaning: at for meaning, at in found.items() if meaning not in ruled_out}
    if not found and names and (guess := _meaning_of_cells(names)):
        return {guess: _BELOW_ANY_HEADING}
    return found


def _may_label_replicate(name: str) -> bool:
    return bool(_SERIAL.search(name)) or means(name, Meaning.AVERAGE, Meaning.SPREAD)


def _meaning_of_cells(names: set[str]) -> Meaning | None:
    singles = [name for name in names if not means(name, Meaning.AVERAGE, Meaning.SPREAD)]
    if singles and all(map(labels.is_replicate, singles)):
        return Meaning.REPLICATE
    if all(map(likeness.TIME.fullmatch, names)):
        return Meaning.CONDITION
    if likeness.share(likeness.DRUG, names) > 0.5:
        return Meaning.DRUG
    return Meaning.CELL_LINE if likeness.line_share(names) > 0.5 else None
