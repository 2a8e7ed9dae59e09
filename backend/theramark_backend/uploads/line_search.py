"""The cell lines of a draft's files, stored for the search with which a line is corrected."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from theramark.readers.names.matching import Candidate
from theramark.readers.names.settling import KnownLine
from theramark.readers.text.vocabulary import name_key
from theramark_backend.storage.files import FileStore
from theramark_backend.uploads.manifest import Preview

_MOST_HITS = 12


def store_known_lines(
    files: FileStore, lines: Sequence[KnownLine], ids: Mapping[str, str]
) -> str | None:
    """`ids` gives the file's id for each key of an assembly."""
    by_id = [
        line.model_dump() | {"rows": {ids[key]: row for key, row in line.rows.items()}}
        for line in lines
    ]
    return files.put_json(by_id) if by_id else None


def search_known_lines(
    files: FileStore, preview: Preview | None, text: str, file_id: str | None
) -> list[Candidate]:
    """Lines with every word in a name, id or tissue. In one file, each goes by its row there."""
    if preview is None or preview.known_lines is None:
        return []
    whole, words = name_key(text), [name_key(word) for word in text.split()]
    hits = []
    for line, keys in _searchable(files, preview.known_lines):
        if file_id and file_id not in line.rows:
            continue
        if all(any(word in key for key in keys) for word in words):
            closeness = (whole not in keys, not any(key.startswith(whole) for key in keys))
            shown = line.shown.model_copy(update={"name": line.rows[file_id]} if file_id else {})
            hits.append(((*closeness, shown.taken_by is not None, shown.label), shown))
    return [shown for _, shown in sorted(hits, key=lambda hit: hit[0])[:_MOST_HITS]]


@lru_cache(maxsize=2)
def _searchable(files: FileStore, name: str) -> list[tuple[KnownLine, list[str]]]:
    lines = map(KnownLine.model_validate, files.read_json(name))
    return [(line, [name_key(n) for n in (*line.names, line.shown.tissue)]) for line in lines]
