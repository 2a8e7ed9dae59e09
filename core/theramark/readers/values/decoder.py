"""A table's cells to values: numbers, censored measurements and mutation calls."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from theramark.arrays import FloatArray, IntArray
from theramark.errors import InputError
from theramark.readers.formats.rows import Block
from theramark.readers.tables.table import Table
from theramark.readers.text.call_words import NOT_AVAILABLE, Code, decode
from theramark.readers.text.numbers import NumberStyle, is_marked, parse_cells, printed
from theramark.wording import listed

NO_EFFECT = re.compile(
    r"n\.?r\.?|not (?:reached|active)|inactive|no (?:effect|activity|inhibition)"
    r"|> ?(?:max|top|highest)\D*",
    re.IGNORECASE,
)


def _with_advice(error: InputError, text: str) -> InputError:
    if NO_EFFECT.fullmatch(text):
        advice = "If it stands for no effect, write the value that says so, or a bound such as >10"
    elif (cell := printed(text)) and cell.units:
        advice = 'Give all values in one unit, and name it in the measure, such as "IC50 (nM)"'
    else:
        return error
    return InputError(f"{error} {advice}.")


class Decoder:
    """Turns cells into values, and counts the codes that it meets."""

    def __init__(self, table: Table) -> None:
        self._table, self._style = table, _style_of_values(table)
        self.calls = table.may_hold_calls
        # Whether any value may be UNPROFILED or NOT_AVAILABLE.
        self.has_markers = False
        self.counts: Counter[Code] = Counter()
        self.bounds: Counter[str] = Counter()

    def values(self, block: Block, columns: Sequence[str]) -> FloatArray:
        """The block's values, row by row. `columns` are those that the block counts in."""
        cells = block.cells
        values, others = parse_cells(cells, self._style)
        if self.calls and pa.types.is_string(cells.type):
            self._mark_not_available(cells, values, others)
        if others.size == 0:
            return values
        distinct = cells.take(others).cast(pa.string()).dictionary_encode()
        which = distinct.indices.to_numpy()
        texts = [text.strip() for text in distinct.dictionary.to_pylist()]
        decoded = []
        for at, (text, count) in enumerate(zip(texts, np.bincount(which).tolist(), strict=True)):
            meaning = decode(text, self._style, calls=self.calls)
            if meaning is None:
                row, column = block.place(int(others[np.argmax(which == at)]))
                raise _with_advice(self._table.not_a_number(text, row, columns[column]), text)
            code, value = meaning
            self.counts[code] += count
            self.has_markers |= code == "unprofiled"
            if code == "censored":
                self.bounds[text] += count
            decoded.append(value)
        values[others] = np.array(decoded)[which]
        return values

    def _mark_not_available(self, cells: pa.Array, values: FloatArray, others: IntArray) -> None:
        """A dash, like an empty cell, may mean "no mutation". NA does not."""
        gaps = np.isnan(values)
        gaps[others] = False
        if (places := np.flatnonzero(gaps)).size:
            said = pc.match_substring_regex(cells.take(places), r"[A-Za-z?]")
            values[places[said.to_numpy(zero_copy_only=False)]] = NOT_AVAILABLE
            self.has_markers = True


def _style_of_values(table: Table) -> NumberStyle:
    """Papers mark some of their IC50s, which are values all the same."""
    cells = set().union(*table.sample) if table.is_response else ()
    if marked := sorted(filter(is_marked, cells)):
        warning = f"Numbers with a mark are read without it, such as {listed(marked, 4)}."
        table.account.warnings.append(warning)
    return replace(table.style, ignores_marks=bool(marked))
