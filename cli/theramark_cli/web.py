"""The processes that answer requests. One draws a page at a time, so a lab's server has several."""

import multiprocessing
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from theramark_backend.services import Services
from theramark_backend.settings import Settings
from theramark_cli.services import open_services
from theramark_worker import upkeep
from theramark_worker.loading import loading_for_good
from theramark_worker.local import exit_with_server

if TYPE_CHECKING:
    import uvicorn


@loading_for_good()
def web_server(services: Services) -> "uvicorn.Server":
    # These take a second or two, in which the workers' code loads too.
    import pandas as pd

    # A page is many steps on small tables, which take a third longer with Arrow's strings.
    pd.set_option("mode.string_storage", "python")

    import uvicorn

    from theramark_frontend.app import create_app
    from theramark_worker.matrices import release_deleted_matrices

    upkeep.repeat([release_deleted_matrices])
    # No access log: the address of a share link is its secret.
    config = uvicorn.Config(
        create_app(services),
        log_config=None,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)


@contextmanager
def further_web_processes(settings: Settings, listeners: list[socket.socket]) -> Iterator[None]:
    """They share the caller's sockets, so if one dies the others take its requests."""
    context, arguments = multiprocessing.get_context("spawn"), (settings, listeners)
    processes = [
        context.Process(target=_serve, args=arguments, daemon=True)
        for _ in range(settings.web_process_count - 1)
    ]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.join()


def _serve(settings: Settings, listeners: list[socket.socket]) -> None:
    exit_with_server()
    # Ctrl-C reaches the whole process group.
    with suppress(KeyboardInterrupt):
        web_server(open_services(settings)).run(listeners)
