"""The lasso and the elastic net, of one drug or of a group that shares one set of markers."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import INNER_FOLDS, Fold
from theramark.methods.models.base import (
    DrugModel,
    JointModel,
    PlainLearner,
    Progress,
    Seconds,
    Shape,
)
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import PENALISED
from theramark.methods.models.penalised.path import (
    Design,
    Problem,
    Solution,
    design_bytes,
    design_seconds,
    first_least,
    most_features,
    path_seconds,
)
from theramark.methods.models.penalised.ridge import RIDGE, RidgeLearner, ridge_bytes
from theramark.methods.progress import ignore_progress


@dataclass(frozen=True, eq=False)
class ElasticNetLearner(PlainLearner):
    """`alphas` are above 0. `ridge` stands for an alpha of 0, where that is tried too."""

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
        return ElasticNetLearner(inputs, fold, Design.of(inputs, fold), alphas, ridge, self.pulse)

    def seconds(self, shape: Shape) -> Seconds:
        set_up = design_seconds(shape) + (RIDGE.seconds(shape).set_up if self._tries_ridge else 0)
        fit = sum(path_seconds(shape.lines, shape.features, 1) for alpha in self.alphas if alpha)
        return Seconds(set_up, fit, fit)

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


@dataclass(frozen=True)
class GroupElasticNet(JointModel):
    """All drugs are one group. `alpha` is the lasso's share of the penalty."""

    alpha: float

    def obstacle(self, shape: Shape) -> str | None:
        if most_features(self._together(shape), INNER_FOLDS) < min(shape.features, 2 * shape.lines):
            return (
                f"{self.title} needs too much memory for {shape.drugs:,} drugs. Choose fewer "
                "drugs, or use the lasso."
            )
        cells = self._together(shape) * (3 * shape.features + 30 * shape.lines)
        needed = design_bytes(shape) + 4 * cells
        return super().obstacle(shape) or PENALISED.obstacle(self, shape, needed)

    def seconds(self, shape: Shape) -> Seconds:
        fit = path_seconds(shape.lines, shape.features, shape.drugs)
        return Seconds(design_seconds(shape), fit, fit)

    def _together(self, shape: Shape) -> int:
        """The most drugs that a group can have."""
        return shape.drugs

    def groups(self, inputs: Inputs, drugs: int) -> list[IntArray]:
        return [np.arange(drugs)]

    def fit(
        self, inputs: Inputs, fold: Fold, responses: FloatArray, progress: Progress
    ) -> list[Fitted]:
        design, trained = Design.of(inputs, fold), responses[:, fold.training]
        models: dict[int, Fitted] = {}

        def report(share: float) -> None:
            progress((len(models) + share * drugs.size) / len(responses))

        for group in self.groups(inputs, len(responses)):
            # Sorted by their responses, so that the drugs' order cannot steer the rounding.
            drugs = group[np.lexsort(trained[group].T)]
            problem = Problem.of(design, trained[drugs], report)
            fitted = problem.solve(problem.tune(self.alpha)).fitted()
            models.update(zip(drugs.tolist(), fitted, strict=True))
        return [models[drug] for drug in range(len(responses))]


class TargetElasticNet(GroupElasticNet):
    """Drugs that share a target are a group, with its own penalty. Any other drug is alone."""

    def obstacle(self, shape: Shape) -> str | None:
        if not shape.linked_drugs:
            return (
                f"{self.title} needs drugs that share a target. Add a drug table with a "
                '"targets" column, or choose another model.'
            )
        return super().obstacle(shape)

    def seconds(self, shape: Shape) -> Seconds:
        size, linked = (shape.lines, shape.features), shape.linked_drugs
        fit = path_seconds(*size, linked) + (shape.drugs - linked) * path_seconds(*size, 1)
        return Seconds(design_seconds(shape), fit, fit)

    def _together(self, shape: Shape) -> int:
        return shape.linked_drugs

    def groups(self, inputs: Inputs, drugs: int) -> list[IntArray]:
        return target_groups(inputs.targets or [()] * drugs)


def target_groups(targets: Sequence[Collection[str]]) -> list[IntArray]:
    """Drugs that are joined by shared targets, directly or through other drugs."""
    from scipy.sparse.csgraph import connected_components

    linked = [[not ours.isdisjoint(theirs) for theirs in targets] for ours in map(set, targets)]
    count, group_of = connected_components(np.array(linked), directed=False)
    return [np.flatnonzero(group_of == group) for group in range(count)]


GROUP_LASSO = GroupElasticNet(
    "Group lasso",
    "the group lasso",
    "One list of markers for all drugs, as when a single assay must serve them all.",
    "features",
    1.0,
)
GROUP_ELASTIC_NET = GroupElasticNet(
    "Group elastic net",
    "the group elastic net",
    "One list of markers for all drugs, which keeps correlated features together.",
    "features",
    0.5,
)
GROUP_LASSO_TARGETS = TargetElasticNet(
    "Group lasso by target",
    "the group lasso by target",
    "One list of markers for each set of drugs that share a target.",
    "features",
    1.0,
)
GROUP_ELASTIC_NET_TARGETS = TargetElasticNet(
    "Group elastic net by target",
    "the group elastic net by target",
    "One list for each set of drugs that share a target, which keeps correlated features together.",
    "features",
    0.5,
)
