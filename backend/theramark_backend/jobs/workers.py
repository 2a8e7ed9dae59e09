"""Which workers are alive, idle ones too. Each says so every few seconds."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import OperationalError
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


def paced(chore: Callable[[], None]) -> Callable[[], None]:
    """The chore, skipped unless a report is due. A database that is away is reported elsewhere."""
    done_at = -math.inf

    def when_due() -> None:
        nonlocal done_at
        if time.monotonic() > done_at + REPORT_SECONDS:
            done_at = time.monotonic()
            with suppress(OperationalError):
                chore()

    return when_due


def workers_alive(session: Session) -> set[str]:
    return _alive(session) - {SCHEDULER, OUTDATED}


def scheduler_is_alive(session: Session) -> bool:
    return SCHEDULER in _alive(session)


def some_are_outdated(session: Session) -> bool:
    return OUTDATED in _alive(session)


def _alive(session: Session) -> set[str]:
    return set(_recent(session.scalar(select(Installation.heard_at))))


def _recent(heard_at: Document | None) -> Document:
    since = time.time() - SILENCE_SECONDS
    return {name: moment for name, moment in (heard_at or {}).items() if moment > since}
