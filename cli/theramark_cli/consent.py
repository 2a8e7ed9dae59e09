"""Asks on the command line before something is ended."""

from collections.abc import Callable
from typing import TypeVar

import click

from theramark.errors import InputError
from theramark_backend.actions.consent import YES, Consent, QuestionError

T = TypeVar("T")

yes_option = click.option("--yes", is_flag=True, help="Do not ask before ending anything.")


def with_consent(act: Callable[[Consent], T], *, yes: bool) -> T:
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
