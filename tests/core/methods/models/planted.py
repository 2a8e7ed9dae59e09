"""Simulated panels with a known answer, and the folds and inputs that a model takes."""

import numpy as np
import pandas as pd

from theramark import Layer, Panel
from theramark.evaluation.splits import hold_out
from theramark.methods.models.base import JointModel, predict_lines
from theramark.methods.models.inputs import Inputs


def planted_panel(lines=80, features=30, drugs=4, noise=0.5, gaps=0.0, seed=0):
    """Every drug follows P0 - P1 of "protein" and M0 of "mutations". D0 and D1 share a target."""
    rng = np.random.default_rng(seed)
    index = pd.Index([f"L{i:04}" for i in range(lines)])
    protein = pd.DataFrame(5 + 2 * rng.normal(size=(lines, features)), index).add_prefix("P")
    mutated = rng.random((lines, features)) < 0.3
    mutations = pd.DataFrame(mutated.astype(float), index).add_prefix("M")
    signal = ((protein["P0"] - protein["P1"]) / 2 + 3 * mutations["M0"]).to_numpy()
    response = 10 + signal[:, None] + noise * rng.normal(size=(lines, drugs))
    response[rng.random(response.shape) < gaps] = np.nan
    genes = {f"{letter}{i}": (f"G{i}",) for letter in "PM" for i in range(features)}
    return Panel(
        pd.DataFrame(response, index).add_prefix("D"),
        "sensitive",
        {
            "protein": Layer(protein, "protein", genes=genes),
            "mutations": Layer(mutations, "mutation", "binary", genes=genes),
        },
        samples=pd.DataFrame({"tissue": rng.choice(["skin", "lung", "breast"], lines)}, index),
        drugs=pd.DataFrame({"targets": ["G0", "G0;G1"]}, ["D0", "D1"]),
    )


def task(panel, layers=("protein", "mutations"), held_out=20, seed=0):
    """Inputs, a fold that holds out the first lines, and responses as drugs by lines."""
    inputs = Inputs.of(panel, layers, drugs=list(panel.response))
    fold = hold_out(inputs.patients, np.arange(held_out), np.random.default_rng(seed))
    return inputs, fold, np.ascontiguousarray(panel.response.to_numpy().T)


def fit_drugs(model, inputs, fold, responses):
    """Each row's `Fitted`. A model of one drug trains on the lines that have its response."""
    if isinstance(model, JointModel):
        return model.fit(inputs, fold, responses, quietly)
    return [model.prepare(inputs, _measured(inputs, fold, row)).fit(row) for row in responses]


def predict_drugs(model, inputs, fold, responses):
    """Rows by held-out lines, by the route that cross-validation takes."""
    if isinstance(model, JointModel):
        fitted = fit_drugs(model, inputs, fold, responses)
        return np.array([predict_lines(each, inputs, fold.held_out) for each in fitted])
    rows = [
        next(model.predict_once(inputs, [_measured(inputs, fold, row)], row[None], quietly))[0]
        for row in responses
    ]
    return np.vstack(rows)


def _measured(inputs, fold, response):
    training = fold.training[np.isfinite(response[fold.training])]
    if training.size == fold.training.size:
        return fold
    return hold_out(inputs.patients, fold.held_out, fold.rng(), training)


def quietly(share):
    pass
