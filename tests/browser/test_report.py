"""A report, opened as a file."""

from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import theramark
from tests.browser.steps import click_in_figure, drawn
from theramark_frontend.report import report_html

MARKUP = "</script><!--cut--><img src=x>"
QUICK = {"folds": 3, "repeats": 1, "jobs": 1, "progress": False}


@pytest.fixture(scope="module")
def panel():
    panel = theramark.simulated_panel()
    return replace(panel, response=panel.response.rename(columns={"Simdrug-A1": MARKUP}))


@pytest.fixture
def open_report(visit, tmp_path):
    """No name may have become markup by the end of the test, and nothing may have been fetched."""
    pages, requests = [], []

    def open_report(result):
        path = tmp_path / "report.html"
        path.write_text(report_html(MARKUP, result), encoding="utf-8")
        pages.append(page := visit(path.as_uri()))
        page.on("request", lambda request: requests.append(request.url))
        expect(page.locator("#methods")).to_contain_text(result.methods)
        return page

    yield open_report
    for page in pages:
        expect(page.locator("main img")).to_have_count(0)
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == []


def test_a_report_leads_from_the_heatmap_to_a_markers_lines(panel, open_report):
    protein, layer, covariate = panel.layers["protein"], f"layer {MARKUP}", f"growth {MARKUP}"
    protein = replace(protein, values=protein.values.add_suffix(MARKUP), genes={})
    samples = panel.samples.assign(**{covariate: np.random.default_rng(1).normal(size=90)})
    panel = replace(panel, layers={layer: protein, "rna": panel.layers["rna"]}, samples=samples)
    drugs = [MARKUP, "Simdrug-B2", "Simdrug-E1"]
    result = theramark.predict(panel, drugs=drugs, covariates=covariate, **QUICK)
    page = open_report(result)
    expect(page.locator("#methods")).to_contain_text(covariate)
    expect(drawn(page, "volcano").locator(".point")).to_have_count(3)

    page.locator("#drug-drug").select_option("Simdrug-E1")
    expect(page.locator("#markers")).to_contain_text("No single marker of Simdrug-E1")
    cells = drawn(page, "heatmap").locator(".hm image").first
    click_in_figure(page, cells, across=0.01, down=0.01)
    expect(page.locator("#drug h2")).not_to_have_text("Simdrug-E1")
    expect(page.locator("#block-marker h3")).to_contain_text(MARKUP)

    page.locator("#drug-drug").select_option(MARKUP)
    best = result["markers"].query("drug == @MARKUP")["feature"].iloc[0]
    expect(page.locator("#markers")).to_contain_text(f"{best} ({layer})")
    lines = (panel.response[MARKUP].notna() & protein.values[best].notna()).sum()
    expect(drawn(page, "marker").locator(".scatterlayer .point")).to_have_count(int(lines))


def test_a_report_of_the_first_papers_analysis_works_without_a_network(panel, open_report):
    result = theramark.predict(panel, layers="protein", model="paper", permutations=9, **QUICK)
    page = open_report(result)
    scores = result["scores"].sort_values("spearman")
    worst, heading = scores["drug"].iloc[0], page.locator("#about-drug h2")
    expect(page.locator("#left-out-views dd").first).to_contain_text(worst)

    page.locator("#drug-drug").select_option(MARKUP)
    expect(heading).to_have_text(MARKUP)
    page.locator("#drug-drug").select_option(best := scores["drug"].iloc[-1])
    page.locator("#markers-feature").select_option(index=1)
    expect(heading).to_have_text(best)
    page.locator("#drug-drug").select_option(MARKUP)
    expect(page.locator("#markers-feature option:not([disabled])")).to_have_count(1)
    plot = page.locator("#drug plot-figure").first
    plot.scroll_into_view_if_needed()
    expect(plot.locator(".point").first).to_be_visible()
    values = plot.locator(".plot").evaluate("plot => plot._fullData.flatMap(t => [...t.x, ...t.y])")
    measured = result.tables.read("predictions", drug=MARKUP)["observed"]
    assert min(abs(value - measured.max()) for value in values) < 1e-3

    table = page.locator("#block-models")
    names = table.locator("tbody tr:visible td:first-child")
    table.get_by_role("button", name="Spearman", exact=True).click()
    expect(names).to_have_text(scores["drug"].tolist())
    names.first.locator("a").click()
    expect(page.locator("#tray")).to_contain_text("not in this file")
    table.get_by_role("button", name="Spearman").first.click()
    table.get_by_role("searchbox").fill("simdrug-b2")
    expect(names).to_have_text(["Simdrug-B2"])
    names.locator("a").click()
    expect(heading).to_have_text("Simdrug-B2")
