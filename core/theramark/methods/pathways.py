"""A pathway's activity in a line: the weighted mean of its genes, each less that gene's mean.

For a line without gaps the genes' means only add a constant, which every model takes out again.
They are there so that a gene which is missing counts as neither high nor low.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from theramark.arrays import FloatArray
from theramark.measure import Measure
from theramark.panel import Layer, Pathways
from theramark.wording import quoted

ACTIVITY = Measure(name="pathway activity")
# A line has no score for a pathway if it lacks more than this share of its weight.
MOST_MISSING = 0.5
_ROUNDING = 1e-9
_NO_LEVELS = {
    "mutation": "mutation calls",
    "copy-number": "copy numbers",
    "dependency": "the effects of knockouts",
    "drug-screen": "drug responses",
    "pathway": "pathways already",
}


def weighted_means(deviations: FloatArray, weights: sparse.csr_array) -> FloatArray:
    """Pathways by lines, from features by lines and pathways by features. Gaps are passed over."""
    sizes, gaps = abs(weights), np.isnan(deviations)
    whole = sizes.sum(axis=1)[:, None]
    if not gaps.any():
        return np.asarray(weights @ deviations / whole)
    lacking = sizes @ gaps.astype(np.float64)
    measured = np.where(lacking <= (MOST_MISSING + _ROUNDING) * whole, whole - lacking, np.nan)
    return np.asarray(weights @ np.where(gaps, 0, deviations) / measured)


def pathway_layer(pathways: Pathways, source: Layer, names: Mapping[str, str]) -> Layer:
    """The `source`'s lines by the pathways that any of them has a score for.

    `names` has the source's own name for each feature of `pathways` that it measures.
    """
    features, weights = pd.Index(list(pathways.features)), _weights(pathways)
    rows = source.values.columns.get_indexer(features.map(lambda name: names.get(name, "")))
    deviations = source.values.to_numpy(np.float64).T[rows]
    deviations[~features.isin(names)] = np.nan
    deviations -= np.array([[feature.mean] for feature in pathways.features.values()])
    if source.is_centred == pathways.source_is_centred:
        scores = weighted_means(deviations, weights)
    else:
        # The stored means are then far from these genes' own, and a gap would move its line.
        own = pd.DataFrame(deviations.T, copy=False).mean().to_numpy()[:, None]
        scores = weighted_means(deviations - own, weights) + weighted_means(own, weights)
    scored = np.flatnonzero(~np.isnan(scores).all(axis=1))
    columns = pd.Index(list(pathways.sets), dtype="str")[scored]
    values = pd.DataFrame(scores[scored].T, source.values.index, columns, copy=False)
    return Layer(values, "pathway", measure=ACTIVITY, pathways=pathways)


def unfit_source(name: str, layer: Layer) -> str | None:
    """Why a mean over the layer's features says nothing of a pathway's activity, if so."""
    if holds := _NO_LEVELS.get(layer.kind, "yes-or-no calls" if layer.scale == "binary" else ""):
        return (
            f"The layer {quoted(name)} holds {holds}, and their mean says nothing of how active a "
            "pathway is. Score pathways from a layer of RNA or protein levels."
        )
    if layer.transform == "none" and layer.scale in ("linear", "counts") and layer.kind != "other":
        return (
            f"The layer {quoted(name)} holds values that are no logarithms, so a pathway's most "
            "abundant gene would decide its score. Read it with a transform such as log2(1+x)."
        )
    return None


def _weights(pathways: Pathways) -> sparse.csr_array:
    place = {feature: at for at, feature in enumerate(pathways.features)}
    each = [pathway.weights for pathway in pathways.sets.values()]
    values = np.array([weight for own in each for weight in own.values()])
    columns = np.array([place[feature] for own in each for feature in own])
    starts = np.cumsum([0, *map(len, each)])
    return sparse.csr_array((values, columns, starts), (len(each), len(place)))
