import numpy as np
import pytest
from scipy import stats

from tests.core.analyses.layers.runs import run, screen
from theramark.evaluation.cohort import select
from theramark.evaluation.scores import Score, with_interval
from theramark.evaluation.splits import PatientFolds
from theramark.evaluation.variants import LATE, weighted_by_error
from theramark.methods.folds import Fold
from theramark.methods.models.catalogue import MODELS


def test_late_integration_weighs_by_inverse_error():
    predictions = [np.full((2, 1), 1.0), np.full((2, 1), 5.0)]
    found = weighted_by_error(predictions, np.array([[[1.0], [0]], [[3.0], [0]]]))
    np.testing.assert_allclose(found[:, 0], [2, 3])


def plain_error(model, inputs, fold, response):
    inner = np.split(fold.training, fold.bounds[1:-1])
    errors = []
    for third in range(3):
        first, last = len(inner) * third // 3, len(inner) * (third + 1) // 3
        rest, tested = inner[:first] + inner[last:], np.concatenate(inner[first:last])
        own = Fold(np.concatenate(rest), np.cumsum([0, *map(len, rest)]), tested)
        errors += list(model.prepare(inputs, own).predict(response)[0][0] - response[0, tested])
    return np.sqrt(np.nanmean(np.square(errors)))


@pytest.mark.parametrize("lines", [12, 60])
@pytest.mark.parametrize(
    ("choice", "names"), [("recommended", ["pls", "tree"]), ("mixed", ["mixed", "mixed"])]
)
def test_late_integration_is_that_of_a_plain_loop(lines, choice, names):
    panel = screen(lines, drugs=2)
    result = run(panel, layers=["rppa", "mut"], integration=True, model=choice, repeats=2)
    rows = result.tables.read("predictions", layer=LATE, drug="D1")
    found = rows.set_index(["repeat", "cell_line"])["predicted"]
    cohort = select(panel, ["D1"], ["rppa", "mut"])
    if choice == "mixed":
        cohort = select(panel, ["D0", "D1"], ["rppa", "mut"]).of_drugs(["D1"])
    splits = PatientFolds(4, 2, 0).of(cohort)
    for repeat, fold in zip(splits.repeat, splits.folds, strict=True):
        guesses, weights = [], []
        for layer, name in zip(cohort.layers, names, strict=True):
            model, inputs = MODELS[name], cohort.reading([layer]).inputs
            guesses.append(model.prepare(inputs, fold).predict(cohort.responses)[0][0])
            weights.append(1 / plain_error(model, inputs, fold, cohort.responses))
        expected = np.average(guesses, axis=0, weights=weights)
        measured = cohort.measured[0, fold.held_out]
        own = cohort.line_names[fold.held_out[measured]]
        np.testing.assert_allclose(found[1 + repeat][own], expected[measured])


def test_the_interval_of_a_share_of_pairs_is_wilsons():
    pairs, right = 20, 17
    value, shifts = 2 * right / pairs - 1, np.zeros((1, 100_000))
    shifts[0, 0] = np.sqrt((1 - value**2) / pairs)
    score = Score(np.array([value]), np.ones(1), shifts, np.arange(shifts.size))
    _, *ends = with_interval("spearman_within_folds", score, refitted=False).values()
    expected = stats.binomtest(right, pairs).proportion_ci(method="wilson")
    np.testing.assert_allclose((1 + np.ravel(ends)) / 2, expected, atol=1e-5)
