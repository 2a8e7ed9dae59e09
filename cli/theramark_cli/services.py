"""The commands of a lab server, and the start-up that they share with `serve`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark_backend.jobs.file_cleanup import owns_files, refers_to_files
from theramark_backend.logs import start_logging
from theramark_backend.services import Services
from theramark_backend.settings import Settings
from theramark_cli.data_dir import data_dir_option, settings_for
from theramark_migrations.migrate import migrate as migrate_database

if TYPE_CHECKING:
    from theramark_worker.celery_workers import CeleryWorkers


def keep_private(data_dir: Path) -> None:
    """Screens are confidential, and other accounts on the machine have no business here."""
    own = [data_dir / "files", data_dir / "cache", *data_dir.glob("theramark.sqlite*")]
    for path in (data_dir, *own):
        # A mounted folder can belong to someone else. What is inside is still closed.
        with suppress(FileNotFoundError, PermissionError):
            path.chmod(path.stat().st_mode & 0o700)


@contextmanager
def explaining_outages(settings: Settings) -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        raise InputError(
            f"The database at {settings.database} is out of reach: {error.orig}"
        ) from error
    except ConnectionError as error:
        raise InputError(
            f"The storage at {settings.files_url} cannot be used: {error.__cause__}. "
            "Check that the bucket exists, and the AWS_* variables."
        ) from error


def open_services(settings: Settings) -> Services:
    """Services for a process that gives out work, or does it."""
    services = _migrated_services(settings)
    if settings.broker_url:
        _celery_of(services).attend()
    return services


def open_lab_services(data_dir: Path | None) -> Services:
    settings = settings_for(data_dir)
    if not settings.broker_url:
        raise InputError(
            "Set THERAMARK_BROKER_URL to the address of Redis. "
            "On a laptop there is no need: `theramark serve` starts its own workers."
        )
    return open_services(settings)


def _migrated_services(settings: Settings) -> Services:
    start_logging(settings)
    with explaining_outages(settings):
        migrate_database(settings.database)
        services = Services(settings)
        _require_own_files(services)
    keep_private(settings.data_dir)
    return services


@contextmanager
def transaction(data_dir: Path | None) -> Iterator[Session]:
    services = _migrated_services(settings_for(data_dir))
    try:
        with services.writing() as session:
            yield session
    finally:
        services.engine.dispose()


@click.command()
@data_dir_option
def migrate(data_dir: Path | None) -> None:
    """Create or upgrade the database."""
    _migrated_services(settings_for(data_dir))
    click.echo("The database is up to date.")


@click.command()
@data_dir_option
def scheduler(data_dir: Path | None) -> None:
    """Re-send lost work to the Celery workers, and remove unused files."""
    _celery_of(open_lab_services(data_dir)).schedule()


def _require_own_files(services: Services) -> None:
    files = services.files
    # Otherwise every panel would be listed, and none would open.
    if files.owner() is None and not files.written_at() and refers_to_files(services):
        raise InputError(
            f"This database's files are not in {files}. Point Theramark at the place that has "
            "them. To move them, use `theramark backup` and `theramark restore`."
        )
    if not owns_files(services):
        raise InputError(
            f"The files in {files} belong to another database. "
            "Point Theramark at that database, or at a different place for its files."
        )


def _celery_of(services: Services) -> "CeleryWorkers":
    # A laptop need not load Celery and the Redis client.
    from theramark_worker.celery_workers import CeleryWorkers

    return CeleryWorkers(services)
