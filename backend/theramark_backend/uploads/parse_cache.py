"""Parses each uploaded file once for each set of read options, and keeps the result."""

import hashlib

from theramark.assembly.sources import read_file
from theramark.readers.source import Reading, Source
from theramark_backend.db.queries import upsert
from theramark_backend.db.tables import CachedReading
from theramark_backend.jobs import code_version
from theramark_backend.services import Services
from theramark_backend.storage.panel_files import StoredMatrix, StoredReading
from theramark_backend.storage.references import confirm_files


class CachingReader:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._layers: list[tuple[Reading, StoredMatrix]] = []

    def read(self, source: Source) -> Reading:
        facts = (code_version.CODE, source.role, source.path.name, source.filename, source.label)
        key = hashlib.sha256(repr((facts, source.options.model_dump_json())).encode()).hexdigest()
        with self._services.reading() as session:
            cached = session.get(CachedReading, key)
        stored = StoredReading.model_validate(cached.stored) if cached else self._parse(key, source)
        reading = stored.load(self._services.files)
        if isinstance(stored.table, StoredMatrix):
            self._layers.append((reading, stored.table))
        return reading

    def values_file(self, layer: Reading) -> str:
        """The file that holds the numbers of a layer that `read` returned."""
        return next(matrix.values for read, matrix in self._layers if read.table is layer.table)

    def _parse(self, key: str, source: Source) -> StoredReading:
        stored = StoredReading.of(self._services.files, read_file(source))
        row = {"key": key, "original": source.path.name, "stored": stored.model_dump(mode="json")}
        with self._services.writing() as session:
            confirm_files(session, self._services.files, [row])
            session.execute(upsert(session, CachedReading).values(row).on_conflict_do_nothing())
        return stored
