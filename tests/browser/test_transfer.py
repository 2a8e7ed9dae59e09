"""From one simulated screen to another, and from a stored model to an upload's lines."""

from playwright.sync_api import expect

from tests.browser.steps import add_file, press, ready, share, verdict
from tests.screens import QUICK, first_screen, library_files, second_screen


def test_matching_result_and_share_link(embedded, visit):
    first, second = first_screen(embedded.client), second_screen(embedded.client)
    page = visit(f"{embedded.url}/panels/{first['id']}")
    page.get_by_role("link", name="Set up: Test on another screen").click()
    ready(page.get_by_label("Screen to test on")).select_option(second["id"])
    expect(page.locator("run-estimate")).to_contain_text("in 40 target lines")

    def pair(drug):
        return page.get_by_role("region", name="Drug matches").get_by_label(drug)

    expect(pair("erlotinib")).to_be_checked()
    expect(pair("selumetinib")).to_be_checked()
    pair("lapatinib").uncheck()
    page.get_by_label("Drug of this panel").select_option("Compound 7")
    page.get_by_label("Drug of the target").select_option("Our inhibitor")
    press(page, "Pair")
    page.locator("#field-model").click()
    expect(page.locator("[data-model=ridge] .time")).to_contain_text("second")
    expect(page.locator("run-estimate")).to_contain_text("Takes")
    press(page, "Start")

    answer = verdict(page)
    assert "40 cell lines that it never saw" in answer
    scores = embedded.client.table({"id": page.url.rpartition("/")[2]}, "scores")
    assert set(scores["drug"]) == {"erlotinib", "selumetinib", "Compound 7"}
    assert (scores["spearman"] > 0.7).all()
    assert verdict(visit(share(page))) == answer

    page.reload()
    page.get_by_role("link", name="Run again").click()
    expect(pair("Compound 7")).to_be_checked()
    expect(pair("lapatinib")).not_to_be_checked()


def test_applying_a_model_to_an_upload(embedded, visit, tmp_path):
    run = embedded.client.result(first_screen(embedded.client), **QUICK)
    page = visit(f"{embedded.url}/runs/{run['id']}")
    press(page, "Use the model…")
    page.get_by_role("link", name="Predict untested lines").click()
    expect(page.locator("run-estimate")).to_contain_text("10 are new to the model")

    ready(page.get_by_label("Cell lines to predict")).select_option("library")
    press(page, "Upload a layer…")
    (upload := tmp_path / "rna.csv").write_text(library_files()[0][2])
    add_file(page, "layer", upload)
    press(page, "Add to the library")
    expect(page.locator("run-estimate")).to_contain_text("50 are new to the model")
    press(page, "Start")

    assert "50" in verdict(page)
    predicted = embedded.client.table({"id": page.url.rpartition("/")[2]}, "predictions")
    assert predicted["cell_line"].str.startswith("SIMC").all()
