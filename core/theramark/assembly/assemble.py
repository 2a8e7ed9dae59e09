"""Readings to a panel."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from theramark.assembly.annotate import join_drugs, join_samples, name_drugs
from theramark.assembly.genes import GeneIndex, LayerGenes, approved_targets, layer_genes
from theramark.assembly.responses import summarise
from theramark.assembly.screens import named_screen
from theramark.measure import Measure
from theramark.panel import Direction, Layer, Panel, Scale
from theramark.readers.names.features import without_gene_ids
from theramark.readers.names.lines import Directory
from theramark.readers.names.matching import Choices, Match, table_directory
from theramark.readers.names.settling import PanelLines
from theramark.readers.source import Reading
from theramark.wording import counted


@dataclass(frozen=True, eq=False)
class Assembly:
    """A panel, how its lines were found in each layer and cell-line table, and notes."""

    panel: Panel
    lines: PanelLines
    notes: list[str]
    # The layers that are keyed by gene ids which no gene table has.
    need_gene_table: list[str]
    genes: GeneIndex

    @property
    def matches(self) -> dict[str, list[Match]]:
        return self.lines.matches


def assemble(
    *,
    response: Reading | None,
    higher_is: Direction,
    layers: Mapping[str, Reading],
    samples: Sequence[Reading] = (),
    drugs: Sequence[Reading] = (),
    features: Sequence[Reading] = (),
    genes: Sequence[Reading] = (),
    choices: Mapping[str, Choices] = {},
    untested: bool = False,
) -> Assembly:
    """Join readings under the response's names for the cell lines.

    `choices`, like the matches, is keyed by layer name and by "samples:0", "samples:1" and so on.
    Each maps a line of the response to its name in that file, or to None for no match; those
    under "response" hold in every file. With `untested`, the layers' other lines join the panel,
    without responses.
    """
    matrix, doses, notes = _response_matrix(response)
    tables = {f"samples:{number}": reading.table for number, reading in enumerate(samples)}
    own = response.synonyms if response else {}
    files = (
        {key: table_directory(table) for key, table in tables.items()},
        {name: Directory(layer.table.index, layer.synonyms) for name, layer in layers.items()},
        Directory([line for line in matrix.index if own.get(line)], own),
    )
    lines = matrix.index.sort_values()
    found = PanelLines(lines, *files, choices)
    if untested:
        for name, reading in layers.items():
            lines = lines.union(_unclaimed(reading, found.matches[name]))
            matrix, found = matrix.reindex(lines), PanelLines(lines, *files, choices)
    matches, names = [found.matches[key] for key in tables], _other_names(lines, own, layers, found)
    line_table, line_notes = join_samples(lines, list(tables.values()), matches, names)
    if layers and "tissue" not in line_table:
        line_notes.append(
            "No line has a tissue, so markers cannot be told from tissue effects. "
            "Add a cell-line table with a tissue column, such as DepMap's Model.csv."
        )
    drug_tables = [reading.table for reading in drugs]
    matrix, doses, drug_table, drug_notes = _with_drugs(matrix, doses, drug_tables)
    index = GeneIndex([reading.table for reading in genes])
    joined = {name: layer_genes(layer, features, index) for name, layer in layers.items()}
    built = {}
    for name, reading in layers.items():
        layer = _layer(reading, found.matches[name], joined[name])
        built[name], screen_notes = named_screen(name, layer, drug_tables)
        drug_notes += screen_notes
    renamed = {old: new for each in joined.values() for old, new in each.renamed.items()}
    for table in (drug_table, *(layer.drugs for layer in built.values())):
        if genes and table is not None and "targets" in table:
            targets = table["targets"].dropna().map(lambda t: approved_targets(t, index, renamed))
            table["targets"] = targets.astype("str")
    panel = Panel(
        response=matrix,
        higher_is=higher_is,
        layers=built,
        samples=line_table,
        drugs=drug_table,
        doses=doses,
        combinations=response.combinations if response else None,
        plates=response.plates if response else None,
        measure=response.understanding.measure if response else Measure(),
        dose_unit=(response.understanding.options.dose_unit or "") if response else "",
        treatment="knockout" if response and _is_knockouts(response) else "drug",
    )
    gene_notes = [note for name, each in joined.items() for note in each.notes(name)]
    unjoined = [name for name, each in joined.items() if each.needs_table]
    return Assembly(panel, found, [*notes, *line_notes, *drug_notes, *gene_notes], unjoined, index)


def _unclaimed(layer: Reading, matches: Sequence[Match]) -> "pd.Index[str]":
    """The rows that are not, and cannot be, any of the matched lines."""
    claimed = {found.match for found in matches}
    claimed |= {candidate.name for found in matches for candidate in found.candidates}
    return layer.table.index[~layer.table.index.isin(claimed)]


def _other_names(
    lines: "pd.Index[str]",
    own: Mapping[str, Sequence[str]],
    layers: Mapping[str, Reading],
    found: PanelLines,
) -> Iterator[tuple[str, str]]:
    """Each line with the names that the response, the layers and the user give it."""
    yield from ((line, name) for line in lines for name in own.get(line, ()))
    for key, layer in layers.items():
        for match in found.matches[key]:
            if match.match is not None and (names := layer.synonyms.get(match.match)):
                yield from ((match.line, name) for name in (match.match, *names))
    yield from ((line, name) for line, name in found.answers.items() if name)


def _with_drugs(
    matrix: pd.DataFrame, doses: pd.DataFrame | None, tables: Sequence[pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame | None, pd.DataFrame, list[str]]:
    """The response and doses with names in place of drug ids; the drugs' table; and notes."""
    named = name_drugs(matrix.columns.sort_values().tolist(), tables)
    notes = []
    if names := {identifier: drug.name for identifier, drug in named.items()}:
        matrix = matrix.rename(columns=names)
        if doses is not None:
            doses = doses.assign(drug=doses["drug"].map(lambda drug: names.get(drug, drug)))
        notes.append(f"The drug table gave names to {counted(len(names), 'drug')} known by id.")
    elif 2 * sum(drug.startswith("BRD") for drug in matrix.columns) > matrix.shape[1]:
        notes.append("Drugs go by Broad ids. A drug table with those ids gives them names.")
    rows = {drug.name: drug.row for drug in named.values()}
    table, table_notes = join_drugs(matrix.columns.sort_values(), tables, rows)
    return matrix, doses, table, notes + table_notes


