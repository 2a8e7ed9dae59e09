"""Keeps a draft in step with what is saved to its panel after it was started.

Each new version is merged into the panel's other drafts. Where both changed the same thing the
draft keeps its own, and saving it has to be agreed to.
"""

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark.wording import quoted
from theramark_backend.db.tables import Draft, PanelRecord
from theramark_backend.services import Services
from theramark_backend.uploads import merging
from theramark_backend.uploads.draft_states import (
    PanelState,
    change_every_state,
    direction_of,
    preview_of,
    record_edit,
)


class BaseVersion(BaseModel):
    """The panel's version and name when a draft was started, and those last merged into it."""

    panel_id: str
    version: int
    name: str | None
    merged_version: int
    merged_name: str | None

    @classmethod
    def at(cls, panel: PanelRecord, version: int, name: str | None) -> "BaseVersion":
        return cls(
            panel_id=panel.id, version=version, name=name, merged_version=version, merged_name=name
        )


class LaterChanges(BaseModel):
    """What was saved to the panel since the draft was started, in words."""

    merged: list[str] = []
    # The draft differs in these, and would overwrite them.
    conflicts: list[str] = []


def later_changes(draft: Draft) -> LaterChanges:
    if (panel := draft.panel) is None:
        return LaterChanges()
    base, later = _base_of(draft, panel), LaterChanges()
    start, latest = _state_at(panel, base.version), PanelState.of(panel.latest)
    conflicts = merging.missing_from(_as_saved(draft, panel), start, latest)
    for change in merging.changes(start, latest):
        words = merging.described(change, start, latest)
        (later.conflicts if change in conflicts else later.merged).append(words)
    if draft.name not in (panel.name, base.merged_name) and panel.name != base.name:
        later.conflicts.append(f"The panel was named {quoted(panel.name)}")
    elif base.name not in (None, panel.name):
        later.merged.append(f"The panel was named {quoted(panel.name)}")
    return later


def catch_up(session: Session, draft: Draft) -> None:
    """Merge in whatever is not yet, also into the states that Undo leads back to."""
    if (panel := draft.panel) is None:
        return
    base = _base_of(draft, panel)
    if base.merged_version != panel.latest.number:
        before, after = _state_at(panel, base.merged_version), PanelState.of(panel.latest)
        change_every_state(session, draft, lambda state: merging.merge(state, before, after))
    if draft.name == base.merged_name:
        draft.name = panel.name
    base.merged_version, base.merged_name = panel.latest.number, panel.name
    draft.base = base.model_dump()


def catch_up_all(services: Services, panel_id: str) -> None:
    """Each draft in a transaction of its own, which holds no lock on the panel."""
    with services.reading() as session:
        ids = session.scalars(select(Draft.id).filter_by(panel_id=panel_id)).all()
    for draft_id in ids:
        with services.writing() as session:
            if draft := session.get(Draft, draft_id, with_for_update=True):
                catch_up(session, draft)
    services.wake_workers()


def take_saved(session: Session, draft: Draft) -> None:
    """Settle each conflict in favour of the panel as it is saved."""
    if (panel := draft.panel) is None:
        return
    base, state = _base_of(draft, panel), PanelState.of(draft)
    start, latest = _state_at(panel, base.version), PanelState.of(panel.latest)
    merging.adopt(state, latest, merging.missing_from(_as_saved(draft, panel), start, latest))
    record_edit(session, draft, state, "took the saved changes")
    if base.name != panel.name:
        draft.name = panel.name


def _base_of(draft: Draft, panel: PanelRecord) -> BaseVersion:
    if draft.base is not None:
        return BaseVersion.model_validate(draft.base)
    # Stored without a base. Its version follows from the dates, but no earlier name is kept.
    older = [version.number for version in panel.versions if version.created_at <= draft.created_at]
    name = panel.name if draft.name == panel.name else None
    return BaseVersion.at(panel, max(older, default=1), name)


def _state_at(panel: PanelRecord, number: int) -> PanelState:
    return PanelState.of(panel.version(number))


def _as_saved(draft: Draft, panel: PanelRecord) -> PanelState:
    """The draft once it has caught up, with the direction that saving would give it."""
    state = PanelState.of(draft)
    state.higher_is, _ = direction_of(draft, preview_of(draft))
    merged = _state_at(panel, _base_of(draft, panel).merged_version)
    merging.merge(state, merged, PanelState.of(panel.latest))
    return state
