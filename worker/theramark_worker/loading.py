"""Starting a laptop's processes quickly. Most of that time goes to loading libraries."""

import gc
import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing import forkserver
from multiprocessing.context import BaseContext


def prepare_workers() -> BaseContext:
    """Begin to load the workers' code, once for all, in a process from which they are forked.

    Only Linux forks safely, and it needs a socket in the temporary folder. Otherwise each worker
    loads its own.
    """
    if sys.platform == "linux":
        # Or that process would take a user's `numbers.py` in the working folder for Python's.
        os.environ["PYTHONSAFEPATH"] = "1"
        forkserver.set_forkserver_preload(["theramark_worker.preloaded"])
        with suppress(OSError):
            forkserver.ensure_running()
            return multiprocessing.get_context("forkserver")
    return multiprocessing.get_context("spawn")


@contextmanager
def loading_for_good() -> Iterator[None]:
    """For what stays as long as the process, and so need never be searched for garbage.

    Otherwise each full collection walks all the libraries' objects, and holds up every page.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