def _response_matrix(
    response: Reading | None,
) -> tuple[pd.DataFrame, pd.DataFrame | None, list[str]]:
    if response is None:
        nothing = pd.Index([], dtype="str")
        return pd.DataFrame(index=nothing, columns=nothing, dtype="float64"), None, []
    options = response.understanding.options
    if _is_knockouts(response):
        symbols = without_gene_ids(response.table.columns.tolist())
        return response.table.rename(columns=symbols), None, []
    if options.layout != "doses":
        return response.table, None, []
    matrix, notes = summarise(response.table, options.summary or "active_area")
    return matrix, response.table, notes


def _is_knockouts(response: Reading) -> bool:
    return response.understanding.options.kind == "dependency"


def _layer(reading: Reading, matches: Sequence[Match], joined: LayerGenes) -> Layer:
    options = reading.understanding.options
    # A screen is read as a response, which has no scale.
    is_plain = options.transform != "none" or not reading.understanding.measure.log
    unstated: Scale = "linear" if options.higher_is and is_plain else "log-ratio"
    return Layer(
        # Only the index is new: the values may be memory-mapped and shared between panels.
        values=reading.table.set_axis(_renamed(reading.table.index, matches)),
        kind=options.kind or "other",
        scale=options.scale or unstated,
        transform=options.transform or "none",
        genes=joined.genes,
        measure=reading.understanding.measure,
        higher_is=options.higher_is,
    )


def _renamed(rows: "pd.Index[str]", matches: Sequence[Match]) -> "pd.Index[str]":
    """Matched rows take their line's name. No other row may be mistaken for a line."""
    names = {found.match: found.line for found in matches if found.match is not None}
    lines = {found.line for found in matches}
    taken = lines.union(rows)
    for row in sorted(lines.intersection(rows) - names.keys()):
        name = row
        while name in taken:
            name += " (unmatched)"
        names[row] = name
        taken.add(name)
    return pd.Index([names.get(row, row) for row in rows], dtype="str", name="cell_line")
