"""Held-out accuracy on the CCLE panel, with protein and mutations together."""

import pandas as pd
import pytest

from theramark import Layer, Panel
from theramark.evaluation.cohort import select
from theramark.evaluation.prediction import cross_predict
from theramark.evaluation.scores import pve
from theramark.evaluation.splits import GivenFolds
from theramark.methods.models.catalogue import MODELS


@pytest.mark.parametrize(
    ("name", "reference"), [("lasso", 0.142), ("ridge", 0.134), ("group-lasso", 0.136)]
)
def test_the_variance_explained_is_near_glmnets_or_better(data, name, reference):
    response, rppa, mutations, samples = (
        pd.read_csv(data / "panels" / "ccle24" / f"{table}.csv", index_col=0)
        for table in ("response", "rppa", "mutations", "samples")
    )
    layers = {"rppa": Layer(rppa, "protein"), "mutations": Layer(mutations, "mutation", "binary")}
    panel = Panel(response, "sensitive", layers, samples)
    cohort = select(panel, list(panel.response), list(layers), require="any")
    held = cross_predict(MODELS[name], cohort, GivenFolds.by_column(panel, "fold", 1, 0))
    assert pve(held).mean().values.item() >= reference - 0.015
