"""Asks before an action that costs people something, and tells them afterwards.

What they lose is found by comparing what they hold before the action and after it.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from sqlalchemy import Text, cast, false, or_, select
from sqlalchemy.orm import Session

from theramark.wording import counted, joined, listed
from theramark_backend.accounts.access import LOCAL, Actor, Condition, Right, allowed, links_to
from theramark_backend.db.connections import now
from theramark_backend.db.tables import (
    UNFINISHED,
    ApiToken,
    Draft,
    Grant,
    Group,
    LibraryEntry,
    Notice,
    PanelRecord,
    PanelVersion,
    PasswordLink,
    Run,
    Share,
    User,
)
from theramark_backend.runs.inputs import attached_to
from theramark_backend.sharing.links import has_expired, title_of
from theramark_backend.uploads.draft_states import PanelState

# Agrees to any question, in place of one question's code.
YES = "yes"


@dataclass(frozen=True)
class Consent:
    """Who acts, and what they have agreed to. On the command line there is no actor."""

    actor: Actor | None = None
    dry_run: bool = False
    confirm: str | None = None


@dataclass(frozen=True)
class Scope:
    """Where an action has its effects: on whatever uses these panels, or belongs to this user."""

    panel_ids: Sequence[str] = ()
    user_id: str | None = None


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
    before = _holdings(session, action.scope)
    seen = _seen_by(session, consent.actor, action.scope) if consent.actor else None
    people = {held.holder for held in before}
    known = {person: _seen_by(session, person, action.scope) for person in people}
    yield
    losses = [
        held
        for held in _losses_between(before, _holdings(session, action.scope))
        # Whoever deletes a panel knows that they lose it.
        if not (held.kind is ACCESS and _is_actor(consent, held.holder))
    ]
    by_holder = {holder: list(own) for holder, own in groupby(losses, lambda held: held.holder)}
    lines = list(action.notes)
    for holder, own in by_holder.items():
        who_loses = "You lose" if _is_actor(consent, holder) else f"{holder.name} loses"
        lines.append(f"{who_loses} {_describe_losses(own, seen)}.")
    code = hashlib.sha256(repr(lines).encode()).hexdigest()[:16]
    wants_asking = consent.confirm is not None or action.needs_confirming
    if consent.dry_run or (lines and wants_asking and consent.confirm not in (code, YES)):
        question = "\n\n".join([action.question, *lines]) if lines else None
        raise QuestionError(question, code, dry_run=consent.dry_run)
    who = consent.actor.name if consent.actor else "An administrator"
    for holder, own in by_holder.items():
        if holder.has_account and not _is_actor(consent, holder):
            # A run outlasts its maker's right to its panels, whose names they may no longer know.
            knows = not action.scope.panel_ids or known[holder] & set(action.scope.panel_ids)
            done = action.done if knows else "made a change to a panel that you cannot see"
            text = f"{who} {done}. You lost {_describe_losses(own, known[holder])}."
            session.add(Notice(user_id=holder.id, text=text))


@dataclass(frozen=True)
class HoldingKind:
    """`loss` describes losing it, with {} for a count of the `noun`, as in "access to 2 runs"."""

    noun: str
    loss: str = "{}"


RUN = HoldingKind("run")
OPEN_RUN = HoldingKind("run", "access to {}")
WORK = HoldingKind("unfinished run", "the work of {}")
BUNDLE = HoldingKind("run", "an input file in the bundle of {}")
LINK = HoldingKind("share link")
DRAFT = HoldingKind("unsaved draft")
DRAFT_FILES = HoldingKind("unsaved draft", "a file of {}")
GROUP = HoldingKind("group")
OPEN_GROUP = HoldingKind("group", "access to {}")
TOKEN = HoldingKind("API token")
INVITATION = HoldingKind("unused invitation or reset link")
ACCESS = HoldingKind("panel", "access to {}")
EDITING = HoldingKind("panel", "the right to edit {}")
# Of several losses of one record, only the first is told.
_KINDS = (
    *(ACCESS, EDITING, RUN, OPEN_RUN, WORK, BUNDLE),
    *(LINK, DRAFT, DRAFT_FILES, GROUP, OPEN_GROUP, TOKEN, INVITATION),
)
_PANEL_RIGHTS = {ACCESS: Right.SEE, EDITING: Right.EDIT}


@dataclass(frozen=True)
class Holding:
    """Something that a person has, and would miss."""

    holder: Actor
    kind: HoldingKind
    record_id: str
    name: str = field(default="", compare=False)
    # How many files it needs. Losing one of them makes it another holding, and so a loss.
    files: int = 0


def snapshots_quoting(panel_id: str) -> Condition:
    """Snapshots of other panels' pages that hold this one's numbers."""
    return cast(Share.snapshot, Text).contains(f'"{panel_id}"') & (Share.panel_id != panel_id)


def _is_actor(consent: Consent, person: Actor) -> bool:
    return consent.actor is not None and consent.actor.id == person.id


def _holdings(session: Session, scope: Scope) -> set[Holding]:
    session.flush()
    return {
        held for actor in _people_in(session, scope) for held in _held_by(session, actor, scope)
    }


def _losses_between(before: set[Holding], after: set[Holding]) -> list[Holding]:
    """In the order of their holders, then of their kinds."""

    def order(held: Holding) -> tuple[str, int, str, str]:
        return held.holder.name, _KINDS.index(held.kind), held.name, held.record_id

    losses: dict[tuple[str | None, str], Holding] = {}
    for held in sorted(before - after, key=order):
        losses.setdefault((held.holder.id, held.record_id), held)
    return list(losses.values())


def _seen_by(session: Session, actor: Actor, scope: Scope) -> set[str]:
    """The ids of the records in the scope whose names the actor may know."""

    def seen(model: Any, *conditions: Condition) -> set[str]:
        found = select(model.id).where(_in_scope(model, scope), allowed(model, actor), *conditions)
        return set(session.scalars(found))

    # A link has its run's name, which the owner of the run's second panel may not know.
    of_seen_run = Share.run_id.is_(None) | Share.run.has(allowed(Run, actor))
    others = (PanelRecord, Run, Group, Draft, ApiToken)
    return seen(Share, of_seen_run).union(*map(seen, others))


def _describe_losses(losses: Iterable[Holding], seen: set[str] | None) -> str:
    """One holder's losses, with the names that are `seen`, or else with all."""
    parts = []
    for kind, group in groupby(losses, lambda held: held.kind):
        of_kind = list(group)
        names = [held.name for held in of_kind if seen is None or held.record_id in seen]
        text = counted(len(of_kind), kind.noun)
        if names := list(filter(None, names)):
            some = "among them " if len(names) < len(of_kind) else ""
            text += f" ({some}{listed(names, 4)})"
        parts.append(kind.loss.format(text))
    return joined(parts, len(_KINDS))


