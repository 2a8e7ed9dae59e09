"""`theramark worker`"""

from pathlib import Path

import click

from theramark_cli.data_dir import data_dir_option
from theramark_cli.services import open_lab_services
from theramark_worker.celery_processes import Worker


@click.command()
@data_dir_option
def worker(data_dir: Path | None) -> None:
    """Do runs and imports as a Celery worker."""
    Worker(open_lab_services(data_dir)).work()
