"""Runs on more than a panel: a target, a stored model, gene sets, and lines to predict."""

import json
import shutil
from dataclasses import replace

import pytest
from click.testing import CliRunner
from sqlalchemy import delete

import theramark
from tests import in_process
from tests.client import ADMIN, PASSWORD
from tests.in_process import age_and_tidy
from tests.screens import FIRST_DRUGS, QUICK, first_screen, library_files, second_screen
from theramark_backend.accounts.access import LOCAL
from theramark_backend.accounts.passwords import issue_link
from theramark_backend.db.tables import CachedReading, Run
from theramark_backend.jobs import ledger
from theramark_backend.settings import Settings
from theramark_backend.sharing.bundle import originals
from theramark_backend.uploads import parse_cache
from theramark_cli.main import main

GMT = ("gene_sets", "sets.gmt", "Drivers\t\tEGFR\tBRAF\tKRAS\nOthers\t\tTP53\tMYC\tPTEN\n")
LAYERS = {"repeats": 1, "folds": 3, "random_sets": 9, "by_tissue": False}


def request(panel, kind, parameters=None, **attachments):
    body = {"panel_id": panel["id"], "kind": kind, "attachments": attachments}
    return body | {"parameters": parameters or {}}


def done(client, body):
    run = client.finished(client.call("POST", "/runs", body))
    assert (run["status"]["state"], run["failures"]) == ("done", {}), run["status"]
    return run


def shelve(client, files):
    client.save(client.draft(files, purpose="library"))
    return {entry["file"]["role"]: entry["id"] for entry in client.call("GET", "/library")}


def trained(client):
    panel = first_screen(client)
    return panel, {"run_id": client.result(panel, **QUICK)["id"]}


@pytest.fixture
def assert_reproduced(client, services, tmp_path, no_reports):
    def assert_reproduced(run):
        folder = tmp_path / run["id"]
        with services.reading() as session:
            found = originals(services, session, LOCAL, session.get(Run, run["id"])).files
        for number, (digest, path) in enumerate(found):
            (folder / str(number)).mkdir(parents=True)
            shutil.copy(path, folder / str(number) / digest.filename)
        (folder / "run.json").write_text(json.dumps(run["provenance"]))
        words = ["reproduce", str(folder / "run.json"), f"--out={folder / 'out'}"]
        command = CliRunner().invoke(main, words)
        assert command.exit_code == 0, command.output
        for table in run["tables"]:
            assert (folder / "out" / f"{table}.csv").read_bytes() == client.csv(run, table), table

    return assert_reproduced


def test_a_transfer_holds_across_opposite_directions_and_is_reproduced(client, assert_reproduced):
    (panel, model), target = trained(client), second_screen(client)
    # One line is declared absent from the layer, and one match names nothing.
    draft = client.draft(panel_id=target["id"])
    layer = f"/drafts/{draft['id']}/files/{draft['files'][1]['id']}"
    client.call("PATCH", layer, {"matches": {"SIMB3": None, "Long gone": "SIMB4"}})
    client.save(draft)
    parameters = {"drug_matches": ["selumetinib=AZD6244"], "permutations": 99}
    for stored in (None, model):
        body = request(
            panel, "transfer", parameters, target_panel_id=target["id"], stored_model=stored
        )
        run = done(client, body)
        scores = client.table(run, "scores").query("lines == 'unseen'")
        assert set(scores["drug"]) == {"erlotinib", "selumetinib", "lapatinib"}
        assert (scores["spearman"] > 0.7).all()
        assert (scores["n"] == 39).all()
        assert_reproduced(run)
    assert run["id"] in client.http.get(f"/panels/{target['id']}").text
    client.call("DELETE", f"/panels/{target['id']}")
    assert [run["kind"] for run in client.call("GET", "/runs")] == ["predict"]


def test_a_transfer_of_the_demo_panels_model_is_reproduced(client, assert_reproduced):
    demo, target = client.call("POST", "/panels/demo"), client.panel()
    run = client.result(demo, drugs=["Simdrug-A1"], layers=["protein"], **QUICK)
    named = {"target_panel_id": target["id"], "stored_model": {"run_id": run["id"]}}
    assert_reproduced(done(client, request(demo, "transfer", {"permutations": 99}, **named)))


def test_a_model_predicts_its_own_another_panels_or_the_librarys_lines(client, assert_reproduced):
    (panel, model), other = trained(client), second_screen(client)
    entries = shelve(client, library_files())
    sources = {
        "SIMA": ({}, 10),
        "SIMB": ({"lines_panel_id": other["id"]}, 50),
        "SIMC": ({"layer_ids": [entries["layer"]], "samples_id": entries["samples"]}, 50),
    }
    for prefix, (source, count) in sources.items():
        run = done(client, request(panel, "apply", stored_model=model, **source))
        lines = client.table(run, "predictions").drop_duplicates("cell_line")
        assert lines["cell_line"].str.startswith(prefix).sum() == len(lines) == count
        assert set(lines["tissue"]) == {"lung", "skin"}
        assert_reproduced(run)

    narrowed = done(client, request(panel, "apply", {"tissues": ["skin"]}, stored_model=model))
    assert set(client.table(narrowed, "predictions")["tissue"]) == {"skin"}
    again = client.http.get(f"/panels/{panel['id']}/new/apply?like={run['id']}").text
    assert f'value="{entries["layer"]}" checked' in again
    assert f'value="{entries["samples"]}" selected' in again


