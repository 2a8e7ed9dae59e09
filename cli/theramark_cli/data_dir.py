"""The data folder: its option, its settings and its lock."""

from contextlib import AbstractContextManager
from pathlib import Path

import click
from filelock import FileLock, Timeout

from theramark.errors import InputError
from theramark_backend.settings import Settings

data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where panels and results are kept. [default: THERAMARK_DATA_DIR, or a user folder]",
)


def settings_for(data_dir: Path | None) -> Settings:
    settings = Settings(data_dir=data_dir) if data_dir else Settings()
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    return settings


def sole_use_of(data_dir: Path, advice: str) -> AbstractContextManager[object]:
    """Locks the folder until the returned context ends. `advice` is for when it is in use."""
    try:
        return FileLock(data_dir / "serve.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Theramark is already running on {data_dir}. {advice}") from None
