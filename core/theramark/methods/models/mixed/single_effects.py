"""A sum of single effects (SuSiE; Wang et al. 2020), with its credible sets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray

EFFECTS = 5
# Of an effect, in variances of the response for one SD of the feature. Each is equally likely.
PRIOR_VARIANCES = (0.005, 0.02, 0.08, 0.32)
COVERAGE = 0.95
# A set whose features are less alike than this is only a list of leftovers.
LEAST_CORRELATION = 0.5
_LEAST_PRESENCE = 0.8


@dataclass(frozen=True, eq=False)
class SingleEffects:
    """`chances` that an effect lies in a feature, and its `means` there: effects by features.

    What an effect's chances leave goes to its absence or, by the share `unlisted`, to features
    that were not offered.
    """

    chances: FloatArray
    means: FloatArray
    gram: FloatArray
    unlisted: float = 0.0

    @classmethod
    def of(
        cls,
        gram: FloatArray,
        products: FloatArray,
        squares: float,
        freedom: float,
        priors: FloatArray,
        *,
        unlisted: float = 0.0,
        absent: float = 1.0,
        prior_variances: Sequence[float] = PRIOR_VARIANCES,
    ) -> "SingleEffects":
        """From X'X, X'y and y'y of whitened data, whose noise is estimated as the fit goes.

        `priors` are the features' weights, and `absent` that of no effect. `unlisted` is the sum
        of prior times Bayes factor over the features that were left out.
        """
        from theramark.methods.models.mixed.kernel import fit_single_effects

        chances, means = np.zeros((2, EFFECTS, products.size))
        elsewhere = max(absent + unlisted, 1e-300)
        gram, sizes = np.ascontiguousarray(gram), np.array(prior_variances)
        sums = gram, products, float(squares), float(freedom)
        fit_single_effects(*sums, np.log(priors), math.log(elsewhere), sizes, chances, means)
        return cls(chances, means, gram, unlisted / elsewhere)

    @property
    def coefficients(self) -> FloatArray:
        return np.asarray(self.means.sum(axis=0))

    @property
    def inclusion(self) -> FloatArray:
        """The chance that each feature has an effect."""
        return np.asarray(1 - np.prod(1 - self.chances, axis=0))

    @property
    def effects(self) -> FloatArray:
        """Each feature's effect, should it have one."""
        return np.asarray(self.coefficients / self.inclusion.clip(1e-300))

    def credible_sets(self) -> list[IntArray]:
        """For each clear effect, the fewest features that hold it with a chance of `COVERAGE`."""
        sets: list[IntArray] = []
        strongest_first = np.argsort(-np.vecdot(self.means @ self.gram, self.means))
        for chances in self.chances[strongest_first]:
            presence = chances.sum() + (1 - chances.sum()) * self.unlisted
            descending = np.sort(chances)[::-1]
            last = np.searchsorted(descending.cumsum(), COVERAGE * presence)
            if presence < _LEAST_PRESENCE or last == chances.size:
                continue
            # Features with the same values come in together.
            members = np.flatnonzero(chances >= descending[last] * (1 - 1e-9))
            is_new = not any(np.isin(members, other).any() for other in sets)
            if is_new and self._least_correlation(members) >= LEAST_CORRELATION:
                sets.append(members)
        return sets

    def _least_correlation(self, members: IntArray) -> float:
        gram = self.gram[np.ix_(members, members)]
        lengths = np.sqrt(gram.diagonal().clip(1e-300))
        return float(np.abs(gram / np.outer(lengths, lengths)).min())
