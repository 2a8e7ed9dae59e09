"""Does one unit. Celery workers and local workers both call `work_on_next`."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from sqlalchemy.exc import NoResultFound, SQLAlchemyError

from theramark.errors import InputError
from theramark.runs.analysis import Progress
from theramark.runs.execute import one_blas_thread
from theramark_backend.catalogue import fetching
from theramark_backend.db.errors import is_full, is_outage
from theramark_backend.db.tables import Stage, UnitRecord
from theramark_backend.jobs import code_version, fair_queue, ledger
from theramark_backend.logs import explain_fault
from theramark_backend.runs import computing
from theramark_backend.services import Services
from theramark_backend.uploads import importing
from theramark_worker.upkeep import Interval

logger = logging.getLogger(__name__)

T = TypeVar("T")

BEAT_SECONDS = 0.5
_STEPS: Mapping[Stage, Callable[[Services, UnitRecord, Progress], ledger.Output]] = {
    "import": importing.read_draft,
    "fetch": fetching.fetch_dataset,
    "compute": computing.compute,
    "combine": computing.combine,
}


class ClaimEndedError(Exception):
    """The job was cancelled or deleted, or the unit was given to another worker."""


class SourceChangedError(Exception):
    """Theramark was upgraded during the unit, which may thus have run parts of two versions."""


@contextmanager
def heartbeat(services: Services, unit: UnitRecord) -> Iterator[Progress]:
    """Keeps a claim alive from a thread. Reporting progress raises once the claim has ended."""
    share_done = 0.0
    stopped = threading.Event()

    def report(share: float) -> None:
        nonlocal share_done
        if stopped.is_set():
            raise ClaimEndedError
        share_done = min(float(share), 1.0)

    def beat() -> None:
        while not stopped.wait(BEAT_SECONDS):
            try:
                if not ledger.beat(services, unit, share_done):
                    stopped.set()
            except Exception as error:
                if not is_outage(error):
                    logger.exception("Missed a heartbeat")

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield report
    finally:
        stopped.set()
        thread.join()


def work_on_next(services: Services, worker: str) -> bool:
    """Do the unit whose turn it is. False means that none is waiting for this worker."""

    def next_unit() -> UnitRecord | None:
        with services.reading() as session:
            unit = session.scalar(fair_queue.queue().limit(1))
        return None if unit is None or code_version.is_outdated(services) else unit

    while unit := despite_outages(next_unit):
        if work_on(services, unit.job_id, unit.key, worker):
            return True
    return False


def work_on(services: Services, job_id: str, key: str, worker: str) -> bool:
    """False means that another worker was quicker, or that the unit is gone."""
    unit = despite_outages(lambda: ledger.claim(services, job_id, key, worker))
    if unit is None:
        return False
    # The claim is kept alive to the end, as recording the end may have to wait too.
    with heartbeat(services, unit) as progress, one_blas_thread():
        try:
            _compute_and_commit(services, unit, progress)
        except (ClaimEndedError, NoResultFound):
            # The second is a run or a draft that was deleted just after the claim.
            pass
        except Exception as error:
            _record_failure(services, unit, error)
    return True


def despite_outages(
    action: Callable[[], T], *, unless: Callable[[Exception], bool] | None = None
) -> T:
    """Try until the database is back, so that an outage costs no unit a try."""
    warning = Interval(60)
    while True:
        try:
            return action()
        except SQLAlchemyError as error:
            if not is_outage(error) or (unless and unless(error)):
                raise
            if warning.is_due():
                logger.warning("Waiting for the database", extra={"reason": str(error.args[0])})
        time.sleep(1)


def _compute_and_commit(services: Services, unit: UnitRecord, progress: Progress) -> None:
    output = despite_outages(lambda: _STEPS[unit.stage](services, unit, progress), unless=is_full)
    if code_version.SOURCE.has_changed():
        raise SourceChangedError
    despite_outages(lambda: ledger.commit(services, unit, output), unless=is_full)


def _record_failure(services: Services, unit: UnitRecord, error: Exception) -> None:
    if code_version.SOURCE.has_changed():
        despite_outages(partial(ledger.give_back, services, unit))
    elif isinstance(error, InputError):
        despite_outages(partial(ledger.fail, services, unit, str(error), retry=False))
    else:
        reason = explain_fault(error)
        if isinstance(error, ConnectionError):
            # Three tries in quick succession would all fall into one restart of the storage.
            time.sleep(services.settings.lapse_seconds)
        # Which units a full disk hits is chance, and a result must not depend on chance.
        of_storage = isinstance(error, OSError) or is_full(error)
        despite_outages(
            lambda: ledger.fail(services, unit, reason, retry=True, whole_job=of_storage)
        )
