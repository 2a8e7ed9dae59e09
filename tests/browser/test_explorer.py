import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import click_in_figure, drawn, point_at, press, share, verdict
from tests.client import public_files
from tests.core.explorer.planted import slow_files


@pytest.fixture(scope="module")
def panel(embedded, data):
    files = public_files(data, "ccle24", "rppa")
    return f"{embedded.url}/panels/{embedded.client.panel(files, 'sensitive')['id']}"


def drag(page, plot, *corners):
    area = plot.locator(".nsewdrag").first
    point_at(page, area, *corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        point_at(page, area, *corner)
    page.mouse.up()


def test_search_brush_drill_down_back_and_share(panel, visit):
    page = visit(panel)
    page.keyboard.press("/")
    page.keyboard.type("lapat")
    expect(page.get_by_role("option").first).to_contain_text("Lapatinib")
    page.keyboard.press("Enter")
    answer = verdict(page)
    assert re.search(r"Higher HER2.* sensitivity to Lapatinib", answer)

    rows = page.locator("#block-pairs tbody tr")
    expect(rows).to_have_count(15)
    drag(page, drawn(page, "volcano"), (0.6, 0.01), (0.99, 0.55))
    expect(rows).not_to_have_count(15)
    brushed = rows.count()
    expect(rows.first).to_contain_text("HER2")

    points = drawn(page, "volcano").locator(".scatterlayer .point")
    lefts = points.evaluate_all("all => all.map(point => point.getBoundingClientRect().left)")
    click_in_figure(page, points.nth(lefts.index(max(lefts))))
    expect(page).to_have_url(re.compile("/explore/pair.*HER2"))
    assert drawn(page, "scatter").locator(".point").count() >= 420

    page.go_back()
    expect(rows).to_have_count(brushed)
    theirs = visit(share(page))
    assert verdict(theirs) == answer
    expect(theirs.locator("#block-pairs tbody tr")).to_have_count(brushed)
    expect(drawn(theirs, "volcano").locator(".point").first).to_be_attached()
    expect(theirs.locator("#block-pairs tbody a, select, panel-search")).to_have_count(0)
    expect(page.locator("#block-volcano figcaption")).to_contain_text("Click")
    expect(theirs.locator("main")).not_to_contain_text("Click")


def test_slow_markers_arrive_by_themselves_and_lead_to_their_lines(embedded, visit):
    home = f"{embedded.url}/panels/{embedded.client.panel(slow_files(0), 'sensitive')['id']}"
    page = visit(home)
    first = page.goto(f"{home}/explore/drug?drug=hit").text()
    assert "The markers are being worked out" in first
    assert "block-volcano" in first
    expect(page.locator("#markers")).to_contain_text("One marker of hit stands out")
    expect(page.locator("[data-poll]")).to_have_count(0)
    click_in_figure(page, drawn(page, "top-markers").locator(".bars .point").first)
    expect(page).to_have_url(re.compile("/explore/pair.*feature=G1$"))


def lassoed_group(visit, panel, name, corners):
    """The page of a group that is drawn on the figure of Lapatinib against HER2."""
    page = visit(f"{panel}/explore/pair?drug=Lapatinib&layer=rppa&feature=HER2_pY1248_Caution")
    drag(page, drawn(page, "scatter"), *corners)
    page.get_by_label("Name", exact=True).fill(name)
    press(page, "Save and test against all drugs")
    expect(page).to_have_url(re.compile("/explore/group"))
    return page


def test_lassoed_lines_become_a_group_and_a_subset(panel, visit):
    corners = (0.5, 0.01), (0.99, 0.01), (0.99, 0.99), (0.5, 0.99)
    page = lassoed_group(visit, panel, "High HER2", corners)
    assert re.search("is more sensitive to .*Lapatinib", verdict(page))

    page.goto(f"{panel}/new/predict")
    page.locator("#field-cell_lines").click()
    press(page, "High HER2")
    expect(page.locator("#field-cell_lines")).to_contain_text("more")


def test_a_group_taken_from_the_responses_gives_no_finding(panel, visit):
    corners = (0.01, 0.01), (0.99, 0.01), (0.99, 0.4), (0.01, 0.4)
    page = lassoed_group(visit, panel, "Most sensitive", corners)
    assert verdict(page).startswith("Most sensitive was chosen by the response to Lapatinib")
    expect(page.locator("#block-volcano")).to_have_count(0)

    page.goto(f"{panel}/explore/overview")
    page.get_by_role("button", name="Response cluster 1").click()
    press(page, "Save and test against all drugs")
    expect(page).to_have_url(re.compile("/explore/group"))
    assert verdict(page).startswith("Response cluster 1 was chosen by the drug responses")


def test_a_feature_is_picked_as_a_covariate(panel, visit):
    page = visit(f"{panel}/explore/drug?drug=Lapatinib")
    page.get_by_role("combobox", name="Type a feature").fill("her2 py")
    page.get_by_role("option", name="HER2_pY1248").click()
    expect(page.locator("#verdict h1")).to_contain_text("beyond tissue and HER2_pY1248")

    page.locator("#page-covariate").click()
    page.get_by_label("fold", exact=True).check()
    page.keyboard.press("Escape")
    expect(page.locator("#verdict h1")).to_contain_text("fold")
