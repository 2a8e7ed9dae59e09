"""The names of a screen's knockouts or drugs, and what the drug tables say of those drugs."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from theramark.assembly.annotate import join_drugs, name_drugs
from theramark.panel import Layer
from theramark.readers.names.drugs import synonym_columns
from theramark.readers.names.features import without_gene_ids
from theramark.wording import counted


def named_screen(
    name: str, layer: Layer, tables: Sequence[pd.DataFrame]
) -> tuple[Layer, list[str]]:
    """The layer with symbols for its knockouts or names for its drugs, and notes."""
    features = layer.values.columns.sort_values().tolist()
    if layer.kind == "dependency":
        symbols = without_gene_ids(features)
        genes = {symbols.get(feature, feature): own for feature, own in layer.genes.items()}
        return replace(layer, values=layer.values.rename(columns=symbols), genes=genes), []
    if layer.kind != "drug-screen":
        return layer, []
    named = name_drugs(features, tables)
    values = layer.values.rename(columns={id: drug.name for id, drug in named.items()})
    rows = {drug.name: drug.row for drug in named.values()}
    drugs, _ = join_drugs(values.columns.sort_values(), tables, rows)
    # The other columns are of no use here, and would travel with the layer.
    drugs = drugs[[*drugs.columns.intersection(["targets", "mechanism"]), *synonym_columns(drugs)]]
    notes = []
    if known := int(drugs.notna().any(axis="columns").sum()):
        notes.append(
            f"The drug table describes {known:,} of {counted(len(drugs), 'drug')} in {name}."
        )
    if 2 * values.columns.str.startswith("BRD").sum() > len(features):
        notes.append(f"Drugs in {name} go by Broad ids. A drug table with those ids names them.")
    return replace(layer, values=values, drugs=drugs if known else None), notes
