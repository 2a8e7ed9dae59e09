"""Finds drugs, genes, features and cell lines from a few typed letters."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from theramark.figures.style import explore
from theramark.panel import Panel, targets_of
from theramark.readers.names.drugs import code_names, find_drugs, listed_drugs
from theramark.readers.names.features import known_protein
from theramark.readers.names.matching import listed_synonyms, table_directory
from theramark.runs.feature_names import features_named

Noun = Literal["drug", "gene", "pathway", "feature", "cell line"]
# The order among names that match equally well.
_NOUNS: tuple[Noun, ...] = ("drug", "gene", "cell line", "pathway", "feature")


@dataclass(frozen=True)
class Hit:
    noun: Noun
    name: str
    detail: str
    link: str


class _Entry(NamedTuple):
    noun: Noun
    name: str
    detail: str
    # Synonyms and targets, by which it is found too.
    also: Sequence[str] = ()


@dataclass(frozen=True)
class _Index:
    entries: list[_Entry]
    names: pa.Array
    also: pa.Array
    nouns: np.ndarray[tuple[int], np.dtype[np.int64]]


def search(panel: Panel, text: str, *, only: Noun | None = None, limit: int = 10) -> list[Hit]:
    """Whole names first, then beginnings, then any part, then synonyms and drugs' targets.

    Case and punctuation are ignored, so "skbr" finds SK-BR-3.
    """
    index = _index(panel)
    typed = _keys([text.replace("\n", "")])[0].as_py()
    if not typed:
        return []
    start = pc.find_substring(index.names, typed).to_numpy()
    extra = pc.binary_length(index.names).to_numpy() - len(typed.encode())
    otherwise = pc.match_substring(index.also, typed).to_numpy(zero_copy_only=False)
    closeness = np.select([start < 0, start > 0, extra > 0], [3, 2, 1], 0)
    wanted = (start >= 0) | otherwise
    if only:
        nouns = (only, "pathway") if only == "feature" else (only,)
        wanted &= np.isin(index.nouns, list(map(_NOUNS.index, nouns)))
    found = np.flatnonzero(wanted)
    ranked = found[np.lexsort((extra[found], index.nouns[found], closeness[found]))]
    entries = [index.entries[at] for at in ranked[: 2 * limit]]
    if not entries:
        meant = set(_spelt_otherwise(panel, text.strip()))
        entries = [e for e in index.entries if e[:2] in meant and only in (None, e.noun)]
    hits: dict[str, Hit] = {}
    for noun, name, detail, _ in entries:
        link = _link(noun, name)
        # A feature that bears its gene's name would only repeat the gene.
        hits.setdefault(name + link, Hit(noun, name, detail, link))
    return list(hits.values())[:limit]


def _spelt_otherwise(panel: Panel, name: str) -> Iterator[tuple[Noun, str]]:
    """What the name would be matched to in another file, as NCI-H1975 is to H1975."""
    yield from (("drug", d) for d in find_drugs({name: ()}, listed_drugs(panel.drugs))[name])
    yield from (("cell line", line) for line in table_directory(panel.samples).find(name).rows)
    yield from (("feature", feature) for _, feature in features_named(panel, name))
    yield from (("gene", gene) for gene in known_protein(name))


def _link(noun: Noun, name: str) -> str:
    if noun in ("drug", "pathway"):
        return explore(noun, **{noun: name})
    return explore("line", cell_line=name) if noun == "cell line" else explore("gene", gene=name)


@lru_cache(maxsize=8)
def _index(panel: Panel) -> _Index:
    entries = list(_entries(panel))
    return _Index(
        entries,
        names=_keys([entry.name for entry in entries]),
        also=_keys(["\n".join(entry.also) for entry in entries]),
        nouns=np.array([_NOUNS.index(entry.noun) for entry in entries]),
    )


def _entries(panel: Panel) -> Iterator[_Entry]:
    drugs, lines = listed_drugs(panel.drugs), listed_synonyms(panel.samples)
    for drug, targets in panel.targets.items():
        yield _Entry("drug", drug, ", ".join(targets), [*targets, *drugs[drug], *code_names(drug)])
    for line, tissue in zip(panel.response.index, panel.tissues, strict=True):
        yield _Entry("cell line", line, tissue if "tissue" in panel.samples else "", lines[line])
    layers_of: dict[str, dict[str, None]] = defaultdict(dict)
    for name, layer in panel.layers.items():
        also = _other_names(layer.drugs) if layer.drugs is not None else {}
        for feature in layer.values.columns.tolist():
            noun: Noun = "pathway" if layer.kind == "pathway" else "feature"
            yield _Entry(noun, feature, name, also.get(feature, ()))
            for gene in layer.genes.get(feature, ()):
                layers_of[gene][name] = None
    for gene, layers in layers_of.items():
        yield _Entry("gene", gene, ", ".join(layers))


def _other_names(drugs: pd.DataFrame) -> dict[str, list[str]]:
    """The targets and synonyms of a screen's drugs."""
    targets = targets_of(drugs)
    return {drug: [*targets[drug], *names] for drug, names in listed_drugs(drugs).items()}


def _keys(names: list[str]) -> pa.Array:
    lowered = pc.utf8_lower(pa.array(names, pa.string()))
    return pc.replace_substring_regex(lowered, r"[^\pL\pN\n]+", "")
