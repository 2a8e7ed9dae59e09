import numpy as np
import pandas as pd
import pytest

from tests.client import QUICK, simulated_files
from theramark.assembly.demo import simulated_panel
from theramark_backend.db.tables import PanelRecord
from theramark_backend.panels import open_panel

RESPONSE = ("response", "screen.csv", "cell_line,A,B\nMCF7,1,\nSK-BR-3,2,5\nTT,3,6\nHELA,4,7\n")
LAYER = (
    "layer",
    "rppa.csv",
    "cell_line,AKT,PTEN\nMCF7_BREAST,-1,2\nSKBR3_BREAST,3,-4\nTT_THYROID,5,6\nTT_OESOPHAGUS,7,-8\n",
)


@pytest.fixture
def stored(services):
    def stored(panel):
        with services.reading() as session:
            return open_panel(services.files, session.get(PanelRecord, panel["id"]).latest)

    return stored


def layer_of(draft):
    return next(file for file in draft["files"] if file["role"] == "layer")


def statuses(draft):
    matches = draft["preview"]["overlaps"][layer_of(draft)["id"]]["matches"]
    return {match["line"]: match["status"] for match in matches}


def correct(client, draft, file, **body):
    client.call("PATCH", f"/drafts/{draft['id']}/files/{file['id']}", body)
    return client.settled(draft)


def test_a_stored_panel_is_the_uploaded_one(client, stored):
    panel, original = stored(client.panel()), simulated_panel()
    pd.testing.assert_frame_equal(panel.response, original.response)
    expected = original.layers["protein"].values
    np.testing.assert_array_equal(panel.layers["protein"].values.reindex_like(expected), expected)
    assert panel.tissues.equals(original.tissues)
    assert panel.patients.equals(original.patients)
    assert panel.targets == original.targets


def test_the_preview_shows_the_overlap(client):
    draft = client.draft([RESPONSE, LAYER])
    expected = {"MCF7": "matched", "SK-BR-3": "matched", "TT": "ambiguous", "HELA": "absent"}
    assert statuses(draft) == expected
    assert "2 matched, 1 ambiguous, 1 absent" in client.http.get(f"/drafts/{draft['id']}").text


def test_the_direction_must_be_given(client):
    draft = client.draft([RESPONSE, LAYER])
    assert "higher response" in client.refusal("POST", f"/drafts/{draft['id']}/save", {})
    assert client.call("GET", "/panels") == []


def test_a_curve_summary_fixes_the_direction(client):
    doses = "cell_line,0.1 uM,1 uM,10 uM,100 uM\nMCF7,99,80,30,5\nHELA,100,97,85,60\n"
    draft = client.draft([("response", "TM-1.csv", doses)])
    assert (draft["higher_is"], draft["direction_settled"]) == ("sensitive", True)
    draft = correct(client, draft, draft["files"][0], options={"summary": "mean_viability"})
    assert client.save(draft, higher_is="sensitive")["higher_is"] == "resistant"


def test_a_bad_file_is_named_by_row_and_column_and_changes_nothing(client):
    panel = client.panel([RESPONSE, LAYER])
    draft = client.draft(panel_id=panel["id"])
    bad = LAYER[2].replace("-4", "1.2.3")
    client.upload(draft, "layer", "rppa.csv", bad, replaces=layer_of(draft)["id"])
    draft = client.settled(draft)
    error = draft["preview"]["files"][layer_of(draft)["id"]]["error"]
    assert error.startswith('rppa.csv, row 3, column "PTEN": "1.2.3" is not a number')
    assert "could not be read" in client.refusal("POST", f"/drafts/{draft['id']}/save", {})
    assert client.call("GET", "/panels") == [panel]
    assert client.http.get(f"/drafts/{draft['id']}").is_success


def test_a_draft_that_is_still_being_read_cannot_be_saved(client):
    draft = client.draft([RESPONSE])
    client.upload(draft, *LAYER)
    refusal = client.refusal("POST", f"/drafts/{draft['id']}/save", {"higher_is": "sensitive"})
    assert "still being read" in refusal


