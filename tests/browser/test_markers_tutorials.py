"""The tutorials docs/what-marks-my-drug.md and docs/does-it-hold.md, on CCLE's published files."""

from playwright.sync_api import expect

from tests import published
from tests.browser.steps import drawn, press, ready, verdict
from tests.client import public_files
from tests.publisher import fetched

HER2 = "HER2_pY1248_Caution"


def open_ccle(page):
    page.get_by_role("link", name="Panels").first.click()
    page.get_by_role("link", name="CCLE", exact=True).click()


def choose_lapatinib(page):
    ready(page.locator("#field-drugs")).click()
    page.get_by_role("checkbox", name="Lapatinib (EGFR").check()
    press(page, "Done")


def look_up_lapatinib(page):
    open_ccle(page)
    ready(page.locator("#search")).fill("Lapatinib")
    page.locator("#search").press("Enter")
    page.wait_for_url("**/explore/drug?*")
    return verdict(page)


def predict_lapatinib(page):
    open_ccle(page)
    page.get_by_role("link", name="Set up: Predict drug response").click()
    choose_lapatinib(page)
    press(page, "Start")
    return verdict(page)


def add_ctrp(client, data):
    """It stands in for PRISM's screen, which the public data lack."""
    return client.panel(public_files(data, "ctrp", "rppa"), "resistant", name="CTRPv2")["id"]


def open_the_pair(page):
    page.locator("#markers a.button[href*='/explore/pair?']").click()
    page.wait_for_url("**/explore/pair?*")
    return page.locator("#elsewhere")


def try_on(page, other, choose=None):
    open_ccle(page)
    page.get_by_role("link", name="Set up: Test on another screen").click()
    ready(page.get_by_label("Screen to test on")).select_option(other)
    expect(page.locator("run-estimate")).to_contain_text("target lines")
    if choose:
        choose(page)
    press(page, "Start")
    return verdict(page)


def test_lapatinibs_marker_is_found_and_holds_in_ctrp(embedded, visit, publisher, data):
    with fetched(embedded.client, publisher, published.ccle(data)):
        other, page = add_ctrp(embedded.client, data), visit(embedded.url)
        assert f"Higher {HER2} protein goes with sensitivity" in look_up_lapatinib(page)
        assert "clearly better than tissue alone" in predict_lapatinib(page)
        expect(page.locator("#verdict")).to_contain_text("explains 42")
        expect(open_the_pair(page)).to_contain_text("CTRPv2")
        assert "predicts Lapatinib" in try_on(page, other, choose_lapatinib)
        expect(drawn(page, "transfer")).to_contain_text("Lapatinib")
        embedded.client.call("DELETE", f"/panels/{other}?confirm=yes")
