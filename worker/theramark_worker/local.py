"""Worker processes for a laptop. They poll the ledger, so there is no broker to install."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from multiprocessing.context import BaseContext
from multiprocessing.process import BaseProcess

from theramark_backend.jobs import code_version, ledger, workers
from theramark_backend.logs import start_logging
from theramark_backend.services import Services
from theramark_backend.settings import Settings
from theramark_worker import upkeep


@contextmanager
def local_workers(services: Services, context: BaseContext) -> Iterator[None]:
    """Run workers, and replace any that dies. The caller is the database's only server."""
    ledger.requeue_running(services)
    start = partial(_start, context, services.settings)
    processes = [start(slot) for slot in range(services.settings.worker_count)]

    def replace_dead() -> None:
        for slot, worker in enumerate(processes):
            # After an upgrade a new process would load the other code, or half of it.
            if not worker.is_alive() and not code_version.SOURCE.has_changed():
                ledger.retry_units_of(services, str(worker.pid))
                processes[slot] = start(slot)

    def report() -> None:
        workers.report(services, [str(w.pid) for w in processes if w.is_alive()], alone=True)

    stopped = threading.Event()
    upkeep.repeat([upkeep.reporting(report)], stopped)
    (replacer,) = upkeep.repeat([replace_dead], stopped)
    upkeep.repeat([*upkeep.installation_chores(services), *upkeep.host_chores(services)], stopped)
    try:
        yield
    finally:
        stopped.set()
        replacer.join()
        for worker in processes:
            worker.kill()
            worker.join()


def _start(context: BaseContext, settings: Settings, slot: int) -> BaseProcess:
    arguments = settings.model_dump_json(), slot
    process: BaseProcess = context.Process(target=_work, args=arguments, daemon=True)  # type: ignore[attr-defined]
    process.start()
    return process


def _work(settings: str, slot: int) -> None:
    # Ctrl-C reaches the whole process group; the server decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    exit_with_server()
    # Here, as the web process loads no compiler.
    from theramark_worker.preloaded import poll

    if sys.platform != "win32":
        # Workers fill every core, and someone is waiting for a page.
        os.nice(10)
    services = Services(Settings.model_validate_json(settings))
    start_logging(services.settings)
    poll(services, slot)


def exit_with_server() -> None:
    """Have this process end when the one that started it does, even if that one is killed."""

    def wait() -> None:
        server = multiprocessing.parent_process()
        assert server is not None
        server.join()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
