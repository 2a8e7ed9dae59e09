import numpy as np
import pandas as pd
import pytest

from theramark.methods.association.few_pairs import adjusted_sums
from theramark.methods.association.scan import Design, Features, sums_of


@pytest.mark.parametrize("terms", [0, 4])
@pytest.mark.parametrize("tissue_count", [1, 9])
def test_numpy_gives_the_kernels_sums(terms, tissue_count):
    rng = np.random.default_rng(0)
    tissues, covariates = rng.integers(tissue_count, size=60), rng.normal(size=(4, 60))
    covariates[2], covariates[3] = tissues, covariates[0] - covariates[1]
    values, responses = rng.standard_t(3, size=(12, 60)), rng.normal(size=(3, 60))
    # One line far out in both, two features that tell nothing new, a mutation, and gaps.
    values[0, 0] = responses[0, 0] = 50
    values[1], values[2], values[3] = tissues, covariates[0], values[3] > 1
    values[4, 7], values[5, tissues == 3] = np.inf, np.nan
    values[6:][rng.random((6, 60)) < 0.5] = np.nan

    ours = adjusted_sums(values, responses, tissues, covariates[:terms])
    given = Features(pd.DataFrame(values.T)), np.arange(12), Design(responses, tissues), "pearson"
    theirs = sums_of(*given, np.array([covariates[:terms]] * 3))[-1]
    np.testing.assert_array_equal(np.isnan(ours.xx), np.isnan(theirs.xx))
    varies = ~np.isnan(theirs.xx)
    np.testing.assert_allclose(np.array(ours)[:, varies], np.array(theirs)[:, varies], atol=1e-9)
    assert ours.excess[0, 0] > 0 or tissue_count > 1
