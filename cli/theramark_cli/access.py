"""Who may use a server: `theramark user`, and `theramark review` after a restore."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click
from pydantic import TypeAdapter, ValidationError

from theramark.errors import InputError
from theramark.wording import counted
from theramark_backend.accounts import users
from theramark_backend.accounts.credentials import issue_api_token
from theramark_backend.accounts.passwords import MAX_LENGTH, MIN_LENGTH, hash_password, issue_link
from theramark_backend.actions import grants, removal
from theramark_backend.actions.access_review import all_access, finish_review
from theramark_backend.actions.consent import YES, Consent, QuestionError
from theramark_cli.services import data_dir_option, settings_for, transaction

T = TypeVar("T")

admin_option = click.option("--admin", is_flag=True, help="Let this user manage the others.")
yes_option = click.option("--yes", is_flag=True, help="Do not ask before ending anything.")


def _user_name(text: str) -> str:
    try:
        return TypeAdapter(users.UserName).validate_python(text)
    except ValidationError:
        raise click.BadParameter("A user name has 1 to 200 visible characters.") from None


name_argument = click.argument("name", type=_user_name)


@click.group()
def user() -> None:
    """Manage accounts. Once there is a user, the app always asks for a log-in."""


@user.command()
@name_argument
@admin_option
@data_dir_option
def add(name: str, admin: bool, data_dir: Path | None) -> None:
    """Add a user, asking for the password."""
    password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        raise InputError(f"A password has {MIN_LENGTH} to {MAX_LENGTH} characters. Choose another.")
    hashed = hash_password(password)
    with transaction(data_dir) as session:
        users.add_user(session, name, is_admin=admin).password_hash = hashed
    click.echo(f'Added the {"administrator" if admin else "user"} "{name}".')


@user.command()
@name_argument
@admin_option
@data_dir_option
def invite(name: str, admin: bool, data_dir: Path | None) -> None:
    """Add a user, and print the link at which they choose a password."""
    with transaction(data_dir) as session:
        path = issue_link(session, users.add_user(session, name, is_admin=admin))
    _print_link(data_dir, path)


@user.command()
@name_argument
@data_dir_option
def reset(name: str, data_dir: Path | None) -> None:
    """Print a link at which a user chooses a new password."""
    with transaction(data_dir) as session:
        path = issue_link(session, users.user_named(session, name))
    _print_link(data_dir, path)


@user.command()
@name_argument
@yes_option
@data_dir_option
def disable(name: str, yes: bool, data_dir: Path | None) -> None:
    """End a user's sessions, API tokens and share links, and refuse their log-in."""

    def act(consent: Consent) -> None:
        with transaction(data_dir) as session:
            removal.change_user(session, consent, users.user_named(session, name), disabled=True)

    _with_consent(act, yes=yes)
    click.echo(f'Disabled "{name}".')


@user.command()
@name_argument
@data_dir_option
def enable(name: str, data_dir: Path | None) -> None:
    """Let a disabled user log in again."""
    with transaction(data_dir) as session:
        users.change_user(session, users.user_named(session, name), disabled=False)
    click.echo(f'Enabled "{name}".')


@user.command("hand-over")
@name_argument
@click.argument("heir", type=_user_name)
@yes_option
@data_dir_option
def hand_over(name: str, heir: str, yes: bool, data_dir: Path | None) -> None:
    """Make HEIR the owner of all the panels of NAME, who keeps no right to them."""

    def act(consent: Consent) -> int:
        with transaction(data_dir) as session:
            leaver = users.user_named(session, name)
            return grants.hand_over(session, leaver, users.user_named(session, heir), consent)

    count = _with_consent(act, yes=yes)
    click.echo(f'Handed {counted(count, "panel")} from "{name}" to "{heir}".')


@user.command()
@name_argument
@data_dir_option
def token(name: str, data_dir: Path | None) -> None:
    """Print a new API token for a user."""
    with transaction(data_dir) as session:
        _, secret = issue_api_token(session, users.user_named(session, name).id, "Command line")
    click.echo(secret)


@user.command("list")
@data_dir_option
def list_users(data_dir: Path | None) -> None:
    """List the users."""
    with transaction(data_dir) as session:
        for person in users.all_users(session):
            marks = {
                "administrator": person.is_admin,
                "invited": not person.has_joined,
                "disabled": person.disabled,
            }
            click.echo("\t".join([person.name, *(mark for mark, has in marks.items() if has)]))


@click.command()
@click.option("--keep-all", is_flag=True, help="Nothing was withdrawn since the backup was made.")
@data_dir_option
def review(keep_all: bool, data_dir: Path | None) -> None:
    """After a restore, end the access that was withdrawn since the backup, and open the rest."""
    with transaction(data_dir) as session:
        listed = [access.text for access in all_access(session)]
    for number, text in enumerate(listed, start=1):
        click.echo(f"{number:>4}  {text}")
    chosen: set[int] = set()
    if listed and not keep_all:
        chosen = click.prompt(
            'Which were withdrawn or changed since the backup? Give their numbers, or "none"',
            value_proc=lambda answer: _numbers(answer, len(listed)),
        )
    with transaction(data_dir) as session:
        accesses = all_access(session)
        if [access.text for access in accesses] != listed:
            raise click.ClickException("The list has changed, so nothing was done. Try again.")
        for number in sorted(chosen):
            accesses[number - 1].end()
        finish_review(session)
    click.echo(f"Ended {counted(len(chosen), 'item')}. The other {len(listed) - len(chosen)} work.")


def _print_link(data_dir: Path | None, path: str) -> None:
    settings = settings_for(data_dir)
    click.echo((settings.public_origin or f"http://127.0.0.1:{settings.port}") + path)


def _numbers(answer: str, count: int) -> set[int]:
    if answer.strip().casefold() == "none":
        return set()
    words = answer.replace(",", " ").split()
    return {click.IntRange(1, count)(word) for word in words or [answer]}


def _with_consent(act: Callable[[Consent], T], *, yes: bool) -> T:
    """`act` has its own transaction, so none is open while the question waits."""
    code = YES
    try:
        act(Consent(dry_run=True))
    except QuestionError as asked:
        if asked.question:
            click.echo(asked.question)
        if not yes:
            code = asked.code
            if asked.question:
                click.confirm("Go on?", abort=True)
    try:
        return act(Consent(confirm=code))
    except QuestionError:
        raise InputError(
            "More would end than was listed, so nothing was done. Try again."
        ) from None
