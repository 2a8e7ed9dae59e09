"""From the upload of a real panel to a marker's lines and a share link."""

import re

import pandas as pd
from playwright.sync_api import expect

from tests.browser.steps import (
    add_file,
    click_in_figure,
    create_panel,
    drawn,
    log_in,
    press,
    share,
    start_run,
    verdict,
)


def test_from_an_upload_to_a_markers_lines_with_the_defaults(composed, visit, data):
    """On a lab server. The other tests upload, run and share on a laptop."""
    folder = data / "panels/ccle24"
    page = visit(composed.url)
    log_in(page)
    press(page, "New panel")
    expect(add_file(page, "response", folder / "response.csv")).to_contain_text("420 cell lines")
    page.get_by_label("More sensitive").check()
    expect(add_file(page, "layer", folder / "rppa.csv")).to_contain_text("420 matched")
    add_file(page, "layer", folder / "mutations.csv")
    add_file(page, "samples", folder / "samples.csv")
    add_file(page, "drugs", folder / "drugs.csv")
    create_panel(page, "CCLE, 24 drugs")

    answer = start_run(page, "Predict drug response")
    assert re.search(r"\d+ of 24 drugs clearly better than tissue alone", answer)
    expect(drawn(page, "volcano").locator(".point")).to_have_count(24)
    assert page.locator(".modebar-btn[data-title*='Share' i]").count() == 0

    heatmap = drawn(page, "heatmap")
    expect(heatmap).to_contain_text("BRAF_V600E")
    click_in_figure(page, heatmap.locator(".hm image").first, across=0.01, down=0.01)
    expect(page.locator("#markers")).to_be_in_viewport()
    assert "marker=" in page.url

    page.locator("#drug-drug").select_option("PLX4720")
    expect(page.locator("#markers")).to_contain_text("BRAF_V600E (mutations) are more sensitive")
    marker = page.locator("#block-marker h3").inner_text()
    assert "BRAF_V600E" in marker
    measured = pd.read_csv(folder / "response.csv", index_col=0)["PLX4720"].dropna()
    expect(drawn(page, "marker").locator(".point")).to_have_count(len(measured))
    expect(page.locator("#block-lines td").first).to_have_text(measured.idxmax())
    expect(page.locator("#markers a.button[href*='/explore/pair?']")).to_be_visible()

    with page.expect_download() as saved:
        page.locator("#block-marker").get_by_text("CSV", exact=True).click()
    assert saved.value.path().read_bytes().startswith(b"cell_line")
    for kind, start in (("SVG", b"<?xml"), ("PNG", b"\x89PNG")):
        link = page.locator("#block-marker").get_by_label(f"{kind}: One column")
        address = composed.url + link.get_attribute("href")
        assert page.request.get(address).body().startswith(start)

    page.locator("#sort-models-pve").click()
    expect(page.locator("#block-models [aria-sort]")).to_have_text("PVE")
    with page.expect_download() as saved:
        page.get_by_role("link", name="scores.csv").click()
    worst = (
        pd.read_csv(saved.value.path()).query("layer == 'all'").sort_values("pve")["drug"].iloc[0]
    )
    expect(page.locator("#block-models td").first).to_have_text(worst)
    page.go_back()
    expect(page.locator("#block-models [aria-sort]")).to_have_count(0)

    link = share(page)
    theirs = visit(link)
    assert verdict(theirs) == answer
    expect(theirs.locator("#block-marker h3")).to_have_text(marker)
    expect(drawn(theirs, "heatmap").locator(".hm image").first).to_be_visible()
    expect(theirs.locator("a[href^='/']:not([href^='/s/'], [href^='/manual/'])")).to_have_count(0)

    press(page, "Revoke")
    expect(page.get_by_label("Share link")).to_have_count(0)
    assert composed.http.get(link).status_code == 404


def test_the_first_papers_analysis_from_the_form_to_a_markers_lines(embedded, visit):
    page = visit(f"{embedded.url}/panels/{embedded.client.panel()['id']}")
    paper = "The first paper’s analysis"
    answer = start_run(page, "Predict drug response", model=paper, Repeats=1, Shuffles=100)
    assert answer.startswith("Protein levels predict sensitivity to 5 of 12 drugs beyond tissue")
    expect(drawn(page, "volcano").locator(".point")).to_have_count(12)
    expect(drawn(page, "nulls")).to_contain_text("Simdrug-A1")

    heatmap = drawn(page, "coefficients")
    expect(heatmap).to_contain_text("SIMKINASE-A")
    click_in_figure(page, heatmap.locator(".hm image").first, across=0.51, down=0.51)
    expect(page.locator("#block-marker")).to_be_in_viewport()
    assert "feature=" in page.url
    expect(page.locator("#markers a.button[href*='/explore/pair?']")).to_be_visible()

    page.get_by_role("link", name="Run again").click()
    expect(page.get_by_role("radio", name=paper)).to_be_checked()
    expect(page.get_by_label("Shuffles", exact=True)).to_have_value("100")
