import numpy as np
import pytest
from scipy import stats

from theramark.evaluation.paired import paired_p_values


@pytest.mark.parametrize("repeats", [1, 6])
def test_paired_tests_allow_for_what_the_folds_share(repeats):
    """The differences of 10 folds correlate at 1 / 10, as Nadeau and Bengio (2003) assume."""
    rng = np.random.default_rng(0)
    trials = rng.normal(size=(200, 1)) / 3 + rng.normal(size=(200, 10 * repeats))
    p_values = np.array([paired_p_values(trial, folds=10) for trial in trials])
    assert ((p_values <= 0.05).sum(axis=0) <= stats.binom.ppf(0.99, 200, 0.05)).all()


def test_models_that_differ_only_by_rounding_are_not_told_apart():
    assert paired_p_values(np.full(10, 1e-16), folds=10) == (1, 1)
