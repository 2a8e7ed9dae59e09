"""A run or a model of an earlier version of a panel is marked wherever it shows."""

import io
import json
import zipfile

from tests.backend.runs.test_attachments import request, trained
from tests.screens import QUICK, first_screen, second_screen


def new_version(client, panel, **changes):
    return client.save(client.draft(panel_id=panel["id"]), **changes)


def marks(client, run):
    return {
        mark["name"]: mark["text"] for mark in client.call("GET", f"/runs/{run['id']}")["marks"]
    }


def test_a_superseded_run_is_marked_wherever_it_shows(client, brief_reports):
    panel = first_screen(client)
    run = client.result(panel, drugs=["erlotinib"], **QUICK)
    page, of_panel = f"/runs/{run['id']}", f"/panels/{panel['id']}"
    link = client.call("POST", f"{page}/shares", {"downloads": True})["url"]
    pages = [page, link, of_panel, "/models", "/shares", f"{of_panel}/explore/gene?gene=EGFR"]
    pages += [f"{of_panel}/new/{kind}" for kind in ("apply", "transfer")]
    pages += [f"/api{path}" for path in ("/runs", "/models", page, f"{page}/page")]
    assert [each for each in pages if "superseded" in client.http.get(each).text.lower()] == []

    new_version(client, panel, higher_is="resistant")
    pages.append(f"{page}/report.html")
    assert [each for each in pages if "superseded" not in client.http.get(each).text.lower()] == []
    assert marks(client, run) == {
        "superseded": "This run was made from version 1 of its panel, which is now at version 2. "
        "A higher response was taken as more sensitive, and is now more resistant."
    }
    downloads = [f"/api{page}/{name}" for name in ("model.zip", "tables/scores.csv", "bundle.zip")]
    for address in (f"{link}/tables/scores.xlsx", *downloads):
        response = client.http.get(address)
        assert "superseded" in response.headers["content-disposition"], address
    bundle = zipfile.ZipFile(io.BytesIO(response.content))
    assert json.loads(bundle.read("run.json"))["marks"][0]["name"] == "superseded"
    for name in ("README.txt", "report.html"):
        assert b"now at version 2" in bundle.read(name)

    current = client.result(panel, drugs=["erlotinib"], **QUICK)
    assert marks(client, current) == {}
    listed = client.call("GET", "/models")
    assert [(each["panel_version"], len(each["marks"])) for each in listed] == [(2, 0), (1, 1)]


def test_either_panel_of_a_run_and_the_panel_of_its_model_count(client):
    (panel, model), other = trained(client), second_screen(client)
    testing = request(panel, "transfer", target_panel_id=other["id"], stored_model=model)
    applying = request(panel, "apply", lines_panel_id=other["id"], stored_model=model)
    transfer, applied = (client.call("POST", "/runs", body) for body in (testing, applying))
    assert marks(client, transfer) == marks(client, applied) == {}

    new_version(client, other)
    assert "tested on version 1 of the target" in marks(client, transfer)["superseded"]
    assert "lines are from version 1" in marks(client, applied)["superseded"]
    assert "superseded" in client.http.get(f"/panels/{other['id']}").text

    new_version(client, panel)
    new = client.call("POST", "/runs", request(panel, "apply", stored_model=model))
    assert marks(client, new) == {
        "superseded": "This run’s model was trained on version 1 of its panel, which is now at "
        "version 2."
    }
