"""What passes, and how it is printed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from theramark.methods.significance import benjamini_hochberg, p_text, passes


def test_the_limit_passes_whatever_rounding_added():
    q_values = [0.05, 0.05000000000000001, 0.0500001, np.nan]
    assert passes(q_values).tolist() == [True, True, False, False]


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.05000000000000001, "0.05"), (0.0504, "0.0504"), (0.050004, "0.050004"), (0.0612, "0.061")],
)
def test_a_value_that_missed_the_limit_is_not_printed_as_the_limit(value, text):
    assert p_text(value) == text


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.integers(0, 20))
def test_missing_tests_count_as_if_they_had_found_nothing(p_values, missing):
    expected = false_discovery_control(p_values + [1.0] * missing)[: len(p_values)]
    found = benjamini_hochberg(np.array(p_values), planned=len(p_values) + missing)
    np.testing.assert_allclose(found, expected, atol=1e-14)


@pytest.mark.parametrize("limit", [0.01, 0.05, 0.1])
def test_a_q_value_that_is_exactly_at_a_limit_meets_it(limit):
    for tests in range(1, 200):
        assert (benjamini_hochberg(np.full(tests, limit)) == limit).all()


def test_a_missing_p_value_is_no_test():
    found = benjamini_hochberg(np.array([0.03, np.nan, 0.01, np.nan]))
    np.testing.assert_allclose(found, [0.03, np.nan, 0.02, np.nan])
    assert np.isnan(benjamini_hochberg(np.array([np.nan]))).all()
