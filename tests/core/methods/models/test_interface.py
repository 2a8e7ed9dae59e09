"""What every model promises."""

from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pytest

from tests.core.methods.models.planted import fit_drugs, planted_panel, predict_drugs, task
from theramark.methods.models.base import DrugModel, Shape, predict_lines
from theramark.methods.models.catalogue import (
    MODELS,
    AnyModelChoice,
    DrugModelChoice,
    ModelName,
    model_name,
)

PANEL = planted_panel(lines=70, features=6, drugs=3, gaps=0.04)
QUICK = {**MODELS, "lacrosse": replace(MODELS["lacrosse"], sweeps=200, chains=1)}
every_model = pytest.mark.parametrize("name", MODELS)


@cache
def fitted(name):
    return fit_drugs(QUICK[name], *task(PANEL))


def held_out_predictions(models):
    inputs, fold, _ = task(PANEL)
    return np.array([predict_lines(model, inputs, fold.held_out) for model in models])


def test_parameters_offer_the_catalogues_models():
    assert get_args(ModelName) == tuple(MODELS)
    assert get_args(AnyModelChoice) == ("recommended", "paper", *MODELS)
    alone = {name for name, model in MODELS.items() if isinstance(model, DrugModel)}
    assert set(get_args(DrugModelChoice)) == alone - {"tissue"} | {"recommended"}


@every_model
def test_a_model_has_trees_if_it_says_so(name):
    assert (fitted(name)[0].trees is not None) == MODELS[name].made_of_trees


def test_a_tree_is_recommended_for_mutations_alone():
    protein, mutations = PANEL.layers.values()
    chosen = [model_name("recommended", x) for x in ([protein], [mutations], [protein, mutations])]
    assert chosen == ["pls", "tree", "pls"]


@every_model
def test_predictions_are_the_fitted_models_and_ignore_held_out_responses(name):
    inputs, fold, responses = task(PANEL)
    responses = responses.copy()
    responses[:, fold.held_out] = np.nan
    predicted = predict_drugs(QUICK[name], inputs, fold, responses)
    np.testing.assert_allclose(predicted, held_out_predictions(fitted(name)), atol=1e-6)


@pytest.mark.parametrize("name", sorted(set(MODELS) - {"tissue"}))
def test_a_planted_signal_is_predicted_in_the_responses_units_with_the_right_signs(name):
    inputs, fold, responses = task(PANEL)
    observed, predicted = responses[:, fold.held_out], held_out_predictions(fitted(name))
    measured = np.isfinite(observed)
    assert np.corrcoef(observed[measured], predicted[measured])[0, 1] > 0.4
    assert abs(np.mean((observed - predicted)[measured])) < 1
    for model in fitted(name):
        strongest = np.abs(model.weights).argmax()
        feature = inputs.names["feature"][model.kept[strongest]]
        assert np.sign(model.weights[strongest]) == {"P0": 1, "P1": -1, "M0": 1}[feature]


@every_model
def test_a_model_expects_to_take_some_time_and_to_run_on_a_plain_panel(name):
    inputs, fold, responses = task(PANEL)
    shape = Shape.of(inputs, fold.training.size, len(responses))
    assert MODELS[name].obstacle(shape) is None
    assert 0 < MODELS[name].seconds(shape).fit < 60
