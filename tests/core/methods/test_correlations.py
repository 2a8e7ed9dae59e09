import numpy as np
import pandas as pd
import pytest

from theramark.methods.correlations import correlations_with_gaps


@pytest.mark.parametrize("unit", [1e-9, 1, 1e6])
def test_they_are_those_of_pandas_in_any_unit(unit):
    rng = np.random.default_rng(0)
    rows = unit * (5 + rng.normal(size=(12, 20)))
    rows[0], rows[1] = 0.1 * unit, np.nan
    rows[rng.random(rows.shape) < 0.3] = np.nan
    expected = pd.DataFrame(rows.T).corr(min_periods=9).to_numpy()
    np.testing.assert_allclose(correlations_with_gaps(rows[:5], rows, 9), expected[:5], atol=1e-10)
