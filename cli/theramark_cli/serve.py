"""`theramark serve`"""

import signal
import socket
import sys
import threading
import webbrowser
from contextlib import ExitStack
from pathlib import Path

import click
import uvicorn
from filelock import FileLock, Timeout

from theramark.errors import InputError
from theramark_cli.services import data_dir_option, open_services, settings_for
from theramark_frontend.app import create_app
from theramark_worker.local import local_workers


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="[default: THERAMARK_PORT, or 8000]")
@data_dir_option
@click.option("--no-browser", is_flag=True, help="Do not open the app in a browser.")
def serve(port: int | None, data_dir: Path | None, no_browser: bool) -> None:
    """Start the web app, with its own workers unless THERAMARK_BROKER_URL is set."""
    settings = settings_for(data_dir)
    port = settings.port if port is None else port
    # Uvicorn raises the signal again once it has stopped; exiting lets the workers be stopped too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        if not settings.broker_url:
            stack.enter_context(_sole_use_of(settings.data_dir))
        listener = stack.enter_context(_listen(port, everywhere=settings.in_container))
        services = open_services(settings)
        if not settings.broker_url:
            stack.enter_context(local_workers(services))
        # No access log: the address of a share link is its secret.
        config = uvicorn.Config(
            create_app(services), log_level="warning", access_log=False, timeout_graceful_shutdown=3
        )
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        click.echo(f"Theramark is at {address} (data in {settings.data_dir}). Ctrl-C stops it.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        uvicorn.Server(config).run([listener])


def _sole_use_of(data_dir: Path) -> ExitStack:
    held = ExitStack()
    try:
        held.enter_context(FileLock(data_dir / "serve.lock", timeout=0))
    except Timeout:
        raise InputError(
            f"Theramark is already running on {data_dir}. Use that one, or give another --data-dir."
        ) from None
    return held


def _listen(port: int, *, everywhere: bool) -> socket.socket:
    try:
        listener = socket.create_server(("0.0.0.0" if everywhere else "127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {error.strerror}. Give another --port."
        ) from error
    # asyncio sets this only on sockets of its own making. Without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
