"""PLS2 against R's pls, and with missing responses against a plain version."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.core.methods.models.planted import fit_drugs, planted_panel, predict_drugs, task
from theramark import Layer, Panel
from theramark.methods.folds import Fold
from theramark.methods.models.base import predict_lines
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.pls import pls2
from theramark.methods.models.pls.pls2 import PLS2
from theramark.methods.models.pls.rotated import PlsFold
from theramark.methods.progress import ignore_progress

R = pd.read_csv(Path(__file__).with_name("pls2_reference.csv")).rename(index="L{:02}".format)
FOLD = Fold(np.arange(40), np.arange(0, 41, 4), np.arange(40, 50))
RESPONSES = R.filter(regex="^y").to_numpy().T


def inputs_of(features):
    return Inputs.of(Panel(R[["y1"]], "sensitive", {"x": Layer(R.iloc[:, :features])}), ["x"])


def inner_errors(inputs, responses, count):
    trained = responses[:, :40]
    standard = (trained.T - np.nanmean(trained, axis=1)) / np.nanstd(trained, axis=1, ddof=1)
    fits = pls2._Fits(PlsFold.prepare(inputs, FOLD), standard.T)
    errors = []
    for _ in range(count):
        fits.add_component()
        errors.append(fits.inner_error())
    return errors


@pytest.mark.parametrize(("name", "features"), [("wide", 45), ("narrow", 12), ("three", 3)])
def test_errors_components_and_predictions_equal_r(name, features):
    inputs, errors = inputs_of(features), R[f"{name}_error"].dropna()
    np.testing.assert_allclose(inner_errors(inputs, RESPONSES, len(errors)), errors, rtol=1e-8)
    models = fit_drugs(PLS2, inputs, FOLD, RESPONSES)
    assert {model.size for model in models} == set(R[f"{name}_components"])
    predicted = [predict_lines(model, inputs, np.arange(50)) for model in models]
    np.testing.assert_allclose(predicted, R.filter(like=f"{name}_y").T, atol=1e-8)


def plain_predictions(x, y, inside, components):
    """NIPALS with explicit deflation. Lines are rows, and `y` is read only `inside`."""
    x, y = x - x[inside].mean(axis=0), y[inside]
    predicted = np.tile(np.nanmean(y, axis=0), (len(x), 1))
    for _ in range(components):
        left = np.nan_to_num(y - predicted[inside])
        score = x @ np.linalg.svd(x[inside].T @ left)[0][:, 0]
        own = score[inside]
        for drug, seen in enumerate(np.isfinite(y).T):
            centred = score - own[seen].mean()
            spread = own[seen].var() * seen.sum() + min((~seen).sum(), 20) * own.var()
            predicted[:, drug] += centred * (centred[inside] @ left[:, drug]) / spread
        x = x - np.outer(score, own @ x[inside] / (own @ own))
    return predicted


def test_each_inner_fold_handles_gaps_from_its_own_lines():
    responses = np.where(np.random.default_rng(0).random((4, 50)) < 0.15, np.nan, RESPONSES)
    responses[0, :25] = np.nan
    x, y = R.iloc[:, :12].to_numpy(), responses.T
    x, sd = x / x[:40].std(axis=0, ddof=1), np.nanstd(y[:40], axis=0, ddof=1)
    errors = [
        (y / sd - plain_predictions(x, y / sd, np.delete(FOLD.training, out), 3))[out]
        for out in FOLD.training.reshape(10, 4)
    ]
    expected = np.sqrt(np.nanmean(np.concatenate(errors) ** 2, axis=0)).sum()
    assert inner_errors(inputs_of(12), responses, 3)[-1] == pytest.approx(expected)
    models = PLS2.fit(inputs_of(12), FOLD, responses, ignore_progress)
    predicted = [predict_lines(model, inputs_of(12), FOLD.held_out) for model in models]
    plain = sd * plain_predictions(x, y / sd, FOLD.training, models[0].size)
    np.testing.assert_allclose(predicted, plain[40:].T)


def test_a_drug_measured_on_few_lines_borrows_the_others_component():
    inputs, fold, responses = task(planted_panel(lines=200, features=20), held_out=50)
    gappy = responses.copy()
    gappy[0, fold.training[15:]] = np.nan
    predicted = predict_drugs(PLS2, inputs, fold, gappy)[0]
    assert np.corrcoef(predicted, responses[0, fold.held_out])[0, 1] > 0.8
