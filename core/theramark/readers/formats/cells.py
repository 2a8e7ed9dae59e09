"""A column of text as codes, so that millions of rows cost no more than their distinct names."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from theramark.arrays import BoolArray, IntArray


@dataclass(frozen=True, eq=False)
class Cells:
    """Row `i` says `names[codes[i]]`. The names are distinct, and each is in use."""

    codes: IntArray
    names: list[str]

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray | Collection[str]) -> "Cells":
        if isinstance(column, pd.Series) and column.dtype == "category":
            codes = np.asarray(column.cat.codes)
            return cls(codes, column.cat.categories.tolist()).take(slice(None))
        if not isinstance(column, pa.Array | pa.ChunkedArray):
            column = pa.array(column, pa.large_string())
        encoded = column.dictionary_encode()
        encoded = encoded if isinstance(encoded, pa.Array) else encoded.combine_chunks()
        cells = cls(encoded.indices.to_numpy(), encoded.dictionary.to_pylist())
        # A coded column keeps the names of the rows that were taken from it.
        return cells.take(slice(None)) if pa.types.is_dictionary(column.type) else cells

    @classmethod
    def constant(cls, name: str, rows: int) -> "Cells":
        return cls(np.zeros(rows, dtype=np.int8), [name])

    @classmethod
    def blank(cls, rows: int) -> "Cells":
        return cls.constant("", rows)

    def __len__(self) -> int:
        return len(self.codes)

    def renamed(self, names: Iterable[str]) -> "Cells":
        """With a new name in place of each of its own. Those that get the same become one."""
        if (names := list(names)) == self.names:
            return self
        new = Cells.of(names)
        merged = len(new.names) < len(self.names)
        return Cells(new.codes[self.codes] if merged else self.codes, new.names)

    def map(self, change: Callable[[str], str]) -> "Cells":
        return self.renamed(map(change, self.names))

    def where(self, test: Callable[[str], object]) -> BoolArray:
        found = np.array([bool(test(name)) for name in self.names], dtype=bool)
        return found[self.codes] if found.any() else np.zeros(len(self), dtype=bool)

    def among(self, *names: str) -> BoolArray:
        return self.where(set(names).__contains__)

    def take(self, rows: BoolArray | IntArray | slice) -> "Cells":
        codes, used = self.codes[rows], np.zeros(len(self.names), dtype=bool)
        used[codes] = True
        if used.all():
            return Cells(codes, self.names)
        return Cells((used.cumsum(dtype=np.int32) - 1)[codes], list(compress(self.names, used)))

    def join(self, other: "Cells", join: Callable[[str, str], str]) -> "Cells":
        """Combine two columns row by row. `join` is called once for each distinct pair."""
        if len(other.names) == 1:
            return self.map(lambda name: join(name, other.names[0]))
        width = len(other.names)
        codes, pairs = pd.factorize(self.codes.astype(np.int64) * width + other.codes)
        names = [join(self.names[pair // width], other.names[pair % width]) for pair in pairs]
        distinct = Cells.of(names)
        return Cells(distinct.codes[codes], distinct.names)

    def filled_down(self, restarts: BoolArray | bool = False) -> "Cells":
        """Each empty cell takes the name above it. No name is carried into a row of `restarts`."""
        rows = np.where(self.where(bool) | restarts, np.arange(len(self)), 0)
        return self.take(np.maximum.accumulate(rows))

    def series(self) -> "pd.Series[str]":
        names = pa.array(self.names, pa.large_string())
        return pd.Series(pc.take(names, self.codes), dtype="str")

    def categorical(self) -> "pd.Categorical[str]":
        """With its categories in order, so that it sorts as text does."""
        names = pd.Index(self.names, dtype="str")
        order = names.argsort()
        return pd.Categorical.from_codes(
            order.argsort().astype(np.min_scalar_type(-len(order) - 1))[self.codes],
            names[order],
            validate=False,
        )

    def tolist(self) -> list[str]:
        return [self.names[code] for code in self.codes.tolist()]


def groups_of(*columns: Cells | IntArray) -> IntArray:
    """A number for each row, the same where all of the columns are."""
    groups = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        codes = column.codes if isinstance(column, Cells) else column
        groups = pd.factorize(groups * (int(codes.max(initial=0)) + 1) + codes)[0]
    return groups


def differs(groups: IntArray, cells: Cells) -> BoolArray:
    """The rows whose group has more than one name in `cells`."""
    any_one = np.zeros(int(groups.max(initial=0)) + 1, dtype=cells.codes.dtype)
    any_one[groups] = cells.codes
    split = np.zeros(len(any_one), dtype=bool)
    split[groups[cells.codes != any_one[groups]]] = True
    return split[groups]


def pairs_of(first: Cells, second: Cells) -> list[tuple[str, str]]:
    """The distinct pairs of names in two columns."""
    joined = first.join(second, lambda *both: "\n".join(both))
    return [(pair[0], pair[2]) for pair in (name.partition("\n") for name in joined.names)]


def one_after_another(first: Cells, second: Cells) -> Cells:
    names = Cells.of([*first.names, *second.names])
    codes = np.concatenate([first.codes, second.codes.astype(int) + len(first.names)])
    return Cells(names.codes[codes], names.names)


def where(rows: BoolArray, there: Cells, elsewhere: Cells) -> Cells:
    return one_after_another(elsewhere, there).take(np.arange(len(rows)) + len(rows) * rows)


def in_order(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Sorted, and with plain texts in place of categories."""
    rows = rows.sort_values(keys, ignore_index=True)
    texts = rows.select_dtypes("category").columns
    return rows.assign(**{name: Cells.of(rows[name]).series() for name in texts})
