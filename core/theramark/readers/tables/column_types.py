"""What a column holds, judged by its first cells."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa

from theramark.readers.formats.workbook import UNCALCULATED
from theramark.readers.text.numbers import NumberStyle, parse_cells, printed, reads_either_way
from theramark.readers.values.decoder import decode

# "calls" are words such as "wt" and "p.V600E".
ColumnType = Literal["empty", "text", "calls", "whole", "fraction"]

# Several numbers in one cell, as CCLE gives them.
NUMBER_LIST = re.compile(r"(?:[-+.\deE]+\s*[,;]\s*){2,}[-+.\deE]+")
# Meant as a value, so it deserves an error and not to be passed over as text.
_MISTYPED = re.compile(rf"[$€£(]?\s*\d[\d.,]*\s*[*)€]*|{UNCALCULATED}")
_NUMBER, _CALL, _WORD = 1, 2, 3


def column_types(sample: Sequence[Sequence[str]], style: NumberStyle) -> list[ColumnType]:
    if not (texts := [cell for row in sample for cell in row]):
        return []
    numbers, others = parse_cells(pa.array(texts, pa.string()), style)
    sorts = np.where(np.isnan(numbers), 0, _NUMBER)
    sort_of = {text: _sort_of(text, style) for text in {texts[at] for at in others}}
    sorts[others] = [sort_of[texts[at]] for at in others]
    values, calls, words = (
        (sorts == sort).reshape(len(sample), -1).sum(axis=0) for sort in (_NUMBER, _CALL, _WORD)
    )
    fractions = (numbers % 1 > 0).reshape(len(sample), -1).any(axis=0)
    # A drug with many cells like "inactive" is still a column of values.
    tests = [fractions & (5 * values > words), words > values + calls, calls > 0, values > 0]
    types: list[ColumnType] = np.select(
        tests, ["fraction", "text", "calls", "whole"], "empty"
    ).tolist()
    return types


def _sort_of(text: str, style: NumberStyle) -> int:
    if (
        printed(text)
        or reads_either_way(text)
        or _MISTYPED.fullmatch(text)
        or NUMBER_LIST.fullmatch(text)
    ):
        return _NUMBER
    meaning = decode(text, style, calls=True)
    return _WORD if meaning is None else _NUMBER if meaning[0] == "censored" else _CALL
