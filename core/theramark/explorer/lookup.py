"""From the names that a reader gives to a panel's drugs, features and covariates."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import pandas as pd

from theramark.errors import InputError
from theramark.explorer.summaries import per_panel
from theramark.methods.covariates import column_covariates
from theramark.panel import Panel
from theramark.readers.names.features import feature_key, known_protein
from theramark.runs.names import chosen_drugs, chosen_names
from theramark.wording import quoted

# A layer's name, and a feature of it.
Feature = tuple[str, str]
_WAY_OUT = "Type part of its name in the search box."


def known_drug(panel: Panel, name: str) -> str:
    if not name:
        raise InputError(f"No drug is named. {_WAY_OUT}")
    return chosen_drugs([name], panel)[0]


def known_feature(panel: Panel, layer: str, feature: str) -> Feature:
    if not (layer and feature):
        raise InputError("A pair needs a drug, a layer and a feature. Open one from a drug's page.")
    [layer] = chosen_names([layer], panel.layers, "layer")
    found = _spelt_as(panel, feature, [layer])
    if len(found) != 1:
        raise InputError(f"The layer {quoted(layer)} has no feature {quoted(feature)}. {_WAY_OUT}")
    return found[0]


def features_named(panel: Panel, name: str) -> list[Feature]:
    """Those of this name in any layer, or the one that "layer: feature" names.

    A pathway that shares its name with another feature is found only with its layer.
    """
    found = _spelt_as(panel, name, panel.layers)
    return (
        _without_pathways(panel, found)
        or found
        or [
            feature
            for layer in panel.layers
            if name.startswith(f"{layer}:")
            for feature in _spelt_as(panel, name.removeprefix(f"{layer}:").strip(), [layer])
        ]
    )


def features_of_gene(panel: Panel, gene: str) -> list[Feature]:
    """A gene's features, and any feature of that name. Spelling counts only if it has to."""
    if not gene:
        raise InputError(f"No gene is named. {_WAY_OUT}")
    index = _features_by_key(panel)
    named = index.get(feature_key(gene), [])
    of_protein = [f for symbol in known_protein(gene) for f in index.get(feature_key(symbol), [])]
    # The pathway EGFR is not the gene.
    alike = _without_pathways(panel, named) or _without_pathways(panel, of_protein)
    if not alike:
        raise InputError(f"The panel has no gene or feature {quoted(gene)}. {_WAY_OUT}")
    exact = [(k, f) for k, f in alike if gene in (f, *panel.layers[k].genes.get(f, ()))]
    return exact or list(dict.fromkeys(alike))


def pathways_named(panel: Panel, name: str) -> list[Feature]:
    layers = [key for key, layer in panel.layers.items() if layer.kind == "pathway"]
    if not (found := _spelt_as(panel, name, layers)):
        raise InputError(f"The panel has no pathway {quoted(name)}. {_WAY_OUT}")
    return found


def _without_pathways(panel: Panel, features: Sequence[Feature]) -> list[Feature]:
    return [feature for feature in features if panel.layers[feature[0]].kind != "pathway"]


def _spelt_as(panel: Panel, name: str, layers: Collection[str]) -> list[Feature]:
    if exact := [(layer, name) for layer in layers if name in panel.layers[layer].values.columns]:
        return exact
    key = feature_key(name)
    alike = _features_by_key(panel).get(key, [])
    return [(layer, f) for layer, f in alike if layer in layers and feature_key(f) == key]


@per_panel
def _features_by_key(panel: Panel) -> dict[str, list[Feature]]:
    """Each feature under the key of its own name, and under its genes'."""
    index = defaultdict(list)
    for name, layer in panel.layers.items():
        for feature in layer.values.columns.tolist():
            for key in set(map(feature_key, {feature, *layer.genes.get(feature, ())})):
                index[key].append((name, feature))
    return dict(index)


def feature_covariates(panel: Panel, name: str) -> pd.DataFrame:
    found = features_named(panel, name)
    if not found:
        raise InputError(
            f"The panel has no feature {quoted(name)} to adjust for. Give its whole name, as the "
            "search box shows it."
        )
    values = {f"{feature} ({key})": panel.layers[key].values[feature] for key, feature in found}
    return pd.DataFrame(values).reindex(panel.response.index)


def named_covariates(panel: Panel, names: str | Sequence[str]) -> pd.DataFrame | None:
    """Each name is a column of the cell-line table, or else a feature."""
    parts = [
        column_covariates(panel, name) if name in panel.samples else feature_covariates(panel, name)
        for name in ([names] if isinstance(names, str) else names)
    ]
    return pd.concat(parts, axis="columns") if parts else None
