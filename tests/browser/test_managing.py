from playwright.sync_api import expect

from tests.browser.steps import add_file, create_panel, press, verdict


def test_the_demo_is_one_click_from_a_result_on_a_phone(embedded, visit):
    page = visit(embedded.url, viewport={"width": 390, "height": 800}, color_scheme="dark")
    press(page, "Run the demo")
    assert "7 of 12 drugs clearly better than tissue alone" in verdict(page)
    expect(page.locator("#verdict li").first).to_contain_text("The gain is largest for Simdrug-")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_bad_file_is_explained_and_replaced_then_the_panel_renamed_and_deleted(
    embedded, visit, tmp_path
):
    bad, good = tmp_path / "bad.csv", tmp_path / "good.csv"
    bad.write_text("cell_line,A,B\nMCF7,1,2\nHELA,3,1.2.3\nA549,4,5\n")
    good.write_text(bad.read_text().replace("1.2.3", "1.2"))
    page = visit(embedded.url)
    press(page, "New panel")
    card = add_file(page, "response", bad)
    expect(card).to_contain_text('bad.csv, row 3, column "B"')
    expect(page.get_by_role("button", name="Create the panel")).to_be_disabled()

    card.get_by_label("Replace").set_input_files(good)
    expect(page.get_by_role("article", name="good.csv")).to_contain_text("3 cell lines × 2 drugs")
    card = page.get_by_role("article", name="good.csv")
    card.locator("details[id^=options-] > summary").click()
    turned = page.locator("[name='options.orientation']")
    turned.select_option("lines-in-columns")
    expect(card).to_contain_text("2 cell lines × 3 drugs")
    # The second change is made before the first is answered.
    turned.evaluate(
        """select => ["lines-in-columns", ""].forEach((value) => {
            select.value = value;
            select.dispatchEvent(new Event("change", {bubbles: true}));
        })"""
    )
    expect(card).to_contain_text("3 cell lines × 2 drugs")
    page.get_by_label("More resistant").check()
    create_panel(page, "To be renamed")

    press(page, "Rename")
    page.get_by_label("Name", exact=True).fill("<b>Renamed</b>")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Renamed</b>")
    press(page, "Delete")
    expect(page.get_by_role("button", name="New panel")).to_be_visible()
    expect(page.get_by_text("Renamed")).to_have_count(0)


def test_a_run_shows_its_progress_and_is_cancelled(embedded, visit):
    client = embedded.client
    slow = {"model": "paper", "repeats": 100, "permutations": 100_000}
    run = client.start(client.call("POST", "/panels/demo"), **slow)
    page = visit(f"{embedded.url}/runs/{run['id']}")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Running")
    press(page, "Cancel")
    expect(page.get_by_role("heading", level=1)).to_have_text("This run was cancelled")
