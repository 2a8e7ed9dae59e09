import os
from datetime import UTC, datetime, timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from tests.client import QUICK, simulated_files
from theramark.errors import InputError
from theramark_backend.housekeeping import tidy
from theramark_backend.models import Base
from theramark_backend.settings import Settings
from theramark_cli.services import open_services
from theramark_migrations.migrate import migrate


def stored_files(services):
    return {path.name for path in services.files.folder.glob("*/*")}


def age_and_tidy(services):
    for path in services.files.folder.glob("*/*"):
        os.utime(path, (0, 0))
    tidy(services)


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


def test_another_databases_files_are_never_touched(client, services, tmp_path):
    client.call("POST", "/panels/demo")
    before = stored_files(services)
    with pytest.raises(InputError, match="belong to another database"):
        open_services(Settings(data_dir=tmp_path, database_url=f"sqlite:///{tmp_path}/other"))
    assert stored_files(services) == before
