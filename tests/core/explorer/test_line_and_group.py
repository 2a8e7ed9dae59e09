import numpy as np
import pytest
from scipy import stats

from tests.core.explorer.planted import CARRIERS, LINES, mirrored, planted_panel, view
from theramark.errors import InputError
from theramark.explorer.context import Context
from theramark.explorer.group import group_page
from theramark.explorer.line import line_page
from theramark.explorer.overview.page import overview_page
from theramark.pages.curve_links import Curves

PANEL = planted_panel()
BOTH_DIRECTIONS = pytest.mark.parametrize("panel", [PANEL, mirrored(PANEL)])


def group(lines, panel=PANEL, **query):
    return group_page(Context(panel, groups={"Mine": lines}), view(group="Mine", **query))


@BOTH_DIRECTIONS
def test_a_line_stands_against_the_panel_and_its_tissue(panel):
    page = line_page(Context(panel), view(cell_line="L01"))
    assert page.verdict == "L01 (skin) is unusually sensitive to idle."
    assert "same patient as L02" in page.notes[0]
    first, idle = page.blocks["responses"].rows.iloc[0], PANEL.response["idle"].dropna()
    assert (first["drug"], first["rank"], first["lines"]) == ("idle", 1, 59)
    assert first["z_panel"] == pytest.approx(stats.zscore(idle.to_numpy(), ddof=1)[1])
    assert first["z_tissue"] == pytest.approx(stats.zscore(idle.to_numpy()[:19], ddof=1)[1])


def test_a_line_shows_its_extreme_features_mutations_and_curves():
    page = line_page(Context(PANEL, curves=Curves("/runs/7", PANEL.measure)), view(cell_line="L01"))
    assert page.blocks["layer-1-features"].rows["feature"][0] == "G30"
    assert page.blocks["layer-2-features"].rows["feature"].tolist() == ["TP53"]
    assert "/runs/7?drug=idle&cell_line=L01#viewer" in page.sections[0].links.values()
    lacking = line_page(Context(PANEL), view(cell_line="L59"))
    assert lacking.notes == ["This line has no data on rna."]


@pytest.mark.parametrize(
    ("page", "query", "message"),
    [
        (line_page, {}, "No cell line is named"),
        (line_page, {"cell_line": "stranger"}, 'no cell line "stranger"'),
        (group_page, {}, "No group is named"),
        (group_page, {"group": "Yours"}, 'no group "Yours".*"Mine"'),
    ],
)
def test_a_missing_or_unknown_name_is_refused(page, query, message):
    with pytest.raises(InputError, match=message):
        page(Context(PANEL, groups={"Mine": CARRIERS}), view(**query))


@BOTH_DIRECTIONS
def test_a_group_is_tested_as_scipy_does_on_the_lines_that_are_drawn(panel):
    page = group(CARRIERS[1:], panel, drug="idle")
    assert "beyond tissue, Mine is more sensitive to" in page.verdict
    tests = page.blocks["tests"].rows.set_index("drug")
    assert set(tests.index[tests["q_beyond_tissue"] < 0.05]) == {"hit", "twin"}
    lines = page.blocks["boxes"].data
    assert sorted(set(LINES) - set(lines["cell_line"])) == ["L02", "L05"]
    sides = [lines["observed"][lines["in_group"] == side] for side in (True, False)]
    welch = stats.ttest_ind(*sides, equal_var=False)
    assert tests.loc["idle", "p_textbook"] == pytest.approx(welch.pvalue)


def test_each_point_of_the_box_plot_leads_to_its_line():
    chart = group(CARRIERS).blocks["boxes"]
    links = np.hstack([trace.customdata for trace in chart.figure.data if trace.type == "scatter"])
    assert set(links) == {f"explore/line?cell_line={line}" for line in chart.data["cell_line"]}


def test_a_response_cluster_is_called_circular():
    sections = overview_page(Context(PANEL), view(clusters="3")).sections
    clusters = [lines for section in sections for lines in section.groups.values()]
    assert "circular" in group(max(clusters, key=len)).verdict


def test_a_whole_tissue_falls_back_to_the_raw_test_and_says_so():
    page = group(LINES[:20])
    assert page.verdict.startswith("Against the other lines, Mine is more sensitive to skin drug")
    assert "tell group from tissue" in page.notes[-1]


@pytest.mark.parametrize("lines", [[], LINES[:1], LINES])
def test_a_group_that_cannot_be_tested_still_lists_its_members(lines):
    page = group(lines)
    assert "too few on one side" in page.verdict
    assert page.blocks["members"].rows["cell_line"].tolist() == lines
