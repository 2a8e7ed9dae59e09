"""A user's answers about ambiguous cell lines, offered again when the same question comes up."""

import hashlib
from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from theramark.readers.names.matching import Match
from theramark_backend.db.tables import RememberedMatch
from theramark_backend.uploads.manifest import Preview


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


def _key(user_id: str | None, question: Match) -> dict[str, str | None]:
    names = sorted(candidate.name for candidate in question.candidates)
    candidates = hashlib.sha256(repr(names).encode()).hexdigest()
    return {"user_id": user_id, "line": question.line, "candidates": candidates}
