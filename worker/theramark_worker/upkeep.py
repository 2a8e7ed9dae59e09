"""The periodic chores behind both kinds of worker."""

import logging
import math
import threading
import time
from collections.abc import Callable

from theramark_backend import housekeeping, ledger
from theramark_backend.services import Services

logger = logging.getLogger(__name__)

_INTERVAL_SECONDS = 1.0


def keep_up(services: Services, chore: Callable[[], None], stopped: threading.Event) -> None:
    """Until `stopped`: retry lapsed units, do `chore`, and now and then remove unused files."""
    tidied_at = -math.inf
    while not stopped.wait(_INTERVAL_SECONDS):
        try:
            ledger.retry_lapsed(services)
            chore()
            if time.monotonic() > tidied_at + housekeeping.INTERVAL_SECONDS:
                tidied_at = time.monotonic()
                housekeeping.tidy(services)
        except Exception:
            # The database or the broker may be restarting; the next round tries again.
            logger.exception("Upkeep failed")
