"""Kernels check no bounds, so the smallest inputs are tried on purpose."""

import numpy as np
import pandas as pd
import pytest

from theramark.methods.association.kernel import Model
from theramark.methods.association.scan import Design, Features, run_test
from theramark.methods.association.statistics import Untested
from theramark.methods.association.table import layer_statistics
from theramark.methods.progress import ignore_progress


def inputs(lines):
    values = pd.DataFrame({"level": [0.5, 2.5], "call": [0.0, 1.0], "gap": [np.nan, 3.0]})
    responses = np.array([[1.0, 2.0], [np.nan, 1.0], [np.nan, np.nan]])
    return Features(values[:lines]), Design(responses[:, :lines], np.arange(lines))


def test_a_model_of_no_line_has_room_for_the_first_stage():
    model = Model.empty(np.empty(0, int), 0)
    assert (model.weights.shape[1], len(model.raw_weights)) == (1, 1)


@pytest.mark.parametrize("test", ["pearson", "spearman", "welch"])
@pytest.mark.parametrize("lines", [0, 1, 2])
def test_pairs_of_too_few_lines_are_counted_and_left_untested(lines, test):
    features, design = inputs(lines)
    shared = np.isfinite(design.responses).astype(int) @ np.isfinite(features.values.T)
    for stage in run_test(features, np.arange(3), design, test, np.ones((3, 1, lines))):
        np.testing.assert_array_equal(stage["n"], shared)
        assert np.isnan(stage["p_value"]).all()
        assert (stage["left_out"] == Untested.FEW_LINES).all()


@pytest.mark.parametrize("lines", [0, 1, 2])
def test_a_layer_of_too_few_lines_is_counted_and_left_untested(lines):
    features, design = inputs(lines)
    found = layer_statistics(features, design, "spearman", ignore_progress)
    shared = np.isfinite(design.responses).astype(int) @ np.isfinite(features.values.T)
    np.testing.assert_array_equal(found["n"], shared)
    assert np.isnan(found["p_value"]).all()
    assert (found["left_out"] == Untested.FEW_LINES).all()
