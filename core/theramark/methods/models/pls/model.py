"""Partial least squares, one drug at a time."""

from dataclasses import dataclass

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import DrugModel, Progress, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.pls.gaps import predict_around_gaps
from theramark.methods.models.pls.rotated import PlsFold, fit_pls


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
        trained = response[self.rotated.fold.training]
        if not self.rotated.spectrum.any():
            return Fitted(trained.mean(), trained.std(ddof=1))
        model = fit_pls(self.inputs, self.rotated, response)
        return Fitted(
            trained.mean(),
            trained.std(ddof=1),
            model.components,
            model.kept,
            model.centre,
            model.scale,
            model.coefficients,
            importance=model.vip,
        )


class Pls(DrugModel):
    def prepare(self, inputs: Inputs, fold: Fold) -> _PlsLearner:
        return _PlsLearner(inputs, PlsFold.prepare(inputs, fold))

    def predict_around_gaps(
        self, inputs: Inputs, fold: Fold, responses: FloatArray, progress: Progress
    ) -> FloatArray:
        return predict_around_gaps(PlsFold.prepare(inputs, fold), responses)

    def gap_seconds(self, shape: Shape) -> float:
        return 5 * self.seconds(shape).shuffle + 2e-5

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
)
