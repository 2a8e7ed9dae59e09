"""Tables that describe cell lines, drugs and features: named rows of mixed columns."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.errors import AmbiguousFileError, InputError
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts.keys import are_group_labels
from theramark.readers.names.lines import organs_of
from theramark.readers.source import Reading
from theramark.readers.tables.account import reading_of
from theramark.readers.tables.table import Table, by_rank, no_such_column
from theramark.readers.text.likeness import is_line_name
from theramark.readers.text.numbers import is_missing, is_number
from theramark.readers.text.vocabulary import IDENTIFIERS, LINES, Meaning, means, name_key, ranks
from theramark.wording import listed, quoted

_OTHER_IDS = re.compile("rrid|cellosaurus|sanger|cosmic|master", re.IGNORECASE)
_NUMBER_AFTER = re.compile(r"[\W_]*\d+$")
_ONE_TARGET = re.compile(r"[a-z]?[A-Z][A-Za-z\d-]{2,}")
_FAMILY_MEMBERS = re.compile(r"(\w+[A-Z])(\d{1,2}(?:/\d{1,2})+)")

_NO_COLUMN = "(none)"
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
        if given == _NO_COLUMN:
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
        if leads and are_group_labels(cells):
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


def read_samples(table: Table) -> Reading:
    options, account = table.options, table.account
    orientation = account.options["orientation"] = options.orientation or (
        "lines-in-columns" if _fields_run_down(table) else "lines-in-rows"
    )
    cells = Rows(table, transposed=orientation == "lines-in-columns")
    tissue = cells.pick(options.tissue_column or _tissue_column(cells))
    patient = cells.pick(options.patient_column, Meaning.PATIENT)
    naming = _naming_columns(cells, besides=[tissue, patient])
    line = cells.pick(options.line_column) or _best_names(cells, naming)
    if is_line_name(line):
        raise InputError(
            f"{table.place()} starts with the cell line {quoted(line)}, not with a header. "
            'Add a first row that names the columns, such as "cell line, tissue".'
        )
    if tissue is not None:
        cells.fill_merged(tissue, before=line)
    others = [c for c in dict.fromkeys([*naming, *cells.headed(Meaning.LINE_ID)]) if c != line]
    others.sort(key=lambda column: means(column, Meaning.LINE_ID))
    aliases = cells.headed(Meaning.SYNONYMS)
    lists = {"synonyms": _synonyms(cells, others, aliases)} if others or aliases else {}
    labels = {"tissue": tissue, "patient": patient}
    lines = cells.table(line, "cell_line", labels, lists, used=[*others, *aliases])
    if lists:
        lines["synonyms"] = _joined(lines["synonyms"], "|")
        account.notes.append(f"Cell lines are also found by {listed([*others, *aliases])}.")
    if tissue is None and options.tissue_column is None:
        account.warnings.append(
            "No column is headed tissue or the like. Choose it if there is one."
        )
    optional = {"tissue_column": tissue, "patient_column": patient}
    return _reading(cells, lines, required={"line_column": line}, optional=optional)


def read_drugs(table: Table) -> Reading:
    cells, options = Rows(table), table.options
    stems = {column: _NUMBER_AFTER.sub("", column) for column in cells.columns}
    targets = cells.pick(options.targets_column, Meaning.TARGETS)
    if targets is None and options.targets_column is None:
        targets = next(
            (c for c in stems if c != stems[c] and means(stems[c], Meaning.TARGETS)), None
        )
    # "Target 1" goes on in "Target 2".
    numbered = [column for column in stems if targets and stems[column] == stems[targets]]
    if len(numbered) > 1:
        table.account.notes.append(f"The targets are those in {listed(numbered)}.")
    name = cells.pick(options.name_column, Meaning.DRUG, Meaning.NAME)
    name = name or _names_beside(cells, targets)
    ids = [
        c for c in cells.columns if c != name and (means(c, Meaning.DRUG_ID) or c.lower() == "ids")
    ]
    for column in ids:
        cells.text[name] = cells.text[name].mask(cells.text[name] == "", cells.text[column])
    lists = {} if targets is None else {"targets": _targets(cells, numbered)}
    lists |= {"ids": _synonyms(cells, (), ids)} if ids else {}
    mechanism = cells.pick(None, Meaning.MECHANISM)
    drugs = cells.table(
        name, "drug", {"mechanism": mechanism}, lists, used=[*numbered, table.find("ids")]
    )
    for column in lists:
        drugs[column] = _joined(drugs[column], ";" if column == "targets" else "|")
    if targets is None and options.targets_column is None:
        table.account.warnings.append(
            "No column is headed targets or the like. Choose it if there is one."
        )
    return _reading(
        cells, drugs, required={"name_column": name}, optional={"targets_column": targets}
    )


def read_features(table: Table) -> Reading:
    cells, options = Rows(table), table.options
    if (genes := cells.pick(options.gene_column, Meaning.GENE)) is None:
        raise table.must_choose("the gene symbols", "gene_column", cells.columns)
    name = cells.pick(options.name_column) or _feature_names(cells, genes)
    lists = {"genes": _split(cells, genes, r"[;,|/ ]")}
    features = cells.table(name, "feature", {}, lists, used=[genes])
    features["genes"] = _joined(features["genes"], ";")
    required = {"name_column": name, "gene_column": genes}
    return _reading(cells, features, required=required, optional={})


def _tissue_column(cells: Rows) -> str | None:
    """An "origin" may as well be a species or a supplier, so it must name an organ."""
    for column in cells.headed(Meaning.TISSUE):
        labels = set(cells.labels(column).dropna())
        terms = (term for label in labels for term in (label, *re.split(r"[\W_]+", label)))
        if labels and (name_key(column) != "origin" or any(map(organs_of, terms))):
            return column
    return None


def _targets(cells: Rows, columns: Sequence[str]) -> pd.Series:
    rows = zip(*(_split(cells, column, r"[;,|]") for column in columns), strict=True)
    return pd.Series(
        [[name for cell in row for part in cell for name in _targets_in(part)] for row in rows]
    )


def _targets_in(text: str) -> list[str]:
    """Two in "EGFR/ERBB2" and "CDK4/6", but one in "BCR/ABL" and "Na+/K+ ATPase"."""
    if item := re.fullmatch(r"""(?:\[|c\()?(['"])(.*)\1[])]?|\[\]""", text):  # Python's or R's list
        text = item[2] or ""
    if family := _FAMILY_MEMBERS.fullmatch(text):
        return [family[1] + number for number in family[2].split("/")]
    parts = re.split(r"(?<!(?i:BCR))\s*/\s*|\s+(?:and|&|\+)\s+", text.removeprefix("and "))
    return parts if all(map(_ONE_TARGET.fullmatch, parts)) else list(filter(None, [text]))


def _feature_names(cells: Rows, genes: str) -> str:
    """A gene's id names the features only where no probe's does. GEO's platforms head that "ID"."""
    table = cells.source
    named = [c for c in cells.headed(Meaning.FEATURE) if not means(c, Meaning.GENE)]
    own = [c for c in named if not means(c, Meaning.ENTREZ_ID, Meaning.ENSEMBL_ID)]
    is_platform = any(map(table.find, ("GB_ACC", "GB_LIST", "SPOT_ID")))
    ids = table.find("ID")
    if ids and (is_platform or not (own or cells.is_counter(ids))):
        return ids
    return next(iter(own or named), None) or _names_beside(cells, genes)


def _fields_run_down(table: Table) -> bool:
    """Whether "tissue" heads a row, with a cell line in each column."""
    across, down = (
        any(means(name, Meaning.TISSUE, Meaning.PATIENT) for name in names)
        for names in (table.columns[1:], table.head(table.columns[0]))
    )
    return down and not across


def _naming_columns(cells: Rows, besides: Sequence[str | None]) -> list[str]:
    """The columns that hold a name or identifier of each line, the plainest name first."""
    headed = [c for c in cells.headed(*LINES, Meaning.NAME) if not _OTHER_IDS.search(c)]
    headed = [c for c in headed if c not in besides and not cells.is_counter(c)]
    # Beside the names, a column headed "sample" may only say "primary" or "metastasis".
    most = max((_count_names(cells, column) for column in headed), default=0)
    headed = [
        c for c in headed if 2 * _count_names(cells, c) > min(most, (cells.text[c] != "").sum())
    ]
    headed = [c for c in headed if _count_names(cells, c)]
    if (first := cells.first_names(besides)) is None:
        return headed
    leads = first == cells.columns[0] and cells.text[first].is_unique
    return headed if first in headed or (headed and not leads) else [*headed, first]


def _best_names(cells: Rows, naming: Sequence[str]) -> str:
    """The first column that names every row; the one headed "cell line" if there is one."""
    if not naming:
        raise _no_names(cells, "line_column")
    plain = [column for column in naming if ranks(column).get(Meaning.CELL_LINE) == 0]
    return max(naming, key=lambda c: (c in plain, _count_names(cells, c), -cells.columns.index(c)))


def _names_beside(cells: Rows, column: str | None) -> str:
    if (names := cells.first_names([column])) is None:
        raise _no_names(cells, "name_column")
    return names


def _no_names(cells: Rows, option: str) -> InputError:
    return AmbiguousFileError(
        f"{cells.source.place()} has no column with a name for each row; its columns are "
        f"{listed(cells.columns)}. Add the names, or choose the column that holds them.",
        {option: cells.columns},
    )


def _count_names(cells: Rows, column: str) -> int:
    return len(set(cells.text[column]) - {""})


def _synonyms(cells: Rows, names: Sequence[str], aliases: Sequence[str]) -> pd.Series:
    # A spreadsheet writes an identifier column with gaps as 905933.0.
    whole = [
        cells.labels(c).fillna("").str.replace(r"^(\d+)\.0$", r"\1", regex=True) for c in names
    ]
    columns = [column.str.split("|") for column in whole]
    columns += [_split(cells, column, r"[;,|]") for column in aliases]
    rows = zip(*columns, strict=True)
    return pd.Series([[name for cell in row for name in cell if name] for row in rows])


def _split(cells: Rows, column: str, separators: str) -> pd.Series:
    return pd.Series(
        [
            [part for part in map(str.strip, re.split(separators, cell)) if not is_missing(part)]
            for cell in cells.labels(column).fillna("")
        ]
    )


def _joined(lists: pd.Series, separator: str) -> "pd.Series[str]":
    return pd.Series([separator.join(row) or None for row in lists], lists.index, dtype="str")


def _reading(
    cells: Rows, rows: pd.DataFrame, *, required: dict[str, str], optional: dict[str, str | None]
) -> Reading:
    table = cells.source
    account = table.account
    account.choices |= dict.fromkeys(required, cells.columns)
    account.choices |= {option: [_NO_COLUMN, *cells.columns] for option in optional}
    account.options |= required | {name: column or _NO_COLUMN for name, column in optional.items()}
    return reading_of(table.source, table.format, account, rows.sort_index())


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
