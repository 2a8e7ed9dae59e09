"""Small simulated panels, and a quick way to run them."""

import numpy as np
import pandas as pd
import pytest

from theramark.analyses.predict.analysis import Predict
from theramark.analyses.predict.parameters import PredictParameters
from theramark.evaluation import planning, tasks
from theramark.methods.models.base import Seconds
from theramark.methods.models.catalogue import MODELS
from theramark.panel import Layer, Panel
from theramark.runs.execute import execute

# What any run of `predict` promises must hold for the default, and for the paper's analysis.
DEFAULT_AND_PAPER = ["mixed", "paper"]
default_and_paper = pytest.mark.parametrize("model", DEFAULT_AND_PAPER)


def panel_of(x, y, higher_is="sensitive", **samples):
    """`x` is lines by features f0, f1, ... of the layer "omics"; `y` is lines by drugs d0, ..."""
    lines = [f"line{i:03}" for i in range(len(x))]
    layer = Layer(pd.DataFrame(x, lines).add_prefix("f"))
    response = pd.DataFrame(y, lines).add_prefix("d")
    return Panel(response, higher_is, {"omics": layer}, pd.DataFrame(samples, lines))


def planted(lines=48, features=12, drugs=3):
    """Sensitivity to d0 rises with f0 and falls with f1. The other drugs are noise."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(lines, features)), rng.normal(size=(lines, drugs))
    y[:, 0] = x[:, 0] - x[:, 1] + 0.3 * y[:, 0]
    return x, y


def two_tissues(lines=48):
    return np.array(["lung", "skin"])[np.arange(lines) % 2]


def run(panel, jobs=1, **choices):
    parameters = PredictParameters(**{"repeats": 2, "folds": 4, "permutations": 49, **choices})
    return execute(Predict(), panel, parameters, jobs=jobs, progress=False)


def in_least_units(monkeypatch):
    """Every task then holds one drug, and is a unit of its own."""
    for module, name in (
        (tasks, "SHORTEST_UNIT_SECONDS"),
        (tasks, "LONGEST_UNIT_SECONDS"),
        (tasks, "WORK_PER_SET_UP"),
        (planning, "WORK_PER_SET_UP"),
        (planning, "TASK_SECONDS"),
    ):
        monkeypatch.setattr(module, name, 1e-9)


def slowed(monkeypatch, name, seconds):
    monkeypatch.setattr(type(MODELS[name]), "seconds", lambda *_: Seconds(0, seconds, seconds))


def assert_same_tables(one, other):
    for table in one.table_names:
        first, second = (
            result[table].sort_values(
                list(result[table].select_dtypes(exclude="float")), kind="stable"
            )
            for result in (one, other)
        )
        pd.testing.assert_frame_equal(
            first.reset_index(drop=True), second.reset_index(drop=True), rtol=1e-9, atol=1e-9
        )


def stored_predictions(fits, panel, drug):
    model, lines = fits.drugs[drug], panel.response.index
    features = fits.features.iloc[model.kept]
    values = [panel.layers[layer].values.loc[lines, name] for layer, name in features.to_numpy()]
    tissues = [fits.tissues.index(t) if t in fits.tissues else -1 for t in panel.tissues]
    return model.predict(np.reshape(values, (-1, lines.size)).T, np.array(tissues))
