"""No feature is dropped for its level or its units, and a page says why any other is."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.analyses.predict.simulated import panel_of, planted, run
from theramark.methods.preprocessing import Features
from theramark.panel import FeatureLimits


def as_log(panel, kind="rna"):
    return replace(panel, layers={"omics": replace(panel.layers["omics"], kind=kind, scale="log")})


def reasons(result):
    rows = result.page().blocks["left_out_features"].rows
    return {row.feature: (row.reason, row.scope) for row in rows.itertuples()}


def test_bcl2_marks_abt_199_although_its_mean_is_under_two(data):
    panel = theramark.read_panel(
        pd.read_csv(data / "panels/ctrp/response.csv", index_col=0)[["ABT-199"]],
        higher_is="resistant",
        layers={"rna": data / "depmap/OmicsExpressionProteinCodingGenesTPMLogp1.csv"},
        samples=data / "depmap/Model.csv",
    )
    quick = {"repeats": 1, "most_markers": 3, "progress": False}
    result = theramark.signature(panel, **quick)
    assert result["signatures"]["feature"][0].startswith("BCL2 ")
    assert result["summary"]["r2"].item() > 0.3
    as_paper = theramark.signature(panel, feature_filter="paper", **quick)
    reason, _ = reasons(as_paper)[result["signatures"]["feature"][0]]
    assert reason == "Its mean is under the paper's limit of 2"
    assert "a mean of 2" in as_paper.methods


@pytest.mark.parametrize("kind", ["rna", "protein"])
@pytest.mark.parametrize(("shift", "factor"), [(7, 0.45), (-3, 0.01)])
def test_a_layers_units_change_no_prediction(kind, shift, factor):
    x, y = planted()
    x[:, 2] = np.maximum(x[:, 2], 0.5)
    usual, other = (run(as_log(panel_of(values, y), kind)) for values in (x, shift + factor * x))
    assert other["scores"]["features"].tolist() == [12] * 3
    pd.testing.assert_frame_equal(other["predictions"], usual["predictions"], atol=1e-8)


def test_a_gene_that_one_held_out_line_expresses_spoils_no_prediction():
    x, y = planted(features=60)
    rng = np.random.default_rng(1)
    x[:, 40:] = 0.01 * (rng.random((48, 20)) < 0.1)
    x[np.arange(20), 40 + np.arange(20)] = 4
    assert run(as_log(panel_of(x, y)), drugs=["d0"])["scores"]["r2"].item() > 0.3


def test_the_page_says_why_each_feature_was_left_out_and_for_which_drugs():
    x, y = planted()
    x[:, 2], x[20:, 3], x[:, 4], x[12:, 5] = 1, np.nan, 0.001 * (x[:, 4] > 1), 0
    y[:12, 1] = np.nan
    assert reasons(run(as_log(panel_of(x, y)))) == {
        "f2": ("The same in every line", "every drug"),
        "f3": ("Measured in under half of the lines", "every drug"),
        "f4": ("The same in most lines, and barely different in the rest", "every drug"),
        "f5": ("The same in every line", "d1"),
    }


def test_undetected_features_are_left_out_but_others_as_quiet_are_kept():
    x, _ = planted(features=30)
    x[:, 10:20], x[:, 20:] = 0.01 * (x[:, 10:20] > 1), 0.01 * x[:, 20:]
    features = Features(x.T.copy(), np.arange(48), FeatureLimits(least_sd_if_undetected=0.1))
    assert features.left_out()["feature"].tolist() == list(range(10, 20))
