"""Plate files and their maps in drafts, panels and the library. All plates are simulated."""

import io
import zipfile

import pandas as pd
import pytest
from click.testing import CliRunner
from sqlalchemy import select

from tests.backend.uploads.plate_files import (
    draw,
    grid_text,
    line_rows,
    mapped_draft,
    plate_files,
    upload_plates,
    well_rows,
)
from tests.client import small_files
from theramark_backend.db.tables import CachedReading, PanelRecord
from theramark_backend.panels import open_panel
from theramark_cli.main import main


def correct(client, draft, **options):
    address = f"/drafts/{draft['id']}/files/{draft['files'][0]['id']}"
    client.call("PATCH", address, {"options": options})
    return client.settled(draft)


def opened(services, panel):
    with services.reading() as session:
        return open_panel(services.files, session.get(PanelRecord, panel["id"]).latest)


def map_of(client, draft):
    query = {"file_id": next(f["id"] for f in draft["files"] if f["role"] == "plate_map")}
    return client.call("GET", f"/drafts/{draft['id']}/plate-map", params=query)


def lines_in(client, draft):
    return {r["plate"]: r["cell_line"] for r in map_of(client, draft)["rows"] if "cell_line" in r}


def test_many_files_are_one_response_that_waits_calmly_for_its_map(client):
    files = [("MCF7.csv", grid_text(1)), ("A549.csv", grid_text(2)), ("Gerät 7.csv", grid_text(3))]
    draft = upload_plates(client, client.draft(), files)
    address = f"/drafts/{draft['id']}"
    (response,) = draft["files"]
    packed = zipfile.ZipFile(
        io.BytesIO(client.http.get(f"/api{address}/files/{response['id']}").content)
    )
    assert {name: packed.read(name).decode() for name in packed.namelist()} == dict(files)
    assert draft["obstacles"] == ["Draw or add a plate map, which says what each well held."]
    page = client.http.get(address).text
    assert "Draw the map" in page
    assert "message error" not in page

    plates = client.call("GET", f"{address}/plate-map")["plates"]
    assert {p["name"]: p["cell_line"] for p in plates} == {
        "A549": "A549",
        "Gerät 7": "",
        "MCF7": "MCF7",
    }
    signal = client.call("GET", f"{address}/plate-signal", params={"plate": "A549"})["values"]
    assert signal == pd.read_csv(io.StringIO(grid_text(2)), index_col=0).to_numpy().tolist()
    assert client.call("POST", f"{address}/undo")["files"] == []


@pytest.mark.parametrize("settings", [{"user_storage_gb": 3e-6}])
def test_a_form_that_is_cut_short_or_too_large_changes_nothing(lab):
    client = lab.user()
    draft = client.draft()
    address = f"/drafts/{draft['id']}/files?role="
    form = [("files", file) for file in plate_files(1, 2, 3, 4, 5, 6)]
    assert "You store" in client.refusal("PUT", f"{address}response", files=form)
    assert "Only a response" in client.refusal("PUT", f"{address}layer", files=form[:2])
    whole = client.http.build_request("PUT", "/", files=form[:2])
    cut = {
        "content": whole.read()[:-100],
        "headers": {"Content-Type": whole.headers["Content-Type"]},
    }
    assert "no complete form" in client.refusal("PUT", f"{address}response", **cut)
    assert client.settled(draft)["files"] == []


def test_a_changed_map_is_read_anew_and_other_options_keep_what_was_left_out(client):
    draft = correct(client, mapped_draft(client, 1, 2, 3), left_out=["plate2"])
    draft = correct(client, draft, least_z_prime="0.25")
    options = draft["files"][0]["options"]
    assert (options["left_out"], options["least_z_prime"]) == (["plate2"], 0.25)
    assert draft["preview"]["contents"]["lines"] == 2
    page = client.http.get(f"/drafts/{draft['id']}").text
    assert 'name="options.least_z_prime" type="number" step="any" value="0.25"' in page
    assert 'name="options.left_out"' not in page

    twice = [*line_rows(1, 2), {"plate": "plate3", "cell_line": "SIM-001", "replicate": "2"}]
    draft = draw(client, draft, well_rows() + twice)
    assert (len(draft["files"]), draft["preview"]["contents"]["lines"]) == (2, 1)
    assert correct(client, draft, left_out=[])["preview"]["contents"]["lines"] == 2


