"""What `theramark serve` does once it has its folder and its port."""

import socket
import threading
import webbrowser
from contextlib import nullcontext
from multiprocessing.context import BaseContext

import click

from theramark_backend.accounts.passwords import issue_link
from theramark_backend.accounts.users import adopt_unowned, has_users
from theramark_backend.db.queries import awaits_review
from theramark_backend.services import Services
from theramark_backend.settings import Settings
from theramark_cli.services import open_services
from theramark_cli.web import further_web_processes, web_server
from theramark_worker.local import local_workers


def run_server(
    settings: Settings,
    listeners: list[socket.socket],
    workers: BaseContext | None,
    *,
    origin: str,
    opens_browser: bool,
) -> None:
    services = open_services(settings)
    server = web_server(services)
    with (
        further_web_processes(settings, listeners),
        local_workers(services, workers) if workers else nullcontext(),
    ):
        address = _announce(services, origin)
        if not settings.listens_on.is_loopback and not settings.public_url:
            click.echo(
                f"It listens on {settings.listens_on} without encryption. Before others use it, "
                "put a TLS proxy in front and set THERAMARK_PUBLIC_URL."
            )
        if opens_browser:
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
