"""Fitting a drug's shortlist gives what fitting all features does."""

import numpy as np
import pandas as pd
import pytest

from tests.core.methods.models.trees.arrays import fold_of, inputs_of
from theramark.methods.models.mixed import shortlist
from theramark.methods.models.mixed.learner import MixedLearner


def learner_of(x, binary=0, held_out=0):
    inputs = inputs_of(x, binary)
    return MixedLearner(inputs, fold_of(inputs, held_out))


def sets_of(learner, y):
    markers = pd.DataFrame(learner.markers(y))
    places = markers["feature"].str[1:].astype(int)
    return sorted(sorted(members) for _, members in places.groupby(markers["credible_set"]))


# Lengths are exact on few lines, and estimated on many.
@pytest.mark.parametrize("lines", [120, 300])
@pytest.mark.parametrize("seed", range(3))
def test_sets_inclusion_and_predictions_are_those_of_all_features(monkeypatch, seed, lines):
    rng = np.random.default_rng(seed)
    levels = rng.normal(size=(lines, 100)).repeat(5, axis=1) + 0.25 * rng.normal(size=(lines, 500))
    x = np.hstack([rng.random((lines, 200)) < 0.2, levels])
    y = 2 * x[:, 7] + 0.8 * x[:, 203] - 0.6 * x[:, 451] + rng.normal(size=lines)
    y[rng.random(lines) < 0.1] = np.nan
    learner = learner_of(x, binary=200, held_out=20)

    def answers():
        solution, inclusion = learner.solution(y), np.zeros(700)
        inclusion[solution.shortlist.places] = solution.named_markers().inclusion
        return sets_of(learner, y), inclusion, learner.predict(y[None])[0] / np.nanstd(y)

    sets, inclusion, predicted = answers()
    monkeypatch.setattr(shortlist, "FEWEST_LISTED", 700)
    monkeypatch.setattr(shortlist, "MOST_LISTED", 700)
    all_sets, all_inclusion, all_predicted = answers()
    assert np.count_nonzero(inclusion) < 200 < 690 < np.count_nonzero(all_inclusion)
    assert len(sets) >= 2
    # A set that only just passes may fall either way.
    assert all(each in all_sets for each in sets)
    assert all(each in sets for each in all_sets if all_inclusion[each].sum() > 0.95)
    np.testing.assert_allclose(inclusion, all_inclusion, atol=0.1)
    np.testing.assert_allclose(predicted, all_predicted, atol=0.05)


@pytest.mark.parametrize("spread", [0, 1e-3])
def test_a_block_longer_than_the_list_has_its_set_and_hides_no_other_marker(spread):
    rng, lines, block = np.random.default_rng(0), 200, shortlist.MOST_LISTED + 200
    x = rng.normal(size=(lines, 10_000))
    x[:, :block] = x[:, :1] + spread * x[:, :block]
    y = 1.5 * x[:, 0] + 0.6 * x[:, 5000] + 0.7 * rng.normal(size=lines)
    of_block, other = sets_of(learner_of(x), y)
    assert shortlist.MOST_LISTED < len(of_block) <= block
    assert max(of_block) < block
    assert other == [5000]


def test_a_mutation_needs_three_carriers_among_the_lines_that_have_the_drug():
    rng = np.random.default_rng(0)
    x = (rng.random((100, 30)) < 0.3).astype(float)
    x[:, 0] = np.arange(100) < 3
    y, learner = 8 * x[:, 0] + rng.normal(size=100), learner_of(x, binary=30)
    assert sets_of(learner, y) == [[0]]
    y[0] = np.nan
    assert 0 not in learner.solution(y).shortlist.places


def test_one_extreme_carrier_does_not_make_a_marker():
    rng, named = np.random.default_rng(0), 0
    x = (rng.random((200, 300)).argsort(axis=0) < 3).astype(float)
    learner = learner_of(x, binary=300)
    for carrier in np.flatnonzero(x.any(axis=1))[:100]:
        y = rng.normal(size=200)
        y[carrier] = 10
        named += bool(sets_of(learner, y))
    assert named <= 3
