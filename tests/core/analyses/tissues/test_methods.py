import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from theramark.methods.draws import Draws
from theramark.methods.permutation import Shuffler
from theramark.methods.rank_test import rank_test, unit_ranks


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 9)), min_size=2, max_size=30))
def test_unit_ranks_give_scipys_spearman(pairs):
    x, y = np.array(pairs, float).T
    expected = stats.spearmanr(x, y).statistic if np.ptp(x) and np.ptp(y) else 0
    assert np.vecdot(*unit_ranks(np.array([x, y]))) == pytest.approx(expected, abs=1e-12)


def test_rounding_does_not_rank_equal_predictions():
    assert not unit_ranks(np.array([0.3, 0.1 + 0.2, 0.3])).any()


def test_the_p_value_is_that_of_all_permutations():
    x, y = np.arange(6.0), np.array([1.0, 0, 4, 2, 5, 3])
    shuffler, rng = Shuffler(np.arange(6), np.zeros(6, int)), np.random.default_rng(0)
    tally = rank_test(unit_ranks(x), unit_ranks(y), shuffler, rng, 20_000, early_stop=False)
    exact = stats.permutation_test((y,), x.dot, permutation_type="pairings", alternative="greater")
    assert tally.p_value == pytest.approx(exact.pvalue, abs=0.006)


def test_draws_are_uniform_over_a_drugs_own_lines_and_keep_patients_together():
    patients, measured = np.arange(60) // 2, np.arange(60) % 10 > 1
    draws = Draws(patients, np.arange(10, 60), 1000, np.random.default_rng(0))
    folds = draws.folds(measured, 15, np.arange(10))
    shares = np.bincount(np.concatenate([fold.training for fold in folds]), minlength=60) / 1000
    allowed = measured & (np.arange(60) >= 10)
    assert not shares[~allowed].any()
    assert shares[allowed] == pytest.approx(15 / 40, abs=0.06)
    for fold in folds[:20]:
        inner = [set(patients[part]) for part in np.split(fold.training, fold.bounds[1:-1])]
        assert all(inner)
        assert sum(map(len, inner)) == len(set(patients[fold.training]))
