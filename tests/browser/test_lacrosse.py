"""From the forms of Lacrosse and of a comparison to a drug-gene map and its share link."""

import re

from playwright.sync_api import expect

from tests.browser.steps import (
    click_in_figure,
    drawn,
    press,
    share,
    start_run,
    verdict,
)
from tests.client import public_files


def test_form_map_pair_and_share(embedded, visit, data):
    saved = embedded.client.panel(public_files(data, "ccle24", "mutations"), "sensitive")
    panel = f"{embedded.url}/panels/{saved['id']}"
    page = visit(panel)

    answer = start_run(page, "Find latent characteristics", Sweeps=20, Chains=2)
    assert "provisional" in answer
    short = page.url
    press(page, "Continue the run")
    page.wait_for_url(lambda address: address != short)
    answer = verdict(page)
    assert "ties mutant" in answer
    expect(page.locator("#chains")).to_contain_text("after 80 sweeps")
    click_in_figure(page, drawn(page, "loadings").locator(".hm image"), across=0.51, down=0.01)
    expect(page.locator("#lc h2")).to_contain_text("general drug sensitivity")
    page.go_back()
    title = page.locator("#block-map h3")
    expect(drawn(page, "map")).to_contain_text(re.compile("RAF|RAS"))

    theirs = visit(share(page))
    assert verdict(theirs) == answer
    expect(theirs.locator("#block-map h3")).to_have_text(title.inner_text())
    expect(drawn(theirs, "map").locator(".hm image")).to_be_visible()

    page.reload()
    click_in_figure(page, drawn(page, "map").locator(".hm image"), across=0.1, down=0.1)
    page.wait_for_url("**/explore/pair?*")

    page.goto(panel)
    answer = start_run(page, "Compare models", Sweeps=20, Chains=1, Folds=3)
    assert "Lacrosse" in answer
    expect(page.locator("#verdict")).to_contain_text("of the variance")
    expect(drawn(page, "pve-by-drug").locator(".point")).to_have_count(24)
