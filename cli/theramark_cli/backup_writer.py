"""Writes a backup of one moment, while the app runs."""

import hashlib
import os
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from sqlalchemy import Connection, Table, select

from theramark.errors import InputError
from theramark.runs.provenance import sha256_of
from theramark_backend.db.connections import now
from theramark_backend.jobs.file_cleanup import keeping_all_files
from theramark_backend.services import Services
from theramark_backend.storage.files import DamagedFileError, FileStore, hash_in
from theramark_backend.storage.references import names_in_tables
from theramark_cli.backup_format import MANIFEST, Manifest, encode_row, tables_of
from theramark_migrations.migrate import require_known, revision_of


def back_up(services: Services, target: Path) -> Manifest:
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
            tables = tables_of(connection)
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
