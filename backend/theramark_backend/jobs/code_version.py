"""Which code this process runs, and whether the disk still holds it.

A version number cannot tell: a checkout changes without one.
"""

import hashlib
import logging
import math
import os
import time
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import select, update

from theramark_backend.db.tables import Installation
from theramark_backend.services import Services

logger = logging.getLogger(__name__)

_COMPUTING_PACKAGES = ("theramark", "theramark_backend")
_OTHER_PACKAGES = ("theramark_frontend", "theramark_worker", "theramark_cli")
# Modules and templates. A process loads each when it first needs it.
_SUFFIXES = (".py", ".pyi", ".html", ".txt")
# The built manual is served from the disk as it is, so it may change under a running server.
_NOT_SOURCE = ("__pycache__", "manual")


class SourceWatch:
    """Notices when the source in some folders is no longer what it was."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._folders = list(folders)
        self._stamps = _stamps(self._folders)
        self._fingerprint = fingerprint(self._folders)
        self._checked_at = -math.inf
        self._changed = False

    def has_changed(self, *, trust_seconds: float = 0.0) -> bool:
        """Once true it stays so, as some of the other code may have been loaded meanwhile."""
        started = time.monotonic()
        if not self._changed and started >= self._checked_at + trust_seconds:
            if self._differs():
                self._changed = True
                logger.warning("Theramark's files have changed on disk. Restart this process.")
            self._checked_at = started
        return self._changed

    def _differs(self) -> bool:
        try:
            stamps = _stamps(self._folders)
            if stamps != self._stamps and fingerprint(self._folders) != self._fingerprint:
                return True
        except FileNotFoundError:
            # An installer is at work.
            return True
        self._stamps = stamps
        return False


def fingerprint(folders: Iterable[Path]) -> str:
    """A hash of the source, which is the same wherever it is installed."""
    digest = hashlib.sha256()
    for folder in folders:
        for path in sorted(map(Path, _sources(folder))):
            digest.update(path.relative_to(folder.parent).as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).digest())
    return digest.hexdigest()[:16]


def _stamps(folders: Iterable[Path]) -> dict[str, tuple[int, int]]:
    # An installer may keep a file's time of modification, but cannot keep its ctime.
    stats = {entry.path: entry.stat() for folder in folders for entry in _sources(folder)}
    return {path: (stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in stats.items()}


def _sources(folder: Path | str) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith(".") or entry.name in _NOT_SOURCE:
                continue
            if entry.is_dir():
                yield from _sources(entry.path)
            elif entry.name.endswith(_SUFFIXES):
                yield entry


def _folders(packages: Iterable[str]) -> list[Path]:
    return [Path(spec.origin).parent for spec in map(find_spec, packages) if spec and spec.origin]


# Units, cached readings and a partial run's parts are of use only to the code that made them.
CODE = fingerprint(_folders(_COMPUTING_PACKAGES))
SOURCE = SourceWatch(_folders(_COMPUTING_PACKAGES + _OTHER_PACKAGES))


def declare_code(services: Services) -> None:
    """The web server says which code is current. Two kinds of worker would undo each other."""
    with services.reading() as session:
        declared = session.scalar(select(Installation.code))
    if declared != CODE:
        with services.writing() as session:
            session.execute(update(Installation).values(code=CODE))


def is_outdated(services: Services) -> bool:
    """Whether this process must leave the work and the files to others."""
    if SOURCE.has_changed():
        return True
    with services.reading() as session:
        return session.scalar(select(Installation.code)) not in (None, CODE)
