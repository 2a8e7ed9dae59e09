"""One mistyped cell neither hides a marker nor makes one."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

import theramark
from tests.core.analyses.predict.simulated import panel_of, planted
from theramark.explorer.context import Context
from theramark.explorer.pages import PAGES
from theramark.methods.screening import screened
from theramark.pages.page import View

HER2, LINE = "HER2_pY1248_Caution", "A549_LUNG"
QUICK = {"drugs": "Lapatinib", "repeats": 1, "progress": False}


@pytest.fixture(scope="module")
def ccle24(data):
    folder = data / "panels/ccle24"
    layers = {name: folder / f"{name}.csv" for name in ("rppa", "expression", "mutations")}
    return theramark.read_panel(
        folder / "response.csv",
        higher_is="sensitive",
        layers=layers,
        samples=folder / "samples.csv",
    )


def mistyped(table, column, value):
    table = table.copy()
    table.loc[LINE, column] = value
    return table


def wild_cells(x, y, **traits):
    panel = panel_of(x, y)
    panel = replace(panel, layers={"omics": replace(panel.layers["omics"], **traits)})
    return {(v.name, int(v.cell_line[4:])) for v in screened(panel).screening.wild}


def test_ordinary_data_is_left_as_it_is(ccle24):
    checked = screened(ccle24)
    assert (checked.screening.wild, checked.screening.copies) == ([], [])
    assert checked.response.equals(ccle24.response)
    assert all(checked.layers[name] is layer for name, layer in ccle24.layers.items())


@pytest.mark.parametrize(("value", "model"), [(1000, "mixed"), (-999, "mixed"), (1000, "paper")])
def test_a_wild_level_hides_no_marker_and_is_named(ccle24, value, model):
    rppa = ccle24.layers["rppa"]
    panel = replace(
        ccle24, layers={"rppa": replace(rppa, values=mistyped(rppa.values, HER2, value))}
    )
    named = f"{HER2} in {LINE} ({value:,})".replace("(-", "(−")
    assert theramark.drug_associations(panel, "Lapatinib")["feature"][0] == HER2
    page = PAGES["drug"](Context(panel), View({"drug": ["Lapatinib"]}))
    assert HER2 in page.verdict
    assert named in page.notes[-1]
    predicted = theramark.predict(panel, model=model, permutations=19, **QUICK)
    assert predicted["scores"]["r2"].item() > 0.15
    assert named in predicted.page().notes[-1]
    assert "1 value far outside" in predicted.methods
    signature = theramark.signature(panel, most_markers=3, **QUICK)
    assert HER2 in signature["signatures"]["feature"].tolist()


def test_a_wild_response_hides_no_marker(ccle24):
    def markers(panel):
        table = theramark.drug_associations(panel, "Lapatinib")
        return set(table.query("layer == 'rppa' and q_beyond_tissue <= 0.05")["feature"])

    before = markers(ccle24)
    after = markers(replace(ccle24, response=mistyped(ccle24.response, "Lapatinib", 1000)))
    assert len(before & after) >= 0.7 * len(before | after) > 10


def test_a_page_or_run_names_only_the_cells_that_it_rests_on():
    x, y = planted()
    x[3, 5], y[4, 1] = 500, 500
    panel = panel_of(x, y)
    pair = View({"drug": ["d0"], "layer": ["omics"], "feature": ["f0"]})
    assert "wild_values" not in PAGES["pair"](Context(panel), pair).blocks
    result = theramark.associate(panel, drugs="d0", progress=False)
    assert result.page().blocks["wild_values"].rows["name"].tolist() == ["f5"]


def test_several_wild_values_do_not_mask_each_other():
    x, y = planted()
    x[[1, 2, 3], 0], y[[5, 6], 2] = [1000, 1000, -999], [400, 900]
    assert wild_cells(x, y) == {("f0", 1), ("f0", 2), ("f0", 3), ("d2", 5), ("d2", 6)}


def test_rare_but_real_extremes_stay():
    x, y = planted()
    # A gene that one line expresses, three carriers that respond alike, and a capped response.
    x[:, 0], y[:3, 1], y[:, 2] = 0.01 * np.abs(x[:, 0]), 12, np.where(np.arange(48), 8, 4)
    x[7, 0] = 4
    assert wild_cells(x, y, scale="log") == set()
    assert wild_cells(x, y, scale="linear") == {("f0", 7)}


@given(st.integers(0, 999), st.floats(1e3, 1e12), st.sampled_from([1e-6, -1, 1e6]))
def test_clipping_a_response_keeps_every_rank_and_ignores_the_unit(seed, size, unit):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, 40, 6))
    y[rng.random(y.shape) < 0.1] = np.nan
    y[:2, 0] = size, 3 * size
    clipped = screened(panel_of(x, y * unit)).response.to_numpy() / unit
    assert np.nanmax(np.abs(clipped)) < 6
    ranks = [rankdata(values, axis=0, nan_policy="omit") for values in (clipped, y)]
    np.testing.assert_array_equal(*ranks)
