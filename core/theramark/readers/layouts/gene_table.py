"""A table of genes with their former symbols and ids, such as HGNC's complete set."""

import re

import pandas as pd

from theramark.errors import InputError
from theramark.readers.source import Reading
from theramark.readers.tables.account import reading_of
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import Meaning
from theramark.wording import counted, joined, listed

_KINDS = {
    "former": Meaning.FORMER_SYMBOL,
    "alias": Meaning.SYNONYMS,
    "ensembl": Meaning.ENSEMBL_ID,
    "entrez": Meaning.ENTREZ_ID,
}
_FORMS = {"ensembl": r"^(ENS[A-Z]*G\d+)(?:\.\d+)?$", "entrez": r"^(\d+)(?:\.0)?$"}
_NOUNS = {"former": "former symbol", "alias": "synonym", "ensembl": "Ensembl id"}
_NOTHING = ("", "NA", "-", "#N/A")


def read_gene_table(table: Table) -> Reading:
    """Only a table that lists former symbols or aliases says which symbols are approved.

    Those then have a row of the kind "approved", whose name is the symbol itself.
    """
    column = table.given("gene_column") or table.column_for(Meaning.GENE)
    others = {kind: found for kind, each in _KINDS.items() if (found := table.column_for(each))}
    # "gene_id" is Ensembl's or Entrez's, as its cells show.
    if (ids := table.find("gene_id")) and ids != column:
        for kind, form in _FORMS.items():
            if any(re.match(form, cell) for cell in table.head(ids)):
                others.setdefault(kind, ids)
    # HGNChelper has a row for each name of a gene: Symbol, and then Approved.Symbol.
    if table.find("Approved.Symbol") and (any_symbol := table.find("symbol")) not in (None, column):
        others.setdefault("alias", any_symbol or "")
    if column is None or not others:
        raise InputError(
            f"{table.place()} is no gene table; its columns are {listed(table.columns)}. A gene "
            'table has "symbol", and "prev_symbol", "alias_symbol", "ensembl_gene_id" or '
            '"entrez_id".'
        )
    symbols = table.text(column)
    usable = ~symbols.isin(_NOTHING)
    if status := table.find("status"):
        usable &= ~table.text(status).str.contains("withdrawn", case=False)
    names = {kind: _names(table.text(heading)[usable], kind) for kind, heading in others.items()}
    if {"former", "alias"} & names.keys():
        names["approved"] = symbols[usable]
    genes = pd.concat(
        pd.DataFrame({"symbol": symbols[each.index], "name": each, "kind": kind})
        for kind, each in names.items()
    )
    genes = genes[(genes["name"] != genes["symbol"]) | (genes["kind"] == "approved")]
    genes = genes.drop_duplicates().sort_values(["symbol", "kind", "name"], ignore_index=True)
    counts = genes["kind"].value_counts()
    if not (held := [kind for kind in others if kind in counts]):
        raise InputError(
            f"{table.place()} gives no gene another name or id in {listed(others.values())}. "
            "Check that it is the file you meant."
        )
    words = [counted(counts[kind], _NOUNS.get(kind, "Entrez id")) for kind in held]
    account = table.account
    account.notes.append(f"Has {joined(words)}.")
    account.options["gene_column"], account.choices["gene_column"] = column, table.columns
    table.report(~usable.to_numpy(), "no symbol, or a withdrawn one")
    unused = [c for c in table.columns if c not in (column, status, *others.values())]
    account.leave_out("column", "not needed to join genes", unused)
    return reading_of(table.source, table.format, account, genes)


def _names(cells: "pd.Series[str]", kind: str) -> "pd.Series[str]":
    """One name a row, under the index of its cell."""
    names = cells.str.split(r"[|,;]", regex=True).explode().astype("str").str.strip()
    if kind in _FORMS:
        return names.str.extract(_FORMS[kind])[0].dropna()
    return names[~names.isin(_NOTHING)]
