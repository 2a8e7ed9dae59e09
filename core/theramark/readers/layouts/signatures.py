"""Gene sets from a table: a row for each set and gene, or a matrix of their weights."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.errors import AmbiguousFileError, Answer, InputError
from theramark.readers.source import Reading
from theramark.readers.tables.account import reading_of
from theramark.readers.tables.table import Table
from theramark.readers.text.numbers import is_missing, is_number
from theramark.readers.text.vocabulary import Meaning, means, name_key
from theramark.wording import counted

NOT_GENE_SETS = (
    "looks like a table, and not like gene sets. Add it as a layer, the response or an annotation "
    "table. A GMT row has a set's name, a description and its genes; a table of sets has the "
    'columns "gene_set" and "gene", and may have "weight".'
)
# The likeliest first. decoupler and DoRothEA write source or tf, target, and weight or mor.
_SETS = ("(?:gs|(?:gene)?set|term|pathway|signature)(?:name)?", "source|tf")
_TARGETS = ("target",)
_WEIGHTS = ("weights?|coef(?:ficient)?s?|mor|loading", "sign|direction", "score|value|log2?fc")
_P_VALUES = ("p(?:val(?:ue)?|adj)?",)
_DIRECTIONS = {"up": 1.0, "+": 1.0, "down": -1.0, "dn": -1.0, "-": -1.0}
_BETWEEN_GENES = r"[,;\s]+"
# More in one signature are the whole genome, as in PROGENy's model before it is cut.
_MOST_GENES = 5000


def is_signature_table(rows: Sequence[Sequence[str]]) -> bool:
    """From a text file's first rows: whether it has such a header, or is a matrix."""
    header, *body = rows
    if not body or len(header) < 2:
        return False
    if _heading(header, _SETS) and _gene_heading(header):
        return True
    cells = [cell for row in body for cell in row[1:] if not is_missing(cell)]
    is_named = means(header[0], Meaning.GENE, Meaning.ENTREZ_ID) or not any(
        is_number(row[0]) for row in body
    )
    numbers = [is_number(cell.replace(",", ".")) for cell in cells]
    return is_named and bool(cells) and all(numbers) and not any(map(is_number, header))


def read_signatures(table: Table) -> Reading:
    sets, genes = _heading(table.columns, _SETS), _gene_heading(table.columns)
    members = _long(table, sets, genes) if sets and genes else _wide(table)
    table.close_account()
    if "weight" in members:
        members = _with_one_weight_each(table, members)
    if members.empty:
        raise table.nothing_left()
    members = members.drop_duplicates().sort_values(["gene_set", "gene"], ignore_index=True)
    return reading_of(table.source, table.format, table.account, members)


def _heading(header: Sequence[str], patterns: Sequence[str]) -> str | None:
    found = (name for each in patterns for name in header if re.fullmatch(each, name_key(name)))
    return next(found, None)


def _gene_heading(header: Sequence[str]) -> str | None:
    kinds = (Meaning.GENE, Meaning.ENTREZ_ID, Meaning.ENSEMBL_ID)
    found = (name for kind in kinds for name in header if means(name, kind))
    return next(found, None) or _heading(header, _TARGETS)


def _long(table: Table, sets: str, genes: str) -> pd.DataFrame:
    weights = table.given("value_column") or _heading(table.columns, _WEIGHTS)
    table.account.use(sets, genes, weights)
    members = pd.DataFrame({"gene_set": table.text(sets), "gene": table.text(genes)})
    missing = list(filter(is_missing, table.cells(genes).names))
    usable = (members["gene_set"] != "") & ~members["gene"].isin(missing)
    table.report(~usable.to_numpy(), "no set or no gene")
    others = [c for c in table.columns if c not in (sets, genes) and table.is_numeric(c)]
    if others:
        table.account.choices["value_column"] = others
    if weights:
        table.account.options["value_column"] = weights
        members["weight"] = _weights_in(table, weights)
        table.report((usable & members["weight"].isna()).to_numpy(), "no weight")
    elif unread := [c for c in others if not table.meanings(c) and not _heading([c], _P_VALUES)]:
        table.account.warnings.append(
            f'Every gene counts alike. If "{unread[0]}" holds weights, name that column "weight".'
        )
    members = members[usable]
    if not members["gene"].str.contains(_BETWEEN_GENES).any():
        return members
    members["gene"] = members["gene"].str.split(_BETWEEN_GENES, regex=True)
    return members.explode("gene").astype({"gene": "str"}).query("gene != ''")


def _weights_in(table: Table, column: str) -> "pd.Series[float]":
    words = table.text(column).str.lower()
    if words.isin([*_DIRECTIONS, ""]).all():
        return words.map(_DIRECTIONS).astype(np.float64)
    return pd.Series(table.numbers(column), words.index)


def _wide(table: Table) -> pd.DataFrame:
    first, *columns = table.columns
    if not columns or not all(table.is_numeric(c) or not table.present(c) for c in columns):
        raise InputError(f"{table.filename} {NOT_GENE_SETS}")
    is_one_list = len(columns) == 1 and _heading(columns, _WEIGHTS) is not None
    if not (is_one_list or table.options.layout == "wide" or _are_weights(table, columns)):
        raise AmbiguousFileError(
            f"{table.filename} {NOT_GENE_SETS}",
            answers=[
                Answer(label="Use it as a layer", role="layer"),
                Answer(label="Read it as the weights of genes", option="layout", value="wide"),
            ],
        )
    table.account.use(*table.columns)
    table.account.options["layout"] = "wide"
    weights = np.column_stack([table.numbers(column) for column in columns])
    rows, places = np.nonzero(np.nan_to_num(weights))
    down = table.text(first).to_numpy()[rows]
    across = np.array([table.source.stem] if is_one_list else columns)[places]
    # Unless the corner says otherwise, the genes are the longer side.
    is_turned = _heading([first], _SETS) or (
        len(columns) > len(table) and not _gene_heading([first])
    )
    sets, genes = (down, across) if is_turned else (across, down)
    members = pd.DataFrame({"gene_set": sets, "gene": genes}, dtype="str")
    return members.assign(weight=weights[rows, places]).query("gene_set != '' and gene != ''")


def _are_weights(table: Table, columns: Sequence[str]) -> bool:
    """Measurements that have both signs are seldom exactly zero, and weights mostly are."""
    values = np.nan_to_num(table.parse_numbers(cell for c in columns for cell in table.head(c)))
    return bool((values < 0).any() and (values == 0).mean() >= 1 / 3)


def _with_one_weight_each(table: Table, members: pd.DataFrame) -> pd.DataFrame:
    weights = members.dropna(subset="weight").groupby(["gene_set", "gene"])["weight"]
    if twice := int((weights.max() > weights.min()).sum()):
        table.account.notes.append(
            f"Where a set gives a gene several weights, their mean is taken: {twice:,} times."
        )
    members = weights.mean().loc[lambda weight: weight != 0].reset_index()
    if (largest := members["gene_set"].value_counts().max()) > _MOST_GENES:
        table.account.warnings.append(
            f"A signature has {counted(largest, 'gene')}, and all of them count. If this is a "
            "whole model, such as PROGENy's, keep each pathway's 100 to 500 most significant."
        )
    return members