def test_a_layer_of_other_lines_is_an_obstacle(client):
    draft = client.draft([RESPONSE, ("layer", "x.csv", "cell_line,AKT\nA549,1\nPC3,2\n")])
    assert any("shares no cell line" in obstacle for obstacle in draft["obstacles"])


def test_a_settled_line_is_used_and_remembered(client, stored):
    draft = client.draft([RESPONSE, LAYER])
    draft = correct(client, draft, layer_of(draft), matches={"TT": "TT_OESOPHAGUS"})
    panel = client.save(draft, higher_is="sensitive")
    assert stored(panel).layers["rppa"].values.loc["TT", "AKT"] == 7

    later = client.draft([RESPONSE, LAYER])
    assert statuses(later)["TT"] == "matched"
    assert "remembered" in client.http.get(f"/drafts/{later['id']}").text
    later = correct(client, later, layer_of(later), matches={"TT": None})
    assert statuses(later)["TT"] == "absent"


def test_a_correction_changes_the_reading(client, stored):
    draft = client.draft([RESPONSE, ("layer", "rna.csv", "cell_line,TP53\nMCF7,3\nHELA,7\n")])
    draft = correct(client, draft, layer_of(draft), options={"transform": "log2(1+x)"}, name="RNA")
    values = stored(client.save(draft, higher_is="resistant")).layers["RNA"].values
    assert values["TP53"].to_dict() == {"MCF7": 2, "HELA": 3}


def test_a_wrong_correction_keeps_the_choices(client):
    long = "cell_line,drug,AUC,IC50\nMCF7,A,0.5,1\nHELA,A,0.7,3\nMCF7,B,0.1,2\nHELA,B,0.2,4\n"
    draft = client.draft([("response", "long.csv", long)])
    (file,) = draft["files"]
    shown = correct(client, draft, file, options={"value_column": "drug"})["preview"]["files"]
    assert shown[file["id"]]["error"]
    assert "IC50" in shown[file["id"]]["choices"]["value_column"]


def test_original_files_are_kept(client):
    content = RESPONSE[2].replace(",", ";").encode("utf-16")
    panel = client.panel([("response", "écran.csv", content)])
    download = client.http.get(f"/api/panels/{panel['id']}/files/{panel['files'][0]['id']}")
    assert download.content == content


def test_a_new_version_leaves_earlier_runs_and_links_their_numbers(client):
    panel = client.panel()
    run = client.result(panel, **QUICK)
    link = client.call("POST", f"/runs/{run['id']}/shares", {})["url"]

    def numbers():
        # Above the verdict, the page will say that it is superseded.
        return client.csv(run, "scores"), client.http.get(link).text.split("<h1>")[1]

    before = numbers()

    draft = client.draft(panel_id=panel["id"])
    response = simulated_panel().response
    client.upload(draft, "response", "new.csv", response.iloc[:60, :3].to_csv())
    newer = client.save(draft)

    assert (newer["id"], newer["version"], newer["lines"]) == (panel["id"], 2, 60)
    assert numbers() == before
    assert client.call("GET", f"/panels/{panel['id']}?version=1") == panel
    assert len(client.table(client.result(newer, **QUICK), "scores")) == 3


def test_a_library_layer_is_attached_without_a_copy(client, services, stored):
    response, layer, *_ = simulated_files()
    client.save(client.draft([layer], purpose="library"))
    (entry,) = client.call("GET", "/library")
    panels = []
    for _ in range(2):
        draft = client.draft([response])
        client.call("POST", f"/drafts/{draft['id']}/files", {"entry_id": entry["id"]})
        panels.append(client.save(draft, higher_is="sensitive"))
    shapes = [np.load(path).shape for path in services.files.root.glob("*/*.npy")]
    assert shapes.count(simulated_panel().layers["protein"].values.T.shape) == 1

    client.call("DELETE", f"/library/{entry['id']}")
    assert all(stored(panel).lines_in("protein").size > 80 for panel in panels)


def test_a_file_past_the_limit_is_refused_before_it_is_read(client):
    draft = client.draft()
    response = client.http.put(
        f"/api/drafts/{draft['id']}/files?role=layer&filename=x.csv",
        content=b"x",
        headers={"Content-Length": str(10**12)},
    )
    assert response.status_code == 413
    assert client.settled(draft)["files"] == []
