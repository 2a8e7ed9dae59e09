import os
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from tests.client import QUICK, simulated_files
from tests.in_process import age_and_tidy
from theramark.errors import InputError
from theramark_backend.db.tables import Base
from theramark_backend.jobs import file_cleanup, ledger
from theramark_backend.jobs.file_cleanup import tidy
from theramark_backend.settings import Settings
from theramark_backend.uploads import drafts
from theramark_cli.services import open_services
from theramark_migrations.migrate import migrate


def stored_files(services):
    return {path.name for path in services.files.root.glob("*/*")}


def backdate(services):
    for path in services.files.root.glob("*/*"):
        os.utime(path, (0, 0))


def test_the_migrations_give_the_models_schema(services):
    with services.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_data_from_a_newer_version_is_refused(services):
    with services.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Theramark"):
        migrate(services.settings.database)


def test_times_are_utc_whatever_the_databases_zone(client):
    client.call("POST", "/panels/demo")
    created = datetime.fromisoformat(client.call("GET", "/panels")[0]["created_at"])
    assert abs(datetime.now(UTC) - created) < timedelta(minutes=10)


def test_housekeeping_keeps_what_is_used_and_frees_the_rest(client, services):
    panel = client.panel()
    run = client.result(panel, **QUICK)
    client.save(client.draft(simulated_files()[1:], purpose="library"))
    tables = [client.csv(run, table) for table in run["tables"]]

    age_and_tidy(services)
    assert [client.csv(run, table) for table in run["tables"]] == tables
    assert client.save(client.draft(panel_id=panel["id"]))["version"] == 2

    client.call("DELETE", f"/panels/{panel['id']}")
    for entry in client.call("GET", "/library"):
        client.call("DELETE", f"/library/{entry['id']}")
    age_and_tidy(services)
    assert stored_files(services) == set()


def test_housekeeping_spares_a_file_that_was_just_written(services):
    name = services.files.put_json("about to be referred to")
    tidy(services)
    assert stored_files(services) == {name}


def test_a_deleted_panel_takes_its_links_and_only_its_own_files(client, services):
    kept = client.panel(simulated_files()[:2])
    age_and_tidy(services)
    files_of_kept, marker = stored_files(services), file_cleanup.change_marker(services)
    panel = client.panel()
    run = client.result(panel, "associate")
    links = [
        client.call("POST", f"/runs/{run['id']}/shares", {})["url"],
        client.call("POST", f"/panels/{panel['id']}/explore/overview/shares", {})["url"],
    ]
    assert file_cleanup.change_marker(services) != marker
    marker = file_cleanup.change_marker(services)
    client.call("DELETE", f"/panels/{panel['id']}")
    assert file_cleanup.change_marker(services) != marker
    assert [client.http.get(link).status_code for link in links] == [404, 404]
    age_and_tidy(services)
    assert stored_files(services) == files_of_kept
    assert client.result(kept, "associate")["failures"] == {}


def test_a_file_that_a_slow_unit_has_reused_outlives_its_panel(client, services, next_unit):
    name = services.files.put_json("of a deleted panel")
    unused = services.files.put_json("of the same panel")
    backdate(services)
    client.start(client.call("POST", "/panels/demo"), "associate")
    unit = ledger.claim(services, next_unit().job_id, next_unit().key, "slow")
    services.files.put_json("of a deleted panel")
    with patch.object(file_cleanup.time, "time", return_value=time.time() + 3600):
        assert not tidy(services)
    assert (services.files.has(name), services.files.has(unused)) == (True, False)
    ledger.commit(services, unit, ledger.Output(tables={"table": name}))


def test_the_database_never_refers_to_a_file_that_has_just_gone(client, services, monkeypatch):
    draft, add_file = client.call("POST", "/drafts", {}), drafts.add_file

    def after_a_long_wait(*arguments, **options):
        age_and_tidy(services)
        add_file(*arguments, **options)

    monkeypatch.setattr(drafts, "add_file", after_a_long_wait)
    # The answer has been sent by the time that the test client raises the error again.
    with suppress(FileNotFoundError):
        client.http.put(f"/api/drafts/{draft['id']}/files?role=layer&filename=a.csv", content="a")
    assert client.settled(draft)["files"] == []
    assert stored_files(services) == set()


def test_an_upload_in_progress_is_never_cleared_away(services):
    with services.files.scratch() as path:
        path.write_text("the first half")
        services.files.clear_abandoned_scratch(before=time.time() + 3600)
        assert path.exists()


def test_another_databases_files_are_never_touched(client, services, tmp_path):
    client.call("POST", "/panels/demo")
    before = stored_files(services)
    with pytest.raises(InputError, match="belong to another database"):
        open_services(Settings(data_dir=tmp_path, database_url=f"sqlite:///{tmp_path}/other"))
    assert stored_files(services) == before
