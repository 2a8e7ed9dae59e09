"""Does one unit. Celery workers and local workers both call `work_on`."""

import logging
import threading
from collections.abc import Callable, Mapping
from types import TracebackType

from sqlalchemy.exc import NoResultFound, SQLAlchemyError

from theramark.analyses.base import Progress
from theramark.analyses.execute import one_blas_thread
from theramark.errors import InputError
from theramark_backend import importing, ledger, run_steps
from theramark_backend.faults import explain_fault
from theramark_backend.models import Stage, UnitRecord
from theramark_backend.services import Services

logger = logging.getLogger(__name__)

BEAT_SECONDS = 0.5
_STEPS: Mapping[Stage, Callable[[Services, UnitRecord, Progress], ledger.Output]] = {
    "import": importing.read_draft,
    "compute": run_steps.compute,
    "combine": run_steps.combine,
}


class ClaimEndedError(Exception):
    """The job was cancelled or deleted, or the unit was given to another worker."""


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
            except SQLAlchemyError:
                logger.exception("Missed a heartbeat")


def work_on(services: Services, job_id: str, key: str, worker: str) -> None:
    unit = ledger.claim(services, job_id, key, worker)
    if unit is None:
        return
    try:
        with Heartbeat(services, unit) as progress, one_blas_thread():
            output = _STEPS[unit.stage](services, unit, progress)
        ledger.commit(services, unit, output)
    except (ClaimEndedError, NoResultFound):
        # The second is a run or a draft that was deleted just after the claim.
        return
    except InputError as error:
        ledger.fail(services, unit, str(error), retry=False)
    except Exception as error:
        ledger.fail(services, unit, explain_fault(error), retry=True)
