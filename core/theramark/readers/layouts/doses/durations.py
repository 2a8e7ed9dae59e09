"""Times in hours: how long wells had their drug, and how long their cells take to double.

Hours taken for days would change every GR value, so a bare number counts only where it can be
nothing else.
"""

import re
from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts.doses.layout import DoseLayout
from theramark.readers.layouts.doses.wells import filled
from theramark.readers.tables.table import Table
from theramark.readers.text import likeness
from theramark.readers.text.vocabulary import Meaning, words
from theramark.wording import listed

_HOURS_IN = {"h|hrs?|hours?": 1.0, "d|days?": 24.0, "min|minutes?": 1 / 60}
_TIME_HEADING = re.compile(r"time|day|hour|duration|incubation|exposure|^h$", re.I)
_AMOUNT = re.compile(r"(?:~|ca\.?|about)? ?([a-z]*) ?(\d+(?:[.,]\d+)?) ?([a-z]*)\.?", re.I)
# No human cell doubles in fewer hours, and no line in a screen takes more days.
_FEWEST_HOURS, _MOST_DAYS = 12, 8


def time_columns(table: Table) -> list[str]:
    """Those that are headed as a time, or hold only such as "72 h"."""
    return [
        column
        for column in table.columns_for(Meaning.CONDITION, Meaning.TITLE)
        if (table.means(column, Meaning.CONDITION) and _TIME_HEADING.search(column))
        or _are_times(table.present(column))
    ]


def _are_times(texts: Sequence[str]) -> bool:
    return bool(texts) and all(map(likeness.TIME.fullmatch, texts))


def assay_hours(table: Table, layout: DoseLayout, treated: pd.DataFrame) -> FloatArray:
    """Each well's hours with its drug, or NaN. The option gives those of the longest."""
    given, rows = table.options.assay_hours, treated["at"].to_numpy()
    times = [(c, filled(table, layout, c).take(rows)) for c in time_columns(table)]
    if _are_times((beside_dose := Cells.of(treated["name"])).names):
        times.append(("", beside_dose))
    for heading, cells in times:
        hours = _hours(cells.names, heading, (lambda _: 1.0) if given else _bare_duration)
        if (hours > 0).any():
            hours = np.where(hours > 0, hours, np.nan)
            return np.asarray(hours * (given / np.nanmax(hours) if given else 1))[cells.codes]
    return np.full(len(treated), given or np.nan)


def doubling_hours(texts: Sequence[str], heading: str) -> tuple[FloatArray, str]:
    """The doubling times, and a warning if they cannot be read."""
    hours = _hours(texts, heading, _bare_doubling_time)
    hours = np.where(hours > 0, hours, np.nan)
    unread = {text for text in compress(texts, np.isnan(hours)) if re.search("[1-9]", text)}
    if not unread:
        return hours, ""
    which = "" if np.isnan(hours).all() else f" {listed(sorted(unread), 4)}"
    return hours, (
        f'The doubling times{which} in "{heading}" are not used. Give one number in each cell, and '
        'say whether they are hours or days, as in "Doubling time (h)".'
    )


def _bare_duration(numbers: FloatArray) -> float:
    """Assays last whole or half days, and none lasts for months."""
    are_hours = (numbers > 60) | ((numbers >= 24) & (numbers % 12 == 0)) | (numbers == 0)
    return 1.0 if are_hours.all() and numbers.max() < 1_000 else np.nan


def _bare_doubling_time(numbers: FloatArray) -> float:
    if np.median(numbers) >= _FEWEST_HOURS:
        return 1.0
    return 24.0 if numbers.max() < _MOST_DAYS else np.nan


def _hours(
    texts: Sequence[str], heading: str, bare_unit: Callable[[FloatArray], float]
) -> FloatArray:
    """By each text's own unit, or else the heading's, or else that which the numbers must have."""
    numbers, units = np.full((2, len(texts)), np.nan)
    is_bare = np.zeros(len(texts), dtype=bool)
    for at, text in enumerate(texts):
        if match := _AMOUNT.fullmatch(text):
            numbers[at] = float(match[2].replace(",", "."))
            word = (match[3] or match[1]).lower()
            units[at], is_bare[at] = _unit_in(word), word in ("", "t")
    if is_bare.any():
        stated = _unit_in(words(heading))
        units[is_bare] = bare_unit(numbers[is_bare]) if np.isnan(stated) else stated
    return np.asarray(numbers * units)


def _unit_in(text: str) -> float:
    found = (hours for names, hours in _HOURS_IN.items() if re.search(rf"\b({names})\b", text))
    return next(found, np.nan)
