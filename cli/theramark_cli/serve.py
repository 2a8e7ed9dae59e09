"""`theramark serve`"""

import signal
import socket
import sys
import threading
import webbrowser
from contextlib import ExitStack
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path

import click

from theramark.errors import InputError
from theramark_backend.accounts.passwords import issue_link
from theramark_backend.accounts.users import adopt_unowned, has_users
from theramark_backend.db.queries import awaits_review
from theramark_backend.services import Services
from theramark_backend.settings import Settings
from theramark_cli.services import data_dir_option, open_services, settings_for, sole_use_of
from theramark_cli.web import further_web_processes, web_server
from theramark_worker.local import local_workers, prepare_workers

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
        services = open_services(settings)
        server = web_server(services)
        stack.enter_context(further_web_processes(settings, listeners))
        if workers:
            stack.enter_context(local_workers(services, workers))
        address = _announce(services, settings.public_origin or f"http://{_LOOPBACK}:{port}")
        if not settings.listens_on.is_loopback and not settings.public_url:
            click.echo(
                f"It listens on {settings.listens_on} without encryption. Before others use it, "
                "put a TLS proxy in front and set THERAMARK_PUBLIC_URL."
            )
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        server.run(listeners)


def _announce(services: Services, origin: str) -> str:
    """Print the way in, and give the address for the browser."""
    with services.reading() as session:
        has_accounts = services.settings.demands_accounts or has_users(session)
        is_closed = awaits_review(session)
    printed = opened = origin
    if not has_accounts:
        printed = f"{origin}/?token={services.local_token.secret}"
        opened = f"{origin}/?token={services.local_token.for_one_use()}"
    click.echo(
        f"Theramark is at {printed} (data in {services.settings.data_dir}). Ctrl-C stops it."
    )
    if has_accounts and (set_up_path := _prepare_accounts(services)):
        opened += set_up_path
        click.echo(f"Make the first administrator at this one-time link: {opened}")
    if is_closed:
        click.echo("Accounts and share links stay closed until you have run `theramark review`.")
    return opened


def _prepare_accounts(services: Services) -> str | None:
    """The path of a set-up link, if there is nobody to log in."""
    with services.writing() as session:
        adopt_unowned(session)
        return None if has_users(session) else issue_link(session, None)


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
