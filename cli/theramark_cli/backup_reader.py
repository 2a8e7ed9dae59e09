"""Restores a backup into an empty place: all of it, or nothing."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from zipfile import ZipExtFile, ZipFile

from pydantic import ValidationError
from sqlalchemy import Connection, delete, exists, insert, select, text, update

from theramark.errors import InputError
from theramark.runs.provenance import sha256_of
from theramark_backend.db.tables import (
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
from theramark_backend.storage.files import FileStore, hash_in
from theramark_cli.backup_format import MANIFEST, Manifest, decode_row, tables_of
from theramark_migrations.migrate import changing_schema, require_known, revision_of, upgrade

# A server that nobody has used yet may have rows in these.
_FILLED_AT_START = {"installation", "password_links", "login_attempts"}


def restore_from(archive: ZipFile, services: Services) -> Manifest:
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
    for table in tables_of(connection):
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
    for table in reversed(tables_of(connection) if revision_of(connection) else []):
        table.drop(connection)
    connection.execute(text("DROP TABLE IF EXISTS alembic_version"))
    upgrade(connection, manifest.revision)
    tables = tables_of(connection)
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
