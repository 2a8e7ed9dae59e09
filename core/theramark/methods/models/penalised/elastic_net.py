"""The lasso and the elastic net, one drug at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import DrugModel, Progress, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import PENALISED
from theramark.methods.models.penalised.choice import first_least
from theramark.methods.models.penalised.design import Design, design_bytes, design_seconds
from theramark.methods.models.penalised.path import Problem, Solution, path_seconds
from theramark.methods.models.penalised.ridge import RIDGE, RidgeLearner, ridge_bytes
from theramark.methods.progress import ignore_progress


@dataclass(frozen=True, eq=False)
class ElasticNetLearner:
    """`alphas` are above 0. `ridge` stands for an alpha of 0, where that is tried too."""

    fold: Fold
    design: Design
    alphas: Sequence[float]
    ridge: RidgeLearner | None
    pulse: Progress

    @property
    def nbytes(self) -> int:
        return self.design.nbytes + (self.ridge.nbytes if self.ridge else 0)

    def choose(self, response: FloatArray) -> Solution | RidgeLearner:
        """The fit at the best alpha and penalty, or `ridge` if that beats them all."""
        trained = response[None, self.fold.training]
        problem = Problem.of(self.design, trained, self.pulse)
        tunings = [problem.tune(alpha) for alpha in self.alphas]
        errors = np.array([tuning.errors.min() for tuning in tunings]) / trained.size
        if self.ridge and self.ridge.errors(trained - trained.mean()).min() < errors.min():
            return self.ridge
        return problem.solve(tunings[first_least(errors)])

    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        predicted = np.empty((len(responses), self.fold.held_out.size))
        sizes = np.empty(len(responses), np.int64)
        for i, response in enumerate(responses):
            chosen = self.choose(response)
            if isinstance(chosen, Solution):
                predicted[i], sizes[i] = chosen.held_out()[0], chosen.features.size
            else:
                predicted[i], sizes[i] = chosen.predict(response[None])[0][0], self.design.kept.size
        return predicted, sizes

    def fit(self, response: FloatArray) -> Fitted:
        chosen = self.choose(response)
        if isinstance(chosen, Solution):
            return chosen.fitted()[0]
        return replace(chosen.fit(response), size=self.design.kept.size)


@dataclass(frozen=True)
class ElasticNet(DrugModel):
    """`alphas` are the lasso's shares of the penalty that tuning tries. The first wins a tie."""

    alphas: tuple[float, ...]
    pulse: Progress = ignore_progress

    @property
    def _tries_ridge(self) -> bool:
        return 0 in self.alphas

    def obstacle(self, shape: Shape) -> str | None:
        needed = design_bytes(shape) + (ridge_bytes(shape) if self._tries_ridge else 0)
        return super().obstacle(shape) or PENALISED.obstacle(self, shape, needed)

    def prepare(self, inputs: Inputs, fold: Fold) -> ElasticNetLearner:
        ridge = RIDGE.prepare(inputs, fold) if self._tries_ridge else None
        alphas = [alpha for alpha in self.alphas if alpha]
        return ElasticNetLearner(fold, Design.of(inputs, fold), alphas, ridge, self.pulse)

    def seconds(self, shape: Shape) -> Seconds:
        set_up = design_seconds(shape) + (RIDGE.seconds(shape).set_up if self._tries_ridge else 0)
        fit = sum(path_seconds(shape.lines, shape.features, 1) for alpha in self.alphas if alpha)
        return Seconds(set_up, fit, fit)

    def fit(
        self, inputs: Inputs, fold: Fold, responses: FloatArray, progress: Progress
    ) -> list[Fitted]:
        model, report = self._pulsing(progress)
        return DrugModel.fit(model, inputs, fold, responses, report)

    def predict(
        self, inputs: Inputs, fold: Fold, responses: FloatArray, progress: Progress
    ) -> FloatArray:
        model, report = self._pulsing(progress)
        return DrugModel.predict(model, inputs, fold, responses, report)

    def predict_once(
        self, inputs: Inputs, folds: Sequence[Fold], responses: FloatArray, progress: Progress
    ) -> Iterator[tuple[FloatArray, IntArray]]:
        model, report = self._pulsing(progress)
        return DrugModel.predict_once(model, inputs, folds, responses, report)

    def _pulsing(self, progress: Progress) -> tuple["ElasticNet", Progress]:
        """One drug can take many seconds, so the solver repeats the last report meanwhile."""
        last = 0.0

        def report(share: float) -> None:
            nonlocal last
            progress(last := share)

        return replace(self, pulse=lambda _: progress(last)), report


LASSO = ElasticNet(
    "Lasso",
    "the lasso",
    "A short list of markers. Of several features that move together, it tends to keep one.",
    "features",
    (1.0,),
)
ELASTIC_NET = ElasticNet(
    "Elastic net",
    "the elastic net",
    "Tries every blend from the lasso to ridge, so it may keep few markers or all. It is slow.",
    "features",
    tuple(tenths / 10 for tenths in range(10, -1, -1)),
)
