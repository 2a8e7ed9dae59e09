"""Simulated panels, and stand-in models whose accuracy is known."""

import numpy as np
import pandas as pd

from tests.core.predict.simulated import panel_of
from theramark.analyses.compare.analysis import Compare
from theramark.analyses.compare.models import MODELS, Model
from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.execute import execute


def screen(lines=60, seed=0, marker=1.0, tissue=1.0, **samples):
    """Three drugs follow the feature f0 and one of three tissues. Folds are 1 to 5."""
    rng = np.random.default_rng(seed)
    x, kinds = rng.normal(size=(lines, 6)), np.arange(lines) % 3
    y = marker * x[:, :1] + tissue * kinds[:, None] + 0.5 * rng.normal(size=(lines, 3))
    y[rng.random(y.shape) < 0.1] = np.nan
    known = {"tissue": np.array(["lung", "skin", "bone"])[kinds], "fold": 1 + np.arange(lines) % 5}
    return panel_of(x, 3 + y * [1, 10, 0.1], **{**known, **samples})


def least_squares(split, parameters, seed, progress):
    features = split.panel.layers["omics"].values[["f0"]].assign(one=1.0)
    predicted = {}
    for drug, response in split.panel.response.items():
        known = response.dropna()
        slopes = np.linalg.lstsq(features.loc[known.index], known)[0]
        predicted[drug] = features.loc[split.held_out] @ slopes
    return pd.DataFrame(predicted)


def stand_in(monkeypatch, predict=least_squares):
    """Put a quick model in Lacrosse's place."""
    monkeypatch.setitem(MODELS, "lacrosse", Model("Line", "a line", lambda *_: 0.1, predict))


def run(panel, jobs=1, **choices):
    parameters = CompareParameters(**{"fold_column": "fold", **choices})
    return execute(Compare(), panel, parameters, jobs=jobs, progress=False)
