"""How much each layer moves a drug's predictions, and so what a line loses by lacking features."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.models.fitted import Fitted


def layer_spreads(
    predict: Callable[[FloatArray], FloatArray],
    training: FloatArray,
    layers: Mapping[str, IntArray],
    held_out_sd: "pd.Series[float]",
) -> pd.DataFrame:
    """Drugs by layers: the SD of the layer's part in a prediction, in the response's units.

    `layers` gives columns of `training`. A model sets its training lines further apart than it
    does others, so the SDs shrink to fit `held_out_sd`, that of each drug's held-out predictions.
    """
    whole, spreads = predict(training), pd.DataFrame(index=held_out_sd.index)
    for name, columns in layers.items():
        without = training.copy()
        without[:, columns] = np.nan
        has_layer = np.isfinite(training[:, columns]).any(axis=1)
        spreads[name] = (whole - predict(without))[has_layer].std(axis=0)
    shrinkage = (held_out_sd / whole.std(axis=0)).fillna(1).clip(upper=1)
    return spreads.mul(shrinkage, axis="index")


def lacking_shares(drugs: Mapping[str, Fitted], gaps: BoolArray, columns: IntArray) -> FloatArray:
    """Lines by drugs: the share of the variance from a layer's `columns` that lies in the `gaps`.

    It is the larger of what holds for features that vary alike and for independent ones.
    """
    weights = np.zeros((gaps.shape[1], len(drugs)))
    for place, model in enumerate(drugs.values()):
        weights[model.kept, place] = np.abs(model.weights)
    gappy = columns[np.asarray(gaps.any(axis=0))[columns]]
    lacking = gaps[:, gappy].astype(np.float64)
    alike, independent = (
        lacking @ sizes[gappy] / sizes[columns].sum(axis=0).clip(min=1e-300)
        for sizes in (weights, weights**2)
    )
    return np.asarray(np.maximum(alike**2, independent))
