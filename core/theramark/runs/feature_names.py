"""From a name that a user types to the features of a panel that it may mean."""

from collections import defaultdict
from collections.abc import Collection
from weakref import WeakKeyDictionary

from theramark.panel import Layer, Panel
from theramark.readers.names.features import feature_key, known_protein

# A layer's name, and a feature of it.
Feature = tuple[str, str]
_indexes: WeakKeyDictionary[Layer, dict[str, list[str]]] = WeakKeyDictionary()


def features_named(panel: Panel, name: str) -> list[Feature]:
    """Those of this name in any layer, or the one that "layer: feature" names.

    A pathway that shares its name with another feature is found only with its layer.
    """
    if found := spelt_as(panel, name, panel.layers):
        return [(k, f) for k, f in found if panel.layers[k].kind != "pathway"] or found
    return [
        feature
        for layer in panel.layers
        if name.startswith(f"{layer}:")
        for feature in spelt_as(panel, name.removeprefix(f"{layer}:").strip(), [layer])
    ]


def gene_features(panel: Panel, gene: str) -> list[Feature]:
    """A gene's features, and any feature of that name. Spelling counts only if it has to."""
    # The pathway EGFR is not the gene.
    layers = [name for name, layer in panel.layers.items() if layer.kind != "pathway"]
    alike = _alike(panel, gene, layers) or [
        feature for symbol in known_protein(gene) for feature in _alike(panel, symbol, layers)
    ]
    exact = [(k, f) for k, f in alike if gene in (f, *panel.layers[k].genes.get(f, ()))]
    return exact or list(dict.fromkeys(alike))


def spelt_as(panel: Panel, name: str, layers: Collection[str]) -> list[Feature]:
    if exact := [(layer, name) for layer in layers if name in panel.layers[layer].values.columns]:
        return exact
    return [(k, f) for k, f in _alike(panel, name, layers) if feature_key(f) == feature_key(name)]


def _alike(panel: Panel, name: str, layers: Collection[str]) -> list[Feature]:
    key = feature_key(name)
    return [(k, f) for k in layers for f in _features_by_key(panel.layers[k]).get(key, [])]


def _features_by_key(layer: Layer) -> dict[str, list[str]]:
    """Each feature under the key of its own name, and under its genes'."""
    if layer not in _indexes:
        index = defaultdict(list)
        for feature in layer.values.columns.tolist():
            for key in set(map(feature_key, {feature, *layer.genes.get(feature, ())})):
                index[key].append(feature)
        _indexes[layer] = dict(index)
    return _indexes[layer]
