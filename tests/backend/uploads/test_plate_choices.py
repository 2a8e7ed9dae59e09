"""Leaving a draft's wells and plates out, one request each."""

import pandas as pd

from tests.plate_screens import plate_map, read_plate, screen

FAILED = "<i>Run 1</i>, 10:30 &amp; $x$"


def plate_file():
    """Two sound plates, and one that was never seeded."""
    ec50s = {"Simdrug-A": 1, "Simdrug-B": 1}
    empty = read_plate(plate_map(), "SIM-099", ec50s, plate=FAILED, vehicle=0)
    return "response", "plates.csv", pd.concat([screen(2), empty]).to_csv(index=False)


def choose(client, draft, action, plate, well=""):
    body = {"action": action, "plate": plate, "well": well}
    client.call("POST", f"/drafts/{draft['id']}/plate-choices", body)
    now = client.call("GET", f"/drafts/{draft['id']}")
    options = now["files"][0]["options"]
    return options["left_out"], options["kept_plates"], now["last_step"]


def test_each_choice_is_one_step_and_is_saved_with_the_version(client):
    draft = client.draft([plate_file()])
    first = (["P1:B3"], None, "left out well B3 of plate P1")
    assert choose(client, draft, "leave-out", "P1", "b03") == first
    assert choose(client, draft, "leave-out", "P1", "B3") == first
    assert choose(client, draft, "leave-out", "P2")[0] == ["P1:B3", "P2"]
    assert choose(client, draft, "keep", FAILED)[1:] == ([FAILED], f"kept plate {FAILED}")
    assert client.call("POST", f"/drafts/{draft['id']}/undo")["last_step"] == "left out plate P2"
    bad = {"action": "leave-out", "plate": "P1", "well": "Z99"}
    assert "is no well" in client.refusal("POST", f"/drafts/{draft['id']}/plate-choices", bad)

    panel = client.save(draft)
    assert (panel["lines"], panel["files"][0]["options"]["left_out"]) == (1, ["P1:B3", "P2"])
    page = client.http.get(f"/panels/{panel['id']}").text
    raw = screen(2).query("Plate == 'P1' and Well == 'B3'")["Signal"].item()
    assert f'<td>P1</td><td>B3</td><td class="number">{raw:,.0f}</td>' in page
    assert "&lt;i&gt;Run 1" in page
    assert "Change what is left out" in page


def test_a_draft_with_too_much_left_out_offers_the_way_back(client):
    draft = client.draft([plate_file()])
    for plate in ("P1", "P2", FAILED):
        choose(client, draft, "leave-out", plate)
    assert client.settled(draft)["preview"]["contents"] is None
    assert client.http.get(f"/drafts/{draft['id']}").text.count('data-action="put-back"') == 3
    assert choose(client, draft, "put-back", "P1")[2] == "put back plate P1"
    assert client.settled(draft)["preview"]["contents"]["lines"] == 1
