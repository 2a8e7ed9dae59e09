"""What a saved group was chosen by: as recorded, or else as the panel's data show."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.explorer.context import Context, Origin
from theramark.explorer.overview.clusters import feature_clusters, response_clusters
from theramark.explorer.overview.layers import component_scores
from theramark.explorer.summaries import layer_summary, standardised
from theramark.methods import outlines
from theramark.methods.association.scan import compare_groups, features_of
from theramark.methods.significance import passes
from theramark.panel import Panel

# A lasso on one drug makes that drug stand out, so only the leading ones are searched for shapes.
_LEADING_DRUGS = 5


def origin_of(context: Context, group: str) -> Origin:
    panel, recorded = context.panel, context.origins.get(group)
    inside = panel.response.index.isin(context.groups[group])
    if not 0 < inside.sum() < len(inside):
        return recorded or Origin()
    if recorded is None:
        return _recognised(panel, inside)
    if _by_the_feature_alone(panel, inside, recorded):
        return Origin(layer=recorded.layer, feature=recorded.feature)
    return recorded


def _by_the_feature_alone(panel: Panel, inside: BoolArray, origin: Origin) -> bool:
    """A lasso on a pair's plot may take one end of the feature, whatever the response."""
    layer = panel.layers.get(origin.layer or "")
    if layer is None or origin.feature not in layer.values or len(origin.drugs) != 1:
        return False
    if origin.drugs[0] not in panel.response:
        return False
    response = panel.response[origin.drugs[0]].to_numpy(np.float64)
    values = layer.values[origin.feature].reindex(panel.response.index).to_numpy(np.float64)
    drawn = ~np.isnan(response + values)
    if not inside[drawn].any():
        return False
    mixed = outlines.beyond_the_cut(np.stack([values, response])[:, drawn], inside[drawn])
    return bool(mixed[0] == 0 and mixed[1] > 0)


def _recognised(panel: Panel, inside: BoolArray) -> Origin:
    """The data that account best for the group. A tie goes to those that are not responses."""
    members = panel.response.index[inside].tolist()
    if is_annotated(panel, inside):
        return Origin()
    feature_mixed, layer, feature = _best_cut(panel, inside)
    if feature_mixed == 0:
        # Many features may share one end, but a mutation's carriers are its own.
        return (
            Origin(layer=layer, feature=feature) if layer_summary(panel, layer).binary else Origin()
        )
    if (clusters := response_clusters(panel)) and clusters.includes(members):
        return Origin(drugs=tuple(clusters.matrix.index))
    continuous = [name for name in panel.layers if not layer_summary(panel, name).binary]
    clustered = {name: found for name in continuous if (found := feature_clusters(panel, name))}
    for name, clusters in clustered.items():
        if clusters.includes(members):
            return Origin(layer=name)
    leading = _differing_drugs(panel, members)
    drug_mixed, by_drug = min(
        _bands(panel, inside, leading), key=lambda band: band[0], default=(np.inf, Origin())
    )
    if drug_mixed < feature_mixed:
        return by_drug
    if outlines.few(feature_mixed, inside.sum(), (~inside).sum()):
        return Origin()
    for name in clustered:
        if _encircled_on_components(panel, inside, name):
            return Origin(layer=name)
    return next(_shapes(panel, inside, leading[:_LEADING_DRUGS]), Origin())


def is_annotated(panel: Panel, inside: BoolArray) -> bool:
    """The group is all lines with some values of a column, such as two tissues."""
    for name in panel.samples:
        values = panel.samples[name]
        # A column of unique names would match any group, so each value needs two lines.
        levels = values[inside].nunique(dropna=False)
        if 2 * levels <= inside.sum() and not values[~inside].isin(values[inside]).any():
            return True
    return False


def _best_cut(panel: Panel, inside: BoolArray) -> tuple[float, str, str]:
    """The feature that best sets the group apart: other lines at its end, layer and name."""
    best = np.inf, "", ""
    for name, values in _layers_holding(panel, inside):
        mixed = outlines.beyond_the_cut(values, inside)
        if mixed.min() < best[0]:
            best = mixed.min(), name, panel.layers[name].values.columns[int(mixed.argmin())]
    return best


def _layers_holding(panel: Panel, inside: BoolArray) -> Iterator[tuple[str, FloatArray]]:
    """Features by the panel's lines, for each layer that has all of the group."""
    for name, layer in panel.layers.items():
        features = features_of(layer)
        at = features.lines.get_indexer(panel.response.index)
        if (at[inside] >= 0).all():
            values = features.values.take(at, axis=1)
            values[:, at < 0] = np.nan
            yield name, values


def _differing_drugs(panel: Panel, members: list[str]) -> list[str]:
    """The drugs that differ most, then the other significant ones. Empty if none is."""
    tests = compare_groups(panel, members).set_index("drug")
    found = tests.index[np.asarray(passes(tests.filter(regex="^q_")).any(axis=1))]
    ranked = tests.filter(regex="^effect").abs().max(axis="columns").nlargest(len(tests)).index
    return [] if found.empty else list(dict.fromkeys([*ranked[:_LEADING_DRUGS], *found]))


def _bands(panel: Panel, inside: BoolArray, drugs: list[str]) -> Iterator[tuple[float, Origin]]:
    """For each response that the group looks picked by, how many other lines it left in between.

    The lines to pick from may have been all, or those with a layer, or those of some tissues.
    """
    if not drugs:
        return
    lines, tissues = panel.response.index, pd.factorize(panel.tissues)[0]
    shown = [np.ones(len(lines), bool), np.isin(tissues, tissues[inside])]
    shown += [lines.isin(panel.lines_in(layer)) for layer in panel.layers]
    choices = np.unique([each for each in shown if each[inside].all()], axis=0)
    responses: dict[tuple[str, ...], pd.Series[float]] = {
        (drug,): panel.response[drug] for drug in drugs
    }
    responses[tuple(panel.response.columns)] = standardised(panel.response).mean(axis="columns")
    for names, response in responses.items():
        values = np.asarray(response, np.float64)
        yield (
            min(outlines.in_the_band(values[at], inside[at]) for at in choices),
            Origin(drugs=names),
        )
        if any(outlines.top_of_each(sign * values, inside, tissues) for sign in (1, -1)):
            yield 0, Origin(drugs=names)


def _encircled_on_components(panel: Panel, inside: BoolArray, layer: str) -> bool:
    scores = component_scores(panel, layer).reindex(panel.response.index).to_numpy().T
    return not np.isnan(scores[:, inside]).any() and any(
        outlines.in_the_band(up, inside) == 0
        or outlines.encircled(up, np.delete(scores, number, axis=0), inside) is not None
        for number, up in enumerate(scores)
    )


def _shapes(panel: Panel, inside: BoolArray, drugs: list[str]) -> Iterator[Origin]:
    """The plots of a drug against another, or against a feature, on which the group is a lasso."""
    responses = {drug: panel.response[drug].to_numpy(np.float64) for drug in drugs}
    for drug, up in responses.items():
        others = panel.response.drop(columns=drug)
        if (row := outlines.encircled(up, others.to_numpy(np.float64).T, inside)) is not None:
            yield Origin(drugs=(drug, others.columns[row]))
    for name, values in _layers_holding(panel, inside) if drugs else ():
        for drug, up in responses.items():
            if outlines.encircled(up, values, inside) is not None:
                yield Origin(drugs=(drug,), layer=name)
