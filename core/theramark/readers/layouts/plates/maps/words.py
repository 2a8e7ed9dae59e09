"""What a plate map's cells say: "B2-B11", "Erlotinib 10 µM + JQ1 1 µM", "POSCON"."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple, get_args

import numpy as np

from theramark import plates
from theramark.arrays import IntArray
from theramark.plates import WELL_NAMES, WIDTH
from theramark.readers.formats.cells import Cells
from theramark.readers.text import labels, likeness
from theramark.readers.text.numbers import NumberStyle, is_missing, is_number
from theramark.readers.text.vocabulary import name_key, words
from theramark.wording import joined

NO_CELLS = "no cells"

_PLACES = {name: place for place, name in enumerate(WELL_NAMES)}
_WELL = r"A?[A-Z][ _-]?\d{1,3}"
_RANGE = re.compile(rf"({_WELL})(?: ?(?:[-:–—]|\.\.+|to) ?({_WELL}|\d\d?))?(?:[,; ]+|$)", re.I)
_KINDS: dict[str, labels.Kind] = {name_key(kind): kind for kind in get_args(labels.Kind)}
_KINDS |= {"cells": "control", "negative": "control", "nc": "control", "pc": "positive"}
# These often fill a plate's outer wells, against evaporation.
_FILLER = re.compile(r"(sterile )?(d?pbs|water|d{0,2}h2o|saline|empty)( only)?")
# Not the plus in (+)-JQ1.
_PLUS = re.compile(r" \+ |(?<=[\dM]) ?\+ ?(?=[\w(])")
_BARE_DOSE = re.compile(r"(.+?)[ _@:]+(\d[\d.,]*)")
_AROUND_NAME = re.compile(r"^[ _,;:@]+|([ _,;:@(–-]| at\b)+$")


class Treatment(NamedTuple):
    """As text. The dose has a decimal point."""

    drug: str = ""
    dose: str = ""
    unit: str = ""


def places_in(text: str) -> list[int] | None:
    """The wells of "A1", "A1:H1", "B2-B11" or "A1, A3". None if it is no such text."""
    if place := plates.well_place(text):
        return [place[0] * WIDTH + place[1]]
    found: list[int] = []
    at = 0
    while at < len(text):
        if not (match := _RANGE.match(text, at)):
            return None
        end = match[2] or match[1]
        end = match[1].rstrip("0123456789") + end if end.isdecimal() else end
        first, last = plates.well_place(match[1]), plates.well_place(end)
        if first is None or last is None:
            return None
        rows, columns = (range(min(ends), max(ends) + 1) for ends in zip(first, last, strict=True))
        found = sorted({*found, *(row * WIDTH + column for row in rows for column in columns)})
        at = match.end()
    return found


def places_of(wells: Cells, otherwise: int) -> IntArray:
    """From names as `WELL_NAMES` has them."""
    return np.array([_PLACES.get(name, otherwise) for name in wells.names], dtype=int)[wells.codes]


def wells_in_words(places: Iterable[int]) -> str:
    """Such as "A1:H1, B3:B5 and C7"."""
    stretches: dict[tuple[int, int], list[int]] = {}
    for run in _runs(sorted(set(places))):
        for row, same in groupby(run, lambda place: place // WIDTH):
            columns = [place % WIDTH for place in same]
            stretches.setdefault((columns[0], columns[-1]), []).append(row)
    corners = sorted(
        (rows[0] * WIDTH + first, rows[-1] * WIDTH + last)
        for (first, last), all_rows in stretches.items()
        for rows in _runs(all_rows)
    )
    return joined([":".join(WELL_NAMES[at] for at in dict.fromkeys(ends)) for ends in corners])


def _runs(numbers: list[int]) -> list[list[int]]:
    steps = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    return [[number for _, number in run] for _, run in steps]


def is_filler(name: str) -> bool:
    return bool(_FILLER.fullmatch(words(name)))


def kind_named(name: str) -> str:
    """Empty where the name does not settle it, as with a drug's or with PBS."""
    if is_filler(name):
        return ""
    if kind := _KINDS.get(name_key(name)):
        return kind
    kind = labels.kind_of_well(name)
    return "" if kind == "treated" else kind


def line_named(name: str) -> str:
    if name.lower() == "none" or kind_named(name) == "blank":
        return NO_CELLS
    return "" if is_missing(name) or is_filler(name) else name


def split_line(text: str) -> tuple[str, str]:
    """The well-known line in "A549 Erlotinib 10 µM", and the rest."""
    line, rest = [*re.split(r"[ _,;/]+", text, maxsplit=1), ""][:2]
    is_line = likeness.is_line_name(line) and labels.DOSE_WITH_UNIT.sub("", rest).strip()
    return (line, rest) if is_line else ("", text)


def parts_of(text: str) -> list[str]:
    return [part.strip() for part in _PLUS.split(text)]


def treatment_in(text: str, style: NumberStyle, *, bare_dose: bool = False) -> Treatment:
    """From a drug's name, which may come with its dose. A `bare_dose` needs no unit."""
    if is_missing(text) and not kind_named(text):
        return Treatment()
    match = labels.DOSE_WITH_UNIT.search(text)
    if match and (label := labels.parse_label(text, style)) and label.kind == "treated":
        # The label's own name lacks what might be a replicate, as in "Compound #1".
        is_whole = dose_in(match[0], style) == ("", _as_text(label.dose), label.unit)
        name = f"{text[: match.start()].rstrip(' _(')} {text[match.end() :]}"
        name = _AROUND_NAME.sub("", name) if is_whole else label.name
        return Treatment(" ".join(name.split()), _as_text(label.dose), label.unit)
    match = _BARE_DOSE.fullmatch(text) if bare_dose and not kind_named(text) else None
    if match and (dose := dose_in(match[2], style)):
        return dose._replace(drug=match[1])
    return Treatment(text)


def dose_in(text: str, style: NumberStyle) -> Treatment | None:
    """From a dose, or from a word such as DMSO in its place. None if it is neither."""
    if kind_named(text) or is_filler(text):
        return Treatment(text)
    if is_missing(text):
        return Treatment()
    label = labels.parse_label(text, style)
    if not label or label.name or label.replicate or not (label.unit or is_number(text)):
        return None
    return Treatment("", _as_text(label.dose), label.unit)


def _as_text(dose: float) -> str:
    return f"{dose:.10g}"
