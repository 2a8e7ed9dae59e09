"""From simulated plate files to a map that was drawn with the mouse and the keyboard."""

import io

import pandas as pd
from playwright.sync_api import expect

from tests.backend.uploads.plate_files import grid_text
from tests.browser import plate_steps as steps
from tests.browser.plate_steps import select_wells, well
from tests.browser.steps import press


def test_a_map_is_drawn_outlasts_mishaps_and_opens_again(embedded, visit, tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in ("MCF7", "plate2", "plate3")]
    for seed, path in enumerate(paths):
        path.write_text(grid_text(seed))
    draft = embedded.client.draft()
    page = visit(f"{embedded.url}/drafts/{draft['id']}")
    steps.add_plates(page, paths)
    steps.open_editor(page)
    expect(page.get_by_label("Cell line of MCF7")).to_have_value("MCF7")
    page.get_by_label("Shade by signal").select_option("plate2")
    signal = pd.read_csv(paths[1], index_col=0).iloc[0, 0]
    expect(well(page, "A1")).to_have_accessible_name(f"A1: empty, signal {signal}")

    select_wells(page, "A2:D11")
    steps.apply_series(page, "Simdrug-A", 10)
    page.get_by_role("rowheader", name="E", exact=True).click()
    page.get_by_role("rowheader", name="H", exact=True).click(modifiers=["Shift"])
    steps.apply_series(page, "<b>Simdrug</b>", 8, unit="nM", factor=2, direction="left")
    select_wells(page, "C2:D11")
    steps.apply_series(page, "Simdrug-C", 1, factor=10, direction="up", tool="Second drug")
    page.get_by_role("columnheader", name="12").click()
    steps.set_controls(page, "Vehicle")
    well(page, "A1").click()
    for key in ("Shift+PageDown", "Enter", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("list", name="Legend")).to_contain_text("Blank 8 wells")
    select_wells(page, "A2")
    for key in ("Control+a", "Delete"):
        page.keyboard.press(key)
    expect(
        page.get_by_text("Still to add: a drug, vehicle wells and the cell line of 2")
    ).to_be_visible()
    press(page, "Undo")
    steps.paste_cell_lines(page, ["MCF7", "SIM-002", "SIM-003"])

    page.reload()
    # A proxy's page in place of the answer, which unlike an error status logs nothing.
    page.route("**/plate-maps", lambda route: route.fulfill(body="Sign in to the network"), times=1)
    press(page, "Save the map")
    expect(page.locator("#tray")).to_contain_text("your drawing is still here")
    steps.save_map(page)
    expect(page.locator("#summary")).to_contain_text("3 cell lines")

    address = page.get_by_role("link", name="Download").get_attribute("href")
    saved = pd.read_csv(io.StringIO(embedded.client.http.get(address).text))
    wells = saved.dropna(subset="well").set_index("well")
    assert wells.loc[["A2", "A3", "B11", "E11", "H10"], "dose"].tolist() == [
        10,
        3.33333,
        0.000508053,
        4,
        2,
    ]
    assert wells.loc[["C2", "D2"], "partner_dose"].tolist() == [0.1, 1]
    assert wells["kind"].value_counts().to_dict() == {"treated": 80, "control": 8, "blank": 8}
    assert saved["cell_line"].dropna().tolist() == ["MCF7", "SIM-002", "SIM-003"]

    steps.open_editor(page, "Edit the map")
    expect(well(page, "E11")).to_have_accessible_name("E11: <b>Simdrug</b> 4 nM")
    expect(page.get_by_text("had not saved yet")).to_be_hidden()
