"""The page of a model that is a tree."""

from dataclasses import replace

import numpy as np
import pytest

from tests.core.analyses.predict.page.runs import HOSTILE, followed, run, section, view
from tests.core.methods.models.planted import planted_panel
from theramark.pages.page import Chart


@pytest.fixture(scope="module")
def panel():
    """A mutation lowers the first two responses, which is sensitivity. The third is noise."""
    panel = planted_panel(lines=60, features=4, drugs=3, noise=1.0)
    layer = panel.layers["mutations"]
    response = panel.response.sub(panel.layers["protein"].values.eval("(P0 - P1) / 2"), axis=0)
    response["D2"] = np.arange(60) % 7
    renamed = replace(layer, values=layer.values.rename(columns={"M0": HOSTILE}))
    return replace(panel, response=-response, higher_is="resistant", layers={"dna": renamed})


@pytest.fixture(scope="module")
def trees(panel):
    return run(panel, model="paper", repeats=1)


def test_nodes_give_their_lines_and_means_and_lead_to_them(panel, trees):
    page = trees.page(view(drug="D0"))
    mutated = panel.layers["dna"].values[HOSTILE] == 1
    nodes = page.blocks["tree"].data.set_index("rule")
    expected = [mutated.sum(), panel.response.loc[mutated, "D0"].mean()]
    assert list(nodes.loc[f"{HOSTILE} mutated", ["lines", "mean"]]) == pytest.approx(expected)
    assert nodes.loc[nodes["leaf"], "lines"].sum() == 60
    assert section(page, "tree").text.startswith(f"The most sensitive lines have {HOSTILE} mutated")
    figure = page.blocks["tree"].figure
    marks, position = figure.data[-1], nodes.index.get_loc(f"{HOSTILE} not mutated")
    assert marks.marker.color[position] < 0
    listed = trees.page(followed(marks.customdata[position])).blocks["node-lines"].rows
    assert set(listed["cell_line"]) == set(mutated.index[~mutated])
    assert "%{x}" not in figure.to_json()


def test_a_tree_has_no_components_or_coefficients(trees):
    page = trees.page(view(heatmap="all"))
    words = [*page.notes, *(part.text for part in page.sections)]
    for block in page.blocks.values():
        words += [block.title, block.caption]
        words += [block.figure.to_json()] if isinstance(block, Chart) else list(block.columns)
    for word in ("component", "VIP", "oefficient"):
        assert not [text for text in words if word in text.replace("#coefficients", "")]


def test_a_tree_without_a_split_names_no_marker(trees):
    page = trees.page(view(drug="D2", group="drug:D2"))
    assert "kept no feature" in section(page, "markers").text
    assert {"tree", "top-markers", "group-markers"}.isdisjoint(page.blocks)
