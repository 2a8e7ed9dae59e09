"""In a draft, one click leaves out a well or a plate."""

from playwright.sync_api import expect

from tests.backend.uploads.test_plate_choices import FAILED, plate_file
from tests.browser.steps import press, ready


def test_wells_and_plates_are_left_out_by_mouse_and_keyboard(embedded, visit):
    client = embedded.client
    draft = client.draft([plate_file()])
    page = visit(f"{embedded.url}/drafts/{draft['id']}")
    title, undo = page.locator("#chosen-plate h3"), page.locator("#undo")
    crossed = page.locator("#plate-grid [aria-pressed=true]")
    expect(ready(title)).to_have_text(f"Plate {FAILED}")

    # It is no longer the worst, and stays in view.
    press(page, "Keep this plate")
    expect(page.locator(".plate-line")).to_contain_text("failed but kept")
    press(page, "Leave out this plate")
    expect(page.locator(".plate-line .badge")).to_have_text("left out")
    page.locator("#plate-quality").get_by_role("link", name="P2").click()
    expect(title).to_have_text("Plate P2")

    for well in ("B2", "B3", "B4", "B3"):
        page.locator(f"#well-{well}").click()
    for key in ("ArrowDown", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(undo).to_contain_text("You left out well C2 of plate P2.")
    expect(page.locator("#plate-quality").get_by_role("button", name="Put back: P2")).to_have_count(
        3
    )
    expect(crossed).to_have_count(3)
    expect(page.locator("#well-C2")).to_be_focused()
    expect(page.locator("#well-C2")).to_be_in_viewport()
    options = client.settled(draft)["files"][0]["options"]
    assert options["left_out"] == [FAILED, "P2:B2", "P2:B4", "P2:C2"]
    page.locator("#well-B4").hover()
    expect(page.locator("#well-facts")).to_contain_text("Raw value")

    press(page, "Undo")
    expect(crossed).to_have_count(2)
    expect(undo).to_contain_text("You put back well B3 of plate P2.")
