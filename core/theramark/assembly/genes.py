"""The genes of a layer's features, as approved symbols where a gene table gives them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from theramark.readers.names.features import gene_ids, genes_from_names, is_gene_id
from theramark.readers.source import Reading
from theramark.wording import counted, joined, listed


class GeneIndex:
    """From former symbols and ids to approved symbols. A lookup gives all that a name may be."""

    def __init__(self, tables: Sequence[pd.DataFrame]) -> None:
        self._by_kind: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        self.approved: set[str] = set()
        for table in tables:
            columns = (table[column].tolist() for column in ("symbol", "name", "kind"))
            for symbol, name, kind in zip(*columns, strict=True):
                self._by_kind[kind][name.upper()].add(symbol)
                if kind == "approved":
                    self.approved.add(symbol)

    def by_symbol(self, name: str, *, aliases: bool = True) -> set[str]:
        """A symbol that was once approved outranks the same word as another gene's alias."""
        if name in self.approved:
            return {name}
        kinds = ["approved", "former", "alias"] if aliases else ["approved", "former"]
        return self._first(name, kinds)

    def by_id(self, identifier: str) -> set[str]:
        # A table of ids has the symbols of its own day.
        return set(map(self._current, self._first(identifier, ["ensembl", "entrez"])))

    def _current(self, symbol: str) -> str:
        found = self.by_symbol(symbol)
        return min(found) if len(found) == 1 else symbol

    def _first(self, name: str, kinds: Iterable[str]) -> set[str]:
        found = (self._by_kind[kind].get(name.upper()) for kind in kinds)
        return next(filter(None, found), set())


@dataclass
class LayerGenes:
    """Each feature's genes, and what the gene tables did for them."""

    features: int
    index: GeneIndex
    # The layer's own symbols. A name is never changed to one of them, which is another gene here.
    taken: set[str]
    genes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    by_id: set[str] = field(default_factory=set)
    # The features that were joined by a symbol that is not the approved one, and those symbols.
    by_former: set[str] = field(default_factory=set)
    renamed: dict[str, str] = field(default_factory=dict)
    unclear: set[str] = field(default_factory=set)
    unknown_ids: list[str] = field(default_factory=list)

    def join(self, feature: str, name: str, own_id: str | None, *, aliases: bool) -> str | None:
        """The approved symbol, or else the name as it is. An id that leads nowhere is no gene."""
        if name in self.index.approved:
            return name
        identifier = name.partition(".")[0] if is_gene_id(name) else own_id
        if identifier and len(genes := self.index.by_id(identifier)) == 1:
            if (gene := min(genes)) != name:
                self.by_id.add(feature)
                self.renamed[name] = gene
            return gene
        if is_gene_id(name):
            return None
        genes = self.index.by_symbol(name, aliases=aliases)
        if len(genes) == 1 and genes.isdisjoint(self.taken):
            self.by_former.add(feature)
            self.renamed[name] = min(genes)
            return min(genes)
        if genes:
            self.unclear.add(name)
        return name

    def notes(self, layer: str) -> list[str]:
        ways = {"by id": self.by_id, "by a former symbol": self.by_former - self.by_id}
        notes = []
        if counts := [f"{len(found):,} {way}" for way, found in ways.items() if found]:
            notes.append(
                f"Of {counted(self.features, 'feature')} in {layer}, the gene table joined "
                f"{joined(counts)}."
            )
        if self.unknown_ids and not self.needs_table:
            notes.append(
                f"No gene is known for {counted(len(self.unknown_ids), 'id')} in {layer}: "
                f"{listed(self.unknown_ids, 3)}."
            )
        if self.unclear:
            notes.append(
                f"These names in {layer} may each be one of several genes, and are left as they "
                f"are: {listed(sorted(self.unclear), 5)}."
            )
        return notes

    @property
    def needs_table(self) -> bool:
        return not self.by_id and 2 * len(self.unknown_ids) > self.features


def layer_genes(layer: Reading, described: Sequence[Reading], index: GeneIndex) -> LayerGenes:
    """A features table outranks the layer's gene column, which outranks a feature's name."""
    kind, features = layer.understanding.options.kind or "other", layer.table.columns
    stated = dict(layer.genes)
    for reading in reversed(described):
        cells = reading.table["genes"].dropna()
        for feature, symbols in cells[cells.index.isin(features) & (cells != "")].items():
            stated[str(feature)] = tuple(symbols.split(";"))
    written, ids = genes_from_names(features, kind) | stated, gene_ids(features.tolist())
    taken = {gene for genes in written.values() for gene in genes} if kind != "protein" else set()
    found = LayerGenes(len(features), index, taken)
    for feature in features.tolist():
        keyed = feature in ids and (feature.isdecimal() or not ids[feature].isdecimal())
        names = written.get(feature) or ([ids[feature]] if keyed else [])
        # An id overrules the symbol beside it only where that is known not to be approved.
        own_id = ids.get(feature) if len(names) == 1 and index.approved else None
        # An antibody's nickname, such as RAF, may be an unrelated gene's alias.
        aliases = kind != "protein" or feature in stated or feature in names
        genes = [found.join(feature, name, own_id, aliases=aliases) for name in names]
        if known := tuple(dict.fromkeys(filter(None, genes))):
            found.genes[feature] = known
        elif names:
            found.unknown_ids.append(feature)
    return found


def approved_targets(targets: str, index: GeneIndex, renamed: Mapping[str, str]) -> str:
    """Aliases count only as a layer used them, as a target may be a family such as MEK or RAF."""

    def approved(target: str) -> str:
        genes = index.by_symbol(target, aliases=False) or index.by_id(target)
        return min(genes) if len(genes) == 1 else renamed.get(target, target)

    return ";".join(dict.fromkeys(approved(target.strip()) for target in targets.split(";")))
