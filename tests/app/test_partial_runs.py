"""A run in which a part failed says so, and is completed."""

import io
import json
import zipfile
from collections import Counter

import pytest
from sqlalchemy import select

from tests.client import small_files
from tests.in_process import age_and_tidy
from theramark.analyses.associate.analysis import Associate
from theramark.analyses.base import Unit
from theramark.analyses.kinds import KINDS
from theramark_backend.models import Job

PARAMETERS = {
    "predict": {"repeats": 1, "folds": 3, "permutations": 40},
    "lacrosse": {"sweeps": 20, "chains": 2, "max_lcs": 2},
    "associate": {},
}


class Faults:
    """Counts the units that are computed, and makes the first of them fail until `mended`."""

    def __init__(self, monkeypatch, kind):
        self.tries, self.mended = Counter(), False
        compute = type(KINDS[kind]).compute

        def faulty(analysis, panel, parameters, unit, progress):
            name = (unit.key, json.dumps(unit.spec))
            self.tries[name] += 1
            if not self.mended and name == next(iter(self.tries)):
                raise ZeroDivisionError("internal detail")
            return compute(analysis, panel, parameters, unit, progress)

        monkeypatch.setattr(type(KINDS[kind]), "compute", faulty)


@pytest.fixture
def panel(client):
    response, (role, filename, layer) = small_files()
    files = [response, (role, filename, layer), (role, "protein.csv", layer)]
    return client.panel(files, higher_is="sensitive")


def partial_run(client, panel, kind="predict"):
    run = client.finished(client.start(panel, kind, **PARAMETERS[kind]))
    assert run["status"]["state"] == "partial"
    return run


def retry(client, run):
    return client.call("POST", f"/runs/{run['id']}/retry")


def shown(client, run):
    """All of a result: its tables, its page, and its models with their files."""
    api = f"/runs/{run['id']}"
    models = [model for model in client.call("GET", "/models") if model["run_id"] == run["id"]]
    return (
        {table: client.csv(run, table) for table in run["tables"]},
        client.call("GET", f"{api}/page"),
        [(model["name"], model["drugs"], model["marks"]) for model in models],
        [client.http.get(f"/api{api}/model.zip?name={model['name']}").content for model in models],
    )


@pytest.mark.parametrize("kind", PARAMETERS)
def test_only_the_failed_part_is_tried_again(kind, client, services, panel, monkeypatch):
    undisturbed = shown(client, client.result(panel, kind, **PARAMETERS[kind]))
    faults = Faults(monkeypatch, kind)
    run = partial_run(client, panel, kind)
    assert shown(client, run) != undisturbed
    age_and_tidy(services)

    faults.mended = True
    assert retry(client, run)["status"]["state"] == "queued"
    run = client.finished(run)
    assert (run["status"]["state"], run["failures"], run["marks"]) == ("done", {}, [])
    assert shown(client, run) == undisturbed
    failed, *others = faults.tries.values()
    assert (failed, set(others)) == (3 + 1, {1})
    assert retry(client, run)["status"] == run["status"]


def test_a_round_that_was_planned_without_the_failed_part_is_planned_again(
    client, panel, monkeypatch
):
    compute, rounds = Associate.compute, []

    def extend(self, panel, parameters, computed):
        return [Unit("sequel", "Sequel", 0.1, {"rows": computed.rows("associations")})]

    def with_sequel(self, panel, parameters, unit, progress):
        if unit.key != "sequel":
            return compute(self, panel, parameters, unit, progress)
        rounds.append(unit.spec["rows"])
        return {}

    monkeypatch.setattr(Associate, "extend", extend)
    monkeypatch.setattr(Associate, "compute", with_sequel)
    faults = Faults(monkeypatch, "associate")
    run = partial_run(client, panel, "associate")
    faults.mended = True
    retry(client, run)
    client.finished(run)
    assert rounds == [9, 18]


def test_it_says_so_wherever_it_shows(client, panel, monkeypatch, caplog):
    Faults(monkeypatch, "predict")
    run = partial_run(client, panel)
    (reason,) = run["failures"].values()
    assert "internal detail" not in reason
    assert reason.split()[-1].rstrip(".") in caplog.text

    page = f"/runs/{run['id']}"
    link = client.call("POST", f"{page}/shares", {})["url"]
    for address in (page, f"{page}/report.html", link):
        assert reason in client.http.get(address).text, address
    lists = (f"/panels/{panel['id']}", "/models", "/shares", f"/panels/{panel['id']}/new/apply")
    for address in (*lists, "/api/runs", "/api/models", f"/api{page}/page"):
        assert "partial" in client.http.get(address).text, address
    bundle = zipfile.ZipFile(io.BytesIO(client.http.get(f"/api{page}/bundle.zip").content))
    assert json.loads(bundle.read("run.json"))["state"] == "partial"
    assert reason in bundle.read("README.txt").decode()


def test_a_retry_that_is_cancelled_or_fails_leaves_the_result(client, panel, monkeypatch):
    Faults(monkeypatch, "predict")
    run = partial_run(client, panel)
    link = client.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    tables = shown(client, run)[0]
    retry(client, run)
    assert "Part of this run failed" in client.http.get(link).text
    assert client.call("POST", f"/runs/{run['id']}/cancel")["status"]["state"] == "partial"

    monkeypatch.setattr(type(KINDS["predict"]), "plan", lambda *_: 1 / 0)
    retry(client, run)
    assert client.finished(run)["status"]["state"] == "partial"
    assert "The last try to complete it failed" in client.http.get(f"/runs/{run['id']}").text
    assert shown(client, run)[0] == tables


@pytest.mark.parametrize("kept", [("tables", "failures", "provenance"), None])
def test_a_partial_run_of_other_code_is_computed_whole(kept, client, services, panel, monkeypatch):
    undisturbed = shown(client, client.result(panel, "associate"))
    faults = Faults(monkeypatch, "associate")
    run = partial_run(client, panel, "associate")
    with services.writing() as session:
        job = session.scalars(select(Job).filter_by(run_id=run["id"])).one()
        other = job.outcome | {"computed_with": "other"}
        job.outcome = {key: other[key] for key in kept or other}
    assert client.status(run)["state"] == "partial"
    assert "all of it is computed again" in client.http.get(f"/runs/{run['id']}").text

    faults.mended = True
    retry(client, run)
    assert shown(client, client.finished(run)) == undisturbed
    assert list(faults.tries.values()) == [3 + 1, 2]
