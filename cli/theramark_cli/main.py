"""The `theramark` command."""

from typing import Any

import click
import pydantic

import theramark
from theramark_cli.lazy import LazyGroup, command_in

_COMMANDS = [
    command_in("serve", "serve", "Start the web app."),
    command_in("run", "run", "Run an analysis on files, with no server."),
    command_in("run", "reproduce", "Repeat a run from its run.json."),
    command_in("fetch", "fetch", "Download public datasets."),
    command_in("users", "user", "Manage accounts."),
    command_in("backup", "backup", "Write the database and its files to a zip file."),
    command_in("backup", "restore", "Restore a backup."),
    command_in("access", "review", "After a restore, say who keeps their access."),
    command_in("services", "migrate", "Create or upgrade the database."),
    command_in("worker", "worker", "Start a lab server's worker."),
    command_in("services", "scheduler", "Start a lab server's scheduler."),
    command_in("health", "health", "Check that a service is alive."),
]


class Commands(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except theramark.InputError as error:
            raise click.ClickException(str(error)) from error
        except pydantic.ValidationError as error:
            from theramark.validation import fault_text

            faults = (
                fault_text(f'"{fault["loc"][0]}"' if fault["loc"] else "A setting", fault)
                for fault in error.errors()
            )
            raise click.ClickException(" ".join(faults)) from error


@click.group(cls=Commands, commands=_COMMANDS)
@click.version_option(package_name="theramark")
def main() -> None:
    """Find which drugs a cell-line panel can predict, and by which markers."""
