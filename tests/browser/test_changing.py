"""Changing a panel's files, alone and with a colleague."""

import httpx
from playwright.sync_api import expect

from tests.browser.steps import add_file, log_in, press, ready
from tests.client import PASSWORD, Client, small_files
from tests.programs import wait_for

RESPONSE, LAYER = small_files()
SAMPLES = ("samples", "samples.csv", "cell_line,patient\nLINE0,P1\nLINE1,P1\nLINE2,P2\n")


def declined(page, act):
    """The question that `act` brings up, which is answered with Cancel."""
    page.evaluate(
        """() => {
            const real = window.confirm;
            window.asked = null;
            window.confirm = (question) => {
                Object.assign(window, {asked: question, confirm: real});
                return false;
            };
        }"""
    )
    act()
    # The page's policy lets no text be evaluated, which wait_for_function needs.
    question = wait_for(lambda: page.evaluate("() => window.asked"))
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    return question


def test_no_edit_is_lost_to_a_wrong_pick_a_reload_or_a_later_change(embedded, visit, tmp_path):
    pdf, good = tmp_path / "paper.pdf", tmp_path / "screen.csv"
    pdf.write_bytes(b"%PDF-1.7\n\x00\x01")
    good.write_text(RESPONSE[2])
    page = visit(embedded.url)
    press(page, "New panel")
    add_file(page, "response", pdf).get_by_label("Replace").set_input_files(good)
    name = page.get_by_label("Name of the panel")
    expect(name).to_have_value("screen")
    page.get_by_label("More resistant").check()
    expect(page.locator("#undo")).to_contain_text("more resistant")
    name.fill("Typed name")
    page.reload()
    expect(name).to_have_value("Typed name")
    press(page, "Create the panel")
    expect(page.get_by_role("heading", level=1)).to_have_text("Typed name")

    home = page.url
    press(page, "Change files")
    ready(page.get_by_label("Replace")).set_input_files(pdf)
    expect(page.get_by_role("article", name="paper.pdf")).to_contain_text("are not lost")
    draft = page.url
    page.goto(home)
    press(page, "Change files")
    expect(page).to_have_url(draft)
    press(page, "Undo")
    expect(page.get_by_role("article", name="screen.csv")).to_be_visible()
    expect(page.get_by_label("More resistant")).to_be_checked()

    # While this page stands open, the panel is renamed and gains a layer.
    client, panel_id = embedded.client, home.rpartition("/")[2]
    client.save(client.draft([LAYER], panel_id=panel_id), name="Later name")
    client.settled({"id": draft.rpartition("/")[2]})
    press(page, "Save as a new version")
    expect(page.get_by_role("heading", level=1)).to_have_text("Later name")
    expect(page.get_by_role("region", name="Layers")).to_contain_text("rna")


def test_overwriting_purging_revoking_demoting_and_deleting_ask_first(composed, visit):
    owner = composed.client
    panel = owner.panel([RESPONSE, LAYER, SAMPLES], "sensitive", name="Shared screen")
    at, credentials = f"/panels/{panel['id']}", {"name": "changer", "password": PASSWORD}
    token = owner.call("POST", "/users", {"name": "changer"})["url"].rpartition("/")[2]
    owner.call("POST", f"{at}/grants", {"name": "changer", "role": "editor"})
    with httpx.Client(base_url=composed.url, timeout=60, trust_env=False) as http:
        http.post("/api/join", json=credentials | {"token": token}).raise_for_status()
        editor = Client(http, wait_for).log_in(**credentials)
        mine, theirs = owner.draft(panel_id=panel["id"]), editor.draft(panel_id=panel["id"])
        owner.call("DELETE", f"/drafts/{mine['id']}/files/{panel['files'][2]['id']}")
        owner.upload(mine, "response", "mine.csv", small_files("Mine")[0][2])
        editor.upload(theirs, "response", "theirs.csv", small_files("Theirs")[0][2])
        editor.save(theirs)
        owner.settled(mine)

        page = visit(f"{composed.url}/drafts/{mine['id']}")
        log_in(page)
        expect(page.locator("#later")).to_contain_text("would overwrite")
        asked = declined(page, lambda: press(page, "Save as a new version"))
        assert "response.csv was replaced with theirs.csv" in asked
        press(page, "Save as a new version")
        expect(page.locator("#heading")).to_contain_text("version 3")

        view = {"view": {"drug": ["Mine"]}}
        link = editor.call("POST", f"{at}/explore/drug/shares", view)["url"]
        page.reload()
        for button in ("Revoke", "Delete"):
            asked = declined(page, lambda button=button: press(page, button))
            assert "changer loses" in asked
            assert '1 share link ("Mine")' in asked
        press(page, "Colleagues (1)")
        right = page.get_by_label("Right of changer")
        assert "1 share link" in declined(page, lambda: right.select_option("viewer"))
        expect(right).to_have_value("editor")

        offer = page.locator("#granting .row", has_text="samples.csv")
        assert "versions 1 and 2" in declined(page, offer.get_by_role("button").click)
        offer.get_by_role("button").click()
        expect(offer).to_have_count(0)
        expect(page.get_by_role("link", name="samples.csv")).to_have_count(0)
        assert http.get(link).is_success

        right.select_option("viewer")
        expect(page.get_by_role("heading", name="Share links", include_hidden=True)).to_have_count(
            0
        )
        assert http.get(link).status_code == 404
        assert "made you a viewer" in http.get("/").text
    owner.call("DELETE", at)
