"""What a reference lends, against plain versions of the same sums."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge

from theramark.methods.models.mixed import lending
from theramark.methods.models.mixed.profiles import PENALTY, ProfileModel, Scaled
from theramark.methods.models.mixed.whitening import whitener
from theramark.methods.preprocessing import Features

TRAINED, LINES, DRUGS = 30, 36, 12


def plain_signal(profiles, typical, response, own):
    """Every account and drug in turn. A wide prior stands for the intercept's flat one."""
    profiles = profiles - profiles[:TRAINED].mean(axis=0)
    evidence, signals, y = [], [], response[own]
    for prior, slope, rest, spread in lending.ACCOUNTS:
        for drug in profiles.T:
            lent = spread * profiles @ profiles.T / DRUGS
            lent += bool(slope) * lending.SLOPE_VARIANCE * np.outer(drug, drug)
            covariance = typical[np.ix_(own, own)] + lent[np.ix_(own, own)] + 1e5
            # The intercept takes one line, and its wide prior must not scale with the rest.
            contrasts = np.linalg.svd(np.ones((1, own.size)))[2][1:]
            shape = rest * contrasts @ (covariance - 1e5) @ contrasts.T
            left = y - slope * drug[own]
            density = stats.multivariate_t(shape=shape, df=lending.PRIOR_LINES)
            evidence.append(np.log(prior) + density.logpdf(contrasts @ left))
            signals.append(slope * drug + lent[:, own] @ np.linalg.solve(covariance, left))
    return softmax(evidence) @ np.array(signals)


@pytest.mark.parametrize("seed", range(4))
def test_a_loan_is_the_average_over_every_account_and_drug(seed):
    rng = np.random.default_rng(seed)
    profiles, causes = rng.normal(size=(LINES, DRUGS)), rng.normal(size=(TRAINED, 5))
    typical = 0.7 * np.eye(TRAINED) + 0.04 * causes @ causes.T
    response = 0.2 * seed * profiles[:TRAINED, 0] + rng.normal(0.3, 0.8, TRAINED)
    gaps = np.arange(2 * seed)
    lines = np.arange(LINES)
    lender = lending.Lender(Features(profiles.T.copy(), lines), lines, whitener(typical))

    loan = lender.lend(response, gaps, np.ones((TRAINED, 1)))

    expected = plain_signal(profiles, typical, response, np.arange(gaps.size, TRAINED))
    np.testing.assert_allclose(loan.signal, expected, atol=1e-5)


def test_profiles_are_those_of_kernel_ridge_without_the_line_itself():
    rng = np.random.default_rng(0)
    values = Scaled.of(rng.normal(size=(25, 40))).values
    profiles = rng.normal(size=(25, 3))
    profiles -= profiles.mean(axis=0)
    model, new = ProfileModel([values], profiles), rng.normal(size=(1, 40))

    predicted = model.predict([np.vstack([values, new])], np.append(np.arange(25), -1))

    def ridge(training, line):
        fitted = KernelRidge(alpha=40 * PENALTY).fit(values[training], profiles[training])
        return fitted.predict(line)[0]

    expected = [ridge(np.arange(25) != line, values[[line]]) for line in range(25)]
    np.testing.assert_allclose(predicted, [*expected, ridge(slice(None), new)], atol=1e-10)
    weights = np.array([1.0, -2, 0.5])
    assert new[0] @ model.slopes(weights)[0] == pytest.approx(predicted[-1] @ weights)