def test_the_downloaded_model_predicts_as_the_app_does(client, tmp_path):
    assert "No models yet" in client.http.get("/models").text
    panel, model = trained(client)
    (listed,) = client.call("GET", "/models")
    assert (listed["name"], listed["model"], listed["layers"]) == ("rna", "mixed", ["rna"])
    assert sorted(listed["drugs"]) == sorted(FIRST_DRUGS)
    address = f"/runs/{model['run_id']}/model.zip"
    assert "rna" in client.refusal("GET", f"{address}?name=protein")
    (tmp_path / "model.zip").write_bytes(client.http.get(f"/api{address}?name=rna").content)

    layer = library_files()[0]
    entry = shelve(client, [layer])["layer"]
    run = done(client, request(panel, "apply", stored_model=model, layer_ids=[entry]))
    (tmp_path / "rna.csv").write_text(layer[2])
    lines = theramark.read_panel(layers={"rna": tmp_path / "rna.csv"})
    loaded = theramark.load_model(tmp_path / "model.zip")
    own = theramark.apply(lines, stored_model=loaded, progress=False)["predictions"]
    assert own["predicted"].tolist() == client.table(run, "predictions")["predicted"].tolist()


def test_what_is_deleted_meanwhile_is_not_kept(client, services):
    panel, model = trained(client)
    entry = shelve(client, library_files()[:1])["layer"]
    original = client.call("GET", "/library")[0]["file"]["original"]
    body = request(panel, "apply", stored_model=model, layer_ids=[entry])
    finished = done(client, body)
    of_entry = client.call("POST", "/runs", body)
    of_model = client.call("POST", "/runs", request(panel, "apply", stored_model=model))
    client.call("DELETE", f"/library/{entry}")
    client.call("DELETE", f"/runs/{model['run_id']}")
    age_and_tidy(services)

    assert not services.files.has(original)
    assert client.finished(of_model)["status"]["state"] == "done"
    assert "was removed from the library" in client.finished(of_entry)["status"]["error"]
    assert len(client.table(finished, "predictions")) == 200
    with services.reading() as session:
        left = originals(services, session, LOCAL, session.get(Run, finished["id"])).files
    assert [digest.role for digest, _ in left] == ["stored_model"]


def test_gene_sets_that_must_be_parsed_again_wait_for_a_worker(
    client, services, monkeypatch, assert_reproduced
):
    panel, sets = first_screen(client), [shelve(client, [GMT])["gene_sets"]]
    form = client.http.get(f"/panels/{panel['id']}/new/layers", params={"entry": sets})
    assert "Drivers (3 genes)" in form.text
    body = request(panel, "layers", LAYERS | {"gene_sets": ["Drivers"]}, gene_set_ids=sets)
    assert client.call("POST", "/runs/estimate", body)["seconds"] > 0

    with services.writing() as session:
        session.execute(delete(CachedReading))
    with monkeypatch.context() as patch:
        patch.delattr(parse_cache, "read_file")
        assert client.call("POST", "/runs/estimate", body) is None
        run = client.call("POST", "/runs", body)
    run = client.finished(run)
    assert client.table(run, "gene_sets")["gene_set"].tolist() == ["Drivers"]
    assert_reproduced(run)


def test_a_run_that_a_worker_plans_is_held_to_the_limit_on_queued_work(lab, services, monkeypatch):
    owner = lab.user()
    panel, sets = first_screen(owner), [shelve(owner, [GMT])["gene_sets"]]
    body = request(panel, "layers", LAYERS | {"gene_sets": ["Drivers"]}, gene_set_ids=sets)
    allowed = owner.call("POST", "/runs/estimate", body)["cpu_seconds"] / 2
    services.settings.user_queue_hours = allowed / 3600
    monkeypatch.setattr(ledger, "PLANNING", replace(ledger.PLANNING, seconds=allowed / 2))
    with services.writing() as session:
        session.execute(delete(CachedReading))
    status = owner.finished(owner.call("POST", "/runs", body))["status"]
    assert status["state"] == "failed"
    assert "Choose fewer drugs" in status["error"]


