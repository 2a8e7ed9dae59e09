"""`theramark backup` and `theramark restore`

A backup is a zip of manifest.json, tables/NAME.jsonl and files/NAME. It is of one moment, even
while the app runs. It is restored into an empty place: all of it, or nothing.
"""

import base64
import hashlib
import json
import os
import shutil
import signal
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipExtFile, ZipFile, ZipInfo

import click
from pydantic import BaseModel, StringConstraints, ValidationError
from sqlalchemy import (
    JSON,
    Connection,
    DateTime,
    LargeBinary,
    MetaData,
    Table,
    delete,
    exists,
    insert,
    select,
    text,
    update,
)

from theramark.errors import InputError
from theramark.hashing import sha256_of
from theramark.wording import counted
from theramark_backend.db.connections import now
from theramark_backend.db.queries import awaits_review
from theramark_backend.db.tables import (
    Base,
    Installation,
    LoginSession,
    PasswordLink,
    Share,
    User,
    new_id,
)
from theramark_backend.jobs import ledger
from theramark_backend.jobs.file_cleanup import keeping_all_files
from theramark_backend.services import Services
from theramark_backend.settings import Settings
from theramark_backend.storage.files import NAME_PATTERN, DamagedFileError, FileStore, hash_in
from theramark_backend.storage.references import names_in_tables
from theramark_cli.data_dir import data_dir_option, settings_for, sole_use_of
from theramark_cli.services import explaining_outages, keep_private
from theramark_migrations.migrate import (
    changing_schema,
    latest_revision,
    require_known,
    revision_of,
    upgrade,
)

MANIFEST = "manifest.json"
FileName = Annotated[str, StringConstraints(pattern=f"^{NAME_PATTERN}$")]
_DECODERS: Mapping[type, Callable[[str], object]] = {
    DateTime: datetime.fromisoformat,
    LargeBinary: base64.b64decode,
}

# A server that nobody has used yet may have rows in these.
_FILLED_AT_START = {"installation", "password_links", "login_attempts"}


