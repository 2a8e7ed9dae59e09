"""Inputs made from plain arrays."""

import numpy as np
import pandas as pd

from theramark import Layer, Panel
from theramark.evaluation.splits import hold_out
from theramark.methods.models.inputs import Inputs


def inputs_of(x, scale=None):
    """`x` is lines by features, whose names keep their order."""
    lines = pd.Index([f"L{i:04}" for i in range(len(x))])
    values = pd.DataFrame(x, lines, [f"F{j:04}" for j in range(x.shape[1])], dtype=float)
    layer = Layer(values, "mutation", scale) if scale else Layer(values, "other")
    response = pd.DataFrame({"drug": np.arange(len(x), dtype=float)}, lines)
    return Inputs.of(Panel(response, "sensitive", {"x": layer}), ["x"])


def fold_of(inputs, held_out=5, seed=0):
    return hold_out(inputs.patients, np.arange(held_out), np.random.default_rng(seed))


def slopes(model, features):
    """Per unit of each feature, in the units of the response."""
    dense = np.zeros(features)
    dense[model.kept] = model.response_scale * model.weights / model.scale
    return dense