def test_plates_join_a_saved_panel_once_and_leave_nothing_to_purge(client, services):
    draft = correct(client, mapped_draft(client, 1, 2), left_out=["plate1:B3"])
    panel = client.save(draft, name="Screen")
    draft, response = client.draft(panel_id=panel["id"]), panel["files"][0]["id"]
    draft = upload_plates(client, draft, plate_files(1, 2, 3), extends=response)
    assert [plate["name"] for plate in map_of(client, draft)["plates"]] == [
        "plate1",
        "plate2",
        "plate3",
    ]
    assert draft["obstacles"] == ["Name each plate's cell line in the plate map."]
    again = {"params": {"role": "response", "extends": response, "filename": "copy.csv"}}
    address = f"/drafts/{draft['id']}/files"
    assert "already has" in client.refusal("PUT", address, content=grid_text(3), **again)

    panel = client.save(draw(client, draft, well_rows() + line_rows(1, 2, 3)))
    wells = opened(services, panel).plates
    assert wells[wells["left_out"] != ""][["plate", "well"]].to_numpy().tolist() == [
        ["plate1", "B3"]
    ]
    assert (panel["lines"], len(client.call("GET", "/library"))) == (3, 1)
    purge = f"/panels/{panel['id']}/purge?confirm=yes"
    assert "current version uses" in client.refusal(
        "POST", purge, {"version": 1, "file_id": response}
    )

    old_map = client.call("GET", f"/panels/{panel['id']}?version=1")["files"][1]
    client.call("POST", purge, {"version": 1, "file_id": old_map["id"]})
    with services.reading() as session:
        cached = session.execute(select(CachedReading.original, CachedReading.stored)).all()
    assert cached
    assert old_map["original"] not in str(cached)


def test_what_was_said_of_a_plate_follows_it_when_newcomers_change_its_name(client):
    def run(name, seed):
        return name, grid_text(seed, "Plate 1") + grid_text(seed + 1, "Plate 2")

    draft = upload_plates(client, client.draft(), [run("monday.csv", 1)])
    first, second = (plate["name"] for plate in draft["preview"]["bare_plates"]["plates"])
    lines = [{"plate": first, "cell_line": "SIM-001"}, {"plate": second, "cell_line": "SIM-002"}]
    draft = correct(client, draw(client, draft, well_rows() + lines), left_out=[f"{second}:C4"])
    draft = upload_plates(client, draft, [run("friday.csv", 3)], extends=draft["files"][0]["id"])

    def first_reading(plate):
        address = f"/drafts/{draft['id']}/plate-signal"
        return client.call("GET", address, params={"plate": plate})["values"][0][11]

    vehicle = [pd.read_csv(io.StringIO(grid_text(seed))).iloc[0, 12] for seed in (1, 2)]
    by_line = {line: first_reading(plate) for plate, line in lines_in(client, draft).items()}
    assert by_line == {"SIM-001": vehicle[0], "SIM-002": vehicle[1]}
    (entry,) = draft["files"][0]["options"]["left_out"]
    assert first_reading(entry.removesuffix(":C4")) == vehicle[1]


@pytest.mark.parametrize("way", ["replace", "remove and add"])
def test_other_plates_with_the_old_names_inherit_nothing(client, way):
    draft = correct(client, mapped_draft(client, 1, 2), kept_plates=["plate1", "plate2"])
    response = draft["files"][0]["id"]
    if way != "replace":
        client.call("DELETE", f"/drafts/{draft['id']}/files/{response}")
    draft = upload_plates(client, draft, plate_files(1) + plate_files(2, seed=5))
    assert lines_in(client, draft) == {"plate1": "SIM-001"}
    assert draft["preview"]["plates_need"] == "cell lines"
    kept = draft["files"][0]["options"]["kept_plates"]
    assert kept == (["plate1"] if way == "replace" else None)
    assert (
        "Not kept: the cell lines of &#34;plate2&#34;"
        in client.http.get(f"/drafts/{draft['id']}").text
    )


