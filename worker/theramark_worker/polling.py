"""What a laptop's worker does: it polls the ledger, and compiles kernels when nothing runs."""

import os
import time

from theramark.analyses.kinds import KINDS
from theramark.evaluation import scores
from theramark.methods.models.mixed import single_effects
from theramark_backend.jobs import code_version, ledger
from theramark_backend.services import Services
from theramark_worker import upkeep
from theramark_worker.matrices import release_deleted_matrices
from theramark_worker.work import despite_outages, work_on_next

_POLL_SECONDS = 0.1
# Within a first default run, all workers would wait for the same kernel. So each takes one ahead.
_FIRST_KERNELS = (single_effects.warm_up, scores.warm_up)


def poll(services: Services, slot: int) -> None:
    upkeep.repeat([release_deleted_matrices])
    if slot < len(_FIRST_KERNELS):
        _FIRST_KERNELS[slot]()
    # One worker compiles the kernels to disk while it is idle; the others stay free for the user.
    uncompiled = list(KINDS) if slot == 0 else []
    while True:
        if work_on_next(services, str(os.getpid())):
            continue
        if uncompiled and _all_are_idle(services) and not code_version.SOURCE.has_changed():
            KINDS[uncompiled.pop(0)].warm_up()
        else:
            time.sleep(_POLL_SECONDS)


def _all_are_idle(services: Services) -> bool:
    """Compiling ahead would take a core from a run that is under way."""

    def oldest_claim() -> object:
        with services.reading() as session:
            return ledger.oldest_claim(session)

    return despite_outages(oldest_claim) is None
