"""`theramark backup` and `theramark restore`"""

import signal
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import click

from theramark.errors import InputError
from theramark.wording import counted
from theramark_backend.db.queries import awaits_review
from theramark_backend.services import Services
from theramark_backend.settings import Settings
from theramark_cli.backup_reader import restore_from
from theramark_cli.backup_writer import back_up
from theramark_cli.services import (
    data_dir_option,
    explaining_outages,
    keep_private,
    settings_for,
    sole_use_of,
)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@data_dir_option
def backup(file: Path, data_dir: Path | None) -> None:
    """Write the database and its files to a new zip FILE. The app may be running."""
    settings = settings_for(data_dir)
    if not settings.database_url and not Path(str(settings.database.database)).exists():
        raise InputError(f"There is nothing to back up in {settings.data_dir}. Give --data-dir.")
    with _opened(settings, f"{file} was not written") as services:
        manifest = back_up(services, file)
    if manifest.lost:
        raise InputError(
            f"{file} was written without {counted(len(manifest.lost), 'file')} missing from or "
            f"damaged in {services.files}. Keep your older backups. Its manifest.json lists them."
        )
    click.echo(f"Backed up the database and {counted(len(manifest.files), 'file')} to {file}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@data_dir_option
def restore(file: Path, data_dir: Path | None) -> None:
    """Restore a backup FILE into an empty data folder or server, with the app stopped."""
    settings = settings_for(data_dir)
    try:
        with (
            sole_use_of(settings.data_dir, "Stop it first."),
            _opened(settings, "Nothing was restored") as services,
            ZipFile(file) as archive,
        ):
            keep_private(settings.data_dir)
            manifest = restore_from(archive, services)
            with services.reading() as session:
                is_closed = awaits_review(session)
    except (BadZipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{file} is damaged or is not a backup ({error}). Nothing was restored."
        ) from error
    click.echo(
        f"Restored the database and {counted(len(manifest.files), 'file')}, "
        f"as they were on {manifest.created_at:%Y-%m-%d at %H:%M} UTC."
    )
    if manifest.lost:
        click.echo(f"The backup was made without {counted(len(manifest.lost), 'lost file')}.")
    if is_closed:
        click.echo(
            "Access may have been withdrawn since then, so accounts and share links stay closed "
            "until you have run `theramark review`."
        )


@contextmanager
def _opened(settings: Settings, outcome_of_failure: str) -> Iterator[Services]:
    """Services on the database as it is: an older Theramark may be running on it."""
    # Being stopped must clean up as an error does.
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    services = Services(settings)
    try:
        with explaining_outages(settings):
            yield services
    except OSError as error:
        raise InputError(f"{outcome_of_failure}: {error}.") from error
    finally:
        services.engine.dispose()
        signal.signal(signal.SIGTERM, previous)
