"""Brings a database up to date."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import URL, Connection, Engine, func, select

from theramark.errors import InputError
from theramark_backend.db.connections import connect

_SCHEMA_LOCK = 0x7E4A_5C4E


def migrate(url: URL) -> None:
    engine = connect(url)
    try:
        with engine.connect() as connection:
            current = revision_of(connection)
        if current == latest_revision():
            return
        if current:
            require_known(current)
            if engine.name == "sqlite":
                _back_up(engine, Path(f"{url.database}.before-upgrade-from-{current}"))
    finally:
        engine.dispose()
    with changing_schema(url) as connection:
        upgrade(connection, "head")


@contextmanager
def changing_schema(url: URL) -> Iterator[Connection]:
    """One transaction, which waits for any other of its kind. A failure changes nothing."""
    # With foreign keys on, SQLite's way of altering a table would delete the rows that refer to it.
    engine = connect(url, foreign_keys=False)
    try:
        with engine.execution_options(writes=True).begin() as connection:
            if engine.name == "postgresql":
                connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
            yield connection
    finally:
        engine.dispose()


def upgrade(connection: Connection, revision: str) -> None:
    config = _config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


@cache
def latest_revision() -> str | None:
    return ScriptDirectory.from_config(_config()).get_current_head()


def require_known(revision: str) -> None:
    scripts = ScriptDirectory.from_config(_config()).walk_revisions()
    if revision not in {script.revision for script in scripts}:
        raise InputError("This data was stored by a newer Theramark. Upgrade to open it.")


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "theramark_migrations:.")
    return config


def _back_up(engine: Engine, copy: Path) -> None:
    copy.unlink(missing_ok=True)
    with closing(engine.raw_connection()) as connection:
        connection.cursor().execute("VACUUM INTO ?", (str(copy),))
