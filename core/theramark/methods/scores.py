"""How well held-out predictions agree with measurements."""

import numpy as np
from numpy.typing import ArrayLike

from theramark.arrays import BoolArray, FloatArray, IntArray

# Predictions closer than this share of the response's range are tied. Lines with the same features
# get predictions that differ only by rounding, which must not rank them.
_TIED = 1e-10
# Responses tie by a share of their own size, since unlogged IC50s can span ten orders of magnitude.
_SAME_RESPONSE = 1e-12
_RESAMPLES = 400
_USUAL_FOLDS = 10
_OUTLYING_SDS, _OUTLYING_SHARE = 6, 0.25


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


def with_steps_joined(predicted: FloatArray, response: FloatArray, fold_of: IntArray) -> FloatArray:
    """Rows of one repeat's predictions, with the ties that cross-validation broke put back.

    A tree gives many lines one value, which shifts a little from fold to fold, and against the
    held-out lines. So in a row with a tie inside a fold, neighbouring values are levelled if they
    lie within about a standard error of the mean, but never two that one fold tells apart.
    """
    from theramark.methods.scores_kernel import join_steps

    joined = np.array(predicted, order="C")
    # With fewer folds, the values shift more and lie further apart.
    near = response.std() / np.sqrt(response.size) * _USUAL_FOLDS / (fold_of.max() + 1)
    limits = _TIED * np.ptp(response), near
    join_steps(joined, np.argsort(joined), np.ascontiguousarray(fold_of), *limits)
    return joined


def held_out_spearman(
    predicted: FloatArray, response: FloatArray, orders: IntArray, fold_of: IntArray
) -> FloatArray:
    """As `spearman`, for one repeat. Predictions that are only training means score at most 0.

    Those differ from fold to fold, and with a skewed response they can rank the lines by luck.
    """
    scores = spearman(predicted, response, orders)
    tolerance = _TIED * np.ptp(response)
    # A model that has learned something rarely ties, so two lines of a fold rule out most rows.
    pair = np.flatnonzero(fold_of == fold_of[0])[[0, -1]]
    rows = np.flatnonzero((scores > 0) & (np.ptp(predicted[:, pair], axis=1) <= tolerance))
    if rows.size:
        others = fold_of[:, None] != np.arange(fold_of.max() + 1)
        means = response[orders[rows]] @ (others / others.sum(axis=0).clip(1))
        scores[rows[(np.abs(predicted[rows] - means[:, fold_of]) <= tolerance).all(axis=1)]] = 0
    return scores


def creditable(predicted: FloatArray, response: FloatArray, fold_of: IntArray) -> FloatArray:
    """`predicted`, with each repeat that `held_out_spearman` sets to 0 made constant."""
    unshuffled = np.arange(response.size)[None]
    lucky = [
        held_out_spearman(repeat, response, unshuffled, folds)
        < spearman(repeat, response, unshuffled)
        for repeat, folds in zip(predicted[:, None], fold_of, strict=True)
    ]
    return np.where(lucky, 0.0, predicted)


def spearman_without_refitting(
    predicted: FloatArray, response: FloatArray, orders: IntArray
) -> FloatArray:
    """`mean_spearman` of the same predictions against `response` in each row's order."""
    once, tolerance = np.ones((1, response.size)), _TIED * np.ptp(response)
    ranks = np.concatenate([_centred_ranks(repeat, once, tolerance) for repeat in predicted])
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True).clip(1e-300)
    measured = _response_ranks(response, once)[0]
    return np.asarray((measured / np.linalg.norm(measured))[orders] @ ranks.mean(axis=0))


def outlier(response: FloatArray) -> int | None:
    """The line, if any, that lies far from all others and holds much of the variance."""
    furthest = int(np.abs(response - response.mean()).argmax())
    others = np.delete(response, furthest)
    far = abs(response[furthest] - others.mean()) > _OUTLYING_SDS * others.std(ddof=1)
    share = 1 - others.size * others.var() / (response.size * response.var())
    return furthest if far and share > _OUTLYING_SHARE else None


def mean_spearman(predicted: FloatArray, response: FloatArray) -> float:
    """The mean over repeats. `predicted` is repeats by lines."""
    unshuffled = np.tile(np.arange(response.size), (len(predicted), 1))
    return float(spearman(predicted, response, unshuffled).mean())


def mean_r2(predicted: FloatArray, response: FloatArray) -> float:
    """1 - SSE/SST, averaged over repeats."""
    return float(1 - np.mean((predicted - response) ** 2) / response.var())


def r2_apart_from_level(predicted: FloatArray, response: FloatArray) -> float:
    """`mean_r2` once the predictions are moved to the response's mean, which a model of other
    tissues or of another screen cannot know."""
    return float(1 - np.var(predicted - response, axis=-1).mean() / response.var())


def shuffled_r2(predicted: FloatArray, responses: FloatArray) -> FloatArray:
    """1 - SSE/SST of each row. The rows of `responses` are orders of the same values."""
    errors = predicted - responses
    return np.asarray(1 - np.vecdot(errors, errors) / (errors.shape[1] * responses[0].var()))


def r2_without_refitting(
    predicted: FloatArray, response: FloatArray, orders: IntArray
) -> FloatArray:
    """`mean_r2` of the same predictions against `response` in each row's order."""
    guesses, measured = predicted - response.mean(), response - response.mean()
    covariances = measured[orders] @ guesses.mean(axis=0) / response.size
    return np.asarray((2 * covariances - np.mean(guesses**2)) / response.var())


def tested_score(spearman: ArrayLike, r2: ArrayLike) -> FloatArray:
    """The higher of Spearman and a positive R², which is what shuffles must match.

    R² is usually near the square of Spearman, so this is usually Spearman. But ranks alone miss a
    marker that sets a few lines apart, as the other lines are then ordered by chance.
    """
    explained = np.asarray(r2, np.float64)
    return np.asarray(np.maximum(spearman, np.where(explained > _TIED, explained, -np.inf)))


def tissue_scores_higher(
    spearman: ArrayLike, r2: ArrayLike, tissue_spearman: ArrayLike, tissue_r2: ArrayLike
) -> BoolArray:
    """Whether tissue means rank the lines better than a model, unless it leads by more in √R²."""
    behind = np.asarray(tissue_spearman, np.float64) - np.asarray(spearman, np.float64)
    ours, theirs = (np.sqrt(np.asarray(x, np.float64).clip(0)) for x in (r2, tissue_r2))
    return np.asarray(behind > np.fmax(ours - theirs, _TIED))


def hopeless(r2: ArrayLike) -> BoolArray:
    """Whether predictions miss by more than the response of a line picked at random would."""
    return np.asarray(r2, np.float64) < -1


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
