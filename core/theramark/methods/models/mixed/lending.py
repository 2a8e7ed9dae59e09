"""What a reference screen lends to a drug's model, by Bayesian model averaging.

Either the reference says nothing of the drug, or the drug is like one of its drugs and somewhat
like all of them. Each account, and each drug in it, weighs as much as it explains the training
lines, so a reference that does not help gets next to no weight.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from theramark.arrays import FloatArray, IntArray
from theramark.methods.models.mixed.profiles import column_means
from theramark.methods.models.mixed.whitening import whitener
from theramark.methods.preprocessing import Features


class Account(NamedTuple):
    """The response is `slope` times one reference drug, plus a variance of about `rest`.

    That is the model's typical covariance, and `spread` times the kernel of all reference drugs.
    """

    prior: float
    slope: float
    rest: float
    spread: float


ACCOUNTS = (
    Account(0.5, 0.0, 1.0, 0.0),
    Account(0.2, 0.35, 0.85, 0.07),
    Account(0.15, 0.35, 0.7, 0.35),
    Account(0.1, 0.45, 0.42, 1.2),
    Account(0.05, 0.5, 0.22, 3.0),
)
SLOPE_VARIANCE = 0.04
# The lines' worth of evidence that an account's `rest` starts with.
PRIOR_LINES = 10
# So many of the likeliest drugs are weighed exactly on a drug's own lines, and the others on all.
_EXACTLY_WEIGHED = 256


@dataclass(frozen=True, eq=False)
class Loan:
    """`weights` are by the lender's `kept`, and `signal` is by the fold's lines.

    `left_out` is about what the signal of each training line would be without its response.
    """

    weights: FloatArray
    signal: FloatArray
    left_out: FloatArray


class _Fit(NamedTuple):
    """`duals` times the rotated profiles, and `slopes`, are the weights."""

    log_evidence: float
    slopes: FloatArray
    duals: FloatArray
    own_part: FloatArray


class Lender:
    """Of a fold's `lines`, whose typical covariance `whitening` undoes for the training ones.

    One rotation makes every account's covariance diagonal, for all drugs.
    """

    def __init__(self, profiles: Features, lines: IntArray, whitening: FloatArray) -> None:
        trained, values = len(whitening), profiles.matrix[:, profiles.lines[lines]].T
        self.kept = np.flatnonzero(np.isfinite(values[:trained]).any(axis=0))
        values = values[:, self.kept]
        self.centre = column_means(values[:trained])
        self._values = np.where(np.isfinite(values), values - self.centre, 0)
        whitened = whitening @ self._values[:trained]
        spectrum, axes = np.linalg.eigh(whitened @ whitened.T / max(self.kept.size, 1))
        self._spectrum, self._rotation = spectrum.clip(0), axes.T @ whitening
        self._rotated = axes.T @ whitened
        self._precisions = 1 / (1 + np.outer([a.spread for a in ACCOUNTS], self._spectrum))
        self._lengths = self._precisions @ self._rotated**2
        self._plain_diagonal = np.vecdot(self._rotation.T, self._rotation.T)

    def lend(self, response: FloatArray, gaps: IntArray, fixed: FloatArray) -> Loan:
        """`fixed` is training lines by effects. Those, and the lines of `gaps`, are summed out."""
        rotated = self._rotation @ response
        effects = np.hstack([self._rotation[:, gaps], self._rotation @ fixed])
        accounts = range(len(ACCOUNTS) if self.kept.size else 1)
        fits = [self._fit(number, rotated, effects, gaps.size) for number in accounts]
        chances = softmax([fit.log_evidence for fit in fits])
        slopes, duals, own_part = (
            chances @ np.array(part) for part in zip(*(fit[1:] for fit in fits), strict=True)
        )
        weights = slopes + duals @ self._rotated
        signal = self._values @ weights
        return Loan(weights, signal, signal[: response.size] - own_part)

    def _fit(self, number: int, response: FloatArray, effects: FloatArray, gaps: int) -> _Fit:
        account, precisions = ACCOUNTS[number], self._precisions[number]
        weighed = precisions[:, None] * effects
        factor = whitener(effects.T @ weighed + 1e-9 * np.eye(effects.shape[1]))
        absorbed = weighed @ factor.T

        def solve(values: FloatArray) -> FloatArray:
            return np.asarray(precisions * values - absorbed @ (values @ absorbed))

        solved, freedom = solve(response), response.size - gaps - 1 + PRIOR_LINES
        squares = response @ solved + PRIOR_LINES * account.rest
        log_evidence = np.log(account.prior) + np.log(factor.diagonal()).sum()
        log_evidence += (np.log(precisions).sum() + PRIOR_LINES * np.log(account.rest)) / 2
        if not account.slope:
            nothing = np.zeros(response.size)
            log_evidence -= freedom / 2 * np.log(squares)
            return _Fit(log_evidence, np.zeros(self.kept.size), nothing, nothing)
        products = solved @ self._rotated
        lengths = self._lengths[number] * (1 - gaps / response.size)
        best = np.argsort(-products / np.sqrt(lengths + 1), kind="stable")[:_EXACTLY_WEIGHED]
        along = absorbed.T @ self._rotated[:, best]
        lengths[best] = self._lengths[number, best] - np.vecdot(along.T, along.T)
        pull = products - account.slope * lengths
        moves = pull / (lengths + 1 / SLOPE_VARIANCE)
        left = squares - account.slope * (products + pull) - moves * pull
        left = left.clip(PRIOR_LINES * account.rest)
        of_drugs = -(np.log1p(SLOPE_VARIANCE * lengths) + freedom * np.log(left)) / 2
        slopes = softmax(of_drugs) * (account.slope + moves)
        log_evidence += logsumexp(of_drugs) - np.log(self.kept.size)
        solved = solve(response - self._rotated @ slopes)
        diagonal = precisions @ self._rotation**2
        own_part = (solved @ self._rotation) * (1 / diagonal - 1 / self._plain_diagonal)
        return _Fit(log_evidence, slopes, account.spread / self.kept.size * solved, own_part)
