import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from theramark.methods.ranks import unit_ranks


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(0, 9)), min_size=2, max_size=30))
def test_unit_ranks_give_scipys_spearman(pairs):
    x, y = np.array(pairs, float).T
    expected = stats.spearmanr(x, y).statistic if np.ptp(x) and np.ptp(y) else 0
    assert np.vecdot(*unit_ranks(np.array([x, y]))) == pytest.approx(expected, abs=1e-12)


def test_rounding_does_not_rank_equal_predictions():
    assert not unit_ranks(np.array([0.3, 0.1 + 0.2, 0.3])).any()
