"""The tutorial docs/from-plates.md: simulated plate files and a drawn map, to a planted marker."""

import re
from zipfile import ZipFile

import pandas as pd
from playwright.sync_api import expect

from tests.browser import plate_steps as steps
from tests.browser.steps import add_file, click_in_figure, create_panel, drawn, press, start_run
from tests.plate_tutorial import FAILED_LINE, LINES, MAP, MARKER, PLATES, PROTEINS
from theramark import read_panel


def draw_the_map(page, folder):
    with ZipFile(PLATES) as archive:
        paths = [archive.extract(name, folder) for name in archive.namelist()]
    press(page, "New panel")
    steps.add_plates(page, paths)
    steps.open_editor(page)
    steps.draw_simulated_map(page)
    press(page, "Use the plates’ names as their lines")


def find_the_marker(page):
    add_file(page, "layer", PROTEINS)
    create_panel(page, "Simulated plates")
    return start_run(page, "Predict drug response")


def test_plates_lead_past_a_failed_one_to_a_marker_and_back_to_a_well(embedded, visit, tmp_path):
    page = visit(embedded.url)
    draw_the_map(page, tmp_path)
    steps.save_map(page)
    expect(page.locator("#plate-quality")).to_contain_text("31 plates: 1 failed and left out, 30")
    expect(page.locator("#chosen-plate h3")).to_have_text(f"Plate {FAILED_LINE}")

    assert "1 of 2 drugs" in find_the_marker(page)
    expect(page.locator("#markers p").first).to_contain_text(MARKER)
    address = page.url.replace("/runs/", "/api/runs/").partition("?")[0]
    rows = page.request.get(f"{address}/tables/predictions.csv").text()
    (saved := tmp_path / "predictions.csv").write_text(rows)
    observed = pd.read_csv(saved).pivot_table("observed", "cell_line", "drug")
    with_file = read_panel(PLATES, plate_map=MAP, layers={"protein": PROTEINS}).response
    assert observed.index.tolist() == LINES
    pd.testing.assert_frame_equal(observed, with_file, check_names=False, atol=1e-5)

    click_in_figure(page, drawn(page, "marker").locator(".point").first)
    expect(page.locator("#block-curves")).to_contain_text("Response to Simdrug-A")
    click_in_figure(page, drawn(page, "curves").locator(".point").first)
    expect(page.locator("#plates")).to_contain_text(re.compile(r"Well [ACEG]\d+: Simdrug-A "))
