"""What samples, drugs and features tables have in common: named rows of mixed columns."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts import merged_cells
from theramark.readers.tables.table import Table, by_rank, no_such_column
from theramark.readers.text.numbers import is_missing, is_number
from theramark.readers.text.vocabulary import IDENTIFIERS, Meaning, means, name_key, ranks
from theramark.wording import listed, quoted

NO_COLUMN = "(none)"
_MOST_COLUMNS = 5_000
# "-" and "None" are missing among numbers, but are levels of a text covariate.
_MISSING_TEXT = ["", "na", "n/a", "#n/a", "nan", "<na>", "null", "[not available]"]


class Rows:
    """A table as text, with a row for each thing that it describes."""

    def __init__(self, source: Table, *, transposed: bool = False) -> None:
        if len(source.columns) > _MOST_COLUMNS:
            raise InputError(
                f"{source.place()} has {len(source.columns):,} columns, and an annotation table "
                f"may have {_MOST_COLUMNS:,}. If it holds measurements, add it as a layer."
            )
        text = pd.concat([source.text(column) for column in source.columns], axis="columns")
        if transposed:
            corner = source.columns[0]
            text = text[text[corner] != ""].drop_duplicates().set_index(corner)
            if text.index.has_duplicates:
                twice = quoted(text.index[text.index.duplicated()][0])
                raise InputError(f"{source.place()} has two rows named {twice}. Rename one.")
            text = text.T.reset_index(names=corner)
        self.source, self.account = source, source.account
        self.text, self.transposed = text, transposed
        self.columns = [str(column) for column in text.columns]
        self._ranks = {column: ranks(column) for column in self.columns}

    def headed(self, *meanings: Meaning) -> list[str]:
        """As `Table.columns_for`, but by the headings alone."""
        return by_rank(self._ranks, meanings)

    def pick(self, given: str | None, *meanings: Meaning) -> str | None:
        """The user's column, or else the first of those meanings that is not empty."""
        if given is None:
            return next((c for c in self.headed(*meanings) if self.labels(c).notna().any()), None)
        if given == NO_COLUMN:
            return None
        for column in (given, *(c for c in self.columns if name_key(c) == name_key(given))):
            if column in self.columns:
                return column
        raise no_such_column(self.source.place(), given, self.columns)

    def first_names(self, besides: Sequence[str | None]) -> str | None:
        """The first column that could name the rows. Numbers can, in a first column only."""
        first = self.columns[0]
        if (self.text[first] == "").all() and means(first, *IDENTIFIERS):
            return None
        for column in self.columns:
            cells = self.text[column][self.text[column] != ""]
            varied = 2 * cells.nunique() > len(self.text) and not all(map(is_number, cells))
            if varied and column not in besides:
                return column
        numbered = self.text[first].is_unique and self.text[first].str.isdecimal().all()
        return first if numbered and first not in besides else None

    def fill_merged(self, column: str, *, before: str) -> None:
        """Groups that stand left of the names, each given once, were merged cells."""
        cells = Cells.of(self.text[column])
        leads = self.columns.index(column) < self.columns.index(before)
        if leads and merged_cells.are_group_labels(cells):
            self.text[column] = cells.filled_down().tolist()
            self.account.notes.append(
                f"Each {quoted(column)} also stands for the empty cells under it."
            )

    def is_counter(self, column: str) -> bool:
        """Whether a column only numbers the rows, as R's and pandas' exports do."""
        cells = self.text[column]
        if not (cells.str.fullmatch(r"\d{1,5}").all() and cells.is_unique):
            return False
        is_unheaded = bool(re.fullmatch(r"column \d+|Unnamed: \d+", column))
        return is_unheaded or int(cells.astype(int).max()) <= len(cells)

    def labels(self, column: str) -> "pd.Series[str]":
        """A column of labels such as tissues, where "unknown" must not become a group."""
        cells = self.text[column].str.replace(r"[\s\xa0]+", " ", regex=True).str.strip()
        return cells.mask(cells.map(is_missing).astype(bool) | (cells.str.lower() == "unknown"))

    def table(
        self,
        names: str,
        noun: str,
        labels: dict[str, str | None],
        lists: dict[str, pd.Series],
        used: Sequence[str | None],
    ) -> pd.DataFrame:
        """One row per name: `labels` under new headings, `lists`, and the columns not `used`.

        `lists` holds a list for each row, and comes back as the union over each name's rows.
        """
        columns = {new: self.labels(old) for new, old in labels.items() if old is not None}
        for column in self.columns:
            if column not in (names, *labels.values(), *used) and not self._is_row_number(column):
                reserved = column in labels or column in ("synonyms", "targets", "genes", "ids")
                columns[f"{column} (file)" if reserved else column] = self._typed(column)
        keys = self.text[names].mask(self.text[names] == "")
        if keys.isna().all():
            raise InputError(
                f"{self.source.place(column=names)} is empty. Fill in the names, or choose another."
            )
        if not self.transposed:
            self.source.report(keys.isna().to_numpy(), "no name")
        table = self._merged(pd.DataFrame(columns, index=keys.index), keys, list(labels))
        for heading, members in lists.items():
            table[heading] = _unions(members, keys)
        return table.rename_axis(noun)

    def _is_row_number(self, column: str) -> bool:
        return column in ("column 1", "Unnamed: 0") and self.is_counter(column)

    def _typed(self, column: str) -> pd.Series:
        cells = self.text[column]
        present = [cell for cell in cells.unique() if not is_missing(cell)]
        words = [cell for cell in present if not is_number(cell)]
        if present and not words:
            numbers = self.source.parse_numbers(cells)
            if np.isfinite(numbers[cells.isin(present)]).all():
                return pd.Series(numbers, index=cells.index)
        if words and len(words) * 5 <= len(present):
            self.account.notes.append(
                f"Kept {quoted(column)} as text because of {listed(words, 3)}."
            )
        return cells.mask(cells.str.lower().isin(_MISSING_TEXT))

    def _merged(self, table: pd.DataFrame, keys: pd.Series, warn_of: list[str]) -> pd.DataFrame:
        """Rows of one name become one. A cell on which they disagree is left empty."""
        repeated = sorted(set(keys[keys.duplicated()].dropna()))
        if not repeated or table.columns.empty:
            return table.set_axis(pd.Index(keys))[(keys.notna() & ~keys.duplicated()).to_numpy()]
        self.account.notes.append(
            f"Merged the rows of {listed(repeated, 5)}, leaving cells empty where they differ."
        )
        folded = table.apply(lambda c: c.str.casefold() if c.dtype == "str" else c)
        disputed = folded.groupby(keys).nunique() > 1
        for column in table.columns.intersection(warn_of):
            if names := list(disputed.index[disputed[column]]):
                self.account.warnings.append(
                    f"The file gives more than one {column} for {listed(names, 5)}, so none is "
                    "used. Correct the file to settle it."
                )
        return table.groupby(keys).min().mask(disputed)


def _unions(members: pd.Series, keys: pd.Series) -> pd.Series:
    rows: dict[str, list[list[str]]] = {}
    for key, row in zip(keys.dropna(), members[keys.notna()], strict=True):
        rows.setdefault(key, []).append(row)
    return pd.Series(
        {
            key: list(dict.fromkeys(member for row in sorted(lists) for member in row))
            for key, lists in rows.items()
        },
        dtype=object,
    )
