"""Inputs made of plain matrices, whose features are named in the order of their columns."""

import numpy as np
import pandas as pd

from theramark import Layer, Panel
from theramark.evaluation.splits import hold_out
from theramark.methods.models.inputs import Inputs


def inputs_of(x, binary=0, patients=None):
    """The first `binary` columns of `x` are one layer, and the rest another."""
    index = [f"L{i:04}" for i in range(len(x))]
    values = pd.DataFrame(np.asarray(x, float), index, [f"F{i:05}" for i in range(x.shape[1])])
    layers = {
        "a": Layer(values.iloc[:, :binary], "mutation", "binary"),
        "b": Layer(values.iloc[:, binary:], "other", "z-score"),
    }
    layers = {name: layer for name, layer in layers.items() if layer.values.size}
    samples = {} if patients is None else {"samples": pd.DataFrame({"patient": patients}, index)}
    panel = Panel(pd.DataFrame({"D": 0.0}, index), "sensitive", layers, **samples)
    return Inputs.of(panel, list(layers))


def fold_of(inputs, held_out=0):
    return hold_out(inputs.patients, np.arange(held_out), np.random.default_rng(0))
