"""Queries that many parts of the backend need."""

from typing import TypeVar

from sqlalchemy import delete, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.tables import Base, Installation, Record

T = TypeVar("T")
R = TypeVar("R", bound=Record)


def or_not_found(value: T | None) -> T:
    if value is None:
        raise NotFoundError
    return value


def find(session: Session, model: type[R], record_id: str, *, lock: bool = False) -> R:
    for_update = {"of": model} if lock else None
    return or_not_found(session.get(model, checked_id(record_id), with_for_update=for_update))


def checked_id(record_id: str) -> str:
    """Ids are hexadecimal; Postgres would refuse some other text with an error of its own."""
    if not record_id.isalnum():
        raise NotFoundError
    return record_id


def delete_record(session: Session, record: Record) -> None:
    """The database's cascades then delete whatever belongs to it."""
    session.execute(delete(type(record)).filter_by(id=record.id))


def upsert(session: Session, model: type[Base]) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    on_sqlite = session.get_bind().dialect.name == "sqlite"
    return sqlite.insert(model) if on_sqlite else postgresql.insert(model)


def awaits_review(session: Session) -> bool:
    """Whether the database was restored from a backup whose access nobody has checked yet."""
    return bool(session.scalar(select(Installation.awaits_review)))
