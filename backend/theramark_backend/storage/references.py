"""Which files the database refers to, and the lock that keeps that true while some are removed.

A file is referred to when its name is a string in any JSON column. On SQLite the write lock keeps
new references and removals apart. On Postgres an advisory lock does, which references share.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from sqlalchemy import JSON, Connection, Table, Text, cast, func, inspect, select
from sqlalchemy.orm import Session

from theramark_backend.db.queries import upsert
from theramark_backend.db.tables import Base, FileSize
from theramark_backend.storage.files import NAME_PATTERN, FileStore

# What a user called an upload may look like the name of a stored file.
_QUOTED_NAME = re.compile(rf'(?<!"filename": )"({NAME_PATTERN})"')
_FILES_LOCK = 0x7E4A_F11E
_NAMES_PER_QUERY = 5000


def names_in(document: object) -> set[str]:
    return set(_QUOTED_NAME.findall(json.dumps(document)))


def names_in_tables(connection: Connection, tables: Iterable[Table]) -> set[str]:
    names: set[str] = set()
    for table in tables:
        for column in table.columns:
            if isinstance(column.type, JSON):
                texts = select(cast(column, Text)).where(column.is_not(None))
                for text in connection.scalars(texts.execution_options(yield_per=100)):
                    names.update(_QUOTED_NAME.findall(text))
    return names


def changed_documents(session: Session) -> Iterator[object]:
    for record in (*session.new, *session.dirty):
        assert isinstance(record, Base)
        state = inspect(record)
        for key, column in state.mapper.columns.items():
            if isinstance(column.type, JSON):
                yield from state.attrs[key].history.added


def confirm_files(session: Session, files: FileStore, documents: Iterable[object]) -> None:
    """Make sure that the documents' files are there, and stay until the transaction ends."""
    if names := names_in(list(documents)):
        forbid_removal(session.connection())
        files.confirm(names)
        if sizes := _sizes_on_disk(files, names):
            rows = [{"name": name, "size": size} for name, size in sorted(sizes.items())]
            session.connection().execute(upsert(session, FileSize).on_conflict_do_nothing(), rows)


def bytes_of(session: Session, files: FileStore, names: set[str]) -> int:
    sizes: dict[str, int] = {}
    listed = list(names)
    for start in range(0, len(listed), _NAMES_PER_QUERY):
        some = FileSize.name.in_(listed[start : start + _NAMES_PER_QUERY])
        sizes.update(session.execute(select(FileSize.name, FileSize.size).where(some)).all())
    # Files that the first release stored have no row.
    return sum((sizes | _sizes_on_disk(files, names - sizes.keys())).values())


def _sizes_on_disk(files: FileStore, names: set[str]) -> dict[str, int]:
    sizes = {}
    for name in names:
        with suppress(FileNotFoundError):
            sizes[name] = files.on_disk.path(name).stat().st_size
    return sizes


def forbid_removal(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock_shared(_FILES_LOCK)))


def may_remove(connection: Connection) -> bool:
    """Keep new references out until this writing transaction ends, unless one is being made."""
    if connection.dialect.name != "postgresql":
        return True
    return bool(connection.scalar(select(func.pg_try_advisory_xact_lock(_FILES_LOCK))))
