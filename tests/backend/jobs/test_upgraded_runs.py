"""Work that an upgrade interrupts, and processes whose code changes under them."""

import os

import pytest
from sqlalchemy import select, update

from tests.backend.runs.test_partial_runs import tables
from tests.client import small_files
from tests.in_process import age_and_tidy
from theramark.analyses.associate.analysis import Associate
from theramark_backend.api import middleware
from theramark_backend.db.tables import Installation, Job, UnitRecord
from theramark_backend.jobs import code_version, status, workers
from theramark_backend.uploads import parse_cache
from theramark_worker.work import work_on_next

PARAMETERS = {
    "predict": {"repeats": 1, "folds": 3},
    "compare": {"folds": 3, "models": ["pls"]},
    "lacrosse": {"sweeps": 20, "chains": 2, "max_lcs": 2},
}


@pytest.fixture
def module(tmp_path, monkeypatch):
    """A file that stands for the package's source."""
    module = tmp_path / "package" / "module.py"
    module.parent.mkdir()
    module.write_text("LIMIT = 1")
    monkeypatch.setattr(code_version, "SOURCE", code_version.SourceWatch([module.parent]))
    return module


def restart(module, monkeypatch):
    monkeypatch.setattr(code_version, "SOURCE", code_version.SourceWatch([module.parent]))


def test_runs_that_other_code_planned_are_planned_again(lab, services):
    client = lab.user()
    panel = client.panel(small_files())
    fresh = [tables(client, client.result(panel, k, **chosen)) for k, chosen in PARAMETERS.items()]
    runs = [client.start(panel, kind, **chosen) for kind, chosen in PARAMETERS.items()]
    for _ in range(2):
        work_on_next(services, "before the upgrade")
    draft = client.call("POST", "/drafts", {})
    client.upload(draft, *small_files()[0])
    with services.writing() as session:
        session.execute(update(Job).values(planned_with=None))
        computing = update(UnitRecord).filter_by(stage="compute")
        session.execute(computing.values(spec={"of": "another shape"}, tables=None))
    # They were admitted before.
    services.settings.user_runs, services.settings.user_queue_hours = 1, 0

    runs = [client.finished(run) for run in runs]
    assert [run["status"]["state"] for run in runs] == ["done"] * 3
    assert [tables(client, run) for run in runs] == fresh
    assert client.settled(draft)["preview"]["contents"]["lines"] == 24


def test_other_code_of_the_same_version_parses_a_file_anew(client, services, monkeypatch):
    client.draft(small_files()[:1])
    parsed, read_file = [], parse_cache.read_file
    monkeypatch.setattr(parse_cache, "read_file", lambda s: parsed.append(s) or read_file(s))
    client.draft(small_files()[:1])
    assert not parsed
    monkeypatch.setattr(code_version, "CODE", "upgraded")
    code_version.declare_code(services)
    client.draft(small_files()[:1])
    assert len(parsed) == 1


def test_a_watch_sees_a_change_of_source_and_nothing_else(module):
    before = code_version.fingerprint([module.parent])
    module.write_text("LIMIT = 1")
    (module.parent / "__pycache__").mkdir()
    (module.parent / ".module.py").write_text("An editor's copy")
    assert not code_version.SOURCE.has_changed()
    moved = module.parent.rename(module.parent.with_name("aside"))
    assert code_version.SOURCE.has_changed()
    (module.parents[1] / "elsewhere").mkdir()
    assert (
        code_version.fingerprint([moved.rename(module.parents[1] / "elsewhere/package")]) == before
    )

    module = module.parents[1] / "elsewhere/package/module.py"
    watch, stat = code_version.SourceWatch([module.parent]), module.stat()
    (module.parent / "manual").mkdir()
    (module.parent / "manual/index.html").write_text("Built anew")
    assert not watch.has_changed()
    module.write_text("LIMIT = 2")
    os.utime(module, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert watch.has_changed()
    assert code_version.fingerprint([module.parent]) != before


def test_a_server_whose_package_changed_asks_for_a_restart(new_client, module, monkeypatch):
    def half_upgraded(*_):
        module.write_text("LIMIT = 2")
        raise ImportError

    client = new_client(raise_server_exceptions=False)
    monkeypatch.setattr(status, "_queue", half_upgraded)
    for address in ("/status", "/", "/s/link", "/api/runs", "/health"):
        response = client.http.get(address)
        assert (response.status_code, "start it again" in response.text) == (503, True), address
    assert client.refusal("POST", "/runs/demo", status=503) == middleware.RESTART_ADVICE


@pytest.mark.parametrize("fails", [False, True])
def test_a_unit_in_hand_at_an_upgrade_leaves_nothing(fails, client, services, module, monkeypatch):
    panel = client.panel(small_files())
    fresh = tables(client, client.result(panel, "associate"))
    run = client.start(panel, "associate")

    def half_upgraded(*_):
        module.write_text("LIMIT = 2")
        return 1 / 0 if fails else {}

    with monkeypatch.context() as patched:
        patched.setattr(Associate, "compute", half_upgraded)
        assert work_on_next(services, "upgraded")
        assert not work_on_next(services, "upgraded")
    with services.reading() as session:
        unit = session.scalars(select(UnitRecord)).one()
    assert (unit.state, unit.failed_tries) == ("queued", 0)
    restart(module, monkeypatch)
    assert tables(client, client.finished(run)) == fresh


def test_a_worker_of_other_code_than_the_servers_touches_nothing(client, services):
    run = client.start(client.panel(small_files()), "associate")
    unused = services.files.path(services.files.put_json("Only the other code knows its use."))
    with services.writing() as session:
        session.execute(update(Installation).values(code="another"))
    assert not work_on_next(services, "outdated")
    age_and_tidy(services)
    assert unused.exists()
    workers.report(services, [workers.OUTDATED])
    assert client.status(run)["no_worker"]
    assert "restart it" in client.http.get("/status").text

    code_version.declare_code(services)
    assert client.finished(run)["status"]["state"] == "done"
