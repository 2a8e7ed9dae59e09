"""Finds drugs, genes, features and cell lines from a few typed letters."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from theramark.figures.style import explore
from theramark.panel import Panel

Noun = Literal["drug", "gene", "feature", "cell line"]
# The order among names that match equally well.
_NOUNS: tuple[Noun, ...] = ("drug", "gene", "cell line", "feature")


@dataclass(frozen=True)
class Hit:
    noun: Noun
    name: str
    detail: str
    link: str


@dataclass(frozen=True)
class _Index:
    # Each entry's noun, name, detail, and the name whose page it leads to.
    entries: list[tuple[Noun, str, str, str]]
    names: pa.Array
    details: pa.Array
    nouns: np.ndarray[tuple[int], np.dtype[np.int64]]


def search(panel: Panel, text: str, *, only: Noun | None = None, limit: int = 10) -> list[Hit]:
    """Whole names first, then beginnings, then any part, then drugs by their targets.

    Case and punctuation are ignored, so "skbr" finds SK-BR-3.
    """
    index = _index(panel)
    typed = _keys([text])[0].as_py()
    if not typed:
        return []
    start = pc.find_substring(index.names, typed).to_numpy()
    extra = pc.binary_length(index.names).to_numpy() - len(typed.encode())
    by_target = pc.match_substring(index.details, typed).to_numpy(zero_copy_only=False)
    closeness = np.select([start < 0, start > 0, extra > 0], [3, 2, 1], 0)
    wanted = (start >= 0) | by_target
    if only:
        wanted &= index.nouns == _NOUNS.index(only)
    found = np.flatnonzero(wanted)
    ranked = found[np.lexsort((extra[found], index.nouns[found], closeness[found]))]
    hits: dict[str, Hit] = {}
    for noun, name, detail, leads_to in (index.entries[at] for at in ranked[: 2 * limit]):
        link = _link(noun, leads_to)
        # A feature that bears its gene's name would only repeat the gene.
        hits.setdefault(name + link, Hit(noun, name, detail, link))
    return list(hits.values())[:limit]


def _link(noun: Noun, name: str) -> str:
    if noun == "drug":
        return explore("drug", drug=name)
    return explore("line", cell_line=name) if noun == "cell line" else explore("gene", gene=name)


@lru_cache(maxsize=8)
def _index(panel: Panel) -> _Index:
    entries = list(_entries(panel))
    return _Index(
        entries,
        names=_keys([name for _, name, _, _ in entries]),
        details=_keys([detail if noun == "drug" else "" for noun, _, detail, _ in entries]),
        nouns=np.array([_NOUNS.index(noun) for noun, _, _, _ in entries]),
    )


def _entries(panel: Panel) -> Iterator[tuple[Noun, str, str, str]]:
    for drug, targets in panel.targets.items():
        yield "drug", drug, ", ".join(targets), drug
    for line, tissue in zip(panel.response.index, panel.tissues, strict=True):
        yield "cell line", line, tissue if "tissue" in panel.samples else "", line
    layers_of: dict[str, dict[str, None]] = defaultdict(dict)
    for name, layer in panel.layers.items():
        for feature in layer.values.columns.tolist():
            genes = layer.genes.get(feature, ())
            yield "feature", feature, name, genes[0] if genes else feature
            for gene in genes:
                layers_of[gene][name] = None
    for gene, layers in layers_of.items():
        yield "gene", gene, ", ".join(layers), gene


def _keys(names: list[str]) -> pa.Array:
    lowered = pc.utf8_lower(pa.array(names, pa.string()))
    return pc.replace_substring_regex(lowered, r"[^\pL\pN]+", "")
