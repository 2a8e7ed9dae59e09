"""The mixed model, as the catalogue lists it."""

from collections.abc import Iterable, Iterator, Sequence

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import DrugModel, Progress, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import JOINT
from theramark.methods.models.mixed.features import input_blocks
from theramark.methods.models.mixed.learner import MixedLearner


class Mixed(DrugModel):
    """Without a layer it is tissue and covariates alone, which its gain is measured against."""

    def prepare(self, inputs: Inputs, fold: Fold) -> MixedLearner:
        return MixedLearner(inputs, fold)

    def predict_once(
        self, inputs: Inputs, folds: Sequence[Fold], responses: FloatArray, progress: Progress
    ) -> Iterator[tuple[FloatArray, IntArray]]:
        for fold in folds:
            yield self.prepare(inputs, fold).predict(responses, progress)

    def fit_each(
        self, inputs: Inputs, fold: Fold, responses: FloatArray, progress: Progress
    ) -> Iterable[Fitted]:
        return self.prepare(inputs, fold).fit_each(responses, progress)

    def has_features(self, inputs: Inputs, fold: Fold) -> bool:
        return inputs.own_layers < len(inputs.layers) or any(
            block.kept.size
            for layer in range(inputs.own_layers)
            for block in input_blocks(inputs, layer, fold.training, fold.training.size)
        )

    def obstacle(self, shape: Shape) -> str | None:
        matrices = 12 + 6 * shape.layers
        return super().obstacle(shape) or JOINT.obstacle(self, shape, 8 * matrices * shape.lines**2)

    def seconds(self, shape: Shape) -> Seconds:
        lines, levels = shape.lines, shape.features - shape.binary
        dense = min(max(shape.layers - bool(shape.binary), 1), levels)
        set_up = 1e-3 + 9e-9 * lines * shape.features + 2.2e-11 * lines**2 * levels
        set_up += (3 + dense) * 1e-10 * lines**3
        each = 6e-4 + 2e-6 * lines + (2e-8 + 3e-11 * lines) * shape.features
        each += 6e-9 * dense * lines**2 + 2e-11 * bool(dense) * lines**3
        return Seconds(set_up, 3 * each, each)


MIXED = Mixed(
    "Mixed model",
    "the mixed model",
    "Joins tissue and every layer, and names single markers. The best first choice.",
    "markers",
    full_name="a linear mixed model with sparse single effects",
    takes_gaps=True,
)
