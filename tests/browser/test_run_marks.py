import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.browser.steps import press, verdict
from tests.screens import QUICK, first_screen

LOSE_A_PART = """
    UPDATE jobs SET outcome = json_set(outcome, '$.failures', json('{"A part": "Its reason."}'))
    WHERE run_id = ?
"""


def test_an_old_run_is_marked_in_every_list_and_a_partial_one_is_completed(embedded, visit):
    client = embedded.client
    panel = first_screen(client)
    run = client.result(panel, **QUICK)
    link = client.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    client.save(client.draft(panel_id=panel["id"]), higher_is="resistant")
    with closing(sqlite3.connect(embedded.folder / "data/theramark.sqlite")) as database, database:
        database.execute(LOSE_A_PART, [run["id"]])

    of_panel = f"{embedded.url}/panels/{panel['id']}"
    page = visit(of_panel)
    expect(page.locator("#runs .badge")).to_have_text(["superseded", "partial"])
    # The first explorer page may wait for its kernels to be compiled.
    page.goto(f"{of_panel}/explore/gene?gene=EGFR", timeout=240_000)
    expect(page.locator("#block-models tbody tr").first).to_contain_text("(superseded, partial)")
    page.goto(f"{of_panel}/new/apply")
    expect(page.locator("#source-model option:checked")).to_contain_text("(superseded, partial)")
    page.goto(f"{embedded.url}/models")
    expect(page.locator(f"h2:has([href$='{run['id']}']) .badge").first).to_have_text("superseded")
    page.goto(link)
    expect(page.get_by_role("note")).to_contain_text(["is now more resistant", "Its reason."])

    page.goto(f"{embedded.url}/runs/{run['id']}")
    press(page, "Complete the run")
    expect(page.get_by_text("Its reason.")).to_have_count(0)
    verdict(page)
    expect(page.get_by_role("note")).to_contain_text(["Superseded."])
    assert client.status(run)["state"] == "done"
