"""`theramark user`"""

from pathlib import Path

import click
from pydantic import TypeAdapter, ValidationError

from theramark.errors import InputError
from theramark_backend.accounts import users
from theramark_backend.accounts.credentials import issue_api_token
from theramark_backend.accounts.passwords import MAX_LENGTH, MIN_LENGTH, hash_password, issue_link
from theramark_cli.data_dir import data_dir_option, settings_for
from theramark_cli.lazy import LazyGroup, command_in
from theramark_cli.services import transaction

admin_option = click.option("--admin", is_flag=True, help="Let this user manage the others.")


def user_name(text: str) -> str:
    try:
        return TypeAdapter(users.UserName).validate_python(text)
    except ValidationError:
        raise click.BadParameter("A user name has 1 to 200 visible characters.") from None


name_argument = click.argument("name", type=user_name)


@click.group(cls=LazyGroup)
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
@data_dir_option
def enable(name: str, data_dir: Path | None) -> None:
    """Let a disabled user log in again."""
    with transaction(data_dir) as session:
        users.change_user(session, users.user_named(session, name), disabled=False)
    click.echo(f'Enabled "{name}".')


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


user.add_command(command_in("access", "disable", "End all of a user's access."))
user.add_command(command_in("access", "hand-over", "Give a user's panels to another."))


def _print_link(data_dir: Path | None, path: str) -> None:
    settings = settings_for(data_dir)
    click.echo((settings.public_origin or f"http://127.0.0.1:{settings.port}") + path)
