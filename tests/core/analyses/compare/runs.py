"""Simulated panels, and stand-in models whose accuracy is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tests.core.analyses.predict.simulated import panel_of
from theramark.analyses.compare.analysis import Compare
from theramark.analyses.compare.parameters import CompareParameters
from theramark.methods.models.base import JointModel, Seconds
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.fitted import Fitted
from theramark.runs.execute import execute


def screen(lines=60, seed=0, marker=1.0, tissue=1.0, **samples):
    """Three drugs follow the feature f0 and one of three tissues. Folds are 1 to 5."""
    rng = np.random.default_rng(seed)
    x, kinds = rng.normal(size=(lines, 6)), np.arange(lines) % 3
    y = marker * x[:, :1] + tissue * kinds[:, None] + 0.5 * rng.normal(size=(lines, 3))
    y[rng.random(y.shape) < 0.1] = np.nan
    known = {"tissue": np.array(["lung", "skin", "bone"])[kinds], "fold": 1 + np.arange(lines) % 5}
    return panel_of(x, 3 + y * [1, 10, 0.1], **{**known, **samples})


def least_squares(inputs, fold, responses):
    """Each drug's slope on f0, and its intercept."""
    f0 = inputs.values(np.array([0]), fold.training)[:, 0]
    trained = responses[:, fold.training]
    return np.array([np.polyfit(f0[np.isfinite(y)], y[np.isfinite(y)], 1) for y in trained])


@dataclass(frozen=True)
class Line(JointModel):
    guess: Callable = least_squares

    def seconds(self, shape):
        return Seconds(0.1, 0, 0)

    def fit(self, inputs, fold, responses, progress):
        f0 = np.array([0]), np.zeros(1), np.ones(1)
        lines = self.guess(inputs, fold, responses)
        return [Fitted(intercept, 1.0, 1, *f0, np.array([slope])) for slope, intercept in lines]


def stand_in(monkeypatch, guess=least_squares):
    """Put a quick model in the place of ridge."""
    monkeypatch.setitem(MODELS, "ridge", Line("Line", "a line", "", "", guess))


def run(panel, jobs=1, **choices):
    parameters = CompareParameters(
        **{"fold_column": "fold", "models": ["ridge", "tissue"], **choices}
    )
    return execute(Compare(), panel, parameters, jobs=jobs, progress=False)
