"""Expected seconds on one core, fitted to timings on a 2.4 GHz AMD EPYC with AVX2."""

import math
from dataclasses import dataclass

from theramark.analyses.predict.parameters import PredictParameters
from theramark.methods.permutation import ENOUGH_HITS


@dataclass(frozen=True)
class Costs:
    """`set_up` is paid once for drugs that share their lines, `fit` once for each drug."""

    set_up: float
    fit: float
    shuffle: float
    chance_of_signal: float

    @classmethod
    def of(cls, lines: int, features: int, parameters: PredictParameters) -> "Costs":
        folds = min(parameters.folds, lines)
        training = lines * (1 - 1 / folds)
        rank = min(training, features)
        fits = folds * parameters.repeats
        factorise = 5e-4 + lines * features * (3e-9 + 3e-11 * rank) + rank**2 * 1.3e-7
        return cls(
            set_up=(fits + 1) * factorise,
            fit=5e-3 + fits * (2e-4 + 2e-9 * training * rank) + 5e-6 * features,
            shuffle=fits * (1.2e-6 + 4e-8 * training + 5e-10 * training * rank),
            # More lines find more drugs predictable, and those never stop early.
            chance_of_signal=min(max(lines / 500, 0.1), 0.8),
        )

    def first_shuffles(self, count: int, *, early_stop: bool) -> float:
        """The time of up to `count` shuffles, before anything is known of the drug."""
        if not early_stop or count <= ENOUGH_HITS:
            return count * self.shuffle
        by_chance = min(count, 2 * ENOUGH_HITS * (1 + math.log(count / ENOUGH_HITS)))
        return self.shuffle * (by_chance + self.chance_of_signal * (count - by_chance))
