"""A response's drugs under the names of a drug table, and what that table says of their pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from theramark.assembly.annotate import join_drugs, name_drugs
from theramark.methods.synergy.blocks import pair_names
from theramark.readers.source import Reading
from theramark.wording import counted

_NAMING = ["drug", "partner"]


def with_drug_names(
    response: Reading, tables: Sequence[pd.DataFrame]
) -> tuple[Reading, pd.DataFrame, list[str]]:
    """The response with names in place of drug ids; a row for each of its drugs; and notes."""
    drugs = _drugs_of(response)
    named, notes = name_drugs(drugs, tables), []
    if names := {identifier: drug.name for identifier, drug in named.items()}:
        has_wells = response.understanding.options.layout == "doses"
        combinations, plates = response.combinations, response.plates
        response = replace(
            response,
            table=_renamed(response.table, names)
            if has_wells
            else response.table.rename(columns=names),
            combinations=None if combinations is None else _renamed(combinations, names),
            plates=None if plates is None else _renamed(plates, names),
        )
        notes.append(f"The drug table gave names to {counted(len(names), 'drug')} known by id.")
    elif 2 * sum(drug.startswith("BRD") for drug in drugs) > len(drugs):
        notes.append("Drugs go by Broad ids. A drug table with those ids gives them names.")
    rows = {drug.name: drug.row for drug in named.values()}
    index = pd.Index(sorted(names.get(drug, drug) for drug in drugs), dtype="str")
    table, table_notes = join_drugs(index, tables, rows)
    return response, table, notes + table_notes


def _drugs_of(response: Reading) -> list[str]:
    if response.understanding.options.layout != "doses":
        return sorted(response.table.columns.tolist())
    drugs = set(response.table["drug"].unique())
    if response.combinations is not None:
        drugs.update(*(response.combinations[column].unique() for column in _NAMING))
    return sorted(drugs)


def _renamed(wells: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    columns = (wells[column] for column in _NAMING if column in wells)
    return wells.assign(
        **{str(own.name): own.map(names).astype("str").fillna(own) for own in columns}
    )


def of_pairs(drugs: pd.DataFrame, combinations: pd.DataFrame) -> pd.DataFrame:
    """A row for each pair, with the targets and mechanisms of both of its drugs."""
    pairs = combinations[_NAMING].drop_duplicates()
    rows = pd.DataFrame(index=pd.Index(pair_names(pairs)))
    for column, separator in (("targets", ";"), ("mechanism", " + ")):
        if column in drugs:
            sides = (pairs[side].map(drugs[column]).fillna("") for side in _NAMING)
            both = (separator.join(each).split(separator) for each in zip(*sides, strict=True))
            merged = [separator.join(dict.fromkeys(filter(None, each))) or None for each in both]
            rows[column] = pd.Series(merged, rows.index, dtype="str")
    return rows
