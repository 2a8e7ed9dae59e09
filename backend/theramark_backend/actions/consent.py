"""Asks before an action that costs people something, and tells them afterwards."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby

from sqlalchemy.orm import Session

from theramark_backend.accounts.access import Actor
from theramark_backend.actions.losses import (
    ACCESS,
    Scope,
    describe_losses,
    holdings,
    losses_between,
    seen_by,
)
from theramark_backend.db.tables import Notice

# Agrees to any question, in place of one question's code.
YES = "yes"


@dataclass(frozen=True)
class Consent:
    """Who acts, and what they have agreed to. On the command line there is no actor."""

    actor: Actor | None = None
    dry_run: bool = False
    confirm: str | None = None


@dataclass
class Action:
    """`question` is put to whoever acts. `done` follows their name in what others are told."""

    question: str
    done: str
    scope: Scope
    # What the question says besides people's losses.
    notes: list[str] = field(default_factory=list)
    # Its losses are a side effect, so even a script must agree to them.
    needs_confirming: bool = False


class QuestionError(Exception):
    """Undoes an action, and holds what to ask about it. `question` is None if nothing would end."""

    def __init__(self, question: str | None, code: str, *, dry_run: bool) -> None:
        super().__init__(question)
        self.question, self.code, self.dry_run = question, code, dry_run


@contextmanager
def asking_first(session: Session, consent: Consent, action: Action) -> Iterator[None]:
    """Surrounds an action in its transaction, which is rolled back if there is a question."""
    before = holdings(session, action.scope)
    seen = seen_by(session, consent.actor, action.scope) if consent.actor else None
    yield
    losses = [
        held
        for held in losses_between(before, holdings(session, action.scope))
        # Whoever deletes a panel knows that they lose it.
        if not (held.kind is ACCESS and _is_actor(consent, held.holder))
    ]
    by_holder = {holder: list(own) for holder, own in groupby(losses, lambda held: held.holder)}
    lines = list(action.notes)
    for holder, own in by_holder.items():
        who_loses = "You lose" if _is_actor(consent, holder) else f"{holder.name} loses"
        lines.append(f"{who_loses} {describe_losses(own, seen)}.")
    code = hashlib.sha256(repr(lines).encode()).hexdigest()[:16]
    wants_asking = consent.confirm is not None or action.needs_confirming
    if consent.dry_run or (lines and wants_asking and consent.confirm not in (code, YES)):
        question = "\n\n".join([action.question, *lines]) if lines else None
        raise QuestionError(question, code, dry_run=consent.dry_run)
    who = consent.actor.name if consent.actor else "An administrator"
    for holder, own in by_holder.items():
        if holder.has_account and not _is_actor(consent, holder):
            text = f"{who} {action.done}. You lost {describe_losses(own)}."
            session.add(Notice(user_id=holder.id, text=text))


def _is_actor(consent: Consent, person: Actor) -> bool:
    return consent.actor is not None and consent.actor.id == person.id
