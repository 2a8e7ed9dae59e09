"""What a user does to upload plates and draw their map."""

from playwright.sync_api import expect

from tests.browser.steps import press, ready


def add_plates(page, paths):
    """To a draft that has no response yet."""
    ready(page.locator("#add-response")).set_input_files(paths)
    expect(page.get_by_role("heading", name="Plate map")).to_be_visible()


def open_editor(page, link="Draw the map"):
    page.get_by_role("link", name=link).click()
    expect(well(page, "A1")).to_be_visible()


def well(page, name):
    return page.locator(f'[data-well="{name}"]')


def select_wells(page, *ranges):
    """Drags across each range, such as "B2:G11" or "A1", with Ctrl for all but the first."""
    for at, wells in enumerate(ranges):
        first, *_, last = wells.split(":") * 2
        well(page, first).hover()
        if at:
            page.keyboard.down("Control")
        page.mouse.down()
        well(page, last).hover()
        page.mouse.up()
        page.keyboard.up("Control")


def apply_series(page, drug, top, *, unit="µM", factor=3, direction="right", tool="Drug"):
    """To the selected wells. For a checkerboard's other side, `tool` is "Second drug"."""
    page.get_by_role("radio", name=tool, exact=True).check()
    form = page.get_by_role("form", name=tool, exact=True)
    form.get_by_label("Dilution series").check()
    form.get_by_label("Name").fill(drug)
    form.get_by_label("Top dose").fill(str(top))
    form.get_by_label("Unit").select_option(unit)
    form.get_by_label("Dilution factor").fill(str(factor))
    form.get_by_label("Doses fall").select_option(direction)
    form.get_by_role("button", name="Fill the wells").click()


def set_controls(page, kind):
    """`kind` is "Vehicle", "Blank", "Positive control" or "Day zero"."""
    page.get_by_role("radio", name="Control", exact=True).check()
    page.locator(f'[data-label="{kind}"]').click()


def paste_cell_lines(page, lines):
    """As a column from a spreadsheet, into the first plate's field."""
    paste = """(field, text) => {
        const clipboardData = new DataTransfer();
        clipboardData.setData("text", text);
        const options = { clipboardData, bubbles: true, cancelable: true };
        field.dispatchEvent(new ClipboardEvent("paste", options));
    }"""
    page.get_by_label("Cell line of").first.evaluate(paste, "\r\n".join([*lines, ""]))


def draw_simulated_map(page, drugs=("Simdrug-A", "Simdrug-B")):
    """That of `plate_screens.plate_map`, for 96 wells."""
    for at, drug in enumerate(drugs):
        select_wells(page, *(f"{row}2:{row}11" for row in "ABCDEFGH"[at :: len(drugs)]))
        apply_series(page, drug, 10)
    for kind, wells in (
        ("Blank", ["A1", "C1", "E1", "G1"]),
        ("Positive control", ["B1", "D1", "F1", "H1"]),
        ("Vehicle", ["A12:H12"]),
    ):
        select_wells(page, *wells)
        set_controls(page, kind)


def save_map(page):
    """Ends on the draft's page, once the plates have been read with the map."""
    press(page, "Save the map")
    expect(page.get_by_role("link", name="Edit the map")).to_be_visible()
