"""Pathways as a part of a draft, and of the panel and runs that come of it."""

import io
import zipfile

import pandas as pd
from click.testing import CliRunner

from tests.backend.runs.test_attachments import done, request
from tests.in_process import age_and_tidy
from tests.pathway_data import GMT, simulated
from theramark_cli.main import main

RESPONSE, LEVELS = simulated()
FILES = [
    ("response", "response.csv", RESPONSE[:30].to_csv()),
    ("layer", "rna.csv", LEVELS.to_csv()),
]
QUICK = {"model": "ridge", "repeats": 1, "folds": 3, "permutations": 9, "drugs": ["drugA"]}


def shelved(client, *file):
    client.save(client.draft([file], purpose="library"))
    return next(e["id"] for e in client.call("GET", "/library") if e["file"]["role"] == file[0])


def score(client, draft, entry):
    body = {"entry_id": entry, "source_id": draft["files"][1]["id"]}
    return client.call("POST", f"/drafts/{draft['id']}/files", body)


def with_pathways(client):
    draft = score(client, client.draft(FILES), shelved(client, "gene_sets", "sets.gmt", GMT))
    client.settled(draft)
    assert "Scored 6 pathways from rna" in client.http.get(f"/drafts/{draft['id']}").text
    return client.save(draft, higher_is="sensitive")


def sizes(panel):
    return {layer["name"]: (layer["features"], layer["lines"]) for layer in panel["layers"]}


def test_pathways_follow_their_source_and_are_purged_with_it(client, services):
    panel = with_pathways(client)
    assert sizes(panel) == {"rna": (48, 30), "sets": (6, 30)}
    assert len(client.call("GET", "/library")) == 1
    source, draft = panel["files"][1]["id"], client.draft(panel_id=panel["id"])
    client.upload(draft, "layer", "less.csv", LEVELS.iloc[:25, :24].to_csv(), replaces=source)
    client.call("PATCH", f"/drafts/{draft['id']}/files/{source}", {"name": "sets 2"})
    assert sizes(client.save(draft)) == {"sets 2": (24, 25), "sets": (3, 25)}

    def definitions():
        stored = services.settings.data_dir.rglob("*.json")
        return sum(b"source_kind" in path.read_bytes() for path in stored)

    age_and_tidy(services)
    assert definitions() == 2
    client.call(
        "POST", f"/panels/{panel['id']}/purge?confirm=yes", {"version": 1, "file_id": source}
    )
    age_and_tidy(services)
    assert definitions() == 1
    draft = client.draft(panel_id=panel["id"])
    client.call("DELETE", f"/drafts/{draft['id']}/files/{source}")
    assert [file["role"] for file in client.settled(draft)["files"]] == ["response"]
    assert len(client.call("POST", f"/drafts/{draft['id']}/undo")["files"]) == 3


def test_pathways_are_merged_and_ask_for_a_source_that_has_gone(client):
    panel, entry = client.panel(FILES, "sensitive"), shelved(client, "gene_sets", "rna.gmt", GMT)
    adding, waiting, removing = (client.draft(panel_id=panel["id"]) for _ in range(3))
    client.call("DELETE", f"/drafts/{removing['id']}/files/{panel['files'][1]['id']}")
    client.save(score(client, adding, entry))
    assert list(sizes(client.settled(waiting)["preview"]["contents"])) == ["rna", "rna 2"]
    assert "rna.gmt gives no pathways" in client.settled(removing)["obstacles"][0]
    _, sets, other = client.upload(removing, "layer", "other.csv", LEVELS.to_csv())["files"]
    at = f"/drafts/{removing['id']}/files"
    assert "no such layer" in client.refusal("PATCH", f"{at}/{sets['id']}", {"source_id": "none"})
    assert "gene sets" in client.refusal("PATCH", f"{at}/{other['id']}", {"source_id": other["id"]})
    client.call("PATCH", f"{at}/{sets['id']}", {"source_id": other["id"]})
    assert list(sizes(client.settled(removing)["preview"]["contents"])) == ["other", "rna 2"]


def test_runs_on_pathways_are_repeated_from_their_bundles(client, tmp_path, no_reports):
    panel = with_pathways(client)
    trained = client.result(panel, layers=["sets"], **QUICK)
    model = {"stored_model": {"run_id": trained["id"]}, "parameters": {"scaling": "as-trained"}}
    entry = shelved(client, "layer", "new rna.csv", LEVELS[30:].to_csv())
    own, given = (
        done(client, request(panel, "apply", **model, **more))
        for more in ({}, {"layer_ids": [entry]})
    )
    tables = [client.table(run, "predictions").set_index(["cell_line"]) for run in (own, given)]
    pd.testing.assert_series_equal(*(table["predicted"] for table in tables))
    assert len(tables[0]) == 10
    for run, record in ((trained, "inputs/run.json"), (given, "run.json")):
        folder, address = tmp_path / run["id"], f"/api/runs/{run['id']}/bundle.zip?originals=true"
        zipfile.ZipFile(io.BytesIO(client.http.get(address).content)).extractall(folder)
        words = ["reproduce", str(folder / record), "--out", str(folder / "again"), "--jobs", "1"]
        answer = CliRunner().invoke(main, words)
        assert answer.exit_code == 0, answer.output
        assert (folder / "again/predictions.csv").read_bytes() == client.csv(run, "predictions")
