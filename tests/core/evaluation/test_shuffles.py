import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import r2_score

from tests.core.evaluation.plain import cohort_of
from tests.core.methods.models.pls.plain_pls import predict_fold
from theramark.evaluation import prediction
from theramark.evaluation.prediction import CrossValidation
from theramark.evaluation.shuffles import (
    WITHIN_TISSUE,
    Shuffler,
    draw_null,
    jointly_refitted_scores,
    refitted_scores,
)
from theramark.evaluation.significance import ENOUGH_HITS
from theramark.evaluation.splits import PatientFolds
from theramark.methods.models.catalogue import MODELS

patient_lists = st.lists(st.integers(0, 25), min_size=12, max_size=50).filter(
    lambda patients: len(set(patients)) > 5
)


@given(patient_lists, st.integers(1, 3))
def test_shuffles_move_whole_patients_within_tissue(patients, tissue_count):
    patients, rng = np.array(patients), np.random.default_rng(0)
    tissues = rng.integers(tissue_count, size=patients.size)
    for order in Shuffler(patients, tissues, WITHIN_TISSUE).draw(5, rng):
        assert sorted(order) == list(range(patients.size))
        assert (tissues[order] == tissues).all()
        assert len(set(zip(patients, patients[order], strict=True))) == len(set(patients))


def test_every_exchange_is_equally_likely():
    shuffler = Shuffler(np.array([0, 0, 1, 1, 2, 3, 4]), np.zeros(7, int))
    _, counts = np.unique(
        shuffler.draw(12_000, np.random.default_rng(0)), axis=0, return_counts=True
    )
    assert counts == pytest.approx(np.full(2 * 6, 1000), rel=0.12)


def test_skipping_shuffles_continues_the_same_stream():
    shuffler, rng = Shuffler(np.arange(9) // 2, np.zeros(9, int)), np.random.default_rng(0)
    shuffler.skip(7, rng)
    whole = shuffler.draw(12, np.random.default_rng(0))
    np.testing.assert_array_equal(shuffler.draw(5, rng), whole[7:])


def test_early_stop_ends_exactly_at_the_last_hit_wanted():
    scores = np.random.default_rng(0).random(5000)
    null = draw_null(np.random.default_rng(0).random, 0.98, 5000, ENOUGH_HITS)
    np.testing.assert_array_equal(
        null, scores[: np.flatnonzero(scores >= 0.98)[ENOUGH_HITS - 1] + 1]
    )


def test_ties_but_for_rounding_count_against_the_real_data():
    assert draw_null(lambda count: np.full(count, 0.3), 0.1 + 0.2, 999, 20).size == 20


@pytest.mark.parametrize("kept_bytes", [0, 2**30])
def test_shuffled_scores_match_plain_whether_or_not_folds_stay_in_memory(monkeypatch, kept_bytes):
    monkeypatch.setattr(prediction, "KEPT_BYTES", kept_bytes)
    rng = np.random.default_rng(5)
    x, y = rng.normal(size=(24, 30)), rng.integers(6, size=24).astype(float)
    cohort, orders = cohort_of(x, y), np.array([rng.permutation(24) for _ in range(3)])
    splits = PatientFolds(3, 2, 0).of(cohort)

    def plain(response, folds):
        observed = response[np.concatenate([fold.held_out for fold in folds])]
        predicted = np.concatenate([predict_fold(x, response, fold)[0] for fold in folds])
        return spearmanr(predicted, observed).statistic, r2_score(observed, predicted)

    repeats = splits.folds[:3], splits.folds[3:]
    expected = [np.mean([plain(y[order], folds) for folds in repeats], 0) for order in orders]
    validation = CrossValidation(MODELS["pls"], cohort, splits, reused=True)
    np.testing.assert_allclose(refitted_scores(validation, 0, orders).T, expected)


def test_a_joint_shuffle_scores_as_the_shuffled_panel_does():
    rng = np.random.default_rng(0)
    x, y, order = rng.normal(size=(30, 5)), rng.normal(size=(30, 2)), rng.permutation(30)
    y[:4, 1] = np.nan
    cohort, scheme = cohort_of(x, y), PatientFolds(3, 1, 0)
    validation = CrossValidation(MODELS["pls2"], cohort, scheme.of(cohort))
    held = prediction.cross_predict(MODELS["pls2"], cohort_of(x, y[order]), scheme)
    for row, found in enumerate(jointly_refitted_scores(validation, order[None])):
        own = np.isfinite(held.observed[row])
        pair = held.observed[row, own], held.predicted[row, 0, own]
        assert found[:, 0] == pytest.approx([spearmanr(*pair).statistic, r2_score(*pair)])
