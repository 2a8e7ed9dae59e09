"""Lines on a scale that cannot be tied to the model's get ranks, and no predicted response."""

import io

import pandas as pd
from playwright.sync_api import expect

from tests.browser.steps import drawn, verdict
from tests.screens import FIRST_DRUGS, QUICK, first_screen, screen_files


def test_the_page_gives_ranks_and_says_why(embedded, visit):
    client, first = embedded.client, first_screen(embedded.client)
    response, layer, _ = screen_files("SIMD", FIRST_DRUGS, 1, seed=4)
    shifted = pd.read_csv(io.StringIO(layer[2]), index_col=0) + 5
    other = client.panel([response, (*layer[:2], shifted.to_csv())], "sensitive")
    model = {"run_id": client.result(first, **QUICK)["id"]}
    attachments = {"stored_model": model, "lines_panel_id": other["id"]}
    body = {"panel_id": first["id"], "kind": "apply", "attachments": attachments}
    page = visit(f"{embedded.url}/runs/{client.call('POST', '/runs', body)['id']}")

    assert "to be most sensitive" in verdict(page)
    expect(page.get_by_text("Only ranks are given")).to_be_visible()
    drawn(page, "plate")
    expect(page.locator("#block-plate")).to_contain_text("Rank among the untested lines")
    headings = page.locator("#block-predictions th")
    expect(headings.filter(has_text="Rank")).to_have_count(1)
    expect(headings.filter(has_text="Predicted")).to_have_count(0)
