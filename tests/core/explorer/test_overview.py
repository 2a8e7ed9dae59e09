import gc
import weakref
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer

from tests.core.explorer.planted import CARRIERS, LINES, mirrored, planted_panel, view
from theramark.explorer.context import Context
from theramark.explorer.group import group_page
from theramark.explorer.line import line_page
from theramark.explorer.overview.page import overview_page
from theramark.explorer.pages import PAGES
from theramark.explorer.summaries import layer_summary
from theramark.methods.components import principal_components
from theramark.panel import Layer, Panel

PANEL = planted_panel()


def overview(panel=PANEL, **query):
    return overview_page(Context(panel), view(**query))


def groups(page):
    return {name: lines for section in page.sections for name, lines in section.groups.items()}


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_components_equal_scikit_learn_with_missing_values_at_the_mean(shape):
    rng = np.random.default_rng(1)
    values = rng.normal(3, 1, shape) * rng.uniform(1, 4, shape[1])
    values[rng.random(shape) < 0.1] = np.nan
    reference = PCA(5, svd_solver="full")
    scores = reference.fit_transform(SimpleImputer().fit_transform(values))
    found = principal_components(values, 5)
    np.testing.assert_allclose(found.scores, scores, atol=1e-9)
    np.testing.assert_allclose(found.loadings, reference.components_.T, atol=1e-9)
    np.testing.assert_allclose(found.variance_shares, reference.explained_variance_ratio_)


def test_low_rank_gives_no_components_of_rounding_error():
    found = principal_components(np.outer(np.arange(6.0), np.arange(9.0)), 5)
    assert found.variance_shares == pytest.approx([1])


def test_a_layer_is_summarised_over_the_panels_own_lines():
    values = PANEL.layers["rna"].values.drop("stranger")
    expected = np.column_stack([values.count(), values.mean(), values.std()])
    np.testing.assert_allclose(layer_summary(PANEL, "rna").features, expected)


def test_coverage_counts_lines_and_missing_values():
    page = overview()
    assert "60 cell lines from 2 tissues to 4 drugs, with data on rna and mutations" in page.verdict
    contents = page.blocks["contents"].rows
    assert contents["lines"].tolist() == [60, 59, 60]
    assert contents["missing"].tolist() == pytest.approx([100 / 240, 100 / (59 * 40), 0])
    assert overview(show="lines").blocks["lines"].rows["has_rna"].sum() == 59


def test_variability_is_relative_on_a_viability_scale_only():
    spread = np.linspace(-1, 1, 20)
    viability = pd.DataFrame(
        {"mild": 0.8 + 0.15 * spread, "potent": 0.1 + 0.05 * spread}, LINES[:20]
    )

    def first(response, higher_is):
        return overview(Panel(response, higher_is)).blocks["drugs"].rows["drug"][0]

    assert first(viability, "resistant") == first(1 - viability, "sensitive") == "potent"
    assert first(8 * viability, "resistant") == "mild"


@pytest.mark.parametrize("panel", [PANEL, mirrored(PANEL)])
def test_the_heatmap_shows_sensitive_as_positive_and_leads_to_each_line(panel):
    chart = overview(panel).blocks["clustered"]
    hit = chart.data[chart.data["drug"] == "hit"]
    assert sorted(hit["cell_line"][hit["z_score"] > 0]) == CARRIERS
    links = chart.figure.data[0].customdata[0]
    assert list(links) == [f"explore/line?cell_line={line}" for line in hit["cell_line"]]


def test_clusters_and_mutations_are_offered_as_groups():
    assert CARRIERS in groups(overview(show="layer:rna")).values()
    clusters = groups(overview(clusters="4")).values()
    assert len(clusters) == 4
    assert sorted(line for lines in clusters for line in lines) == LINES
    assert groups(overview(show="layer:mutations", mutation="BRAF")) == {"With BRAF": CARRIERS}


def test_correlations_count_a_patient_once_and_mark_shared_targets():
    pairs = overview().blocks["correlations"].data
    expected = PANEL.response.drop("L02").corr()
    for drug, other, r, shared in pairs.itertuples(index=False):
        assert r == pytest.approx(expected.loc[drug, other])
        assert shared == ({drug, other} == {"hit", "twin"})


def test_the_first_component_finds_the_planted_genes_and_can_be_lassoed():
    blocks = overview(show="layer:rna", colour="cluster").blocks
    assert set(blocks["all-loadings"].rows["feature"][:12]) == {f"G{n}" for n in range(12)}
    assert blocks["scores"].lasso
    assert CARRIERS in [sorted(trace.ids) for trace in blocks["scores"].figure.data]


def test_many_tied_lines_are_all_clustered_and_a_thousand_drawn():
    capped = pd.DataFrame({"drug": np.minimum(np.arange(1600.0), 100)}).rename(index=str)
    page = overview(Panel(capped, "resistant"))
    assert sum(map(len, groups(page).values())) == 1600
    assert len(page.blocks["clustered"].data) == 1000
    assert "1,000 evenly spaced lines of 1,600" in page.blocks["clustered"].caption


def test_names_stay_text_in_figures():
    def rename(name):
        return f"<i>{name}%{{x}}"

    layers = {"rna": Layer(PANEL.layers["rna"].values.rename(rename).rename(columns=rename))}
    panel = Panel(PANEL.response.rename(rename).rename(columns=rename), "sensitive", layers)
    for show in ("drugs", "layer:rna"):
        for block in overview(panel, show=show).blocks.values():
            if hasattr(block, "figure"):
                drawn = type(block.figure)(block.figure).update_traces(ids=None)
                assert "<i>" not in drawn.to_json().replace("\\u003c", "<").replace("\\u003e", ">")


def test_what_is_kept_for_a_panel_goes_with_it():
    panel = replace(PANEL)
    overview(panel)
    gone = weakref.ref(panel)
    del panel
    gc.collect()
    assert gone() is None


sparse = st.sampled_from([np.nan, np.nan, 0, 1, 0.5, 7])
matrices = arrays(
    float, st.tuples(st.integers(1, 9), st.integers(1, 4)), elements=sparse, fill=st.nothing()
)


# Shrinking a failure would build hundreds of pages.
@settings(max_examples=10, phases=[Phase.generate])
@given(matrices, matrices)
def test_every_page_opens_on_tiny_sparse_or_constant_data(response, features):
    def named(values):
        return pd.DataFrame(values).rename(str).rename(columns=str)

    panel = Panel(named(response), "resistant", {"x": Layer(named(features))})
    context = Context(panel, groups={"some": ["0", "1", "2"]})
    pages = [overview(panel, show=show) for show in ("drugs", "lines", "layer:x")]
    pages += [line_page(context, view(cell_line="0")), group_page(context, view(group="some"))]
    for page in pages:
        assert page.sections
        assert "nan" not in page.verdict + "".join(section.text for section in page.sections)


def test_a_page_of_a_simulated_panel_says_so_first():
    page = PAGES["overview"](Context(replace(PANEL, simulated=True)), view())
    assert page.notes[0] == "These data are simulated."
