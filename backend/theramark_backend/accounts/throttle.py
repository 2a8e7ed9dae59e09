"""Limits on wrong passwords, counted in the database so that every web process shares them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from limits import RateLimitItem, parse
from limits.storage import Storage
from limits.strategies import FixedWindowRateLimiter
from sqlalchemy import delete
from sqlalchemy.exc import SQLAlchemyError

from theramark.wording import counted
from theramark_backend.db.connections import now
from theramark_backend.db.queries import upsert
from theramark_backend.db.tables import AttemptCount
from theramark_backend.services import Services
from theramark_backend.tokens import digest

PER_NAME_AND_ADDRESS = parse("10 per 15 minutes")
# Wider, so that someone at another address cannot lock a person out with ten guesses.
PER_NAME = parse("50 per 15 minutes")
PER_ADDRESS = parse("100 per 15 minutes")


class WrongPasswordError(Exception):
    """No account has this name and password."""


class ThrottledError(Exception):
    def __init__(self, seconds: int) -> None:
        wait = counted(seconds // 60 + 1, "minute")
        super().__init__(f"Too many wrong passwords. Try again in {wait}.")
        self.seconds = seconds


@contextmanager
def throttled(services: Services, name: str, address: str) -> Iterator[None]:
    """Wraps one check of a password, which raises WrongPasswordError if it fails."""
    limiter = FixedWindowRateLimiter(_Counts(services))
    wider = [(PER_NAME, name), (PER_ADDRESS, address)]

    def refusal(limit: RateLimitItem, *keys: str) -> ThrottledError:
        return ThrottledError(int(limiter.get_window_stats(limit, *keys).reset_time - time.time()))

    for limit, key in wider:
        if not limiter.test(limit, key):
            raise refusal(limit, key)
    # Counted beforehand, or guesses sent together would all be checked.
    if not limiter.hit(PER_NAME_AND_ADDRESS, name, address):
        raise refusal(PER_NAME_AND_ADDRESS, name, address)
    try:
        yield
    except WrongPasswordError:
        for limit, key in wider:
            limiter.hit(limit, key)
        raise
    limiter.clear(PER_NAME_AND_ADDRESS, name, address)


class _Counts(Storage):
    """Keys are hashed, since people do type their password into the name box."""

    def __init__(self, services: Services) -> None:
        super().__init__()
        self._services = services

    @property
    def base_exceptions(self) -> type[Exception]:
        return SQLAlchemyError

    def incr(self, key: str, expiry: int, amount: int = 1) -> int:
        expires_at = now() + timedelta(seconds=expiry)
        with self._services.writing() as session:
            session.execute(delete(AttemptCount).where(AttemptCount.expires_at <= now()))
            counting = (
                upsert(session, AttemptCount)
                .values(key=digest(key), count=amount, expires_at=expires_at)
                .on_conflict_do_update(
                    index_elements=["key"], set_={"count": AttemptCount.count + amount}
                )
            )
            count: int = session.scalars(counting.returning(AttemptCount.count)).one()
        return count

    def get(self, key: str) -> int:
        return self._current(key).count

    def get_expiry(self, key: str) -> float:
        return self._current(key).expires_at.timestamp()

    def clear(self, key: str) -> None:
        with self._services.writing() as session:
            session.execute(delete(AttemptCount).filter_by(key=digest(key)))

    def reset(self) -> None:
        with self._services.writing() as session:
            session.execute(delete(AttemptCount))

    def check(self) -> bool:
        """The database has a health check of its own."""
        return True

    def _current(self, key: str) -> AttemptCount:
        with self._services.reading() as session:
            row = session.get(AttemptCount, digest(key))
        return row if row and row.expires_at > now() else AttemptCount(count=0, expires_at=now())
