"""Immutable files, each named by the hash of its contents."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import pyarrow as pa

from theramark.analyses.tables import write_parquet


class FileStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str) -> Path:
        return self.folder / name[:2] / name

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A free path on the store's disk. What is there afterwards, unadopted, is removed."""
        incoming = self.folder / "incoming"
        incoming.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=incoming) as folder:
            yield Path(folder) / "new"

    def adopt(self, written: Path, suffix: str) -> str:
        """Move a finished file in. It is on disk before the database can refer to it."""
        with written.open("r+b") as stream:
            name = hashlib.file_digest(stream, "sha256").hexdigest() + suffix
            os.fsync(stream.fileno())
        target = self.path(name)
        target.parent.mkdir(exist_ok=True)
        try:
            # A file that is here already only gets a new age, which keeps housekeeping off it.
            os.utime(target)
        except FileNotFoundError:
            written.replace(target)
        return name

    def put(self, write: Callable[[BinaryIO], object], suffix: str) -> str:
        with self.scratch() as path:
            with path.open("wb") as stream:
                write(stream)
            return self.adopt(path, suffix)

    def put_table(self, table: pa.Table) -> str:
        return self.put(lambda to: write_parquet(table, to), ".parquet")

    def put_json(self, value: object) -> str:
        return self.put(lambda to: to.write(json.dumps(value).encode()), ".json")

    def read_json(self, name: str) -> Any:
        return json.loads(self.path(name).read_bytes())
