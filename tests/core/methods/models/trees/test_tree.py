import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.methods.models.trees.arrays import fold_of, inputs_of
from theramark.methods.folds import Fold
from theramark.methods.models.base import predict_lines
from theramark.methods.models.fitted import LEAF
from theramark.methods.models.trees.tree import TREE
from theramark.methods.models.trees.tree_layout import LANES

RPART = json.loads(Path(__file__).with_name("rpart_answers.json").read_text())


def dealt_fold(lines, outer):
    held_out = np.arange(lines) % 3 == outer
    inner = np.arange(np.count_nonzero(~held_out)) % 10
    training = np.flatnonzero(~held_out)[np.argsort(inner, kind="stable")]
    return Fold(training, np.append(0, np.cumsum(np.bincount(inner))), np.flatnonzero(held_out))


@pytest.mark.parametrize("outer", range(3))
@pytest.mark.parametrize("name", RPART)
def test_splits_table_errors_and_pruned_predictions_are_rparts(name, outer):
    case = RPART[name]
    x, y, rpart = np.array(case["x"]).T, np.array(case["y"]), case["folds"][outer]
    fold = dealt_fold(y.size, outer)
    learner = TREE.prepare(inputs_of(x, *case["binary"]), fold)
    grown = learner.grow(y[None])
    work, squares = grown.workspace, y[fold.training].var() * fold.training.size
    rows = len(rpart["cp"])
    np.testing.assert_allclose(work.table.complexities[: rows + 1] / squares, [*rpart["cp"], 0])
    np.testing.assert_allclose(work.table.errors[:rows] / squares, rpart["xerror"])

    whole = learner.pruned(y, work, work.table.complexities[rows - 1])
    trees, splits = whole.trees, whole.trees.feature != LEAF
    ours = trees.lines[splits], whole.kept[trees.feature[splits]], trees.threshold[splits].round(9)
    theirs = rpart["lines"], rpart["feature"], np.round(rpart["threshold"], 9)
    assert sorted(zip(*ours, strict=True)) == sorted(zip(*theirs, strict=True))

    assert grown.leaves.tolist() == rpart["leaves"]
    np.testing.assert_allclose(grown.predicted[0], rpart["predicted"])


def plain_splits(x, y, lines):
    """The size, feature and lines below of each split, by trying every cut, with no pruning."""
    best, found = 1e-12, None
    for feature, levels in enumerate(x[lines].T):
        for cut in np.unique(levels):
            below, centred = levels <= cut, y[lines] - y[lines].mean()
            if lines.size >= 15 and 5 <= below.sum() <= lines.size - 5:
                gain = centred[below].sum() ** 2 / (below.sum() * (~below).sum())
                if gain > best * (1 + 1e-9):
                    best, found = gain, (feature, below)
    if found:
        feature, below = found
        yield lines.size, feature, below.sum()
        yield from plain_splits(x, y, lines[below])
        yield from plain_splits(x, y, lines[~below])


def test_trees_that_grow_side_by_side_split_as_plain_ones_do():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=(70, 4)), rng.integers(4, size=(70, 2))]).repeat(2, axis=1)
    responses, inputs = rng.standard_t(3, size=(LANES + 3, 70)), inputs_of(x)
    learner = TREE.prepare(inputs, fold := fold_of(inputs, 5))
    for y, predicted in zip(responses, learner.predict(responses)[0], strict=True):
        alone = learner.grow(y[None])
        np.testing.assert_array_equal(predicted, alone.predicted[0])
        nodes = alone.workspace.block.trees[0, 0, : alone.workspace.block.sizes[0, 0]]
        splits = nodes[nodes["feature"] != LEAF]
        ours = zip(splits["lines"], splits["feature"], nodes["lines"][splits["child"]], strict=True)
        assert splits.size
        assert set(ours) <= set(plain_splits(x, y, fold.training))


def test_gains_too_close_for_single_precision_are_told_apart():
    rng = np.random.default_rng(0)
    for _ in range(20):
        # Both features pick out the first 40 lines, and one more: line 40, or line 41.
        x, y = rng.random((200, 2)), rng.normal(size=200)
        x[:40] += 1
        x[[40, 41], [0, 1]] += 1
        y[:42] += 30
        y[41] = y[40] + 1e-5
        model = TREE.prepare(inputs := inputs_of(x), fold_of(inputs)).fit(y)
        assert model.kept[model.trees.feature[0]] == 1


def test_a_planted_interaction_is_recovered_with_its_signs():
    rng = np.random.default_rng(0)
    x = rng.random((300, 200)) < 0.4
    y = 4.0 * (x[:, 7] & ~x[:, 90]) + 0.3 * rng.normal(size=300)
    inputs = inputs_of(x, 200)
    model = TREE.prepare(inputs, fold_of(inputs)).fit(y)
    assert (model.kept.tolist(), np.sign(model.weights).tolist()) == ([7, 90], [1, -1])
    assert model.size == 3
    left = y - predict_lines(model, inputs, np.arange(300))
    assert np.abs(model.weights).sum() == pytest.approx(1 - left.var() / y.var())


@given(st.integers(0, 10**6), st.integers(16, 140))
def test_a_tree_ignores_the_responses_units_and_the_others_in_its_block(seed, lines):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.random((lines, 30)) < rng.random(30), rng.normal(size=(lines, 3))])
    y = 3 * x[:, 0] + x[:, 31] + rng.normal(size=lines)
    inputs = inputs_of(x, 30)
    learner = TREE.prepare(inputs, fold_of(inputs, 5))
    predicted, _ = learner.predict(np.array([rng.permutation(y), 1e-6 * y + 1, y]))
    np.testing.assert_array_equal(predicted[2], learner.predict(y[None])[0][0])
    np.testing.assert_allclose((predicted[1] - 1) * 1e6, predicted[2], atol=1e-6)
    assert learner.fit(y).trees.lines.min() >= 5


def test_braf_v600e_is_the_first_split_for_plx4720(data):
    folder = data / "panels" / "ccle24"
    response = pd.read_csv(folder / "response.csv", index_col=0)["PLX4720"].dropna()
    mutations = pd.read_csv(folder / "mutations.csv", index_col=0).loc[response.index]
    inputs = inputs_of(mutations.to_numpy(), mutations.shape[1])
    model = TREE.prepare(inputs, fold_of(inputs)).fit(response.to_numpy())
    first = model.trees.feature[0]
    assert mutations.columns[model.kept[first]] == "BRAF_V600E"
    assert model.weights[first] > 0.35
