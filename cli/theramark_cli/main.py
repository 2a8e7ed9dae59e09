"""The `theramark` command."""

from importlib import import_module
from typing import Any

import click
from pydantic import ValidationError

from theramark.errors import InputError

# Each command's module is imported when it is called, so `run` loads no web server.
_MODULES = {
    "serve": "serve",
    "run": "run",
    "reproduce": "run",
    "fetch": "fetch",
    "user": "access",
    "backup": "backup",
    "restore": "backup",
    "review": "access",
    "migrate": "services",
    "worker": "services",
    "scheduler": "services",
    "health": "services",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(
            import_module(f"theramark_cli.{_MODULES[cmd_name]}"), cmd_name
        )
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except ValidationError as error:
            faults = (
                f"{fault['loc'][0]}: {fault['msg']}." for fault in error.errors() if fault["loc"]
            )
            raise click.ClickException(" ".join(faults) or str(error)) from error


@click.group(cls=Commands)
@click.version_option(package_name="theramark")
def main() -> None:
    """Find which drugs a cell-line panel can predict, and by which markers."""
