"""From the names that a reader gives to a panel's drugs and features."""

from collections import defaultdict

from theramark.analyses.names import chosen_names
from theramark.errors import InputError
from theramark.explorer.summaries import per_panel
from theramark.panel import Panel
from theramark.wording import quoted

# A layer's name, and a feature of it.
Feature = tuple[str, str]
_WAY_OUT = "Type part of its name in the search box."


def known_drug(panel: Panel, name: str) -> str:
    if not name:
        raise InputError(f"No drug is named. {_WAY_OUT}")
    if name not in panel.response.columns:
        chosen_names([name], panel.response.columns, "drug")
    return name


def known_feature(panel: Panel, layer: str, feature: str) -> Feature:
    if not (layer and feature):
        raise InputError("A pair needs a drug, a layer and a feature. Open one from a drug's page.")
    chosen_names([layer], panel.layers, "layer")
    if feature not in panel.layers[layer].values.columns:
        raise InputError(f"The layer {quoted(layer)} has no feature {quoted(feature)}. {_WAY_OUT}")
    return layer, feature


def features_named(panel: Panel, name: str) -> list[Feature]:
    """Those of this name in any layer, or the one that "layer: feature" names."""
    layers = panel.layers.items()
    return [(key, name) for key, layer in layers if name in layer.values.columns] or [
        (key, feature)
        for key, layer in layers
        if (feature := name.removeprefix(f"{key}:").strip()) in layer.values.columns
    ]


def features_of_gene(panel: Panel, gene: str) -> list[Feature]:
    """A gene's features, and any feature of that name. Case counts only if it has to."""
    if not gene:
        raise InputError(f"No gene is named. {_WAY_OUT}")
    alike = features_by_name(panel).get(gene.casefold())
    if not alike:
        raise InputError(f"The panel has no gene or feature {quoted(gene)}. {_WAY_OUT}")
    exact = [(k, f) for k, f in alike if gene in (f, *panel.layers[k].genes.get(f, ()))]
    return exact or alike


@per_panel
def features_by_name(panel: Panel) -> dict[str, list[Feature]]:
    """Each feature under its own name and under its genes', in lower case."""
    index = defaultdict(list)
    for key, layer in panel.layers.items():
        for feature in layer.values.columns.tolist():
            for name in {name.casefold() for name in (feature, *layer.genes.get(feature, ()))}:
                index[name].append((key, feature))
    return dict(index)
