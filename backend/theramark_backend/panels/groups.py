"""Saved groups of a panel's cell lines."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark_backend.accounts.access import Actor, allowed
from theramark_backend.db.tables import Group, PanelRecord


def groups_of(session: Session, actor: Actor, panel: PanelRecord) -> list[Group]:
    seen = select(Group).filter_by(panel_id=panel.id).where(allowed(Group, actor))
    return list(session.scalars(seen.order_by(Group.name)))