def test_the_library_keeps_a_maps_wells_and_not_its_plates_lines(client):
    client.save(mapped_draft(client, 1, 2), name="Week 1")
    (entry,) = client.call("GET", "/library")
    assert (entry["name"], entry["preview"]["size"]) == ("Plate map of Week 1", "96 wells, 2 drugs")
    assert "SIM-00" not in client.http.get(f"/api/library/{entry['id']}/file").text
    draft = upload_plates(client, client.draft(), plate_files(1, 2, seed=4))
    client.call("POST", f"/drafts/{draft['id']}/files", {"entry_id": entry["id"]})
    draft = client.settled(draft)
    assert draft["preview"]["plates_need"] == "cell lines"
    assert map_of(client, draft)["rows"] == well_rows()


def test_an_uploaded_map_goes_through_the_editor_and_loses_nothing(client):
    wells = pd.DataFrame(well_rows()).replace({"Simdrug-B": '=Odd, "name"'}).assign(Lot="L-7")
    plates = pd.DataFrame(
        {"plate": ["plate_01.csv", "plate2", "later"], "cell_line": ["+A", "B", "C"]}
    )
    draft = upload_plates(client, client.draft(), plate_files(1, 2))
    client.upload(draft, "plate_map", "map.csv", pd.concat([wells, plates]).to_csv(index=False))
    draft = client.settled(draft)
    rows = map_of(client, draft)["rows"]
    assert lines_in(client, draft) == {"plate1": "+A", "plate2": "B", "later": "C"}
    assert (rows[13]["drug"], rows[13]["Lot"]) == ('=Odd, "name"', "L-7")
    redrawn = draw(client, draft, rows)
    assert map_of(client, redrawn)["rows"] == rows
    assert redrawn["preview"]["contents"]["response"] == draft["preview"]["contents"]["response"]


def test_a_run_on_plates_is_repeated_from_the_originals_in_its_bundle(client, tmp_path, no_reports):
    client.save(correct(client, mapped_draft(client, 1, 2), left_out=["plate1:B3"]))
    run = client.finished(client.call("GET", "/runs")[0])
    bundle = client.http.get(f"/api/runs/{run['id']}/bundle.zip?originals=true").content
    folder = tmp_path / "bundle"
    zipfile.ZipFile(io.BytesIO(bundle)).extractall(folder)
    words = ["reproduce", str(folder / "inputs/run.json"), "--out", str(folder / "again")]
    answer = CliRunner().invoke(main, [*words, "--jobs", "1"])
    assert answer.exit_code == 0, answer.output
    assert (folder / "again/summaries.csv").read_bytes() == client.csv(run, "summaries")


def test_a_screen_of_plates_is_a_layer_with_the_values_of_its_panel(client, services):
    draft = correct(client, mapped_draft(client, 1, 2, 3), left_out=["plate3"], summary="ic50")
    screen = client.save(draft, name="Plates")
    role, filename, text = small_files()[0]
    draft = client.draft([(role, filename, text.replace("LINE1,", "SIM-001,"))])
    client.call("POST", f"/drafts/{draft['id']}/screens", {"panel_id": screen["id"]})
    panel = client.save(draft, higher_is="sensitive")
    layer, own = opened(services, panel).layers["Plates"], opened(services, screen)
    pd.testing.assert_frame_equal(layer.values, own.response, check_names=False)
    assert (layer.higher_is, layer.measure.label()) == (own.higher_is, own.measure.label())


def test_a_colleagues_draft_takes_in_added_plates_and_keeps_its_own_choice(client):
    panel = client.save(mapped_draft(client, 1, 2), name="Screen")
    mine = correct(client, client.draft(panel_id=panel["id"]), left_out=["plate1:B3"])
    theirs = client.draft(panel_id=panel["id"])
    theirs = upload_plates(client, theirs, plate_files(3), extends=panel["files"][0]["id"])
    client.save(draw(client, theirs, well_rows() + line_rows(1, 2, 3)))
    merged = client.save(mine)
    assert (merged["lines"], merged["files"][0]["options"]["left_out"]) == (3, ["plate1:B3"])
