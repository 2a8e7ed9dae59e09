"""A matrix on its way from a file to a table, and the rules that every matrix follows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.readers.formats.cells import Cells
from theramark.readers.tables.account import Account
from theramark.readers.text.measures import Statement, as_stated
from theramark.readers.text.numbers import is_missing
from theramark.readers.values.decoder import Decoder
from theramark.wording import listed

_PART_CELLS = 1_000_000
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|sept|oct|nov|dec)"
_DATE = re.compile(
    rf"\d\d?[-. ]{_MONTH}(?:[-. ]\d+)?|(?:mar|sep|oct|dec)-(?:0\d|1[0-5])"
    r"|(?:19|20)\d\d-\d\d-\d\d(?:[T ][\d:]+)?|\d\d?[/.]\d\d?[/.](?:20)?\d\d",
    re.IGNORECASE,
)
# Excel's day counts for the years 2000 to 2035, which is what a date turns into as a number.
_DAY_COUNTS = range(36_526, 49_674)


@dataclass(eq=False)
class Grid:
    """`values` is features (or drugs) by cell lines, C-contiguous, with both sets of names sorted.

    A matrix may fill much of the memory, so it is changed in place.
    """

    values: FloatArray
    features: list[str]
    lines: list[str]
    account: Account
    decoder: Decoder | None = None
    genes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    synonyms: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # What the file says that its values are.
    stated: Statement = field(default_factory=lambda: as_stated(""))
    orientation_guessed: bool = False
    # Whether the file held whole numbers only, before any were averaged.
    whole: bool = False

    def parts(self) -> Iterator[FloatArray]:
        """Views of a few features at a time, which keep temporary arrays small."""
        step = 1 + _PART_CELLS // max(len(self.lines), 1)
        for start in range(0, len(self.features), step):
            yield self.values[start : start + step]

    def extremes(self) -> tuple[float, float]:
        """The lowest value and the highest, in one pass over the memory."""
        ends = [(np.fmin.reduce(p, axis=None), np.fmax.reduce(p, axis=None)) for p in self.parts()]
        return float(np.fmin.reduce(ends, axis=None)), float(np.fmax.reduce(ends, axis=None))

    def keep_features(self, keep: BoolArray) -> list[str]:
        """Drop the others, and return their names."""
        dropped = list(compress(self.features, ~keep))
        if dropped:
            self.values = self.values[keep]
            self.features = list(compress(self.features, keep))
        return dropped

    def keep_lines(self, keep: BoolArray) -> list[str]:
        dropped = list(compress(self.lines, ~keep))
        if dropped:
            self.values = self.values.compress(keep, axis=1)
            self.lines = list(compress(self.lines, keep))
        return dropped

    def split(self, suffixes: Cells, *, by_line: bool) -> None:
        """Add a suffix to each feature's name or, `by_line`, make a feature for each suffix."""
        if by_line:
            named = [(name, suffix) for suffix in suffixes.names for name in self.features]
            own = [suffixes.codes == code for code in range(len(suffixes.names))]
            self.values = np.concatenate([np.where(lines, self.values, np.nan) for lines in own])
        else:
            named = list(zip(self.features, suffixes.tolist(), strict=True))
        self.genes = {
            name + suffix: self.genes[name] for name, suffix in named if name in self.genes
        }
        self.features, places = sorted_places([name + suffix for name, suffix in named])
        self.values = self.values[places.argsort()]

    def fill_with_means(self, cells: IntArray, values: FloatArray) -> None:
        """`cells` has each value's place, counting along the features' rows."""
        # By value, so that not even the rounding of a mean depends on the order of the rows.
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        sums, counts = np.zeros(self.values.size), np.zeros(self.values.size, dtype=np.int32)
        for some in np.array_split(order, 1 + 10 * len(order) // _PART_CELLS):
            np.add.at(sums, cells[some], values[some])
            np.add.at(counts, cells[some], np.int32(1))
        np.divide(sums, counts, out=self.values.ravel(), where=counts > 0)

    def note_repeats(self, what: str, *, expected: bool = True) -> None:
        (self.account.notes if expected else self.account.warnings).append(
            f"Found more than once, and merged: {what}. Repeats are averaged; "
            "for mutations, a call in any of them counts."
        )

    def table(self, column_name: str) -> pd.DataFrame:
        lines = pd.Index(self.lines, dtype="str", name="cell_line")
        features = pd.Index(self.features, dtype="str", name=column_name)
        return pd.DataFrame(self.values.T, lines, features, copy=False)


def sorted_places(names: Sequence[str]) -> tuple[list[str], IntArray]:
    """The names in order, and where each of the given names went."""
    order = sorted(range(len(names)), key=names.__getitem__)
    places = np.empty(len(names), dtype=np.int64)
    places[order] = np.arange(len(names))
    return [names[at] for at in order], places


def genes_by_feature(features: Sequence[str], cells: Sequence[str]) -> dict[str, tuple[str, ...]]:
    genes: dict[str, set[str]] = {}
    for feature, cell in zip(features, cells, strict=True):
        if not is_missing(cell):
            genes.setdefault(feature, set()).update(re.findall(r"[^\s;,|/]+", cell))
    return {feature: tuple(sorted(symbols)) for feature, symbols in genes.items()}


def all_whole(values: FloatArray) -> bool:
    flat = values.reshape(-1)
    parts = (flat[start : start + _PART_CELLS] for start in range(0, flat.size, _PART_CELLS))
    return not any((np.floor(part) < part).any() for part in parts)


def date_warnings(names: Sequence[str]) -> list[str]:
    """Name what a spreadsheet has turned into dates."""
    dates = sorted(set(_dates_among(names)))
    warning = (
        "These names look like dates, which a spreadsheet makes of symbols such as SEPT2 and "
        f"MARCH1: {listed(dates, 40)}. They are kept as they stand. Correct them in the file."
    )
    return [warning] if dates else []


def _dates_among(names: Sequence[str]) -> list[str]:
    dates = list(filter(_DATE.fullmatch, names))
    digits = list(filter(str.isdecimal, names))
    if len(digits) <= len(names) / 5:
        dates += [name for name in digits if len(name) == 5 and int(name) in _DAY_COUNTS]
    return dates


def flag_dates(grid: Grid) -> None:
    """Two genes can end up as the same date, so repeats of one are never averaged."""
    grid.account.warnings += date_warnings([*grid.features, *filter(_DATE.fullmatch, grid.lines)])
    dates = _dates_among(grid.features)
    if repeated := {name for name, count in Counter(dates).items() if count > 1}:
        grid.keep_features(np.array([name not in repeated for name in grid.features]))
        grid.account.leave_out("feature", "a date that may stand for two genes", sorted(repeated))
