import numpy as np
import pytest

from theramark.methods.lacrosse.chain import gather_markers
from theramark.methods.lacrosse.design import Design, Screen
from theramark.methods.lacrosse.prior import Prior
from theramark.methods.lacrosse.sampler import first_shared
from theramark.methods.lacrosse.state import Lcs, State


def two_lcs_with_one_marker(first_loadings):
    rng = np.random.default_rng(0)
    design = Design.of(Screen(rng.normal(size=(80, 2)), rng.normal(size=(80, 4))), Prior())
    weights = np.array([[2.0, 0.0], [0.5, 1.0]])
    background = np.zeros((2, design.blocks.spectrum.size))
    activity = design.blocks.by_line(weights, background) + rng.normal(size=(2, 80))
    loadings = np.array([[*first_loadings, 0, 0], [0, 0, 0.8, 0.6]])
    shared = first_shared(design, np.ones(4))
    lcs = Lcs(loadings, activity, weights, background, np.tile(shared.level, (2, 1)), np.ones(2))
    return design, State.of(lcs, shared)


def test_an_lc_of_one_marker_and_one_drug_takes_the_marker_and_no_fitted_value_changes():
    design, before = two_lcs_with_one_marker([0.7, 0.2])
    old, new = before.lcs, gather_markers(design, before).lcs
    assert new.weights.tolist() == [[2, 0], [0, 1]]
    assert new.loadings[0] == pytest.approx([0.7, 0.2, 0.2, 0.15])
    np.testing.assert_allclose(new.loadings.T @ new.activity, old.loadings.T @ old.activity)
    np.testing.assert_allclose(new.loadings.T @ new.weights, old.loadings.T @ old.weights)


def test_lcs_that_the_data_can_tell_apart_both_keep_the_marker():
    design, before = two_lcs_with_one_marker([0.7, 0.7])
    np.testing.assert_array_equal(gather_markers(design, before).lcs.weights, before.lcs.weights)
