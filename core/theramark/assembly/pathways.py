"""A layer of pathway activity, derived from another layer and gene sets or weighted signatures."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from statistics import fmean

import numpy as np

from theramark.assembly.genes import GeneIndex
from theramark.errors import InputError
from theramark.methods.pathways import pathway_layer, unfit_source
from theramark.methods.screening import without_wild_values
from theramark.panel import Layer, Panel, Pathway, Pathways, SourceFeature
from theramark.readers.names.features import former_symbols, gene_ids, is_gene_id
from theramark.readers.source import Reading
from theramark.readers.tables.account import Account
from theramark.wording import counted, listed, quoted

FEWEST_GENES = 5
_HALF = re.compile(r"(.+?)[_. -](?:(UP)|DN|DOWN)", re.IGNORECASE)
# Each set's genes, with their weights.
_Sets = dict[str, dict[str, float]]


def with_pathways(
    panel: Panel, name: str, source: str, gene_sets: Reading, index: GeneIndex
) -> tuple[Panel, Reading]:
    """The panel with the layer `name`, and `gene_sets` with what became of each set."""
    layer, account = _checked_source(panel, name, source), Account()
    layer, wild = without_wild_values(layer)
    if wild:
        account.notes.append(f"Wild values of {source} were clipped or left out first: {wild:,}.")
    pathways = _define(source, layer, _signed_sets(gene_sets, account), index)
    derived = pathway_layer(pathways, layer, {feature: feature for feature in pathways.features})
    account.leave_out("gene set", f"under {FEWEST_GENES} measured genes", pathways.left_out)
    account.notes.insert(0, _coverage(pathways))
    understood = gene_sets.understanding
    remarks = ("left_out", "notes", "warnings")
    said = {part: [*getattr(understood, part), *getattr(account, part)] for part in remarks}
    return (
        replace(panel, layers={**panel.layers, name: derived}, screening=None),
        replace(gene_sets, understanding=understood.model_copy(update=said)),
    )


def _checked_source(panel: Panel, name: str, source: str) -> Layer:
    if name in panel.layers:
        raise InputError(f"There is a layer {quoted(name)} already. Name the pathways otherwise.")
    if source not in panel.layers:
        raise InputError(
            f"The pathways {quoted(name)} are to be scored from the layer {quoted(source)}, but "
            f"there is none of that name. The layers are: {listed(panel.layers) or 'none'}."
        )
    if reason := unfit_source(source, panel.layers[source]):
        raise InputError(reason)
    return panel.layers[source]


def _signed_sets(gene_sets: Reading, account: Account) -> _Sets:
    members = gene_sets.table
    weights = members["weight"].tolist() if "weight" in members else [1.0] * len(members)
    sets: _Sets = defaultdict(dict)
    names, genes = members["gene_set"].tolist(), members["gene"].tolist()
    for name, gene, weight in zip(names, genes, weights, strict=True):
        sets[name][gene] = weight
    if "weight" in members:
        return sets
    if any("progeny" in name.casefold() for name in sets):
        account.warnings.append(
            "PROGENy's signatures hold genes that fall as a pathway becomes active, and a list "
            "without weights does not say which. A score may then be weak, or even reversed. "
            "Use PROGENy's table of pathway, gene and weight."
        )
    if pairs := list(_pairs(sets)):
        account.notes.append(
            "Each pair of an up and a down set is one pathway, in which the down genes count "
            f"against it: {listed((name for name, _, _ in pairs), 3)}."
        )
    for name, up, down in pairs:
        rising, falling = sets.pop(up), sets.pop(down)
        signs = dict.fromkeys(rising, 1.0) | dict.fromkeys(falling, -1.0)
        sets[name] = {gene: sign for gene, sign in signs.items() if sign > 0 or gene not in rising}
    return sets


def _pairs(names: Collection[str]) -> Iterator[tuple[str, str, str]]:
    """Such as X, X_UP and X_DN, unless a set is called X."""
    ups: dict[str, str] = {}
    downs: dict[str, str] = {}
    for name in names:
        if half := _HALF.fullmatch(name):
            (ups if half[2] else downs)[half[1]] = name
    return (
        (stem, ups[stem], downs[stem]) for stem in sorted((ups.keys() & downs.keys()) - set(names))
    )


def _define(source: str, layer: Layer, sets: _Sets, index: GeneIndex) -> Pathways:
    means = _usable_means(layer)
    # In a layer without genes, such as metabolites, sets can name the features themselves.
    features_of = defaultdict(list)
    for feature in means:
        for gene in layer.genes.get(feature) or (feature,):
            features_of[gene].append(feature)
    genes = _genes_meant({name for own in sets.values() for name in own}, layer, features_of, index)
    scored, left_out = {}, {}
    for name, members in sorted(sets.items()):
        found = {genes[gene]: weight for gene, weight in members.items() if gene in genes}
        weights = _feature_weights(found, features_of)
        # Genes that one antibody measures together count once.
        if (measured := min(len(found), len(weights))) >= FEWEST_GENES:
            scored[name] = Pathway(weights=weights, measured=len(found), listed=len(members))
        else:
            left_out[name] = measured
    if not scored:
        raise InputError(
            f"No gene set has {FEWEST_GENES} genes that the layer {quoted(source)} measures. The "
            f"sets name {listed(next(iter(sets.values())), 3)}; the layer has "
            f"{listed(features_of, 3)}. If these are two kinds of name, add a gene table, such as "
            "HGNC's complete set. Otherwise choose larger sets, or another layer."
        )
    used = sorted({feature for pathway in scored.values() for feature in pathway.weights})
    return Pathways(
        source=source,
        source_kind=layer.kind,
        source_measure=layer.measure,
        source_is_centred=layer.is_centred,
        features={f: SourceFeature(genes=layer.genes.get(f, ()), mean=means[f]) for f in used},
        sets=scored,
        left_out=left_out,
    )


def _usable_means(layer: Layer) -> dict[str, float]:
    """Of the features that at least half of the layer's lines have."""
    matrix = layer.values.to_numpy(np.float64).T
    known = ~np.isnan(matrix)
    counts = known.sum(axis=1)
    means = matrix.sum(axis=1, where=known) / np.maximum(counts, 1)
    usable = 2 * counts >= max(known.any(axis=0).sum(), 1)
    return dict(zip(layer.values.columns[usable].tolist(), means[usable].tolist(), strict=True))


