"""Held-out accuracy on the CCLE panel, with protein and mutations together."""

import numpy as np
import pandas as pd
import pytest

from tests.core.methods.models.planted import quietly
from theramark import Layer, Panel
from theramark.evaluation.splits import hold_out
from theramark.methods.accuracy import squared_errors
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.inputs import Inputs


@pytest.mark.parametrize(
    ("name", "reference"), [("lasso", 0.142), ("ridge", 0.134), ("group-lasso", 0.136)]
)
def test_the_variance_explained_is_near_glmnets_or_better(data, name, reference):
    response, rppa, mutations, samples = (
        pd.read_csv(data / "panels" / "ccle24" / f"{table}.csv", index_col=0)
        for table in ("response", "rppa", "mutations", "samples")
    )
    layers = {"rppa": Layer(rppa, "protein"), "mutations": Layer(mutations, "mutation", "binary")}
    inputs = Inputs.of(Panel(response, "sensitive", layers), list(layers))
    y, rng, sums = response.to_numpy(), np.random.default_rng(0), np.zeros(2)
    for held_out in samples.loc[response.index].groupby("fold").indices.values():
        fold = hold_out(inputs.patients, held_out, rng)
        predicted = MODELS[name].predict(inputs, fold, y.T, quietly).T
        centre, scale = np.nanmean(y[fold.training], 0), np.nanstd(y[fold.training], 0, ddof=1)
        errors = squared_errors((y[held_out] - centre) / scale, (predicted - centre) / scale)
        sums += np.sum(errors, axis=1)
    assert 1 - sums[0] / sums[1] >= reference - 0.015
