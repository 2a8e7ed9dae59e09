"""Who may do what, as conditions that a list and the look-up of one object both use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Select, or_, select
from sqlalchemy.orm import Session

from theramark_backend.db.queries import R, checked_id, or_not_found
from theramark_backend.db.tables import (
    ApiToken,
    Draft,
    Grant,
    Group,
    LibraryEntry,
    Notice,
    PanelRecord,
    PanelVersion,
    Record,
    Run,
    Share,
    User,
)

Condition = ColumnElement[bool]


class Right(IntEnum):
    """Each includes those before it."""

    SEE = 1  # A viewer reads, explores and downloads.
    USE = 2  # Anyone on a public panel starts runs, saves groups and makes share links.
    EDIT = 3  # An editor renames a panel and changes its files.
    OWN = 4  # The owner deletes and grants. A run or a group is also its maker's own.


class ForbiddenError(Exception):
    """The thing may be seen, but this may not be done to it."""


@dataclass(frozen=True)
class Actor:
    """The user who makes a request, or LOCAL."""

    id: str | None
    name: str = ""
    is_admin: bool = False

    @classmethod
    def of(cls, user: User) -> "Actor":
        return cls(user.id, user.name, user.is_admin)

    @property
    def has_account(self) -> bool:
        return self.id is not None

    @property
    def runs_installation(self) -> bool:
        return self.is_admin or not self.has_account


# Acts where there are no accounts. It owns what has no owner, and nothing that has one.
LOCAL = Actor(None)

_REFUSALS = {
    Right.USE: "You may only view this. Ask the panel’s owner to make you an editor.",
    Right.EDIT: "Only the panel’s owner and editors can change it.",
    Right.OWN: "Only its owner can do that.",
}


# Building a condition takes longer than its query. It holds no rows, so it cannot go stale.
@lru_cache(maxsize=1024)
def allowed(model: type[Record], actor: Actor, right: Right = Right.SEE) -> Condition:
    """The rows to which the actor has the right."""
    return _RULES[model](actor, right)


def may(session: Session, actor: Actor, right: Right, record: Record) -> bool:
    model = type(record)
    found = select(model.id).where(model.id == record.id, allowed(model, actor, right))
    return session.scalar(found) is not None


def obtain(
    session: Session, actor: Actor, model: type[R], record_id: str, right: Right = Right.SEE
) -> R:
    """The record, if the actor has the right. One that they may not see is "not found"."""
    seen = select(model).where(model.id == checked_id(record_id), allowed(model, actor))
    record = or_not_found(session.scalar(seen))
    if right > Right.SEE and not may(session, actor, right, record):
        raise ForbiddenError(_REFUSALS[right])
    return record


def visible(session: Session, actor: Actor, model: type[R], *conditions: Condition) -> list[R]:
    """The records that the actor may see and that meet the conditions, oldest first."""
    seen = select(model).where(allowed(model, actor), *conditions)
    return list(session.scalars(seen.order_by(model.created_at)))


def links_to(panels: Condition) -> Condition:
    """The share links that give out these panels' numbers, also as a run's second panel."""
    as_second = select(Run.id).where(Run.other_version_id.in_(_version_ids(panels))).correlate(None)
    return Share.panel_id.in_(_panel_ids(panels)) | Share.run_id.in_(as_second)


def _panels(actor: Actor, right: Right) -> Condition:
    ways = [PanelRecord.user_id == actor.id]
    if right <= Right.EDIT:
        granted = select(Grant.panel_id).filter_by(user_id=actor.id)
        granted = granted if right == Right.SEE else granted.filter_by(role="editor")
        ways.append(PanelRecord.id.in_(granted))
    if right <= Right.USE:
        ways.append(PanelRecord.public.is_(True))
    return or_(*ways)


def _panel_ids(condition: Condition) -> Select[str]:
    return select(PanelRecord.id).where(condition).correlate(None)


def _version_ids(condition: Condition) -> Select[str]:
    of_panels = PanelVersion.panel_id.in_(_panel_ids(condition))
    return select(PanelVersion.id).where(of_panels).correlate(None)


def _made_on_a_panel(
    actor: Actor, right: Right, mine: Condition, on: Callable[[Condition], Condition]
) -> Condition:
    """A run or a group is for all who see its panel, unless that is everyone."""
    in_private = on(_panels(actor, min(right, Right.USE)) & ~PanelRecord.public)
    if right <= Right.USE:
        return in_private | (mine & on(_panels(actor, right)))
    return (in_private & on(_panels(actor, Right.OWN))) | (mine & on(_panels(actor, Right.USE)))


def _runs(actor: Actor, right: Right) -> Condition:
    first = _made_on_a_panel(
        actor, right, Run.user_id == actor.id, lambda of: Run.version_id.in_(_version_ids(of))
    )
    if right <= Right.USE:
        first |= Run.public & Run.version_id.in_(_version_ids(_panels(actor, right)))
    # A share link gives out both panels' numbers; deleting the run takes nothing from the second.
    second = _version_ids(_panels(actor, Right.USE if right == Right.USE else Right.SEE))
    return first & (Run.other_version_id.is_(None) | Run.other_version_id.in_(second))


def _groups(actor: Actor, right: Right) -> Condition:
    return _made_on_a_panel(
        actor, right, Group.user_id == actor.id, lambda of: Group.panel_id.in_(_panel_ids(of))
    )


def _shares(actor: Actor, right: Right) -> Condition:
    """A link works while its maker has the right to USE it.

    The owner of either of its panels may also revoke it, even one who cannot see its run.
    """
    mine = (Share.user_id == actor.id) & Share.panel_id.in_(_panel_ids(_panels(actor, Right.USE)))
    if right == Right.USE:
        return mine & _of_run(actor, Right.USE)
    owned = links_to(_panels(actor, Right.OWN) & ~PanelRecord.public)
    return (mine & _of_run(actor, Right.SEE)) | (owned & (Share.user_id != actor.id))


def _of_run(actor: Actor, right: Right) -> Condition:
    runs = select(Run.id).where(_runs(actor, right)).correlate(None)
    return Share.run_id.is_(None) | Share.run_id.in_(runs)


def _drafts(actor: Actor, _: Right) -> Condition:
    editable = Draft.panel_id.in_(_panel_ids(_panels(actor, Right.EDIT)))
    return (Draft.user_id == actor.id) & (Draft.panel_id.is_(None) | editable)


def _entries(actor: Actor, right: Right) -> Condition:
    """The catalogue's are for everyone to use, and are removed through the catalogue."""
    mine, fetched = LibraryEntry.user_id == actor.id, LibraryEntry.dataset.is_not(None)
    return mine | fetched if right <= Right.USE else mine & ~fetched


_RULES: Mapping[type[Any], Callable[[Actor, Right], Condition]] = {
    PanelRecord: _panels,
    Run: _runs,
    Group: _groups,
    Share: _shares,
    Draft: _drafts,
    LibraryEntry: _entries,
    ApiToken: lambda actor, _: ApiToken.user_id == actor.id,
    Notice: lambda actor, _: Notice.user_id == actor.id,
}
