"""Agreement with R's glmnet on fixed outer and inner folds of simulated data."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.core.methods.models.penalised.arrays import inputs_of, slopes
from tests.core.methods.models.planted import fit_drugs, predict_drugs, quietly
from theramark.methods.folds import Fold
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.penalised.path import Design, Problem, Solution

CASES = json.loads(Path(__file__).with_name("glmnet_answers.json").read_text())
pytestmark = pytest.mark.parametrize(("case", "outer"), [(c, i) for c in CASES for i in range(3)])


def task(case, outer):
    """Inputs, the fold, three drugs' responses and R's answers. Drug `outer` is fitted alone."""
    x, y = np.array(CASES[case]["x"]), np.array(CASES[case]["y"])
    answers = CASES[case]["folds"][outer]
    held_out = np.array(answers["held_out"])
    bounds = np.append(0, np.cumsum(np.bincount(answers["inner"])))
    return (
        inputs_of(x),
        Fold(np.delete(np.arange(len(x)), held_out), bounds, held_out),
        y.T,
        answers,
    )


@pytest.mark.parametrize(
    "name", ["ridge", "lasso", "elastic-net", "group-lasso", "group-elastic-net"]
)
def test_predictions_and_coefficients(case, outer, name):
    inputs, fold, responses, answers = task(case, outer)
    responses = responses if name.startswith("group") else responses[[outer]]
    predicted = predict_drugs(MODELS[name], inputs, fold, responses)
    models = fit_drugs(MODELS[name], inputs, fold, responses)
    found = np.array([slopes(model, inputs.shape[1]) for model in models])
    expected = np.atleast_2d(answers[name]["coefficients"])
    assert_allclose(predicted, np.atleast_2d(answers[name]["predicted"]), atol=5e-4)
    assert_allclose(found, expected, atol=2e-4)
    assert ((found != 0) == (np.abs(expected) > 1e-12)).all()


@pytest.mark.parametrize(
    ("name", "alpha"), [("lasso", 1), ("group-lasso", 1), ("group-elastic-net", 0.5)]
)
def test_inner_errors_and_the_chosen_penalty(case, outer, name, alpha):
    inputs, fold, responses, answers = task(case, outer)
    responses = responses if name.startswith("group") else responses[[outer]]
    tuning = Problem.of(Design.of(inputs, fold), responses[:, fold.training], quietly).tune(alpha)
    assert tuning.penalties[tuning.best] == pytest.approx(answers[name]["lambda"], rel=1e-5)
    upto = tuning.best + 5
    errors = tuning.errors[:upto] / fold.training.size
    assert_allclose(errors, answers[name]["error"][:upto], rtol=1e-2)
    assert errors.min() == pytest.approx(min(answers[name]["error"]), rel=5e-4)


def test_the_inner_errors_and_penalty_of_ridge(case, outer):
    inputs, fold, responses, answers = task(case, outer)
    learner, trained = MODELS["ridge"].prepare(inputs, fold), responses[outer, fold.training]
    errors = learner.errors((trained - trained.mean())[None])[0]
    assert_allclose(errors, answers["ridge"]["error"], rtol=1e-4)
    penalty = learner.penalties[errors.argmin()] / trained.size
    assert penalty == pytest.approx(answers["ridge"]["lambda"], rel=1e-5)


def test_the_elastic_net_chooses_the_same_alpha_and_penalty(case, outer):
    inputs, fold, responses, answers = task(case, outer)
    chosen = MODELS["elastic-net"].prepare(inputs, fold).choose(responses[outer])
    expected = answers["elastic-net"]
    assert isinstance(chosen, Solution) == (expected["alpha"] > 0)
    if expected["alpha"]:
        found = chosen.alpha, chosen.penalty
        assert found == pytest.approx((expected["alpha"], expected["lambda"]), rel=1e-5)


def test_the_lasso_is_close_to_cv_glmnet_with_its_defaults(case, outer):
    """Those interpolate between penalties and stop descending sooner, which can move the choice."""
    inputs, fold, responses, answers = task(case, outer)
    predicted = predict_drugs(MODELS["lasso"], inputs, fold, responses[[outer]])[0]
    assert np.sqrt(np.mean((predicted - answers["defaults"]) ** 2)) < 0.05 * responses[outer].std()
