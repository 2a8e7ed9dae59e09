from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from theramark.methods.accuracy import concordant_pairs, share_interval
from theramark.methods.paired import paired_p_values


def plain_concordance(observed, predicted):
    right = pairs = 0
    for (y1, p1), (y2, p2) in combinations(zip(observed, predicted, strict=True), 2):
        if y1 < y2 or y1 > y2:
            pairs += 1
            right += 0.5 if p1 == p2 else (p1 < p2) == (y1 < y2)
    return right, pairs


@given(
    arrays(float, (9, 3), elements=st.sampled_from([0, 1, 2, 3.5, np.nan])),
    arrays(float, (9, 3), elements=st.sampled_from([-1, 0, 0.5, 2])),
)
def test_concordance_is_that_of_counting_every_pair(observed, predicted):
    expected = [plain_concordance(y, p) for y, p in zip(observed.T, predicted.T, strict=True)]
    np.testing.assert_array_equal(np.transpose(concordant_pairs(observed, predicted)), expected)


def test_concordance_agrees_with_somers_d():
    rng = np.random.default_rng(0)
    observed, predicted = rng.integers(8, size=(2, 60, 1)).astype(float)
    right, pairs = concordant_pairs(observed, predicted + observed)
    somers = stats.somersd(observed[:, 0], (predicted + observed)[:, 0]).statistic
    assert right / pairs == pytest.approx((1 + somers) / 2)


def test_rounding_ranks_no_lines():
    observed = np.arange(6.0)[:, None]
    right, pairs = concordant_pairs(observed, 1 + 1e-15 * observed)
    assert right / pairs == 0.5


def test_equal_folds_give_the_corrected_t_interval():
    shares = np.array([0.1, 0.3, -0.05, 0.2, 0.15])
    error = stats.sem(shares) * np.sqrt(1 + 5 / 4)
    expected = stats.t.interval(0.95, 4, shares.mean(), error)
    assert share_interval(7 * shares, np.full(5, 7.0)) == pytest.approx((0.14, *expected))


def test_models_that_differ_only_by_rounding_are_not_told_apart():
    assert paired_p_values(np.full(10, 1e-16)) == (1, 1)


def test_one_fold_has_no_interval():
    assert np.isnan(share_interval(np.ones(1), np.ones(1))[1:]).all()
