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
    np.testing.assert_allclose(work.complexities[: rows + 1] / squares, [*rpart["cp"], 0])
    np.testing.assert_allclose(work.errors[:rows] / squares, rpart["xerror"])

    whole = learner.pruned(y, work, work.complexities[rows - 1])
    trees, splits = whole.trees, whole.trees.feature != LEAF
    ours = trees.lines[splits], whole.kept[trees.feature[splits]], trees.threshold[splits].round(9)
    theirs = rpart["lines"], rpart["feature"], np.round(rpart["threshold"], 9)
    assert sorted(zip(*ours, strict=True)) == sorted(zip(*theirs, strict=True))

    assert grown.leaves.tolist() == rpart["leaves"]
    np.testing.assert_allclose(grown.predicted[0], rpart["predicted"])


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
