"""The user's answers about ambiguous cell lines, offered again when the same question comes up."""

import hashlib
from collections.abc import Mapping, Sequence

from sqlalchemy.orm import Session

from theramark.readers.matching import Match
from theramark_backend.models import RememberedMatch


def remember(
    session: Session, questions: Sequence[Match], answers: Mapping[str, str | None]
) -> None:
    for question in questions:
        if question.line in answers:
            line, candidates = _key(question)
            session.merge(RememberedMatch(line=line, candidates=candidates, match=answers[line]))


def recall(session: Session, questions: Sequence[Match]) -> dict[str, str | None]:
    found = (session.get(RememberedMatch, _key(question)) for question in questions)
    return {answer.line: answer.match for answer in found if answer}


def _key(question: Match) -> tuple[str, str]:
    names = sorted(candidate.name for candidate in question.candidates)
    return question.line, hashlib.sha256(repr(names).encode()).hexdigest()
