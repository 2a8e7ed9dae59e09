"""A sum of single effects (SuSiE; Wang et al. 2020), with its credible sets."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray

COVERAGE = 0.95
# A set whose features are less alike than this is only a list of leftovers.
LEAST_CORRELATION = 0.5
# The chance that an effect must give to its likeliest feature and those like it, to have a set.
LEAST_PRESENCE = 0.87


@dataclass(frozen=True)
class Prior:
    """An effect has one of `variances`, in those of the response for one SD of the feature.

    `absent` is the weight of no effect, beside the features' weights, which come to 1 and are then
    cut to `most_for_a_feature`. Effects are added, up to `effects`, while the last one's sum of
    weight times Bayes factor is at least `least_evidence`.
    """

    variances: tuple[float, ...]
    absent: float
    effects: int
    least_evidence: float = 0.0
    most_for_a_feature: float = 1.0


# Many faint effects predict best.
FOR_PREDICTING = Prior((0.007, 0.1), absent=1.0, effects=5)
# But spare effects would split a marker between them, and understate its chance.
FOR_NAMING = Prior(
    (0.02, 0.08, 0.32), absent=0.25, effects=10, least_evidence=1.0, most_for_a_feature=0.1
)


@dataclass(frozen=True, eq=False)
class SingleEffects:
    """`chances` that an effect lies in a feature, and its `means` there: effects by features.

    What an effect's chances leave goes to its absence, or to features that were not offered.
    """

    chances: FloatArray
    means: FloatArray
    gram: FloatArray

    @classmethod
    def of(
        cls,
        gram: FloatArray,
        products: FloatArray,
        squares: float,
        freedom: float,
        weights: FloatArray,
        prior: Prior,
        unlisted: float = 0.0,
    ) -> "SingleEffects":
        """From X'X, X'y and y'y of whitened data, whose noise is estimated as the fit goes.

        `unlisted` is the sum of weight times Bayes factor over the features that were left out.
        """
        from theramark.methods.models.mixed.kernel import fit_single_effects

        chances, means, explained = np.zeros((3, prior.effects, products.size))
        gram, elsewhere = np.ascontiguousarray(gram), prior.absent + unlisted
        enough = prior.least_evidence / (prior.least_evidence + elsewhere)
        sums = gram, products, float(squares), float(freedom)
        weights, variances = weights.clip(max=prior.most_for_a_feature), np.array(prior.variances)
        priors = weights, elsewhere, enough, variances
        room = explained, products.copy(), np.empty((3, variances.size, products.size))
        used = fit_single_effects(*sums, *priors, chances, means, *room)
        return cls(chances[:used], means[:used], gram)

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
        # Taken from 1, the faintest chances would round to nothing.
        inclusion = np.maximum(self.inclusion, self.chances.max(axis=0))
        return np.asarray(self.coefficients / inclusion.clip(1e-300))

    def credible_sets(self) -> list[IntArray]:
        """For each clear effect, the fewest features that have `COVERAGE` of its chance.

        Features unlike the likeliest are other markers' candidates, so they count as its absence.
        """
        sets: list[IntArray] = []
        strongest_first = np.argsort(-np.vecdot(self.means @ self.gram, self.means))
        for chances in self.chances[strongest_first] if self.chances.size else ():
            alike = self._correlations(chances.argmax(keepdims=True))[0] >= LEAST_CORRELATION
            descending = np.sort(chances[alike])[::-1]
            if (presence := descending.sum()) < LEAST_PRESENCE:
                continue
            least = descending[np.searchsorted(descending.cumsum(), COVERAGE * presence)]
            # Features with the same values come in together.
            members = np.flatnonzero(alike & (chances >= least * (1 - 1e-9)))
            is_new = not any(np.isin(members, other).any() for other in sets)
            if is_new and self._correlations(members)[:, members].min() >= LEAST_CORRELATION:
                sets.append(members)
        return sets

    def _correlations(self, features: IntArray) -> FloatArray:
        """Of these with all, whatever their sign."""
        lengths = np.sqrt(self.gram.diagonal().clip(1e-300))
        return np.asarray(np.abs(self.gram[features] / lengths / lengths[features, None]))


def warm_up() -> None:
    """Compile or load the kernel."""
    SingleEffects.of(np.ones((1, 1)), np.zeros(1), 1.0, 1.0, np.ones(1), FOR_PREDICTING)