def _people_in(session: Session, scope: Scope) -> list[Actor]:
    """Those who have anything in the scope. A public panel that they only see does not count."""
    ids = {scope.user_id} - {None}
    for model in (PanelRecord, Grant, Run, Share, Draft, Group):
        ids.update(session.scalars(select(model.user_id).where(_in_scope(model, scope)).distinct()))
    users = session.execute(select(User.id, User.name).where(User.id.in_(ids - {None})))
    return [Actor(*user) for user in users] + ([LOCAL] if None in ids else [])


def _in_scope(model: Any, scope: Scope) -> Condition:
    panels = PanelRecord.id.in_(scope.panel_ids)
    if model is PanelRecord:
        return panels
    ways = [false() if scope.user_id is None else model.user_id == scope.user_id]
    if model is Run:
        versions = select(PanelVersion.id).where(PanelVersion.panel_id.in_(scope.panel_ids))
        ways += [Run.version_id.in_(versions), Run.other_version_id.in_(versions)]
    elif model is Share:
        ways += [links_to(panels), *map(snapshots_quoting, scope.panel_ids)]
    elif model in (Draft, Group, Grant):
        ways.append(model.panel_id.in_(scope.panel_ids))
    return or_(*ways)


def _held_by(session: Session, actor: Actor, scope: Scope) -> Iterator[Holding]:
    def own(model: Any, right: Right | None = None) -> list[Any]:
        """The actor's records in the scope; with a `right`, those to which they still have it."""
        found = select(model).where(model.user_id == actor.id, _in_scope(model, scope))
        records = session.scalars(found.execution_options(populate_existing=True)).all()
        if records and right:
            return list(session.scalars(found.where(allowed(model, actor, right))))
        return list(records)

    for kind, right in _PANEL_RIGHTS.items():
        panels = select(PanelRecord.id, PanelRecord.name).where(_in_scope(PanelRecord, scope))
        for panel_id, name in session.execute(panels.where(allowed(PanelRecord, actor, right))):
            yield Holding(actor, kind, panel_id, name)
    for kind, records in {
        OPEN_RUN: own(Run, Right.SEE),
        GROUP: own(Group),
        OPEN_GROUP: own(Group, Right.SEE),
        TOKEN: own(ApiToken),
    }.items():
        yield from (Holding(actor, kind, record.id, record.name) for record in records)
    for draft in own(Draft, Right.SEE):
        yield Holding(actor, DRAFT, draft.id, draft.name)
        files = PanelState.of(draft).recipe.files
        yield Holding(actor, DRAFT_FILES, draft.id, draft.name, len(files))
    for run in own(Run):
        yield from _holdings_in(session, actor, run)
    for share in own(Share, Right.USE):
        if not has_expired(share):
            yield Holding(actor, LINK, share.id, title_of(share))
    if scope.user_id is not None and actor.id == scope.user_id:
        theirs = (PasswordLink.issuer_id == actor.id) | (PasswordLink.user_id == actor.id)
        unused = select(PasswordLink.id).where(theirs, PasswordLink.expires_at > now())
        yield from (Holding(actor, INVITATION, link) for link in session.scalars(unused))


def _holdings_in(session: Session, actor: Actor, run: Run) -> Iterator[Holding]:
    """The run itself, and what it needs of the library to finish or to be reproduced."""
    yield Holding(actor, RUN, run.id, run.name)
    entries = (select(LibraryEntry.id).filter_by(id=each.id) for each in attached_to(run).entries)
    files = sum(session.scalar(entry) is not None for entry in entries)
    if run.job.state in UNFINISHED:
        yield Holding(actor, WORK, run.id, run.name, files)
    elif run.job.outcome is not None:
        yield Holding(actor, BUNDLE, run.id, run.name, files)
