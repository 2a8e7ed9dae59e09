"""Helps to settle a draft's cell lines: recalls the user's earlier answers, and searches lines."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import lru_cache

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from theramark.readers.names.matching import Candidate, Match
from theramark.readers.names.settling import KnownLine
from theramark.readers.text.vocabulary import name_key
from theramark_backend.db.tables import RememberedMatch
from theramark_backend.storage.files import FileStore
from theramark_backend.uploads.manifest import Preview

_MOST_HITS = 12


def remember(session: Session, user_id: str | None, preview: Preview) -> None:
    """File by file, so that an answer comes back with any one of this panel's files."""
    answered = {line for file in preview.recipe.files for line in file.matches}
    for overlap in preview.overlaps.values():
        settled = {m.line: m.match for m in overlap.matches if m.status != "ambiguous"}
        for question in overlap.questions:
            if question.line in answered and question.line in settled:
                key = _key(user_id, question)
                session.execute(delete(RememberedMatch).filter_by(**key))
                session.add(RememberedMatch(**key, match=settled[question.line]))


def recall(
    session: Session, user_id: str | None, questions: Sequence[Match]
) -> dict[str, str | None]:
    latest = select(RememberedMatch).order_by(RememberedMatch.created_at.desc())
    found = (session.scalar(latest.filter_by(**_key(user_id, question))) for question in questions)
    return {answer.line: answer.match for answer in found if answer}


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


def _key(user_id: str | None, question: Match) -> dict[str, str | None]:
    names = sorted(candidate.name for candidate in question.candidates)
    candidates = hashlib.sha256(repr(names).encode()).hexdigest()
    return {"user_id": user_id, "line": question.line, "candidates": candidates}


@lru_cache(maxsize=2)
def _searchable(files: FileStore, name: str) -> list[tuple[KnownLine, list[str]]]:
    lines = map(KnownLine.model_validate, files.read_json(name))
    return [(line, [name_key(n) for n in (*line.names, line.shown.tissue)]) for line in lines]
