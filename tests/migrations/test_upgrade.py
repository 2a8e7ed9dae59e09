"""A database that was filled before there were accounts."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import MetaData, delete, select, text

from tests.backend.uploads.test_drafts import LAYER, RESPONSE, correct, layer_of, statuses
from tests.client import small_files
from theramark_backend.db.tables import Base
from theramark_migrations.migrate import changing_schema, migrate, upgrade


def contents(connection):
    schema = MetaData()
    schema.reflect(connection)
    tables = [table for table in schema.sorted_tables if table.name != "alembic_version"]
    return {table: connection.execute(select(table)).mappings().all() for table in tables}


def rebuild_at_0001(services):
    """Keeps of each row what the first schema has room for."""
    services.engine.dispose()
    with changing_schema(services.settings.database) as connection:
        today = contents(connection)
        for table in reversed(today):
            table.drop(connection)
        connection.execute(text("DROP TABLE alembic_version"))
        upgrade(connection, "0001")
        rows = {table.name: found for table, found in today.items()}
        for table in contents(connection):
            connection.execute(delete(table))
            assert rows[table.name], f"Nothing would be migrated in {table.name}"
            for row in rows[table.name]:
                kept = {c.name: row[c.name] for c in table.columns if row[c.name] is not None}
                connection.execute(table.insert().values(kept))
        return {table.name: len(found) for table, found in contents(connection).items()}


@pytest.fixture
def filled(client):
    draft = client.draft([RESPONSE, LAYER])
    correct(client, draft, layer_of(draft), matches={"TT": "TT_OESOPHAGUS"})
    client.save(draft, higher_is="sensitive")
    client.save(client.draft([LAYER], purpose="library"))
    client.draft([RESPONSE])
    panel = client.panel(small_files())
    client.call("POST", f"/panels/{panel['id']}/groups", {"name": "Some", "lines": ["LINE1"]})
    run = client.result(panel, "associate")
    link = client.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    return client.csv(run, "associations"), link, client.start(panel, "associate")


def test_everything_survives_and_goes_to_the_first_administrator(filled, services, client, lab):
    table, link, waiting = filled
    counts = rebuild_at_0001(services)
    migrate(services.settings.database)
    with services.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []
        after = {table.name: len(rows) for table, rows in contents(connection).items()}
    assert counts.items() <= after.items()
    assert client.http.get(f"{link}/tables/associations.csv").content == table

    admin = lab.user()
    assert client.http.get(f"{link}/tables/associations.csv").content == table
    assert admin.csv(admin.finished(waiting), "associations") == table
    assert statuses(admin.draft([RESPONSE, LAYER]))["TT"] == "matched"
    assert lab.user("other").call("GET", "/panels") == []
    admin.call("DELETE", f"/panels/{waiting['panel_id']}")
    assert client.http.get(link).status_code == 404
