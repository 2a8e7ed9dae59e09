"""The log: JSON lines on a server, and only plain warnings on a laptop."""

import errno
import logging
import secrets
import time

from pythonjsonlogger.json import JsonFormatter
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from theramark_backend.db.errors import is_full, is_outage
from theramark_backend.settings import Settings

logger = logging.getLogger(__name__)

_OWN_PACKAGES = ("theramark_backend", "theramark_worker")


def start_logging(settings: Settings) -> None:
    if not (settings.database_url or settings.broker_url or settings.demands_accounts):
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        return
    handler = logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter(
            ["levelname", "name", "process", "message"],
            rename_fields={"levelname": "level", "name": "logger", "exc_info": "traceback"},
            timestamp="time",
        )
    )
    logging.basicConfig(handlers=[handler])
    logging.captureWarnings(True)
    for package in _OWN_PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)


class RequestLogMiddleware:
    """Logs a request by its route's template: its path may hold a token, and its query data."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, noting_status)
        finally:
            facts = {
                "method": scope["method"],
                "route": _template(scope),
                "status": status,
                "seconds": round(time.perf_counter() - started, 3),
            }
            logger.info("Request", extra=facts)


def _template(scope: Scope) -> str | None:
    template: str | None = getattr(scope.get("route"), "path", None)
    if template and scope["path"].startswith("/api/"):
        # A route does not know the prefix under which its router was included.
        return "/api" + template.removeprefix("/api")
    return template


def explain_fault(error: Exception) -> str:
    """Log an unexpected error, and give users its id in place of its details."""
    fault_id = secrets.token_hex(4)
    logger.error("Fault %s", fault_id, exc_info=error, extra={"error_id": fault_id})
    if isinstance(error, MemoryError):
        return f"The machine ran out of memory (error {fault_id})."
    if is_full(error) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full. Free some space and try again (error {fault_id})."
    if is_outage(error):
        return f"The database is out of reach. Try again in a moment (error {fault_id})."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror} (error {fault_id})."
    return f"Theramark met a fault of its own. The log has the details under error {fault_id}."
