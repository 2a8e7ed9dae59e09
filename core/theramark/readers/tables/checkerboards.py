"""Combinations as grids: the doses of one drug across, and of the other down."""

from collections.abc import Sequence

from theramark.errors import InputError
from theramark.readers.source import Source
from theramark.readers.text import labels
from theramark.readers.text.numbers import NumberStyle, is_number
from theramark.readers.text.vocabulary import IDENTIFIERS, means


def refuse_checkerboard(source: Source, rows: Sequence[list[str]]) -> None:
    # The second drug's name may stand in a margin beside its doses.
    has_margin = sum(bool(row[0]) for row in rows[:7]) <= 3
    grids = [rows, [row[1:] or [""] for row in rows[:13]]] if has_margin else [rows]
    if source.role == "response" and any(map(_has_checkerboard, grids)):
        raise InputError(
            f"{source.filename} looks like a combination of two drugs, with the doses of one "
            "across and of the other down. Theramark does not analyse combinations. Give each "
            "drug's own curves, with their cell lines."
        )


def _has_checkerboard(rows: Sequence[list[str]]) -> bool:
    def is_series(cells: Sequence[str]) -> bool:
        parsed = [labels.parse_label(cell, NumberStyle()) for cell in cells]
        return None not in parsed and labels.is_dose_series(filter(None, parsed))

    for at, row in enumerate(rows[:8]):
        if len(row) > 3 and not is_number(row[0]) and not means(row[0], *IDENTIFIERS):
            down = [below[0] for below in rows[at + 1 : at + 5]]
            if is_series(list(filter(None, row[1:13]))) and is_series(down):
                return True
    return False
