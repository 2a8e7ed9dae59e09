"""How well held-out predictions agree with measurements."""

import numpy as np

from theramark.arrays import FloatArray, IntArray

# Predictions closer than this share of the response's range are tied. Lines with the same features
# get predictions that differ only by rounding, which must not rank them.
_TIED = 1e-10
# Responses tie by a share of their own size, since unlogged IC50s can span ten orders of magnitude.
_SAME_RESPONSE = 1e-12
_RESAMPLES = 400


def spearman(predicted: FloatArray, response: FloatArray, orders: IntArray) -> FloatArray:
    """Each row of `predicted` against `response` in the order of the same row of `orders`.

    Constant predictions score 0.
    """
    from theramark.methods.scores_kernel import rank_correlations

    tolerance = _TIED * np.ptp(response)
    ranks = _response_ranks(response, np.ones((1, response.size)))[0]
    ranks /= np.linalg.norm(ranks)
    scores = np.empty(len(predicted))
    rank_correlations(predicted, np.argsort(predicted), ranks, orders, tolerance, scores)
    return scores


def mean_spearman(predicted: FloatArray, response: FloatArray) -> float:
    """The mean over repeats. `predicted` is repeats by lines."""
    unshuffled = np.tile(np.arange(response.size), (len(predicted), 1))
    return float(spearman(predicted, response, unshuffled).mean())


def mean_r2(predicted: FloatArray, response: FloatArray) -> float:
    """1 - SSE/SST, averaged over repeats."""
    return float(1 - np.mean((predicted - response) ** 2) / response.var())


def spearman_interval(
    predicted: FloatArray, response: FloatArray, patients: IntArray, rng: np.random.Generator
) -> tuple[float, float]:
    """A 95% percentile interval for `mean_spearman`, from resampling patients.

    Every repeat sees the same resample, since repeats are not further samples.
    """
    distinct, patient_of_line = np.unique(patients, return_inverse=True)
    draws = rng.integers(distinct.size, size=(_RESAMPLES, distinct.size))
    draws += distinct.size * np.arange(_RESAMPLES)[:, None]
    counts = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
    weights = counts[:, patient_of_line].astype(np.float64)
    tolerance = _TIED * np.ptp(response)
    measured = _response_ranks(response, weights)
    weighted = weights * measured
    total = np.zeros(_RESAMPLES)
    for repeat in predicted:
        ranks = _centred_ranks(repeat, weights, tolerance)
        spread = np.sqrt(np.vecdot(weighted, measured) * np.vecdot(weights * ranks, ranks))
        total += np.vecdot(weighted, ranks) / np.where(spread > 0, spread, np.inf)
    low, high = np.quantile(total / len(predicted), [0.025, 0.975])
    return float(low), float(high)


def _response_ranks(response: FloatArray, weights: FloatArray) -> FloatArray:
    return _centred_ranks(response, weights, _SAME_RESPONSE * np.abs(np.sort(response)[1:]))


def _centred_ranks(
    values: FloatArray, weights: FloatArray, tolerance: FloatArray | float
) -> FloatArray:
    """Mid-ranks less their mean, when each row of `weights` says how often each value occurs."""
    order = np.argsort(values)
    rises = np.diff(values[order]) > tolerance
    tie = np.empty(values.size, np.int64)
    tie[order] = np.concatenate([[0], np.cumsum(rises)])
    ends = np.flatnonzero(np.append(rises, True))
    up_to = np.zeros((len(weights), 1 + ends.size))
    up_to[:, 1:] = np.cumsum(weights[:, order], axis=1)[:, ends]
    return (up_to[:, :-1] + up_to[:, 1:] - up_to[:, -1:])[:, tie] / 2
