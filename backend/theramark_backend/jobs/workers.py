"""Which workers are alive, idle ones too. Each says so every few seconds."""

import time
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark_backend.db.tables import Document, Installation
from theramark_backend.services import Services

SCHEDULER = "scheduler"
# Stands in for the name of any worker or scheduler that has to be restarted.
OUTDATED = "outdated"
REPORT_SECONDS = 3
SILENCE_SECONDS = 15


def report(services: Services, alive: Iterable[str], *, alone: bool = False) -> None:
    """With `alone`, the caller knows that there are no others."""
    with services.writing() as session:
        installation = session.scalars(select(Installation).with_for_update()).one()
        others = {} if alone else _recent(installation.heard_at)
        installation.heard_at = others | dict.fromkeys(alive, time.time())


def workers_alive(session: Session) -> set[str]:
    return names_alive(session) - {SCHEDULER, OUTDATED}


def names_alive(session: Session) -> set[str]:
    """Those of the workers, and SCHEDULER and OUTDATED."""
    return set(_recent(session.scalar(select(Installation.heard_at))))


def _recent(heard_at: Document | None) -> Document:
    since = time.time() - SILENCE_SECONDS
    return {name: moment for name, moment in (heard_at or {}).items() if moment > since}
