"""From the names that a reader gives to a panel's drugs, features and covariates."""

from collections.abc import Sequence

import pandas as pd

from theramark.errors import InputError
from theramark.methods.covariates import column_covariates
from theramark.panel import Panel
from theramark.runs.feature_names import Feature as Feature
from theramark.runs.feature_names import features_named, gene_features, spelt_as
from theramark.runs.names import chosen_drugs, chosen_names
from theramark.wording import quoted

_WAY_OUT = "Type part of its name in the search box."


def known_drug(panel: Panel, name: str) -> str:
    if not name:
        raise InputError(f"No drug is named. {_WAY_OUT}")
    return chosen_drugs([name], panel)[0]


def known_feature(panel: Panel, layer: str, feature: str) -> Feature:
    if not (layer and feature):
        raise InputError("A pair needs a drug, a layer and a feature. Open one from a drug's page.")
    [layer] = chosen_names([layer], panel.layers, "layer")
    found = spelt_as(panel, feature, [layer])
    if len(found) != 1:
        raise InputError(f"The layer {quoted(layer)} has no feature {quoted(feature)}. {_WAY_OUT}")
    return found[0]


def features_of_gene(panel: Panel, gene: str) -> list[Feature]:
    if not gene:
        raise InputError(f"No gene is named. {_WAY_OUT}")
    if not (found := gene_features(panel, gene)):
        raise InputError(f"The panel has no gene or feature {quoted(gene)}. {_WAY_OUT}")
    return found


def pathways_named(panel: Panel, name: str) -> list[Feature]:
    layers = [key for key, layer in panel.layers.items() if layer.kind == "pathway"]
    if not (found := spelt_as(panel, name, layers)):
        raise InputError(f"The panel has no pathway {quoted(name)}. {_WAY_OUT}")
    return found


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
