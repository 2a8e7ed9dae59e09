"""What a heading says about a combination: "Drug B conc", "conc_c_unit", "ZIP"."""

import re
from functools import lru_cache
from typing import Literal

from theramark.readers.text import labels
from theramark.readers.text.vocabulary import name_key

# Tried on the `words` of a heading.
SYNERGY_SCORE = re.compile(r"\b(synergy|bliss|loewe|zip|hsa|combination index)\b")

_PARTS: dict[Literal["unit", "dose", "drug"], re.Pattern[str]] = {
    "unit": re.compile("units?"),
    "dose": re.compile("concentration|conc|dose"),
    "drug": re.compile("drug|compound|cpd|agent|inhibitor|treatment|nsc|name"),
}
_SIDES = {
    1: re.compile("1|a|r|row|first|lib(rary|1)?"),
    2: re.compile("2|b|c|col(umn)?|second|anchor|partner|lib2"),
    3: re.compile("3|third"),
}
_THIRD_BY_LETTER = re.compile("(drug|compound|agent)c(?!o[nl])|(drug|compound|agent)cconc")


@lru_cache(maxsize=4096)
def part_of_pair(heading: str) -> tuple[str, int] | None:
    """Whether a heading is that of a drug, a dose or a unit; and of which drug, counted from 1."""
    rest = key = name_key(labels.without_units(labels.LOG.sub("", heading)))
    found = []
    for part, pattern in _PARTS.items():
        rest, count = pattern.subn("", rest)
        found += [part] * count
    side = next((side for side, pattern in _SIDES.items() if pattern.fullmatch(rest)), None)
    if side is None or not (found or rest in ("anchor", "partner")):
        return None
    what = found[0] if found else "drug"
    if what == "drug" and labels.units_in(heading):
        what = "dose"
    return what, 3 if rest == "c" and _THIRD_BY_LETTER.match(key) else side
