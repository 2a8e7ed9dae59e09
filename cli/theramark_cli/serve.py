"""`theramark serve`"""

import signal
import socket
import sys
from contextlib import ExitStack
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

import click

from theramark.errors import InputError
from theramark_backend.settings import Settings
from theramark_cli.data_dir import data_dir_option, settings_for, sole_use_of
from theramark_worker.loading import prepare_workers

_LOOPBACK = IPv4Address("127.0.0.1")


@click.command()
@click.option(
    "--host",
    help="The IP address to listen on. Beyond loopback, accounts are on. "
    "[default: THERAMARK_HOST, or 127.0.0.1]",
)
@click.option("--port", type=click.IntRange(0, 65535), help="[default: THERAMARK_PORT, or 8000]")
@data_dir_option
@click.option("--no-browser", is_flag=True, help="Do not open the app in a browser.")
@click.option("--accounts", is_flag=True, help="Ask for a log-in, even on loopback.")
def serve(
    host: str | None, port: int | None, data_dir: Path | None, no_browser: bool, accounts: bool
) -> None:
    """Start the web app, with its own workers unless THERAMARK_BROKER_URL is set."""
    options = {"host": host, "port": port, "accounts": accounts or None}
    given = {name: value for name, value in options.items() if value is not None}
    settings = Settings.model_validate(dict(settings_for(data_dir)) | given)
    # Uvicorn raises the signal again once it has stopped; exiting lets the workers be stopped too.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        if not settings.broker_url:
            advice = "Use that one, or give another --data-dir."
            stack.enter_context(sole_use_of(settings.data_dir, advice))
        listeners = [stack.enter_context(_listen(settings.listens_on, settings.port))]
        port = listeners[0].getsockname()[1]
        if settings.listens_on != _LOOPBACK and settings.listens_on != IPv4Address("0.0.0.0"):
            # The health check asks here.
            listeners.append(stack.enter_context(_listen(_LOOPBACK, port)))
        workers = None if settings.broker_url else prepare_workers()
        # Only now, so that the workers' code loads meanwhile.
        from theramark_cli.serving import run_server

        origin = settings.public_origin or f"http://{_LOOPBACK}:{port}"
        run_server(settings, listeners, workers, origin=origin, opens_browser=not no_browser)


def _listen(host: IPv4Address | IPv6Address, port: int) -> socket.socket:
    family = socket.AF_INET if host.version == 4 else socket.AF_INET6
    try:
        listener = socket.create_server((str(host), port), family=family)
    except OSError as error:
        raise InputError(
            f"Port {port} of {host} cannot be used: {error.strerror}. Give another --port."
        ) from error
    # asyncio sets this only on sockets of its own making. Without it, each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
