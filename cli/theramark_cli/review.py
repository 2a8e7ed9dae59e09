"""`theramark review`"""

from pathlib import Path

import click

from theramark.wording import counted
from theramark_backend.actions.access_review import all_access, finish_review
from theramark_cli.services import data_dir_option, transaction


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
