"""Partial least squares, one drug at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import Fold, lines_of
from theramark.methods.models.base import DrugModel, Progress, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.pls.rotated import PlsFold, project

# The direct routes copy the features: lines times features, at most.
_MOST_COPIED = 20_000_000


@dataclass(frozen=True, eq=False)
class _PlsLearner:
    inputs: Inputs
    rotated: PlsFold

    @property
    def nbytes(self) -> int:
        return self.rotated.nbytes

    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        return self.rotated.predict(responses)

    def fit(self, response: FloatArray) -> Fitted:
        """Its importances are the VIP scores."""
        rotated, trained = self.rotated, response[self.rotated.fold.training]
        mean, sd = trained.mean(), trained.std(ddof=1)
        if not rotated.spectrum.any():
            return Fitted(mean, sd)
        components = int(rotated.predict(response[None])[1][0])
        slopes, weights, explained = _nipals(rotated.training, (trained - mean) / sd, components)
        by_line = rotated.by_line(np.column_stack([slopes, weights]))
        passed = project(self.inputs, rotated.fold, by_line)
        slopes, weights = passed.values[:, 0], passed.values[:, 1:]
        vip = np.sqrt(slopes.size * weights**2 @ explained / explained.sum())
        return Fitted(mean, sd, components, passed.kept, passed.centre, passed.scale, slopes, vip)


def _nipals(
    z: FloatArray, target: FloatArray, components: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The slopes of the columns of `z`, and each component's weights and sum of squares."""
    left = z.copy()
    weights, scores = np.zeros((z.shape[1], components)), np.zeros((len(z), components))
    for k in range(components):
        weight = left.T @ target
        if not weight.any():
            break
        weights[:, k] = weight / np.linalg.norm(weight)
        score = left @ weights[:, k]
        scores[:, k] = score / np.linalg.norm(score)
        left -= np.outer(scores[:, k], scores[:, k] @ left)
    slopes = weights @ np.linalg.lstsq(z @ weights, target)[0]
    return slopes, weights, (target @ scores) ** 2 + np.finfo(np.float64).tiny


class Pls(DrugModel):
    has_components = True

    def prepare(self, inputs: Inputs, fold: Fold) -> _PlsLearner:
        return _PlsLearner(inputs, PlsFold.prepare(inputs, fold))

    def predict_once(
        self, inputs: Inputs, folds: Sequence[Fold], responses: FloatArray, progress: Progress
    ) -> Iterator[tuple[FloatArray, IntArray]]:
        from theramark.methods.models.pls.direct import predict_directly

        if not folds:
            return
        trained = sum(fold.training.size for fold in folds) // len(folds)
        shape = Shape(trained, inputs.shape[1], len(responses))
        seconds = self._route_seconds(shape, len(folds), lines_of(folds).size)
        route = min(seconds, key=seconds.__getitem__)
        if route == "rotated":
            yield from super().predict_once(inputs, folds, responses, progress)
        else:
            yield from predict_directly(inputs, folds, responses, progress, route == "grams")

    def once_seconds(self, shape: Shape) -> float:
        return min(self._route_seconds(shape, folds=10, all_lines=shape.lines * 10 // 9).values())

    def _route_seconds(self, shape: Shape, folds: int, all_lines: int) -> dict[str, float]:
        """The time of one of `folds` by each route, with about three components.

        "rotated" prepares a `PlsFold`. The others are those of `direct`, on a copy of `all_lines`.
        """
        lines, features, drugs = shape.lines, shape.features, shape.drugs
        rotated, copied = super().once_seconds(shape), all_lines * features
        if copied > _MOST_COPIED:
            return {"rotated": rotated}
        common = 2e-5 + (2e-4 + 1e-8 * copied + 3e-4 * drugs) / folds + 4e-7 * lines * drugs
        gram = lines * features * (3e-9 + 3.5e-11 * lines)
        return {
            "rotated": rotated,
            "grams": common + gram + drugs * (1e-8 * lines**2 + 4e-10 * copied),
            "shared": common + 1e-9 * lines * features + drugs * (4e-9 * copied + 8e-8 * features),
        }

    def seconds(self, shape: Shape) -> Seconds:
        """Fitted to timings on a 2.4 GHz AMD EPYC with AVX2."""
        lines, features = shape.lines, shape.features
        rank = min(lines, features)
        return Seconds(
            set_up=5e-4 + lines * features * (3.3e-9 + 3.3e-11 * rank) + rank**2 * 1.3e-7,
            fit=2e-4 + 2e-9 * lines * rank,
            shuffle=1.2e-6 + 4e-8 * lines + 5e-10 * lines * rank,
        )


PLS = Pls(
    "PLS",
    "PLS",
    "Many correlated features and few lines, as in protein or RNA data.",
    "components",
    full_name="partial least squares regression",
)
