"""Looks a record up by its id."""

from typing import TypeVar

from sqlalchemy.orm import Session

from theramark_backend.db.errors import NotFoundError
from theramark_backend.db.tables import Record

R = TypeVar("R", bound=Record)


def find(session: Session, model: type[R], record_id: str, *, lock: bool = False) -> R:
    # Ids are hexadecimal; Postgres would refuse some other text with an error of its own.
    record = (
        session.get(model, record_id, with_for_update={"of": model} if lock else None)
        if record_id.isalnum()
        else None
    )
    if record is None:
        raise NotFoundError
    return record
