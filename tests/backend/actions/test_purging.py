"""A purged file can be had through no route, and leaves the disk."""

import io
import zipfile

import pandas as pd

from tests.client import QUICK, small_files
from tests.in_process import age_and_tidy

WORD = "Confidential"
ROWS = [f"LINE{n},{WORD}Tissue{n % 2},{WORD}Patient{n // 2},{WORD}Note{n % 3}" for n in range(24)]
SAMPLES = ("samples", "samples.csv", "\n".join([f"cell_line,tissue,patient,{WORD}", *ROWS]))


def holds_word(content):
    if content.startswith(b"PAR1"):
        content = pd.read_parquet(io.BytesIO(content)).to_csv().encode()
    if zipfile.is_zipfile(io.BytesIO(content)):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return any(holds_word(archive.read(name)) for name in archive.namelist())
    return WORD.encode() in content


def on_disk(services):
    paths = filter(lambda path: path.is_file(), services.settings.data_dir.rglob("*"))
    # Closing a file ends this process's locks on it, which SQLite keeps in that one.
    return [p.name for p in paths if not p.name.endswith("-shm") and holds_word(p.read_bytes())]


def without_last_file(client, panel):
    draft = client.draft(panel_id=panel["id"])
    client.call("DELETE", f"/drafts/{draft['id']}/files/{panel['files'][-1]['id']}")
    return client.save(draft)


def test_a_later_viewer_gets_nothing_of_a_purged_file(lab, services, brief_reports):
    owner = lab.user("owner")
    panel = owner.panel([*small_files(), SAMPLES], name="Screen")
    at, (response, _, samples) = f"/panels/{panel['id']}", panel["files"]
    editor = lab.colleague(owner, panel, "editor")
    run = editor.result(panel, **QUICK)
    share, view = f"{at}/explore/drug/shares", {"view": {"drug": ["drugA"]}}
    links = [owner.call("POST", share, view), editor.call("POST", f"/runs/{run['id']}/shares", {})]
    draft = editor.draft([("layer", "protein.csv", small_files()[1][2])], panel_id=panel["id"])
    editor.call("PATCH", f"/drafts/{draft['id']}/files/{samples['id']}", {"name": "Edited"})
    without_last_file(owner, panel)
    later_run, later_link = owner.result(panel, "associate"), owner.call("POST", share, view)
    viewer = lab.colleague(owner, panel, "viewer")
    original = f"/api{at}/files/{samples['id']}?version=1"
    assert holds_word(viewer.http.get(original).content)
    assert "Purge" in owner.http.get(at).text
    assert "Purge" not in editor.http.get(at).text

    body = {"version": 1, "file_id": samples["id"]}
    asked = owner.refusal("POST", f"{at}/purge", body, 409)
    assert f'editor loses 1 run ("{run["name"]}"), 1 share link' in asked
    assert "a file of 1 unsaved draft" in asked
    assert 'You lose 1 share link ("drugA")' in asked
    owner.call("POST", f"{at}/purge?confirm=yes", body)

    of_run = [f"/api/runs/{run['id']}/{end}" for end in ("page", "bundle.zip", "model.zip")]
    for gone in (original, *of_run, *(link["url"] for link in links)):
        assert viewer.http.get(gone).status_code == 404, gone
    kept = [f"/api{at}/files/{response['id']}?version=1", f"/api{at}?version=1", at]
    for address in (*kept, later_link["url"], f"/api/runs/{later_run['id']}/bundle.zip"):
        answer = viewer.http.get(address)
        assert answer.is_success, address
        assert not holds_word(answer.content), address
    assert "purged" in editor.refusal("POST", share, view | {"version": 1})
    assert "owner purged samples.csv" in editor.call("GET", "/notices")[0]["text"]
    editor.call("POST", f"/drafts/{draft['id']}/undo")
    assert WORD not in str(editor.settled(draft))

    age_and_tidy(services)
    assert on_disk(services) == []
    saved = editor.save(draft)
    assert ([layer["name"] for layer in saved["layers"]], saved["version"]) == (
        ["rna", "protein"],
        3,
    )


def test_a_file_in_use_is_refused_and_other_copies_are_named(client):
    panel = client.panel([*small_files(), SAMPLES])
    client.panel([*small_files(), SAMPLES], name="Other")
    client.save(client.draft([SAMPLES], purpose="library"))
    purge = f"/panels/{panel['id']}/purge?dry_run=true"
    body = {"version": 1, "file_id": panel["files"][-1]["id"]}
    assert "current version uses samples.csv" in client.refusal("POST", purge, body)
    without_last_file(client, panel)
    assert 'stays in your library and "Other"' in client.call("POST", purge, body)["question"]