def test_either_panels_owner_can_revoke_a_link_to_a_run_that_they_cannot_see(lab, client):
    first, second, sender = lab.user("first"), lab.user("second"), lab.user("sender")
    panels = {first: first_screen(first), second: second_screen(second)}
    for owner, panel in panels.items():
        lab.colleague(owner, panel, "editor", "sender")
    model = {"run_id": first.result(panels[first], **QUICK)["id"]}
    body = request(panels[first], "apply", stored_model=model, lines_panel_id=panels[second]["id"])
    run = done(sender, body | {"name": "Secret run"})
    for owner, other in ((first, second), (second, first)):
        url = sender.call("POST", f"/runs/{run['id']}/shares", {})["url"]
        at = f"/panels/{panels[owner]['id']}"
        (link,) = owner.call("GET", f"{at}/shares")
        assert (link["made_by"], link["url"]) == ("sender", None)
        shown = json.dumps(link) + owner.http.get(at).text
        for secret in ("Secret run", run["id"], panels[other]["id"], panels[other]["name"]):
            assert secret not in shown
        owner.call("DELETE", f"/shares/{link['id']}")
        assert client.http.get(url).status_code == 404


def test_runs_with_attachments_move_from_a_laptop_to_its_administrator(
    client, services, tmp_path, cheap_hashes
):
    (panel, model), entry = trained(client), shelve(client, library_files()[:1])["layer"]
    body = request(panel, "apply", stored_model=model, layer_ids=[entry])
    finished, waiting = done(client, body), client.call("POST", "/runs", body)
    client.call("DELETE", f"/runs/{model['run_id']}")
    link = client.call("POST", f"/runs/{finished['id']}/shares", {})["url"]
    server = Settings(data_dir=tmp_path / "server", accounts=True)
    in_process.theramark(services.settings, "backup", tmp_path / "laptop.zip")
    in_process.theramark(server, "restore", tmp_path / "laptop.zip")
    in_process.theramark(server, "review", "--keep-all")
    with in_process.opened(server) as (moved, admin):
        with moved.writing() as session:
            token = issue_link(session, None).rpartition("/")[2]
        admin.call("POST", "/join", {"token": token, "name": ADMIN, "password": PASSWORD})
        admin.log_in(ADMIN).finished(waiting)
        assert admin.csv(waiting, "predictions") == client.csv(finished, "predictions")
        assert admin.http.get(link).status_code == 200


def test_only_what_the_user_may_see_can_be_named(lab):
    owner, stranger = lab.user("owner"), lab.user("stranger")
    (theirs, their_model), (own, own_model) = trained(owner), trained(stranger)
    entries = shelve(owner, [*library_files(), GMT])
    layer = shelve(stranger, library_files())["layer"]
    for kind, named in [
        ("transfer", {"target_panel_id": theirs["id"]}),
        ("transfer", {"target_panel_id": own["id"], "stored_model": their_model}),
        ("layers", {"gene_set_ids": [entries["gene_sets"]]}),
        ("apply", {"stored_model": their_model}),
        ("apply", {"stored_model": own_model, "lines_panel_id": theirs["id"]}),
        ("apply", {"stored_model": own_model, "layer_ids": [entries["layer"]]}),
        ("apply", {"layer_ids": [layer], "samples_id": entries["samples"]}),
    ]:
        for path in ("/runs", "/runs/estimate", "/runs/estimate/models"):
            stranger.refusal("POST", path, request(own, kind, **named), status=404)
    assert [model["panel_id"] for model in stranger.call("GET", "/models")] == [own["id"]]
    query = {"target": theirs["id"], "model": f"{their_model['run_id']}:rna"}
    form = stranger.http.get(f"/panels/{own['id']}/new/transfer", params=query).text
    assert "not yours to use" in form
    assert "erlotinib</span>" not in form

    # A run on two panels is seen by those who see both.
    colleague = lab.colleague(stranger, own, "editor", "colleague")
    lab.colleague(owner, theirs, "viewer", "stranger")
    body = request(own, "apply", stored_model=own_model, lines_panel_id=theirs["id"])
    run = stranger.call("POST", "/runs", body)
    colleague.refusal("GET", f"/runs/{run['id']}", status=404)
    owner.call("DELETE", f"/panels/{theirs['id']}/grants/{stranger.id}")
    stranger.refusal("GET", f"/runs/{run['id']}", status=404)


def test_attachments_that_do_not_fit_are_refused_at_once(client):
    (panel, model), other = trained(client), second_screen(client)
    entries = shelve(client, library_files())
    both = {"lines_panel_id": other["id"], "layer_ids": [entries["layer"]]}
    unfinished = {"run_id": client.start(panel, **QUICK)["id"]}
    for words, body in {
        "no screen to test on": request(panel, "transfer"),
        "no model to apply": request(panel, "apply"),
        "takes no target_panel_id": request(panel, "predict", target_panel_id=other["id"]),
        "another panel": request(other, "apply", stored_model=model),
        "holds no model": request(panel, "apply", stored_model=unfinished),
        "not a layer": request(panel, "apply", stored_model=model, layer_ids=[entries["samples"]]),
        "one of the two": request(panel, "apply", stored_model=model, **both),
    }.items():
        assert words in client.refusal("POST", "/runs", body)
