"""scikit-learn's random forest, with the features tried at a split tuned out of bag."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from theramark.arrays import FloatArray, SingleArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import PlainLearner, Seconds, Shape
from theramark.methods.models.fitted import LEAF, Fitted, Trees
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.trees.candidates import Candidates, TreeModel, read_candidates

TREES, _TRIAL_TREES, _LEAST_LEAF = 100, 30, 3
_GRID = 2.0**24


def features_to_try(features: int) -> list[int]:
    """The square root suits a thinly spread signal, and a third a few strong markers.

    The third is capped, since time grows with it.
    """
    root = math.sqrt(features)
    return sorted({math.ceil(root), math.ceil(min(features / 3, 5 * root))})


@dataclass(frozen=True, eq=False)
class ForestLearner(PlainLearner):
    """`values` is training lines by candidates, each over its `unit`.

    scikit-learn takes values within 1e-7 for equal, whatever their size. A unit is the power of two
    nearest the feature's SD, which changes no digit.
    """

    candidates: Candidates
    values: SingleArray
    unit: FloatArray

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + self.candidates.nbytes

    def fit(self, response: FloatArray) -> Fitted:
        trained = response[self.fold.training]
        mean, sd = trained.mean(), trained.std(ddof=1)
        if not (self.unit.size and sd):
            return Fitted(mean, sd)
        forest = self.grow((trained - mean) / sd)
        return self.candidates.fitted(
            trained, self._as_trees(forest, mean, sd), forest.max_features
        )

    def grow(self, target: FloatArray) -> Any:
        """A small forest for each setting, and then the rest of the best one's trees."""
        from sklearn.ensemble import RandomForestRegressor

        # On a grid, sums are exact, so rounding in the response's units cannot break a tie.
        target = np.round(target * _GRID) / _GRID
        seed = int(self.fold.rng().integers(2**31))
        settings = {"min_samples_leaf": _LEAST_LEAF, "warm_start": True, "random_state": seed}
        trials = [
            RandomForestRegressor(_TRIAL_TREES, max_features=tried, **settings)
            for tried in features_to_try(self.unit.size)
        ]
        errors = [self.out_of_bag_error(trial.fit(self.values, target), target) for trial in trials]
        return trials[np.argmin(errors)].set_params(n_estimators=TREES).fit(self.values, target)

    def out_of_bag_error(self, forest: Any, target: FloatArray) -> float:
        """Each line is predicted by the trees that drew no line of its patient.

        The scatter among so few trees is taken off, since the full forest averages it away.
        """
        patients = self.inputs.patients[self.fold.training]
        unseen = np.array([~np.isin(patients, patients[bag]) for bag in forest.estimators_samples_])
        votes = np.array([tree.predict(self.values) for tree in forest.estimators_])
        judged = unseen.sum(axis=0) > 1
        unseen, misses = unseen[:, judged], (votes - target)[:, judged]
        scatter = misses.var(axis=0, ddof=1, where=unseen) / unseen.sum(axis=0)
        return float(np.sum(misses.mean(axis=0, where=unseen) ** 2 - scatter))

    def _as_trees(self, forest: Any, mean: float, sd: float) -> Trees:
        grown = [estimator.tree_ for estimator in forest.estimators_]
        sizes = [tree.node_count for tree in grown]
        roots = np.cumsum([0, *sizes[:-1]])

        def joined(name: str) -> Any:
            return np.concatenate([getattr(tree, name) for tree in grown])

        splits, first = joined("children_left") >= 0, roots.repeat(sizes)
        feature = np.where(splits, joined("feature"), LEAF)
        return Trees(
            roots,
            feature,
            np.where(splits, _for_doubles(joined("threshold")) * self.unit[feature], 0.0),
            np.where(splits, first + joined("children_left"), LEAF),
            np.where(splits, first + joined("children_right"), LEAF),
            mean + sd * joined("value").ravel(),
            joined("weighted_n_node_samples").astype(np.int64),
        )


def _for_doubles(thresholds: FloatArray) -> FloatArray:
    """The largest doubles that stay within `thresholds` when rounded to single precision."""
    nearest = thresholds.astype(np.float32)
    low = np.where(nearest > thresholds, np.nextafter(nearest, -np.inf), nearest)
    middle = (low.astype(np.float64) + np.nextafter(low, np.inf)) / 2
    return np.where(middle.astype(np.float32) > low, np.nextafter(middle, -np.inf), middle)


class RandomForest(TreeModel):
    def prepare(self, inputs: Inputs, fold: Fold) -> ForestLearner:
        candidates, flags, levels = read_candidates(inputs, fold)
        unit = np.exp2(np.round(np.log2(candidates.scale)))
        values = np.concatenate([flags, levels])[:, : fold.training.size] / unit[:, None]
        return ForestLearner(inputs, fold, candidates, values.astype(np.float32).T, unit)

    def seconds(self, shape: Shape) -> Seconds:
        features = max(shape.features, 1)
        tried, binary = np.mean(features_to_try(features)), shape.binary / features
        per_line = 9e-8 * binary + 2e-7 * (1 - binary) * math.log2(shape.lines + 1) / 8
        fit = float((TREES + _TRIAL_TREES) * (6e-4 + tried * shape.lines * per_line))
        return Seconds(1e-4 + 9e-9 * shape.lines * features, fit, fit)


FOREST = RandomForest(
    "Random forest",
    "a random forest",
    "Many cell lines, and effects that need not be straight lines. Strong, but slow to test.",
    "features tried at a split",
)
