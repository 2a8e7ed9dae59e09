"""Cells to numbers, as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from string import ascii_letters, digits
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from theramark.arrays import FloatArray, IntArray
from theramark.readers.source import DecimalMark

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "[not available]", "nan", "null", "none", "missing", "\\n"}
    | {"-", "--", "---", "–", "—", ".", "?", "nd", "n.d.", "n/d", "nt", "n.t.", "not tested"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#null!"}
)
_PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
_PLAIN_NUMBER = re.compile(_PLAIN)
_GROUPED = re.compile(
    r"(?P<whole>[+-]?[1-9]\d{0,2}(?P<mark>[,.'’\s])\d{3}(?:(?P=mark)\d{3})*)"
    r"(?:(?!(?P=mark))[.,](?P<fraction>\d+))?"
)
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SURELY_DECIMAL = re.compile(r"-?(?:0\.\d+|\d+\.(?:\d{1,2}|\d{4,}))")
_DECIMAL = re.compile(r"[+-]?(?:\d*|\d{1,3}(?:[.,\s]\d{3})+)([.,])\d+(?:[eE][+-]?\d+)?")
PLUS_MINUS = re.compile(r"±|\+ ?/? ?[-−–]")
# A pattern for units of concentration, in lower case. A bare M takes more care.
UNIT = r"[mµμunp]g ?/ ?ml|(?:milli|micro|nano|pico)molar|[mµμunp]?mol ?/ ?l|[mµμunp]m(?:ol)?"
_UNIT = re.compile(rf"(?<![^\W\d])(?:(?i:{UNIT})|(?<![^\s(])M)(?![^\W_])")
_PRINTED = re.compile(
    r"(?P<before>[<>]=?|[≤≥~≈]|)\s*(?P<number>[-−]?\.?\d(?:[\d.,]| \d{3})*(?:[eE][+-]?\d+)?)"
    rf"(?P<rest>\s*(?:%|{_UNIT.pattern})?\s*(?:(?:{PLUS_MINUS.pattern}|[(\[]).*?)?)"
    r"(?P<after>[*†‡]*)"
)
_INVISIBLE = re.compile("[\0\u00ad\u200b\u200e\u200f\u2060\ufeff]")
# As East Asian keyboards type names and numbers.
_FULL_WIDTH = {ord(each) + 0xFEE0: each for each in f"{ascii_letters}{digits}.-"}


class Printed(NamedTuple):
    """A number as papers print it: ">10 µM", "20 ± 3 nM", "20 (10–40)*". `rest` follows it."""

    before: str
    number: str
    rest: str
    after: str

    @property
    def units(self) -> list[str]:
        return _UNIT.findall(self.rest)


@dataclass(frozen=True)
class NumberStyle:
    """How a file means "1,234" and "1.234". Every other number can be read from its own shape."""

    decimal_mark: DecimalMark | None = None
    # With no mark settled, "1.234" is a decimal unless something speaks against it.
    point_is_decimal: bool = True
    # Whether "~ 0.5" and "0.5*" are 0.5. Among wells, a star excludes the value.
    ignores_marks: bool = False


def visible(text: str) -> str:
    """Text in one spelling, so that names which look the same are the same."""
    if text.isascii() and "\0" not in text:
        return text
    return _INVISIBLE.sub("", unicodedata.normalize("NFC", text)).translate(_FULL_WIDTH)


def unguarded(text: str) -> str:
    """Without the ="…" that keeps Excel from changing a name."""
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def reads_either_way(text: str) -> bool:
    return bool(_EITHER_WAY.fullmatch(_bare(text)))


def infer_style(sample: Sequence[Sequence[str]], separator: str | None) -> NumberStyle:
    columns = [set(column) for column in islice(zip(*sample, strict=True), 200)]
    texts = set().union(*columns)
    if "," not in "".join(texts) and any(map(_SURELY_DECIMAL.fullmatch, texts)):
        return NumberStyle("point")
    marks = _decimal_marks(texts)
    if marks:
        mark = marks.pop() if len(marks) == 1 else None
        return NumberStyle(mark, point_is_decimal=mark != "comma")
    # Only three-digit fractions, yet bare whole numbers beside them: counts such as 987 and 1.234.
    doubtful = [column for column in columns if any(map(reads_either_way, column))]
    beside_whole = any(cell.isdecimal() and cell != "0" for cells in doubtful for cell in cells)
    if beside_whole:
        many = sum(map(len, doubtful)) >= 20
        return NumberStyle(point_is_decimal=separator != ";" and not many)
    if separator == ";" and any("," in cell for column in doubtful for cell in column):
        return NumberStyle("comma", point_is_decimal=False)
    return NumberStyle()


def _decimal_marks(texts: Iterable[str]) -> set[DecimalMark]:
    """The marks that some cell can only be using for decimals."""
    marks: set[DecimalMark] = set()
    for text in map(_bare, texts):
        if (grouped := _GROUPED.fullmatch(text)) and not grouped["fraction"]:
            if text.count(",") > 1 or text.count(".") > 1:
                marks.add("point" if "," in text else "comma")
        elif match := _DECIMAL.fullmatch(text):
            marks.add("point" if match[1] == "." else "comma")
    return marks


def parse_number(text: str, style: NumberStyle) -> float | None:
    """A finite number, NaN for a missing marker, or None for anything else."""
    if is_missing(text) or text == "Filtered":  # Spectronaut's; elsewhere it may be a word.
        return math.nan
    text = _bare(_unmarked(text) if style.ignores_marks else text)
    if _EITHER_WAY.fullmatch(text):
        if style.decimal_mark is None and ("," in text or not style.point_is_decimal):
            return None
        is_thousands = style.decimal_mark == "point" if "," in text else not style.point_is_decimal
        text = re.sub("[.,]", "" if is_thousands else ".", text)
    elif grouped := _GROUPED.fullmatch(text):
        text = f"{grouped['whole'].replace(grouped['mark'], '')}.{grouped['fraction'] or 0}"
    else:
        text = text.replace(",", ".")
    return float(text) if _PLAIN_NUMBER.fullmatch(text) and math.isfinite(float(text)) else None


def is_number(text: str) -> bool:
    value = parse_number(text, NumberStyle("point"))
    return value is not None and not math.isnan(value)


def printed(text: str) -> Printed | None:
    match = _PRINTED.fullmatch(text)
    return Printed(*match.groups()) if match else None


def is_marked(text: str) -> bool:
    """Whether a number has a footnote's mark, or Prism's for an unsure fit."""
    return _unmarked(text) != text and is_number(_unmarked(text))


def _unmarked(text: str) -> str:
    return text.rstrip("*†‡").lstrip("~≈")


def parse_cells(cells: pa.Array, style: NumberStyle) -> tuple[FloatArray, IntArray]:
    """`parse_number` over an array: the values, and the positions that hold something else."""
    if pa.types.is_string(cells.type):
        values, pending = _parse_plain(cells, style)
    else:
        values = _as_floats(cells)
        pending = np.flatnonzero(np.isinf(values))
    if pending.size == 0:
        return values, pending
    distinct = cells.take(pending).cast(pa.string()).dictionary_encode()
    parsed = [
        parse_number(visible(text).strip(), style) for text in distinct.dictionary.to_pylist()
    ]
    codes = distinct.indices.to_numpy()
    values[pending] = np.array(parsed, dtype=float)[codes]
    return values, pending[np.array([value is None for value in parsed])[codes]]


def _parse_plain(cells: pa.Array, style: NumberStyle) -> tuple[FloatArray, IntArray]:
    """The cells that need no thought, at Arrow's speed, and the positions of the rest."""
    buffer = cells.buffers()[2]
    text = b"" if buffer is None else buffer.to_pybytes()
    if b" " in text:
        cells = pc.ascii_trim_whitespace(cells)
    present = pc.not_equal(pc.binary_length(cells), 0)
    if b"N" in text:
        present = pc.and_(present, pc.not_equal(cells, "NA"))
    cells = _only_where(present.fill_null(False), cells)
    if not style.point_is_decimal and b"." in text:
        cells = pc.replace_substring(cells, ".", "..")  # Leaves these to `parse_number`.
    if style.decimal_mark == "comma":
        cells = pc.replace_substring(cells, ",", ".")
    # A failing cast is slow, so a few cells are tried first.
    with suppress(pa.ArrowInvalid):
        cells[:256].cast(pa.float64())
        values = _as_floats(cells)
        return values, np.flatnonzero(np.isinf(values))
    plain = pc.match_substring_regex(cells, f"^{_PLAIN}$").fill_null(True)
    values = _as_floats(pc.if_else(plain, cells, None))
    return values, np.flatnonzero(~plain.to_numpy(zero_copy_only=False) | np.isinf(values))


def _only_where(keep: pa.Array, cells: pa.Array) -> pa.Array:
    """The cells with the others made null, without a copy of their text."""
    if cells.offset:
        return pc.if_else(keep, cells, None)
    return pa.Array.from_buffers(cells.type, len(cells), [keep.buffers()[1], *cells.buffers()[1:]])


def _as_floats(cells: pa.Array) -> FloatArray:
    return np.array(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _bare(text: str) -> str:
    text = unguarded(text)
    # With a unit after its spread, a number cannot be read by itself.
    if (sign := PLUS_MINUS.search(text)) and not _UNIT.search(text, sign.end()):
        text = text[: sign.start()]
    return text.strip().replace("−", "-").removesuffix("%").removeprefix("'").strip()
