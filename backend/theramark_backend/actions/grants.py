"""Colleagues' rights to a panel."""

from typing import Literal

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark.wording import counted, quoted
from theramark_backend.accounts.access import Actor, Right, allowed
from theramark_backend.actions.consent import Action, Consent, Scope, asking_first
from theramark_backend.actions.removal import end_links_quoting
from theramark_backend.db.queries import or_not_found
from theramark_backend.db.tables import Draft, Grant, GrantRole, PanelRecord, Share, User

# A guest is anyone but its owner on a public panel.
Role = Literal["owner", "guest"] | GrantRole


def role_of(session: Session, actor: Actor, panel: PanelRecord) -> Role:
    if panel.user_id == actor.id:
        return "owner"
    granted = session.get(Grant, (panel.id, actor.id))
    return granted.role if granted else "guest"


def grants_of(session: Session, panel: PanelRecord) -> list[Grant]:
    grants = session.scalars(select(Grant).filter_by(panel_id=panel.id))
    return sorted(grants, key=lambda grant: grant.user.name)


def grant(
    session: Session, consent: Consent, panel: PanelRecord, user: User, role: GrantRole
) -> Grant:
    if panel.public:
        raise InputError("Everyone can use this public panel already.")
    if user.id == panel.user_id:
        raise InputError("You own this panel. Name a colleague.")
    what = f"{'an' if role == 'editor' else 'a'} {role} of {quoted(panel.name)}"
    action = Action(f"Make {user.name} {what}?", f"made you {what}", Scope([panel.id]))
    with asking_first(session, consent, action):
        granted = session.merge(Grant(panel_id=panel.id, user_id=user.id, role=role))
        _end_what_was_lost(session, user)
    return granted


def withdraw(session: Session, consent: Consent, panel: PanelRecord, user: User) -> None:
    granted = or_not_found(session.get(Grant, (panel.id, user.id)))
    name, scope = quoted(panel.name), Scope([panel.id])
    action = Action(f"Remove {user.name} from {name}?", f"removed you from {name}", scope)
    with asking_first(session, consent, action):
        session.delete(granted)
        _end_what_was_lost(session, user)


def hand_over(session: Session, leaver: User, heir: User, consent: Consent) -> int:
    """Make `heir` the owner of all the leaver's panels, and say how many those are."""
    if heir.id == leaver.id or heir.disabled:
        raise InputError(f'"{heir.name}" cannot take these panels. Name another, enabled user.')
    panels = session.scalars(select(PanelRecord).filter_by(user_id=leaver.id)).all()
    what = f"{counted(len(panels), 'panel')} from {leaver.name} to {heir.name}"
    action = Action(f"Hand {what}?", f"handed {what}", Scope([panel.id for panel in panels]))
    with asking_first(session, consent, action):
        for panel in panels:
            panel.user_id = heir.id
            end_links_quoting(session, panel)
            session.execute(delete(Grant).filter_by(panel_id=panel.id, user_id=heir.id))
        _end_what_was_lost(session, leaver)
    return len(panels)


def _end_what_was_lost(session: Session, user: User) -> None:
    """Links and drafts are out of reach already. Deleted, they cannot return with a new grant."""
    session.flush()
    for model in (Share, Draft):
        lost = ~allowed(model, Actor.of(user), Right.USE)
        session.execute(delete(model).where(model.user_id == user.id, lost))
