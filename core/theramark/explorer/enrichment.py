"""Which gene sets hold more of a list of markers than chance would put there."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.explorer.context import Context
from theramark.explorer.summaries import layer_summary, per_panel
from theramark.figures.comparison import ranked_bars
from theramark.figures.marks import short
from theramark.figures.style import explore, plain
from theramark.methods.enrichment import (
    SMALLEST_SET,
    ChanceLists,
    chance_lists,
    gene_units,
    set_enrichment,
)
from theramark.methods.significance import FALSE_DISCOVERY_RATE, p_text, passes
from theramark.pages.basis import BENJAMINI, n_is
from theramark.pages.page import Chart, Control, Listing, Page, Section, TextControl, View
from theramark.pages.sections import find_link
from theramark.panel import Panel
from theramark.readers.names.features import (
    feature_key,
    former_symbols,
    guessed_genes,
    known_protein,
)
from theramark.readers.read import read_source
from theramark.readers.source import Source
from theramark.runs.names import chosen_names
from theramark.tables import Column
from theramark.wording import Caveat, counted, listed, quoted

logger = logging.getLogger(__name__)

_MOST_BARS = 15
_SUBJECT = "Gene-set enrichment"
_SETS = {
    "gene_set": Column("text", "Gene set"),
    "overlap": Column("integer", "Markers in it"),
    "measured": Column("integer", "Measured genes in it"),
    "fold": Column("number", "Fold", "Markers found, over the number that chance would give"),
    "p_value": Column("number", "p", "It allows for genes that vary together in this layer."),
    "q_value": Column("number", "q"),
    "p_if_independent": Column(
        "number", "Fisher's p", "As most tools give it. Too small for genes that vary together."
    ),
    "genes": Column("text", "Markers"),
}
_NAMES = {"name": Column("text", "Name"), "gene": Column("text", "Counted as")}
_NO_GENE = ""
_ADD_TABLE = "Add an antibody table that gives each one's genes."

_SEPARATOR = re.compile(r"[,;\t]")
_LIKE_A_SYMBOL = re.compile(r"[A-Z][A-Z\d-]+|\S*\d\S*")
_MOST_WORDS_IN_A_NAME = 4


@dataclass(frozen=True)
class _Measured:
    """What each name counts as: a gene, or "A/B" for genes that one feature measures together.

    That is its unit. It is found by case-folded gene, by feature, or by a feature's key.
    """

    genes: dict[str, str]
    features: dict[str, str]
    keys: dict[str, str]

    def read(self, text: str) -> dict[str, str | None]:
        """Each name in the text with its unit: None if it is not recognised, or `_NO_GENE`."""
        names = _split_names(text, lambda name: self._unit(name) is not None)
        return {name: self._unit(name) for name in names}

    def _unit(self, name: str) -> str | None:
        if unit := self.features.get(name) or self.genes.get(name.casefold()):
            return unit
        if (key := feature_key(name)) in self.keys:
            return self.keys[key]
        units = {self.genes.get(gene.casefold()) for gene in known_protein(name)}
        return units.pop() if len(units) == 1 else None


@per_panel
def _measured(panel: Panel, name: str) -> _Measured:
    layer, summary = panel.layers[name], layer_summary(panel, name).features
    # In a layer without genes, such as metabolites, sets can name the features themselves.
    genes_of = {
        feature: layer.genes.get(feature, ()) if layer.genes else (feature,)
        for feature in summary.index[summary["lines"] > 0].tolist()
    }
    units = gene_units(genes_of.values())
    features = {feature: units[genes[0]] for feature, genes in genes_of.items() if genes}
    units |= {old[0]: features[f] for f, old in former_symbols(layer).items() if f in features}
    keys = {feature_key(f): features.get(f, _NO_GENE) for f in genes_of}
    return _Measured({gene.casefold(): unit for gene, unit in units.items()}, features, keys)


# Sorting or paging the results asks for the same lists again.
@lru_cache(maxsize=2)
def _chance(panel: Panel, layer: str, length: int) -> ChanceLists:
    tissues = panel.tissues[panel.lines_in(layer)]
    return chance_lists(
        panel.layers[layer].values, tissues, _measured(panel, layer).features, length
    )


def _test(panel: Panel, layer: str, markers: set[str], gene_sets: pd.DataFrame) -> pd.DataFrame:
    chance = _chance(panel, layer, len(markers))
    return set_enrichment(markers, _measured(panel, layer).genes, gene_sets, chance)


def enrich(
    panel: Panel,
    layer: str,
    markers: str | Iterable[str],
    gene_sets: pd.DataFrame | str | PathLike[str],
) -> pd.DataFrame:
    """Test features or genes for enrichment in gene sets, against the genes that a layer measures.

    `gene_sets` is a GMT file, or a frame with `gene_set` and `gene`. The table has a row for each
    set tested: gene_set, overlap, measured, expected, fold, p_value, q_value, p_if_independent
    (Fisher's, which is too small for genes that vary together) and genes.
    """
    [layer] = chosen_names([layer], panel.layers, "layer")
    if panel.layers[layer].kind == "pathway":
        raise InputError(_holds_pathways(layer))
    if not isinstance(gene_sets, pd.DataFrame):
        path = Path(gene_sets)
        gene_sets = read_source(Source("gene_sets", path, path.name)).table
    text = markers if isinstance(markers, str) else "\n".join(markers)
    found = _measured(panel, layer).read(text)
    if not any(found.values()):
        raise InputError(_none_known(layer, found))
    for warning in _left_out(layer, found):
        logger.warning("%s", warning)
    return _test(panel, layer, set(filter(None, found.values())), gene_sets)


def enrichment_page(context: Context, view: View) -> Page:
    panel, text = context.panel, view.text("markers")
    if not panel.layers:
        verdict = "Enrichment needs measured genes. Add a layer of proteins, RNA or mutations."
        return Page(verdict, subject=_SUBJECT)
    if (asked := view.text("collection")) and asked not in context.gene_sets:
        return _without_gene_sets(f"Your Library has no gene sets called {quoted(asked)}.")
    if not context.gene_sets:
        return _without_gene_sets("Your Library has no gene sets yet, so add a GMT file.")
    # The default must not depend on the names, as the form shows it before any are pasted.
    [layer] = chosen_names([view.text("layer") or next(iter(panel.layers))], panel.layers, "layer")
    collection = view.one("collection", list(context.gene_sets))
    controls: list[Control | TextControl] = [
        TextControl("markers", "Features or genes", text, multiline=True),
        Control.of("layer", "Chosen from the layer", panel.layers, [layer]),
        Control.of("collection", "Gene sets", context.gene_sets, [collection]),
    ]
    advice = "Set names apart by lines, commas or spaces. Several features of a gene count once."
    form = Section("markers", "Markers", advice, controls)
    if panel.layers[layer].kind == "pathway":
        return Page(_holds_pathways(layer), [], [], [form], _SUBJECT)
    measured = _measured(panel, layer)
    found = measured.read(text)
    markers = set(filter(None, found.values()))
    if not found:
        return Page("Paste a list of markers to test for enrichment.", [], [], [form], _SUBJECT)
    if not markers:
        return Page(_none_known(layer, found), [], [], [form], _SUBJECT)
    gene_sets = context.gene_sets[collection]()
    table = _test(panel, layer, markers, gene_sets)
    doubted = _doubted_genes(panel, layer, gene_sets) & markers
    notes: list[str] = [Caveat(note) for note in _left_out(layer, found)]
    if doubted:
        notes.append(
            Caveat(
                f"Taken from antibodies' names, and in no set of {collection}: "
                f"{listed(sorted(doubted))}. If these are not gene symbols, add an antibody table."
            )
        )
    notes.append(
        f"{counted(len(markers), 'gene')} against the {len(set(measured.genes.values())):,} "
        f"measured in {layer}. p allows for genes that vary together there. q is over the "
        f"{counted(len(table), 'set')} with at least {SMALLEST_SET} measured genes."
    )
    noun = "markers"
    if panel.layers[layer].kind == "dependency":
        noun, words = "dependencies", panel.measure.words
        notes.append(
            "A set is enriched in genes that lines depend on, which says nothing of how much they "
            f"are expressed. Test those of {words.high.label} lines and of {words.low.label} "
            "lines apart."
        )
    sections = [form, *_results(table, len(markers)), _names_section(found, doubted)]
    return Page(_verdict(table, collection, noun), notes, sections=sections, subject=_SUBJECT)


def _without_gene_sets(verdict: str) -> Page:
    """Another collection must not stand in for the one that a colleague's address names."""
    own = (
        "Gene sets that a colleague added are theirs alone. If this address is from one, ask for "
        "a share link, or add the same file."
    )
    advice = "A GMT file lists one gene set a row. MSigDB and Reactome publish them."
    section = Section("library", "Gene sets", advice, links={"Open the Library": "/library"})
    return Page(verdict, [own], sections=[section], subject=_SUBJECT)


def _holds_pathways(layer: str) -> str:
    return (
        f"The features of {layer} are pathways, and enrichment needs genes. Choose another layer."
    )


def _none_known(layer: str, found: dict[str, str | None]) -> str:
    if _NO_GENE in found.values():
        return f"No gene is known for these features of {layer}. {_ADD_TABLE}"
    return (
        f"None of these names is a gene measured in {layer}. Check them, or choose another layer."
    )


def _left_out(layer: str, found: dict[str, str | None]) -> Iterator[str]:
    if unknown := [name for name, unit in found.items() if unit is None]:
        yield f"Not measured in {layer}, so left out: {listed(unknown)}."
    if geneless := [name for name, unit in found.items() if unit == _NO_GENE]:
        yield f"No gene is known for {listed(geneless)}, so left out. {_ADD_TABLE}"


def _doubted_genes(panel: Panel, layer: str, gene_sets: pd.DataFrame) -> set[str]:
    """The names of antibodies that stand in for a gene, which no set or other layer bears out."""
    own = panel.layers[layer]
    guessed = {gene for feature, gene in guessed_genes(own).items() if feature != gene}
    if not guessed:
        return set()
    others = (other for other in panel.layers.values() if other.kind != "protein")
    known = {gene for other in others for genes in other.genes.values() for gene in genes}
    return guessed - known - set(gene_sets["gene"].str.upper())


def _verdict(table: pd.DataFrame, collection: str, noun: str) -> str:
    if table.empty:
        return (
            f"No set of {collection} has {SMALLEST_SET} genes that this layer measures. "
            "Check that both use gene symbols, or choose another collection."
        )
    found, tested = int(passes(table["q_value"]).sum()), counted(len(table), "gene set")
    if not found:
        return f"These {noun} were not shown to be enriched in any of {tested}."
    return (
        f"These {noun} are enriched in {found:,} of {tested}, most clearly {table['gene_set'][0]}."
    )


def _results(table: pd.DataFrame, genes: int) -> list[Section]:
    top = table[table["overlap"] > 0].head(_MOST_BARS)
    if top.empty:
        return []
    facts = top[["gene_set", "overlap", "measured", "q_value"]].itertuples(index=False)
    rows = top.assign(
        label=[short(name, 48) for name in top["gene_set"]],
        value=-np.log10(top["p_value"]),
        faint=~passes(top["q_value"]),
        hover=[f"<b>{plain(s)}</b><br>{k} of {n} genes<br>q = {p_text(q)}" for s, k, n, q in facts],
        link=[find_link("sets", name) for name in top["gene_set"]],
    )
    figure = ranked_bars(rows, "−log₁₀ p").update_layout(meta={"min_width": 600})
    caption = f"Green bars have q at most {FALSE_DISCOVERY_RATE}. Click one to see its markers."
    basis = f"{n_is(genes, 'gene')} Overlap tested against lists from random responses. {BENJAMINI}"
    blocks: list[Chart | Listing] = [
        Chart("top-sets", "Most enriched sets", caption, figure, top, basis=basis),
        Listing("sets", "All sets tested", table, _SETS),
    ]
    return [Section("gene-sets", "Gene sets", blocks=blocks)]


def _names_section(found: dict[str, str | None], doubted: set[str]) -> Section:
    ordered = sorted(found.items(), key=lambda item: bool(item[1]))
    words = {None: "not measured", _NO_GENE: "no gene known"}
    words |= {gene: f"{gene}, if that is a gene" for gene in doubted}
    rows = pd.DataFrame([(n, words.get(unit, unit)) for n, unit in ordered], columns=list(_NAMES))
    links = [explore("gene", gene=unit.split("/")[0]) if unit else "" for _, unit in ordered]
    caption = "Genes that one feature measures together, as an antibody may, count as one."
    listing = Listing("names", "How each name was read", rows, _NAMES, caption, links)
    return Section("reading", "Names", blocks=[listing])


def _split_names(text: str, is_known: Callable[[str], bool]) -> list[str]:
    """A feature's own name may hold a comma or a space, so known names are kept whole."""
    rows = [_unquoted(row) for row in text.splitlines()]
    cells = [
        cell
        for row in rows
        for cell in ([row] if is_known(row) else map(_unquoted, _SEPARATOR.split(row)))
        if cell
    ]
    return [name for cell in cells for name in _by_spaces(cell, is_known, alone=len(cells) == 1)]


def _by_spaces(cell: str, is_known: Callable[[str], bool], *, alone: bool) -> list[str]:
    """Among other cells, one such as "p62 Lck ligand" is one unknown name, and not Lck."""
    if is_known(cell):
        return [cell]
    names = list(_longest_names([_unquoted(word) for word in cell.split()], is_known))
    is_list = alone or all(is_known(name) or _LIKE_A_SYMBOL.fullmatch(name) for name in names)
    return names if is_list else [cell]


def _longest_names(words: list[str], is_known: Callable[[str], bool]) -> Iterator[str]:
    start = 0
    while start < len(words):
        longer = range(min(_MOST_WORDS_IN_A_NAME, len(words) - start), 1, -1)
        size = next((n for n in longer if is_known(" ".join(words[start : start + n]))), 1)
        yield " ".join(words[start : start + size])
        start += size


def _unquoted(text: str) -> str:
    return text.strip().strip("\"'")
