"""Counts, numbers and lists, as messages and pages write them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence

_EXPONENT = re.compile(r"e\+?(-?)0*(\d+)$")
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Caveat(str):
    """A note that could change what the reader decides. A page gives these before its others."""

    __slots__ = ()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def span(counts: Iterable[int], noun: str) -> str:
    """As "24 drugs", or as "18 to 24 drugs" where the counts differ."""
    numbers = [int(count) for count in counts]
    least, most = min(numbers), max(numbers)
    return counted(most, noun) if least == most else f"{least:,} to {most:,} {noun}s"


def size_text(size: float) -> str:
    for unit, step in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= step:
            return f"{round(size / step, 1):g} {unit}"
    return counted(int(size), "byte")


def signed(value: float, style: str = ".2f") -> str:
    """With a true minus sign, a power of ten as in "2×10⁻¹⁶", and a dash for NaN."""
    if math.isnan(value):
        return "–"
    text = format(value, style)
    if "e" in text:
        text = _EXPONENT.sub(lambda power: "×10" + (power[1] + power[2]).translate(_RAISED), text)
    return text.replace("-", "−").replace("inf", "∞")


def interval(low: float, high: float, style: str = ".2f") -> str:
    return f"95% interval {signed(low, style)} to {signed(high, style)}"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def significant(value: float) -> str:
    """To three significant digits, and with all its digits before the point."""
    return signed(value, ",.0f" if 999.5 <= abs(value) < 1e9 else ".3g")


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 60 else f'"{text[:60]}…"'


def listed(names: Iterable[str], most: int = 8, *, total: int = 0) -> str:
    """`total` is for names that are only the first of so many."""
    names = list(names)
    left = (total or len(names)) - most
    more = f" and {left:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def joined(names: Sequence[str], most: int = 6, *, total: int = 0) -> str:
    """The names, or the first `most` where that leaves out at least two."""
    left = (total or len(names)) - most
    parts = [*names[:most], f"{left:,} more"] if left > 1 else list(names)
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def outline(heading: str, facts: Mapping[str, str]) -> str:
    """An object's repr: its heading, and an indented line for each fact that has any text."""
    return "\n".join([heading, *(f"    {name}: {text}" for name, text in facts.items() if text)])


def natural_order(name: str) -> str:
    """A key by which plate 2 comes before plate 10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name)
