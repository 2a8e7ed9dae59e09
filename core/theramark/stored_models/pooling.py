"""Restates fitted models so that no single training line can be worked out from their numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.methods.models.fitted import Fitted
from theramark.stored_models.tissue_levels import pooled_tissues


def on_common_scale(model: Fitted, features: pd.DataFrame) -> Fitted:
    """The same predictions for lines without gaps, from the `centre` and `scale` of `features`.

    Two drugs' own means of a feature would give away the one line that only one was tested on.
    """
    centre, scale = (features[name].to_numpy()[model.kept] for name in ("centre", "scale"))
    scale = np.where(scale > 0, scale, 1.0)
    if model.trees is not None:
        return replace(model, centre=centre, scale=scale)
    slopes = model.weights / model.scale
    intercept = model.intercept + model.response_scale * float(slopes @ (centre - model.centre))
    return replace(model, intercept=intercept, centre=centre, scale=scale, weights=slopes * scale)


def with_pooled_tissues(
    model: Fitted, names: "pd.Index[str]", tissues: "pd.Series[str]", patients: "pd.Series[int]"
) -> Fitted:
    """A model of tissue means in which small tissues share one, as each would be a line's response.

    Its effects follow `names`. `tissues` and `patients` are those of the lines that trained it.
    """
    assert model.tissue_effects is not None
    effects = pd.Series(model.tissue_effects, names)
    pools = pooled_tissues(tissues, patients)
    pooled = tissues.map(effects).groupby(pools).transform("mean")
    effects.update(pooled.groupby(tissues).first())
    return replace(model, tissue_effects=np.asarray(effects, np.float64))
