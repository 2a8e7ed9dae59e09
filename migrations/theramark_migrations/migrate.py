"""Brings a database up to date."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine

from theramark.errors import InputError
from theramark_backend.database import connect


def migrate(url: URL) -> None:
    # With foreign keys on, SQLite's way of altering a table would delete the rows that refer to it.
    engine = connect(url, foreign_keys=False)
    config = Config()
    config.set_main_option("script_location", "theramark_migrations:.")
    scripts = ScriptDirectory.from_config(config)
    try:
        with engine.connect() as connection:
            current = _revision(connection)
        if current == scripts.get_current_head():
            return
        if current and current not in {script.revision for script in scripts.walk_revisions()}:
            raise InputError("This data was stored by a newer Theramark. Upgrade to open it.")
        if current and engine.name == "sqlite":
            _back_up(engine, Path(f"{url.database}.before-upgrade-from-{current}"))
        with engine.execution_options(writes=True).begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    finally:
        engine.dispose()


def _revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def _back_up(engine: Engine, copy: Path) -> None:
    copy.unlink(missing_ok=True)
    connection = engine.raw_connection()
    try:
        connection.cursor().execute("VACUUM INTO ?", (str(copy),))
    finally:
        connection.close()
