"""The regression tree of Rydenfelt et al. (2019): rpart's, pruned by the inner folds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.folds import Fold, lines_of
from theramark.methods.models.base import Progress, Seconds, Shape
from theramark.methods.models.fitted import LEAF, Fitted, Trees
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.trees.candidates import Candidates, TreeModel, read_candidates
from theramark.methods.models.trees.tree_layout import (
    LEAST_BUCKET,
    LEAST_SPLIT,
    Splitters,
    Workspace,
)
from theramark.panel import FeatureLimits


@dataclass(frozen=True, eq=False)
class Grown:
    """Held-out predictions and leaves of each response. A lone one's tree and pruning stay too."""

    predicted: FloatArray
    leaves: IntArray
    workspace: Workspace
    complexity: float


@dataclass(frozen=True, eq=False)
class TreeLearner:
    """A binary feature is carried by the lines with its rarer value, which is 0 if `flipped`."""

    fold: Fold
    candidates: Candidates
    splitters: Splitters
    flipped: BoolArray

    @property
    def nbytes(self) -> int:
        return self.candidates.nbytes + sum(array.nbytes for array in self.splitters)

    def grow(self, responses: FloatArray) -> Grown:
        from theramark.methods.models.trees.tree_kernel import fit_and_predict

        fold = self.fold
        workspace = Workspace.of(self.splitters, len(responses), fold.bounds.size - 1)
        responses = np.require(responses, np.float64, ["C", "W"])
        predicted = np.empty((len(responses), fold.held_out.size))
        leaves = np.empty(len(responses), np.int64)
        complexity = fit_and_predict(
            self.splitters, *workspace, responses, fold.training, fold.bounds, predicted, leaves
        )
        return Grown(predicted, leaves, workspace, complexity)

    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        grown = self.grow(responses)
        return grown.predicted, grown.leaves

    def fit(self, response: FloatArray) -> Fitted:
        grown = self.grow(response[None])
        return self.pruned(response, grown.workspace, grown.complexity)

    def pruned(self, response: FloatArray, workspace: Workspace, complexity: float) -> Fitted:
        """The tree with the splits of greater complexity, numbered level by level."""
        tree, reached, below = workspace.block.trees[0, 0], [0], []
        for at in reached:
            node = tree[at]
            below.append(len(reached) if node["complexity"] > complexity else LEAF)
            if below[-1] != LEAF:
                flipped = int(self.flipped[node["feature"]])
                reached += [node["child"] + flipped, node["child"] + 1 - flipped]
        nodes, splits = tree[reached], np.array(below) != LEAF
        trained = response[self.fold.training]
        trees = Trees(
            roots=np.zeros(1, np.int64),
            feature=np.where(splits, nodes["feature"], LEAF),
            threshold=np.where(splits, nodes["threshold"], 0.0),
            below=np.array(below),
            above=np.where(splits, np.array(below) + 1, LEAF),
            value=trained.mean() + nodes["mean"],
            lines=nodes["lines"].astype(np.int64),
        )
        return self.candidates.fitted(trained, trees, int(np.count_nonzero(~splits)))


class RegressionTree(TreeModel):
    def prepare(self, inputs: Inputs, fold: Fold) -> TreeLearner:
        candidates, flags, levels = read_candidates(inputs, fold)
        flipped = candidates.centre > 0.5
        flags ^= flipped[: len(flags), None]
        flipped[len(flags) :] = False
        splitters = Splitters.of(flags, levels, fold.training.size)
        return TreeLearner(fold, candidates, splitters, flipped)

    def predict_once(
        self, inputs: Inputs, folds: Sequence[Fold], responses: FloatArray, progress: Progress
    ) -> Iterator[tuple[FloatArray, IntArray]]:
        # A filter, or the filling of gaps, would give each fold features of its own.
        unfiltered = all(features.limits == FeatureLimits() for features in inputs.features)
        if folds and unfiltered and inputs.binary.all():
            values = inputs.rows(lines_of(folds))
            if np.isfinite(values).all():
                flags = (values > 0.5).T[inputs.by_name]
                return _predict_from_flags(flags, folds, responses, progress)
        return super().predict_once(inputs, folds, responses, progress)

    def once_seconds(self, shape: Shape) -> float:
        if shape.binary < shape.features:
            return super().once_seconds(shape)
        # Few lines leave few features with enough carriers.
        usable = min(shape.features, shape.features * shape.lines // 150)
        shuffle = self.seconds(Shape(shape.lines, usable, binary=usable)).shuffle
        return 2e-5 + 5e-10 * shape.lines * shape.features + shape.drugs * shuffle

    def seconds(self, shape: Shape) -> Seconds:
        """Fitted to timings with no signal, where a tree grows some 30 splits before pruning."""
        lines, continuous = shape.lines, shape.features - shape.binary
        splits = min(lines / 10, 35)
        # Checking the screen's best costs as much as screening 50 more features.
        screened = continuous + 50 if continuous else 0
        shuffle = 1e-5 + splits * (9e-9 * shape.binary + 7e-10 * lines * screened)
        set_up = 3e-4 + lines * (8e-9 * shape.binary + 3e-8 * continuous)
        return Seconds(set_up, 2e-4 + shuffle, shuffle)


def _predict_from_flags(
    flags: BoolArray, folds: Sequence[Fold], responses: FloatArray, progress: Progress
) -> Iterator[tuple[FloatArray, IntArray]]:
    """`flags` is binary features by `lines_of(folds)`. They are laid out once for all folds."""
    from theramark.methods.models.trees.tree_kernel import fit_and_predict, select_lines

    lines, most_trained = lines_of(folds), max(fold.training.size for fold in folds)
    flags = flags ^ (flags.mean(axis=1, keepdims=True) > 0.5)
    flags = flags[(flags.sum(axis=1) >= LEAST_BUCKET) & (most_trained >= LEAST_SPLIT)]
    whole = Splitters.of(flags, np.empty((0, lines.size)), lines.size)
    part = whole.room_for(most_trained, max(fold.held_out.size for fold in folds))
    workspace = Workspace.of(part, len(responses), max(fold.bounds.size - 1 for fold in folds))
    responses = np.require(responses, np.float64, ["C", "W"])
    for number, fold in enumerate(folds):
        progress(number / len(folds))
        own = np.concatenate([fold.training, fold.held_out])
        select_lines(whole, lines.searchsorted(own), part)
        predicted = np.empty((len(responses), fold.held_out.size))
        leaves = np.empty(len(responses), np.int64)
        fit_and_predict(part, *workspace, responses, fold.training, fold.bounds, predicted, leaves)
        yield predicted, leaves


TREE = RegressionTree(
    "Regression tree",
    "a regression tree",
    "Mutations and other yes-or-no features. It gives a few rules that are easy to read.",
    "leaves",
)
