"""Matching the names of features, which differ between sources in punctuation, ids and remarks."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping

from theramark.panel import Layer, LayerKind
from theramark.readers.names.genes import is_gene_id

Genes = Mapping[str, tuple[str, ...]]

_GENE_ID = re.compile(r"\s*(?:\((\d+|ENSG\d+)[\d.]*\)|\|(\d+)|\.\.(\d+)\.)$")
# How well an antibody is validated, in CCLE's and MD Anderson's files; and R's prefix to a digit.
_REMARK = re.compile(r"(?i:[\s_.]+caution)$|[-.][RMG][-.][VCEQ]$|^X(?=\d)")
# A plus, a star and a closing minus say something, as in CD4+, TP53_R213* and CD4-.
_WORD = re.compile(r"[^\W_]+|[+*]|-$")
# KRTAP1-1 is KRTAP1.1, but not KRTAP11.
_OPTIONAL_GAP = re.compile(r"(?<!\d) | (?!\d)")
# Elsewhere a gene has several features: a phospho-site is not the protein, nor one variant another.
_MATCHED_BY_GENE = ("rna", "copy-number")


def feature_key(name: str) -> str:
    """A name without its case, punctuation, gene id and remark on the antibody."""
    return _OPTIONAL_GAP.sub("", _words(name))


def genes_by_name(layer: Layer) -> dict[str, tuple[str, ...]]:
    """Every feature of the layer, with its genes if it has any."""
    return {feature: layer.genes.get(feature, ()) for feature in layer.values.columns.tolist()}


def match_features(ours: Genes, layer: Layer, kind: LayerKind) -> dict[str, str]:
    """The layer's name for each of `ours` that it has. `kind` is that of our own layer.

    The closest spelling wins, and a name that fits two features equally well matches neither.
    """
    theirs = genes_by_name(layer)
    keys: list[Callable[[str, tuple[str, ...]], Hashable]] = [
        lambda name, _: _words(name),
        lambda name, _: feature_key(name),
        lambda name, _: is_gene_id(name) and name.startswith("ENS") and name.partition(".")[0],
        lambda name, genes: (kind in _MATCHED_BY_GENE or _is_whole_gene(name, genes)) and genes,
    ]
    shared = {name: name for name in ours if name in theirs}
    for key in keys:
        taken = set(shared.values())
        if left := _by_unique_key({f: key(f, g) for f, g in ours.items() if f not in shared}):
            right = _by_unique_key({f: key(f, g) for f, g in theirs.items() if f not in taken})
            pairs = ((name, right[common]) for common, name in left.items() if common in right)
            shared |= {name: other for name, other in pairs if not _ids_differ(name, other)}
    return shared


def _is_whole_gene(name: str, genes: tuple[str, ...]) -> bool:
    return is_gene_id(name) or [feature_key(name)] == [feature_key(gene) for gene in genes]


def _words(name: str) -> str:
    bare = _REMARK.sub("", _GENE_ID.sub("", name.strip()))
    return " ".join(_WORD.findall(bare.casefold())) or name


def _by_unique_key(keys: Mapping[str, Hashable]) -> dict[Hashable, str]:
    counts = Counter(keys.values())
    return {key: name for name, key in keys.items() if key and counts[key] == 1}


def _ids_differ(name: str, other: str) -> bool:
    """Whether both end in a number, and not the same one, as "PC (36)" and "PC (38)" do."""
    ids = ["".join(found.groups("")) for n in (name, other) if (found := _GENE_ID.search(n))]
    return len(set(ids)) == 2 and all(map(str.isdigit, ids))
