"""Readings to a panel."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from theramark.assembly.annotate import join_samples
from theramark.assembly.drug_names import of_pairs, with_drug_names
from theramark.assembly.genes import GeneIndex, LayerGenes, approved_targets, layer_genes
from theramark.assembly.growth import with_doubling_times
from theramark.assembly.responses import response_matrix
from theramark.assembly.screens import named_screen
from theramark.panel import Direction, Layer, Panel, Scale
from theramark.readers.layouts.doses.summary import SYNERGY
from theramark.readers.names.features import without_gene_ids
from theramark.readers.names.lines import Directory
from theramark.readers.names.matching import Choices, Match, table_directory
from theramark.readers.names.settling import PanelLines
from theramark.readers.source import Reading, ReadOptions, Understanding


@dataclass(frozen=True, eq=False)
class Assembly:
    """A panel, how its lines were found in each layer and cell-line table, and notes."""

    panel: Panel
    lines: PanelLines
    notes: list[str]
    # The layers that are keyed by gene ids which no gene table has.
    need_gene_table: list[str]
    genes: GeneIndex
    # The response's own, with what the other files make possible, such as GR values.
    understanding: Understanding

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
    response = _as_joined(response)
    options, lines = response.understanding.options, _lines_of(response)
    tables = {f"samples:{number}": reading.table for number, reading in enumerate(samples)}
    own = response.synonyms
    files = (
        {key: table_directory(table) for key, table in tables.items()},
        {name: Directory(layer.table.index, layer.synonyms) for name, layer in layers.items()},
        Directory([line for line in lines if own.get(line)], own),
    )
    found = PanelLines(lines, *files, choices)
    if untested:
        for name, reading in layers.items():
            lines = lines.union(_unclaimed(reading, found.matches[name]))
            found = PanelLines(lines, *files, choices)
    matches, names = [found.matches[key] for key in tables], _other_names(lines, own, layers, found)
    line_table, line_notes = join_samples(lines, list(tables.values()), matches, names)
    if layers and "tissue" not in line_table:
        line_notes.append(
            "No line has a tissue, so markers cannot be told from tissue effects. "
            "Add a cell-line table with a tissue column, such as DepMap's Model.csv."
        )
    drug_tables = [reading.table for reading in drugs]
    response, drug_table, drug_notes = with_drug_names(response, drug_tables)
    if has_wells := options.layout == "doses":
        response = with_doubling_times(response, line_table)
    matrix, notes = response_matrix(response)
    if options.summary in SYNERGY and response.combinations is not None:
        drug_table = of_pairs(drug_table, response.combinations)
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
        response=matrix.reindex(lines),
        higher_is=higher_is,
        layers=built,
        samples=line_table,
        drugs=drug_table,
        doses=response.table if has_wells else None,
        combinations=response.combinations,
        plates=response.plates,
        measure=response.understanding.measure,
        dose_unit=options.dose_unit or "",
        treatment="knockout" if _is_knockouts(response) else "drug",
    )
    gene_notes = [note for name, each in joined.items() for note in each.notes(name)]
    unjoined = [name for name, each in joined.items() if each.needs_table]
    notes += [*line_notes, *drug_notes, *gene_notes]
    return Assembly(panel, found, notes, unjoined, index, response.understanding)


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


def _as_joined(response: Reading | None) -> Reading:
    """Without a response, one of no lines. Knockouts go by their genes' symbols."""
    if response is None:
        nothing = pd.Index([], dtype="str")
        table = pd.DataFrame(index=nothing, columns=nothing, dtype="float64")
        return Reading("response", table, Understanding(format="", options=ReadOptions()))
    if not _is_knockouts(response):
        return response
    symbols = without_gene_ids(response.table.columns.tolist())
    return replace(response, table=response.table.rename(columns=symbols))


def _lines_of(response: Reading) -> "pd.Index[str]":
    """All that have a well, whether or not they have a response."""
    if response.understanding.options.layout != "doses":
        return response.table.index.sort_values()
    tables = (each for each in (response.table, response.combinations) if each is not None)
    lines: set[str] = {line for wells in tables for line in wells["cell_line"].unique()}
    return pd.Index(sorted(lines), name="cell_line").astype("str")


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