class Manifest(BaseModel):
    format: Literal[1] = 1
    theramark: str
    revision: str
    created_at: datetime
    # Each table's SHA-256. A file's is in its name.
    tables: dict[str, str]
    files: list[FileName]
    # Files that were missing or damaged already when the backup was made.
    lost: list[FileName]


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_dir_option
def backup(file: Path, data_dir: Path | None) -> None:
    """Write the database and its files to a new zip FILE. The app may be running."""
    settings = settings_for(data_dir)
    if not settings.database_url and not Path(str(settings.database.database)).exists():
        raise InputError(f"There is nothing to back up in {settings.data_dir}. Give --data-dir.")
    with _opened(settings, f"{file} was not written") as services:
        manifest = _back_up(services, file)
    if manifest.lost:
        raise InputError(
            f"{file} was written without {counted(len(manifest.lost), 'file')} missing from or "
            f"damaged in {services.files}. Keep your older backups. Its manifest.json lists them."
        )
    click.echo(f"Backed up the database and {counted(len(manifest.files), 'file')} to {file}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_dir_option
def restore(file: Path, data_dir: Path | None) -> None:
    """Restore a backup FILE into an empty data folder or server, with the app stopped."""
    settings = settings_for(data_dir)
    try:
        with (
            sole_use_of(settings.data_dir, "Stop it first."),
            _opened(settings, "Nothing was restored") as services,
            ZipFile(file) as archive,
        ):
            keep_private(settings.data_dir)
            manifest = _restore_from(archive, services)
            with services.reading() as session:
                is_closed = awaits_review(session)
    except (BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{file} is damaged or is not a backup ({error}). Nothing was restored."
        ) from error
    click.echo(
        f"Restored the database and {counted(len(manifest.files), 'file')}, "
        f"as they were on {manifest.created_at:%Y-%m-%d at %H:%M} UTC."
    )
    if manifest.lost:
        click.echo(f"The backup was made without {counted(len(manifest.lost), 'lost file')}.")
    if is_closed:
        click.echo(
            "Access may have been withdrawn since then, so accounts and share links stay closed "
            "until you have run `theramark review`."
        )


def encode_row(row: Mapping[Any, object]) -> bytes:
    return json.dumps(dict(row), default=_as_text).encode() + b"\n"


def decode_row(table: Table, line: bytes) -> dict[str, object]:
    row: dict[str, Any] = json.loads(line)
    for column in table.columns:
        for kind, decode in _DECODERS.items():
            if isinstance(column.type, kind) and row[column.name] is not None:
                row[column.name] = decode(row[column.name])
    return row


@contextmanager
def _opened(settings: Settings, outcome_of_failure: str) -> Iterator[Services]:
    """Services on the database as it is: an older Theramark may be running on it."""
    # Being stopped must clean up as an error does.
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    services = Services(settings)
    try:
        with explaining_outages(settings):
            yield services
    except OSError as error:
        raise InputError(f"{outcome_of_failure}: {error}.") from error
    finally:
        services.engine.dispose()
        signal.signal(signal.SIGTERM, previous)


def _back_up(services: Services, target: Path) -> Manifest:
    """`target` appears whole or not at all."""
    _require_free(target)
    with TemporaryDirectory(prefix=f"{target.name}.partial-", dir=target.parent) as folder:
        partial = Path(folder) / target.name
        partial.touch(mode=0o600)
        with partial.open("wb") as stream:
            with ZipFile(stream, "w", strict_timestamps=False) as archive:
                manifest = _write(services, archive)
            stream.flush()
            os.fsync(stream.fileno())
        _require_free(target)
        partial.rename(target)
    return manifest


def _require_free(target: Path) -> None:
    if os.path.lexists(target):
        raise InputError(f"{target} exists already. Give another name, or remove it.")


def _write(services: Services, archive: ZipFile) -> Manifest:
    with keeping_all_files(services):
        with services.engine.connect() as connection:
            # On SQLite every transaction sees a single moment.
            if services.engine.name == "postgresql":
                connection.execution_options(isolation_level="REPEATABLE READ")
            revision = revision_of(connection)
            if revision is None:
                raise InputError(f"There is nothing to back up in {services.settings.database}.")
            require_known(revision)
            tables = _tables_of(connection)
            hashes = {table.name: _write_table(connection, table, archive) for table in tables}
            names = sorted(names_in_tables(connection, tables))
        lost = [name for name in names if not _write_file(services.files, name, archive)]
    manifest = Manifest(
        theramark=version("theramark"),
        revision=revision,
        created_at=now(),
        tables=hashes,
        files=sorted(set(names) - set(lost)),
        lost=lost,
    )
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _write_table(connection: Connection, table: Table, archive: ZipFile) -> str:
    digest = hashlib.sha256()
    rows = select(table).order_by(*table.primary_key).execution_options(yield_per=100)
    entry = ZipInfo(f"tables/{table.name}.jsonl", now().timetuple()[:6])
    entry.compress_type = ZIP_DEFLATED
    with archive.open(entry, "w", force_zip64=True) as stream:
        for line in map(encode_row, connection.execute(rows).mappings()):
            digest.update(line)
            stream.write(line)
    return digest.hexdigest()


def _write_file(files: FileStore, name: str, archive: ZipFile) -> bool:
    """False if the store has lost it. A backup of the rest is better than none."""
    try:
        path = files.path(name)
        if sha256_of(path) != hash_in(name):
            return False
    except (FileNotFoundError, DamagedFileError):
        return False
    archive.write(path, f"files/{name}")
    return True


def _restore_from(archive: ZipFile, services: Services) -> Manifest:
    manifest = _manifest(archive)
    database, files = services.settings.database, services.files
    with keeping_all_files(services):
        with services.engine.connect() as connection:
            # A copy gets an id of its own, so that it can never tidy the original's files.
            installation = _require_no_rows(connection) or new_id()
        _require_no_files(files, manifest, installation)
        with _undoing_files(files, manifest):
            for name in manifest.files:
                _restore_file(archive, name, files)
            with changing_schema(database) as connection:
                _require_no_rows(connection)
                _restore_tables(archive, manifest, connection)
                connection.execute(update(Installation).values(id=installation, code=None))
                _close_access(connection)
                connection.execute(ledger.requeueing())
                files.set_owner(installation)
    return manifest


def _close_access(connection: Connection) -> None:
    """The backup cannot know what was withdrawn after it was made. See `theramark review`."""
    for model in (LoginSession, PasswordLink):
        connection.execute(delete(model))
    gives_access = exists(User.id) | exists(Share.id)
    connection.execute(update(Installation).values(awaits_review=gives_access))


def _manifest(archive: ZipFile) -> Manifest:
    try:
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
    except (KeyError, ValidationError) as error:
        raise InputError(
            f"{archive.filename} is not a backup that this version of Theramark can read."
        ) from error
    require_known(manifest.revision)
    members = [f"files/{name}" for name in manifest.files]
    members += [f"tables/{name}.jsonl" for name in manifest.tables]
    if absent := set(members) - set(archive.namelist()):
        raise _damaged(archive, min(absent))
    return manifest


def _require_no_rows(connection: Connection) -> str | None:
    """The id of the installation, if the database has its tables already."""
    revision = revision_of(connection)
    if revision is None:
        return None
    require_known(revision)
    for table in _tables_of(connection):
        if table.name not in _FILLED_AT_START and connection.execute(table.select()).first():
            raise InputError(
                f"The database at {connection.engine.url} holds data ({table.name}). "
                "Restore into a new data folder or an empty database."
            )
    return connection.scalar(select(Installation.id))


def _require_no_files(files: FileStore, manifest: Manifest, installation: str) -> None:
    # The backup's own files may be there, left by a restore that was killed.
    if files.owner() not in (None, installation) or files.written_at().keys() - manifest.files:
        raise InputError(f"{files} holds another database's files. Restore into an empty place.")


@contextmanager
def _undoing_files(files: FileStore, manifest: Manifest) -> Iterator[None]:
    owner, before = files.owner(), files.written_at()
    try:
        yield
    except BaseException:
        files.remove((files.written_at().keys() - before.keys()).intersection(manifest.files))
        if files.owner() != owner:
            files.set_owner(owner)
        raise


def _restore_file(archive: ZipFile, name: str, files: FileStore) -> None:
    with files.scratch() as path:
        with archive.open(f"files/{name}") as source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        if sha256_of(path) != hash_in(name):
            raise _damaged(archive, f"files/{name}")
        files.add(path, name)


def _restore_tables(archive: ZipFile, manifest: Manifest, connection: Connection) -> None:
    """Build the schema as it was, fill it, and migrate it as any database of that age."""
    for table in reversed(_tables_of(connection) if revision_of(connection) else []):
        table.drop(connection)
    connection.execute(text("DROP TABLE IF EXISTS alembic_version"))
    upgrade(connection, manifest.revision)
    tables = _tables_of(connection)
    if {table.name for table in tables} - manifest.tables.keys():
        raise _damaged(archive, MANIFEST)
    for table in reversed(tables):
        connection.execute(delete(table))
    for table in tables:
        member = f"tables/{table.name}.jsonl"
        with archive.open(member) as stream:
            assert isinstance(stream, ZipExtFile)
            if hashlib.file_digest(stream, "sha256").hexdigest() != manifest.tables[table.name]:
                raise _damaged(archive, member)
            stream.seek(0)
            while lines := stream.readlines(2**20):
                connection.execute(insert(table), [decode_row(table, line) for line in lines])
    upgrade(connection, "head")


def _damaged(archive: ZipFile, member: str) -> InputError:
    return InputError(
        f"{archive.filename} is damaged at {member}, so nothing was restored. Use another copy."
    )


def _tables_of(connection: Connection) -> list[Table]:
    """Theramark's tables, parents first, as this database has them: it may be of any revision."""
    current = revision_of(connection) == latest_revision()
    schema = MetaData()
    schema.reflect(
        connection,
        only=lambda name, _: name in Base.metadata.tables if current else name != "alembic_version",
    )
    for table in schema.tables.values():
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type = JSON(none_as_null=bool(column.nullable))
    return schema.sorted_tables


def _as_text(value: datetime | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()
