"""Removes files that nothing refers to any more, and drafts that never got a file."""

import itertools
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import Select, delete, func, select
from sqlalchemy.orm import Session

from theramark_backend.db.connections import now
from theramark_backend.db.tables import Base, CachedReading, Draft, FileSize, Installation, Job
from theramark_backend.jobs import ledger
from theramark_backend.jobs.code_version import is_outdated
from theramark_backend.services import Services
from theramark_backend.storage.references import (
    forbid_removal,
    may_remove,
    names_in,
    names_in_tables,
)

# A request stores a file before the row that refers to it. One that takes longer is refused.
GRACE_SECONDS = 30
# Others wait while files are removed, so only this many go in one transaction.
_BATCH = 500


def owns_files(services: Services) -> bool:
    """Whether the store of files is this database's. An empty one is marked as its own."""
    with services.reading() as session:
        installation = session.scalars(select(Installation.id)).one()
    files = services.files
    if files.owner() is None and not files.written_at():
        files.set_owner(installation)
    return files.owner() == installation


def refers_to_files(services: Services) -> bool:
    with services.reading() as session:
        return bool(names_in_tables(session.connection(), Base.metadata.sorted_tables))


def change_marker(services: Services) -> object:
    """A quick summary that changes whenever files may have lost their last reference."""
    with services.reading() as session:
        return session.execute(_counts_and_latest()).one()


# It is asked every second, and building a query costs more than answering it.
@cache
def _counts_and_latest() -> Select[Any]:
    dated = [table.c.created_at for table in Base.metadata.sorted_tables if "created_at" in table.c]
    moments = (*dated, Job.finished_at)
    return select(
        *(select(of(m)).scalar_subquery() for m in moments for of in (func.count, func.max))
    )


def tidy(services: Services) -> bool:
    """Remove unused files. False means that some have to wait for a later round."""
    # To any other database, every file would look unused.
    if not owns_files(services):
        return True
    # Other code may refer to files in columns that this code does not know.
    if is_outdated(services):
        return False
    with services.writing() as session:
        untouched = ~Draft.job.has() & (Draft.created_at < now() - timedelta(days=1))
        session.execute(delete(Draft).where(untouched))
    with services.reading() as session:
        removable, waiting = _unused(session, services.files.written_at())
    if removable:
        with suppress(Timeout), _removal_lock(services).acquire(timeout=0):
            _remove(services)
    return not (removable or waiting)


def tidy_cache(services: Services) -> bool:
    """The same for this host's copies of the files in a bucket."""
    copies = services.files.on_disk
    with services.reading() as session:
        removable, waiting = _unused(session, copies.written_at())
        if removable:
            # Without the lock, one pass can miss a name that is moving from one table to another.
            copies.remove(removable & _unused(session, copies.written_at())[0])
    return not waiting


@contextmanager
def keeping_all_files(services: Services) -> Iterator[None]:
    """No file is removed meanwhile, by any host. Everything else goes on."""
    with _removal_lock(services), services.engine.connect() as connection:
        forbid_removal(connection)
        yield


def _removal_lock(services: Services) -> FileLock:
    return FileLock(services.settings.data_dir / "tidy.lock")


def _remove(services: Services) -> None:
    # Cached readings are deleted first: one that outlived its files would fail every later import.
    with services.writing() as session:
        if not may_remove(session.connection()):
            return
        unused, _ = _unused(session, services.files.written_at())
        for reading in session.scalars(select(CachedReading)).all():
            if unused & {reading.original, *names_in(reading.stored)}:
                session.delete(reading)
    with services.writing() as session:
        if may_remove(session.connection()):
            unused &= _unused(session, services.files.written_at())[0]
            unused -= names_in_tables(session.connection(), [Base.metadata.tables["readings"]])
            batch = list(itertools.islice(unused, _BATCH))
            services.files.remove(batch)
            session.execute(delete(FileSize).where(FileSize.name.in_(batch)))


def _unused(session: Session, written_at: Mapping[str, float]) -> tuple[set[str], set[str]]:
    """Files that nothing refers to: old ones, and young ones that running work may yet need."""
    claimed = ledger.oldest_claim(session)
    before = (claimed.timestamp() if claimed else time.time()) - GRACE_SECONDS
    tables = [table for table in Base.metadata.sorted_tables if table.name != "readings"]
    wanted = names_in_tables(session.connection(), tables)
    young = {name for name, written in written_at.items() if written >= before}
    # A reading only saves time, so it lasts as long as its original and that one's plate maps.
    for original, stored in session.execute(select(CachedReading.original, CachedReading.stored)):
        if all(name in wanted or name in young for name in (original, *stored.get("maps", ()))):
            wanted |= names_in(stored)
    return written_at.keys() - wanted - young, young - wanted
