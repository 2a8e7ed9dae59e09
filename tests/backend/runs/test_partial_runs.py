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
from theramark.analyses.kinds import KINDS
from theramark.runs.analysis import Unit
from theramark_backend.db.tables import Job

PARAMETERS = {"predict": {"drugs": ["drugA"], "repeats": 1, "folds": 3}}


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
    run = client.finished(client.start(panel, kind, **PARAMETERS.get(kind, {})))
    assert run["status"]["state"] == "partial"
    return run


def retry(client, run):
    return client.call("POST", f"/runs/{run['id']}/retry")


def tables(client, run):
    return {table: client.csv(run, table) for table in run["tables"] if table != "cpu_time"}


def shown(client, run):
    """All of a result: its tables, its page, and its models with their files."""
    api = f"/runs/{run['id']}"
    models = [model for model in client.call("GET", "/models") if model["run_id"] == run["id"]]
    return (
        tables(client, run),
        client.call("GET", f"{api}/page"),
        [(model["name"], model["drugs"], model["marks"]) for model in models],
        [client.http.get(f"/api{api}/model.zip?name={model['name']}").content for model in models],
    )


def assert_marked_everywhere(client, run):
    (reason,) = run["failures"].values()
    page, panel = f"/runs/{run['id']}", f"/panels/{run['panel_id']}"
    link = client.call("POST", f"{page}/shares", {})["url"]
    for address in (page, link):
        assert reason in client.http.get(address).text, address
    lists = (panel, f"{panel}/new/apply", "/models", "/shares", "/api/runs", "/api/models")
    for address in (*lists, f"/api{page}/page"):
        assert "partial" in client.http.get(address).text, address
    bundle = zipfile.ZipFile(io.BytesIO(client.http.get(f"/api{page}/bundle.zip").content))
    assert json.loads(bundle.read("run.json"))["state"] == "partial"
    for name in ("README.txt", "report.html"):
        assert reason in bundle.read(name).decode(), name


@pytest.mark.usefixtures("brief_reports")
def test_it_is_marked_and_only_the_failed_part_is_tried_again(
    client, services, panel, monkeypatch, caplog
):
    undisturbed = shown(client, client.result(panel, **PARAMETERS["predict"]))
    faults = Faults(monkeypatch, "predict")
    run = partial_run(client, panel)
    (reason,) = run["failures"].values()
    assert "internal detail" not in reason
    assert reason.split()[-1].rstrip(".") in caplog.text
    assert_marked_everywhere(client, run)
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


def test_a_retry_that_is_cancelled_or_fails_leaves_the_result(client, panel, monkeypatch):
    Faults(monkeypatch, "associate")
    run = partial_run(client, panel, "associate")
    link = client.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    before = tables(client, run)
    retry(client, run)
    assert "Part of this run failed" in client.http.get(link).text
    assert client.call("POST", f"/runs/{run['id']}/cancel")["status"]["state"] == "partial"

    monkeypatch.setattr(Associate, "plan", lambda *_: 1 / 0)
    retry(client, run)
    assert client.finished(run)["status"]["state"] == "partial"
    assert "The last try to complete it failed" in client.http.get(f"/runs/{run['id']}").text
    assert tables(client, run) == before


def test_a_partial_run_of_other_code_is_computed_whole(client, services, panel, monkeypatch):
    undisturbed = tables(client, client.result(panel, "associate"))
    faults = Faults(monkeypatch, "associate")
    run = partial_run(client, panel, "associate")
    with services.writing() as session:
        job = session.scalars(select(Job).filter_by(run_id=run["id"])).one()
        job.outcome = {key: value for key, value in job.outcome.items() if key != "computed_with"}
    assert client.status(run)["state"] == "partial"
    assert "all of it is computed again" in client.http.get(f"/runs/{run['id']}").text

    faults.mended = True
    retry(client, run)
    assert tables(client, client.finished(run)) == undisturbed
    assert list(faults.tries.values()) == [3 + 1, 2]
