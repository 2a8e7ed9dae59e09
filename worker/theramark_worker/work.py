"""Does one unit. Celery workers and local workers both call `work_on_next`."""

import logging
import math
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from types import TracebackType
from typing import TypeVar

from sqlalchemy.exc import NoResultFound, SQLAlchemyError

from theramark.errors import InputError
from theramark.runs.analysis import Progress
from theramark.runs.execute import one_blas_thread
from theramark_backend.db.errors import is_full, is_outage
from theramark_backend.db.tables import Stage, UnitRecord
from theramark_backend.jobs import code_version, ledger
from theramark_backend.jobs.code_version import is_outdated
from theramark_backend.logs import explain_fault
from theramark_backend.runs import computing
from theramark_backend.services import Services
from theramark_backend.uploads import importing

logger = logging.getLogger(__name__)

T = TypeVar("T")

BEAT_SECONDS = 0.5
_STEPS: Mapping[Stage, Callable[[Services, UnitRecord, Progress], ledger.Output]] = {
    "import": importing.read_draft,
    "compute": computing.compute,
    "combine": computing.combine,
}


class ClaimEndedError(Exception):
    """The job was cancelled or deleted, or the unit was given to another worker."""


class SourceChangedError(Exception):
    """Theramark was upgraded during the unit, which may thus have run parts of two versions."""


class Heartbeat:
    """Keeps a claim alive from a thread, and carries progress out and cancellation in."""

    def __init__(self, services: Services, unit: UnitRecord) -> None:
        self._services, self._unit = services, unit
        self._share = 0.0
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Progress:
        self._thread.start()
        return self._report

    def __exit__(self, kind: object, error: object, traceback: TracebackType | None) -> None:
        self._stopped.set()
        self._thread.join()

    def _report(self, share: float) -> None:
        if self._stopped.is_set():
            raise ClaimEndedError
        self._share = min(float(share), 1.0)

    def _beat(self) -> None:
        while not self._stopped.wait(BEAT_SECONDS):
            try:
                if not ledger.beat(self._services, self._unit, self._share):
                    self._stopped.set()
            except Exception as error:
                if not is_outage(error):
                    logger.exception("Missed a heartbeat")


def work_on_next(services: Services, worker: str) -> bool:
    """Do the unit whose turn it is. False means that none is waiting for this worker."""

    def next_unit() -> UnitRecord | None:
        with services.reading() as session:
            unit = session.scalar(ledger.queue().limit(1))
        return None if unit is None or is_outdated(services) else unit

    while unit := patiently(next_unit):
        if work_on(services, unit.job_id, unit.key, worker):
            return True
    return False


def work_on(services: Services, job_id: str, key: str, worker: str) -> bool:
    """False means that another worker was quicker, or that the unit is gone."""
    unit = patiently(lambda: ledger.claim(services, job_id, key, worker))
    if unit is None:
        return False
    # The claim is kept alive to the end, as recording the end may have to wait too.
    with Heartbeat(services, unit) as progress, one_blas_thread():
        try:
            _do(services, unit, progress)
        except (ClaimEndedError, NoResultFound):
            # The second is a run or a draft that was deleted just after the claim.
            pass
        except Exception as error:
            _record_failure(services, unit, error)
    return True


def patiently(action: Callable[[], T], *, unless: Callable[[Exception], bool] | None = None) -> T:
    """Do it, waiting for as long as the database is away. That is no unit's fault."""
    told_at = -math.inf
    while True:
        try:
            return action()
        except SQLAlchemyError as error:
            if not is_outage(error) or (unless and unless(error)):
                raise
            if time.monotonic() > told_at + 60:
                told_at = time.monotonic()
                logger.warning("Waiting for the database", extra={"reason": str(error.args[0])})
        time.sleep(1)


def _do(services: Services, unit: UnitRecord, progress: Progress) -> None:
    output = patiently(lambda: _STEPS[unit.stage](services, unit, progress), unless=is_full)
    if code_version.SOURCE.has_changed():
        raise SourceChangedError
    patiently(lambda: ledger.commit(services, unit, output), unless=is_full)


def _record_failure(services: Services, unit: UnitRecord, error: Exception) -> None:
    if code_version.SOURCE.has_changed():
        patiently(partial(ledger.give_back, services, unit))
    elif isinstance(error, InputError):
        patiently(partial(ledger.fail, services, unit, str(error), retry=False))
    else:
        _record_fault(services, unit, error)


def _record_fault(services: Services, unit: UnitRecord, error: Exception) -> None:
    reason = explain_fault(error)
    if isinstance(error, ConnectionError):
        # Three tries in quick succession would all fall into one restart of the storage.
        time.sleep(services.settings.lapse_seconds)
    # Which units a full disk hits is chance, and a result must not depend on chance.
    of_storage = isinstance(error, OSError) or is_full(error)
    patiently(lambda: ledger.fail(services, unit, reason, retry=True, whole_job=of_storage))
