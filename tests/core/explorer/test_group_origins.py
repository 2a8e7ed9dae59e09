"""No finding comes from the data that a group was chosen by."""

import numpy as np
import pandas as pd
import pytest

from tests.core.analyses.associate.panels import frame, view
from theramark.explorer.context import Context, Origin
from theramark.explorer.drug import drug_page
from theramark.explorer.group import group_page
from theramark.explorer.overview.clusters import feature_clusters
from theramark.explorer.overview.layers import component_scores
from theramark.panel import Layer, Panel


def simulated():
    """D1 follows D0. G0 and M0 are markers of D2. The last 40 lines were not sequenced."""
    rng = np.random.default_rng(0)
    y, x = frame(rng.normal(size=(240, 4)), "D"), frame(rng.normal(size=(240, 30)), "G")
    calls = frame(1.0 * (rng.random((240, 5)) < 0.25), "M")
    y["D1"] += 1.5 * y["D0"]
    y["D2"] += x["G0"] + 2 * calls["M0"]
    layers = {"rna": Layer(x, "rna"), "mutations": Layer(calls[:200], "mutation", "binary")}
    return Panel(y, "sensitive", layers, pd.DataFrame({"tissue": list("ABC") * 80}, y.index))


PANEL = simulated()
D, G, M = PANEL.response, PANEL.layers["rna"].values, PANEL.layers["mutations"].values
CARRIERS = M.index[M["M0"] == 1]
PICKED = {
    "most sensitive": D["D0"].nlargest(20).index,
    "most resistant": D["D0"].nsmallest(6).index,
    "with a few missed": D["D0"].nlargest(30).index.delete([3, 11, 25]),
    "among the sequenced": D["D0"][M.index].nlargest(60).index,
    "in one tissue": D["D0"][PANEL.tissues == "A"].nlargest(15).index,
    "in each tissue": D["D0"].groupby(PANEL.tissues).nlargest(25).index.get_level_values(1),
    "among mutants": D["D0"][M.index[M["M1"] == 1]].nlargest(15).index,
    "a corner": D["D0"][G["G5"] > 0].nlargest(30).index,
    "a slant": (D["D0"] + G["G5"]).nlargest(30).index,
    "two drugs": (D["D0"] + D["D3"]).nlargest(30).index,
}


def context(lines, origin=None):
    origins = {} if origin is None else {"Mine": origin}
    return Context(PANEL, groups={"Mine": list(lines)}, origins=origins)


def group(lines, origin=None, **query):
    return group_page(context(lines, origin), view(group="Mine", **query))


def assert_no_finding(page):
    assert "circular" in page.verdict
    assert set(page.blocks) == {"boxes", "differences", "members", "tissues"}
    assert "q =" not in page.blocks["boxes"].caption
    assert not page.blocks["differences"].rows.filter(regex="^[pq]_").size


@pytest.mark.parametrize("how", PICKED)
def test_lines_picked_by_a_response_are_recognised(how):
    assert_no_finding(group(PICKED[how]))


def test_a_recorded_origin_decides():
    page = group(CARRIERS[::2], Origin(drugs=("D2",)), beyond="raw")
    assert page.verdict.startswith("Mine was chosen by the response to D2")
    assert_no_finding(page)
    assert "more sensitive to" in group(PICKED["most sensitive"], Origin()).verdict


@pytest.mark.parametrize("lines", [CARRIERS, CARRIERS[::2], G["G0"].nlargest(30).index])
def test_lines_chosen_by_a_true_marker_keep_their_finding(lines):
    assert group(lines).verdict.endswith("is more sensitive to D2.")


def test_a_lasso_on_a_pair_is_tested_only_if_it_goes_by_the_feature_alone():
    origin = Origin(drugs=("D2",), layer="rna", feature="G0")
    high = G["G0"].nlargest(30).index
    assert group(high, origin).verdict.endswith("is more sensitive to D2.")
    assert_no_finding(group(D["D2"][high].nlargest(25).index, origin))


def test_carriers_are_compared_only_with_lines_that_were_sequenced():
    page = group(CARRIERS)
    assert set(page.blocks["tests"].rows["n"]) == {200}
    assert set(page.blocks["boxes"].data["cell_line"]) == set(M.index)
    assert "40 lines with no value of M0" in page.notes[-1]


def adjusted(lines, drug):
    return drug_page(context(lines), view(drug=drug, covariate="group:Mine"))


def test_a_group_picked_by_a_response_is_no_covariate():
    # Held fixed, it would tie D0 to G5.
    page = adjusted((D["D0"] + G["G5"]).nlargest(120).index, "D0")
    assert page.verdict.startswith("None of 35 features")
    assert "Mine is not adjusted for" in page.notes[0]


@pytest.mark.parametrize("how", ["cluster", "components"])
def test_a_layer_is_not_tested_beyond_a_group_that_it_made(how):
    scores = component_scores(PANEL, "rna")
    lines = {
        "cluster": feature_clusters(PANEL, "rna").members(2)[1],
        "components": (scores["PC1"] + scores["PC2"]).nlargest(60).index,
    }[how]
    page = adjusted(lines, "D2")
    assert page.verdict.startswith("Mutant M0")
    assert set(page.blocks["volcano"].data["layer"]) == {"mutations"}
    left_out = page.blocks["left-out"].rows
    assert left_out["feature"].sort_values().tolist() == sorted(G)
    assert left_out["reason"].str.startswith("A group that is adjusted for").all()
