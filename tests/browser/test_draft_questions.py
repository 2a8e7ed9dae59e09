"""A draft asks its questions with the choices in view."""

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.backend.uploads.test_draft_questions import MODELS
from tests.backend.uploads.test_drafts import LAYER, RESPONSE
from tests.browser.steps import add_file, create_panel, press, ready

DOSES = [1, 3, 10, 30, 100, 300, 1000, 3000]
IC50_NM = {"MCF7": 20, "HELA": 150, "A549": 60}


def write_workbook(path):
    """Exact curves, twice each, with what a bench leaves in a file."""
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["Viability, % of DMSO"], ["Simulated on a Friday"], []):
        sheet.append(row)
    sheet.append(["Cell line", "Shelf", *DOSES])
    for line, ic50 in IC50_NM.items():
        for shelf in ("top", "low"):
            name = "MCF-7" if (line, shelf) == ("MCF7", "low") else line
            sheet.append([name, shelf, *(round(100 / (1 + dose / ic50), 2) for dose in DOSES)])
    sheet["I7"] = 985
    book.save(path)


def open_draft(embedded, visit, *files):
    return visit(f"{embedded.url}/drafts/{embedded.client.draft(files)['id']}")


def test_names_are_settled_once_for_all_files(embedded, visit):
    response = (*RESPONSE[:2], RESPONSE[2] + "TT (old stock),5,8\n")
    page = open_draft(embedded, visit, response, LAYER, MODELS)
    layer, models = (page.get_by_role("article", name=name) for name in ("rppa.csv", "Model.csv"))
    first, second = (page.locator("#lines fieldset").nth(at) for at in (0, 1))
    expect(page.locator("#lines fieldset")).to_have_count(2)

    ready(first.get_by_role("radio", name="T.T Esophagus · ACH-000002")).check()
    expect(layer).to_contain_text("3 matched, 1 ambiguous")
    expect(models).to_contain_text("2 matched, 1 ambiguous")
    expect(second.get_by_role("radio", name="taken by TT")).to_be_disabled()
    second.get_by_role("radio", name="None of these").check()
    expect(models).to_contain_text("2 matched, 0 ambiguous")

    page.get_by_text("See or correct").click()
    page.get_by_label("Correct the line").select_option("HELA")
    page.get_by_label("It is").fill("ishi")
    page.get_by_role("option", name="Ishikawa Uterus · ACH-000004").click()
    expect(models).to_contain_text("3 matched")
    press(page, "Undo")
    expect(models).to_contain_text("2 matched")


def test_a_messy_workbook_is_taken_through_its_questions(embedded, visit, tmp_path):
    write_workbook(workbook := tmp_path / "TM-1.xlsx")
    page = open_draft(embedded, visit)
    card = add_file(page, "response", workbook)
    expect(page.get_by_role("button", name="Create the panel")).to_be_disabled()
    for about, answer in [
        ('"MCF-7" and "MCF7"', "Yes, merge them"),
        ("Shelf", "A replicate: average them"),
        ("no dose unit", "nM"),
        ('row 7, column "1000"', "Yes, leave it out"),
    ]:
        question = card.get_by_role("group").filter(has_text=about).filter(has_text=answer)
        question.get_by_role("button", name=answer, exact=True).click()
        expect(question).to_have_count(0)
    expect(card.locator(".left-out")).to_contain_text("1 well")

    card.get_by_label("Curve summary").select_option("ic50")
    expect(page.locator("#direction")).to_contain_text("more resistant")
    expect(card.get_by_role("checkbox", name="Shelf", checked=True)).to_have_count(1)
    create_panel(page, "Bench")

    panel = embedded.client.call("GET", f"/panels/{page.url.rpartition('/')[2]}")
    curves = embedded.client.table(embedded.client.result(panel, "curves"), "summaries")
    lines = curves["cell_line"].str.replace("-", "")
    nanomolar = 1000 * curves["ic50"]
    assert dict(zip(lines, nanomolar, strict=True)) == pytest.approx(IC50_NM, rel=0.01)


def test_one_click_moves_a_file_to_where_it_belongs(embedded, visit):
    page = open_draft(embedded, visit, RESPONSE, ("layer", *MODELS[1:]))
    expect(page.locator("#files-layer")).to_contain_text("looks like a table of cell lines")
    press(page, "Use it as a cell-line table")
    expect(page.locator("#files-samples")).to_contain_text("1 matched")
    expect(page.locator("#files-layer article")).to_have_count(0)
    press(page, "Undo")
    expect(page.locator("#files-layer article")).to_have_count(1)
