"""Parses each uploaded file once for each set of read options and maps, and keeps the result."""

import hashlib
from dataclasses import replace

from theramark.assembly.sources import read_file
from theramark.readers.source import Reading, Source
from theramark_backend.db.queries import upsert
from theramark_backend.db.tables import CachedReading, Document
from theramark_backend.jobs import code_version
from theramark_backend.services import Services
from theramark_backend.storage.panel_files import StoredMatrix, StoredReading
from theramark_backend.storage.references import confirm_files
from theramark_backend.uploads.bare_plates import find_bare_plates
from theramark_backend.uploads.manifest import PLATE_CHOICES, BarePlates

# These options change often, and come into play only once plates have met their maps.
_AFTER_MAPPING = (*PLATE_CHOICES, "least_z_prime", "summary", "assay_hours")


class CachingReader:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._layers: list[tuple[Reading, StoredMatrix]] = []

    def read(self, source: Source) -> Reading:
        key = _key("reading", source)
        cached = self._recall(key)
        stored = StoredReading.model_validate(cached) if cached else self._parse(key, source)
        reading = stored.load(self._services.files)
        if isinstance(stored.table, StoredMatrix):
            self._layers.append((reading, stored.table))
        return reading

    def bare_plates(self, source: Source) -> BarePlates | None:
        options = source.options.model_copy(update=dict.fromkeys(_AFTER_MAPPING))
        source = replace(source, options=options)
        # The maps' names tell which parts of an upload are no plates. Their contents do not.
        maps = [each.filename for each in source.plate_maps]
        key = _key(f"bare plates beside {maps}", replace(source, plate_maps=()))
        if (cached := self._recall(key)) is None:
            found = find_bare_plates(self._services.files, source)
            cached = found.model_dump(mode="json") if found else {}
            self._keep(key, source, cached)
        return BarePlates.model_validate(cached) if cached else None

    def values_file(self, layer: Reading) -> str:
        """The file that holds the numbers of a layer that `read` returned."""
        return next(matrix.values for read, matrix in self._layers if read.table is layer.table)

    def _parse(self, key: str, source: Source) -> StoredReading:
        stored = StoredReading.of(self._services.files, read_file(source))
        stored.maps = [plate_map.path.name for plate_map in source.plate_maps]
        self._keep(key, source, stored.model_dump(mode="json"))
        return stored

    def _recall(self, key: str) -> Document | None:
        with self._services.reading() as session:
            cached = session.get(CachedReading, key)
        return cached.stored if cached else None

    def _keep(self, key: str, source: Source, stored: Document) -> None:
        row = {"key": key, "original": source.path.name, "stored": stored}
        with self._services.writing() as session:
            confirm_files(session, self._services.files, [row])
            session.execute(upsert(session, CachedReading).values(row).on_conflict_do_nothing())


def _key(what: str, source: Source) -> str:
    facts = [
        (each.role, each.path.name, each.filename, each.label, each.options.model_dump_json())
        for each in (source, *source.plate_maps)
    ]
    return hashlib.sha256(repr((code_version.CODE, what, facts)).encode()).hexdigest()
