"""What the database's errors mean."""

import sqlite3

from sqlalchemy import exc


class NotFoundError(LookupError):
    """The thing does not exist, or no longer does."""


_SQLITE_OUTAGES = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


# Lost connections, deadlocks, lack of resources, shutdowns.
_POSTGRES_OUTAGES = ("08", "40", "53", "57P")


def is_outage(error: BaseException) -> bool:
    """Whether the database cannot be used for now, so that the same statement may work later."""
    if not isinstance(error, exc.DBAPIError):
        return isinstance(error, exc.TimeoutError)
    if isinstance(error.orig, sqlite3.Error):
        return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF in _SQLITE_OUTAGES
    # An error of the connection itself has no code from the server.
    code = getattr(error.orig, "sqlstate", None) or "08"
    return error.connection_invalidated or (
        isinstance(error, exc.OperationalError) and code.startswith(_POSTGRES_OUTAGES)
    )


def is_full(error: BaseException) -> bool:
    """Whether the database has no room to write."""
    cause = getattr(error, "orig", None)
    on_sqlite = getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
    return on_sqlite or getattr(cause, "sqlstate", None) == "53100"