def _genes_meant(
    names: Iterable[str], layer: Layer, measured: Mapping[str, object], index: GeneIndex
) -> dict[str, str]:
    """The measured gene that each name of the sets stands for, if any."""
    renamed = {f: genes for f, genes in layer.genes.items() if len(genes) == 1 and f not in genes}
    former = former_symbols(replace(layer, genes=renamed))
    others = {old[0]: renamed[feature][0] for feature, old in former.items()}
    others |= {known: renamed[feature][0] for feature, known in gene_ids(list(renamed)).items()}
    spelt = {name.casefold(): gene for name, gene in others.items()}
    spelt |= {gene.casefold(): gene for gene in measured}

    def meant(name: str) -> str | None:
        if name in measured:
            return name
        key = name.partition(".")[0] if is_gene_id(name) else name
        found = index.by_id(key) if is_gene_id(name) else index.by_symbol(name)
        approved = min(found).casefold() if len(found) == 1 else ""
        return spelt.get(key.casefold()) or spelt.get(approved)

    return {name: gene for name in names if (gene := meant(name)) and gene in measured}


def _feature_weights(
    genes: Mapping[str, float], features_of: Mapping[str, list[str]]
) -> dict[str, float]:
    """A gene's features share its weight, and a feature of several genes takes their mean."""
    plain = {f: weight for gene, weight in genes.items() for f in features_of[gene]}
    if len(plain) == len(genes) == sum(len(features_of[gene]) for gene in genes):
        return plain
    shares = defaultdict(list)
    for gene, weight in genes.items():
        for feature in features_of[gene]:
            shares[feature].append(weight / len(features_of[gene]))
    return {feature: weight for feature, own in shares.items() if (weight := fmean(own))}


def _coverage(pathways: Pathways) -> str:
    share = np.median([each.measured / each.listed for each in pathways.sets.values()])
    return (
        f"Scored {counted(len(pathways.sets), 'pathway')} from {pathways.source}, which measures "
        f"{share:.0%} of a typical one's genes."
    )
