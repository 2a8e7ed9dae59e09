"""Commands that end access: `theramark user disable` and `hand-over`, and `theramark review`."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from theramark.errors import InputError
from theramark.wording import counted
from theramark_backend.accounts import users
from theramark_backend.actions import grants, removal
from theramark_backend.actions.access_review import all_access, finish_review
from theramark_backend.actions.consent import YES, Consent, QuestionError
from theramark_cli.data_dir import data_dir_option
from theramark_cli.services import transaction
from theramark_cli.users import name_argument, user_name

T = TypeVar("T")

yes_option = click.option("--yes", is_flag=True, help="Do not ask before ending anything.")


@click.command()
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


@click.command("hand-over")
@name_argument
@click.argument("heir", type=user_name)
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
