"""A bounded cache of stored files, which all the processes of a host share.

A reader holds a file by a hard link in `held/`, for as long as it keeps the path that it was given.
"""

import fcntl
import os
import secrets
import time
import weakref
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PosixPath

from theramark_backend.storage.files import Folder

# Covers a library that keeps only the text of a path, and opens it a moment later.
IN_USE_SECONDS = 10
# A hold this old was left by a process that was killed.
_LONGEST_HOLD_SECONDS = 24 * 3600


class _HeldPath(PosixPath):
    """Unlike a plain path, it can have a finalizer."""


class Cache(Folder):
    def __init__(self, root: Path, limit_bytes: float) -> None:
        super().__init__(root)
        self._limit_bytes = limit_bytes
        self._holds = root / "held"

    def hold(self, name: str) -> Path:
        """A path that is not evicted while it is referred to. Fails if the file is not here."""
        path = _HeldPath(self.path(name))
        link = self._holds / f"{name}-{int(time.time())}-{secrets.token_hex(8)}"
        with self._lock(fcntl.LOCK_SH):
            os.utime(path)
            link.hardlink_to(path)
        weakref.finalize(path, link.unlink, missing_ok=True)
        return path

    def trim(self, room_for: int = 0) -> None:
        """Evict the files that have been unused for longest, until the rest fit."""
        with self._lock(fcntl.LOCK_EX):
            for link in self._holds.iterdir():
                if int(link.name.split("-")[1]) < time.time() - _LONGEST_HOLD_SECONDS:
                    link.unlink(missing_ok=True)
            files = sorted(self.contents(), key=lambda file: file[1].st_mtime)
            excess = room_for + sum(status.st_size for _, status in files) - self._limit_bytes
            for path, status in files:
                if excess <= 0 or status.st_mtime > time.time() - IN_USE_SECONDS:
                    return
                if status.st_nlink == 1:
                    path.unlink(missing_ok=True)
                    excess -= status.st_size

    def remove(self, names: Collection[str]) -> None:
        super().remove(names)
        for link in self._holds.glob("*"):
            if link.name.split("-")[0] in names:
                with suppress(FileNotFoundError):
                    link.unlink()

    @contextmanager
    def _lock(self, how: int) -> Iterator[None]:
        self._holds.mkdir(parents=True, exist_ok=True)
        with (self.root / "lock").open("ab") as lock:
            fcntl.flock(lock, how)
            try:
                yield
            finally:
                # Closing would not release it, had the process forked meanwhile.
                fcntl.flock(lock, fcntl.LOCK_UN)
