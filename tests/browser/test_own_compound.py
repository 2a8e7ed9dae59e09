"""The usual user: one new compound in a workbook, and public omics."""

import numpy as np
import openpyxl
import pandas as pd
from playwright.sync_api import expect

from tests.browser.steps import add_file, create_panel, drawn, press, start_run, verdict

DOSES_NM = [1, 10, 30, 100, 300, 1000, 10_000]


def write_workbook(path, data):
    """Simulated viabilities of real lines, under their everyday names. HER2 drives the response."""
    rppa = pd.read_csv(data / "ccle/CCLE_RPPA_20181003.csv", index_col=0)
    models = pd.read_csv(data / "depmap/Model.csv").dropna(subset="CCLEName")
    models = models[models["CCLEName"].isin(rppa.index) & models["OncotreeLineage"].eq("Breast")]
    her2 = rppa.loc[models["CCLEName"], "HER2"].to_numpy()
    names = [*models["CellLineName"], "TT", "Our own line"]
    rng = np.random.default_rng(0)

    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active.append(["Simulated plates, 72 h"])
    sheet = book.create_sheet("Viability")
    sheet.append(["Compound TM-1, % of DMSO control"])
    sheet.append([])
    sheet.append(["Cell line", *(f"{dose} nM" for dose in DOSES_NM)])
    for name, level in zip(names, [*her2, 0, 0], strict=True):
        ic50 = 10 ** (2.8 - 0.4 * level)
        for replicate in range(2):
            values = 100 / (1 + np.array(DOSES_NM) / ic50) + rng.normal(0, 4, len(DOSES_NM))
            cells = [round(value, 1) if rng.random() > 0.02 else "NA" for value in values]
            sheet.append([None if replicate else f" {name} ", *cells])
    book.save(path)
    return len(models)


def test_a_messy_workbook_joins_public_rppa_and_reaches_a_result(embedded, visit, data, tmp_path):
    workbook = tmp_path / "TM-1 plates.xlsx"
    known = write_workbook(workbook, data)

    page = visit(f"{embedded.url}/library")
    press(page, "Add files")
    add_file(page, "layer", data / "ccle/CCLE_RPPA_20181003.csv")
    add_file(page, "samples", data / "depmap/Model.csv")
    press(page, "Add to the library")
    page.wait_for_url("**/library")
    expect(page.get_by_text("899 cell lines × 214 features")).to_be_visible()

    page.get_by_role("link", name="Panels").click()
    press(page, "New panel")
    response = add_file(page, "response", workbook)
    expect(response).to_contain_text(f"{known + 2} cell lines × 1 drug")
    expect(page.locator("#direction")).to_contain_text("more sensitive")
    page.locator("#attach-samples").select_option(label="Model")
    expect(page.get_by_role("article", name="Model.csv")).to_contain_text("matched")
    page.locator("#attach-layer").select_option(label="CCLE_RPPA_20181003")
    layer = page.get_by_role("article", name="CCLE_RPPA_20181003.csv")
    expect(layer).to_contain_text(f"{known} matched, 1 ambiguous, 1 absent")
    page.get_by_role("radio", name="TT Thyroid").check()
    expect(layer).to_contain_text(f"{known + 1} matched, 0 ambiguous, 1 absent")
    create_panel(page, "TM-1")
    panel = page.url

    answer = start_run(page, "Predict drug response")
    assert answer.startswith("Protein levels predict sensitivity")
    expect(page.locator("#markers")).to_contain_text("Lines with higher HER2")

    page.goto(panel)
    page.locator("#runs").get_by_role("link").last.click()
    assert "TM-1" in verdict(page)
    expect(drawn(page, "curves").locator(".point").first).to_be_attached()
