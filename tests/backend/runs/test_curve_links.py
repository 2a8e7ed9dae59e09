"""A measured response leads to the curve that it came from, whatever became of the curves run."""

import html
import io
import re

import numpy as np
import pandas as pd

from tests.plate_screens import screen

LINES = [f"SIM-{number:03}" for number in range(1, 13)]
WELLS = screen(len(LINES))
LAYER = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2)), LINES, ["EGFR", "MYC"])
FILES = [
    ("response", "wells.csv", WELLS.to_csv(index=False)),
    ("layer", "rna.csv", LAYER.rename_axis("cell_line").to_csv()),
]
QUERY = "?drug=Simdrug-A&cell_line=SIM-003"


def curve_links(client, address):
    response = client.http.get(address)
    assert response.is_success, response.text
    return [
        html.unescape(link) for link in re.findall(r'href="([^"]*/curves\?[^"]*)"', response.text)
    ]


def run_reached(client, link):
    """None if the page is drawn without one."""
    response = client.http.get(link, follow_redirects=False)
    if response.status_code == 200:
        assert "Fitted just now" in response.text
        return None
    return re.fullmatch(rf"/runs/(\w+){re.escape(QUERY)}", response.headers["location"])[1]


def test_a_result_leads_to_the_curves_of_its_own_version(lab, brief_reports):
    owner = lab.user()
    panel = owner.panel(FILES, "sensitive")
    viewer, stranger = lab.colleague(owner, panel, "viewer"), lab.user("stranger")
    first = f"/panels/{panel['id']}/versions/1/curves"
    link = f"{first}{QUERY}#viewer"
    (fitting,) = owner.call("GET", "/runs")
    assert fitting["status"]["state"] == "queued"
    assert run_reached(viewer, link) is None

    run = owner.result(
        panel, drugs=["Simdrug-A"], model="ridge", folds=3, repeats=1, permutations=1
    )
    owner.finished(fitting)
    other_drug = owner.result(panel, "curves", drugs=["Simdrug-B"])
    owner.result(panel, "curves", cell_lines=LINES[:4])
    assert run_reached(viewer, link) == fitting["id"]
    to_other = viewer.http.get(f"{first}?drug=Simdrug-B", follow_redirects=False)
    assert other_drug["id"] not in to_other.headers["location"]

    owner.call("DELETE", f"/runs/{fitting['id']}", params={"confirm": "yes"})
    draft = owner.draft(panel_id=panel["id"])
    changes = {"options": {"left_out": ["P3:A2"]}}
    owner.call("PATCH", f"/drafts/{draft['id']}/files/{panel['files'][0]['id']}", changes)
    assert owner.save(draft)["version"] == 2
    links = curve_links(viewer, f"/runs/{run['id']}")
    assert sorted(links) == [link.replace("SIM-003", line) for line in LINES]
    assert run_reached(viewer, link) is None
    assert stranger.http.get(link).status_code == 404

    def wells(version):
        address = f"/api{first[:-9]}/{version}/curves/data/curves.csv{QUERY}"
        return len(pd.read_csv(io.BytesIO(viewer.http.get(address).content)))

    assert wells(1) - wells(2) == 1
    observed = owner.table(run, "predictions").set_index("cell_line")["observed"]
    fitted = viewer.call("GET", first + QUERY)["blocks"]["summaries"]["rows"]
    areas = {row["cell_line"]: row["active_area"] for row in fitted}
    np.testing.assert_allclose(observed, [areas[line] for line in observed.index])

    explorer = f"/panels/{panel['id']}/explore/line"
    assert f"{first[:-9]}/2/curves{QUERY}#viewer" in curve_links(viewer, f"{explorer}{QUERY}")
    outgoing = [
        owner.call("POST", f"/runs/{run['id']}/shares", {})["url"],
        owner.call("POST", f"{explorer}/shares", {"view": {"cell_line": ["SIM-003"]}})["url"],
        f"/runs/{run['id']}/report.html",
        f"{explorer}/report.html{QUERY}",
    ]
    for address in outgoing:
        text = owner.http.get(address).text
        assert "SIM-003" in text
        assert not re.search(r"versions(/|\\u002f)\d|see its curve", text), address
