"""The group lasso and group elastic net, in which a group of drugs shares one set of markers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import INNER_FOLDS, Fold
from theramark.methods.models.base import Model, Progress, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import PENALISED
from theramark.methods.models.penalised.design import Design, design_bytes, design_seconds
from theramark.methods.models.penalised.path import Problem, most_features, path_seconds


@dataclass(frozen=True)
class GroupElasticNet(Model):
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
                f"{self.title} needs drugs that share a target. Add a drugs table with a "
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
