"""Keeps a draft in step with what is saved to its panel after it was started.

Each new version is merged into the panel's other drafts, part by part. Where both changed the same
part the draft keeps its own, and saving it has to be agreed to.
"""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark.readers.source import ReadOptions
from theramark.wording import listed, quoted
from theramark_backend.db.tables import Draft, PanelRecord
from theramark_backend.services import Services
from theramark_backend.uploads.draft_states import (
    PanelState,
    change_every_state,
    direction_of,
    preview_of,
    record_edit,
)
from theramark_backend.uploads.manifest import UPLOAD_FIELDS, InputFile

# These options choose a response's numbers, so its direction holds only together with them.
_VALUE_OPTIONS = ("sheet", "layout", "value_column", "summary")
_RESPONSE = "response"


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
    conflicts = missing_from(_as_saved(draft, panel), start, latest)
    for change in changes(start, latest):
        words = _described(change, start, latest)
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
        change_every_state(session, draft, lambda state: merge(state, before, after))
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
    adopt(state, latest, missing_from(_as_saved(draft, panel), start, latest))
    record_edit(session, draft, state, "took the saved changes")
    if base.name != panel.name:
        draft.name = panel.name


@dataclass(frozen=True)
class Part:
    """One aspect of a file, which is merged on its own. `key` names an option or a cell line."""

    aspect: Literal["numbers", "name", "option", "match", "source"]
    key: str = ""


Parts = dict[Part, object]
_NUMBERS = Part("numbers")


@dataclass(frozen=True)
class Change:
    """`slot` is a file's place in the panel. Without a `part`, the file was added or removed."""

    slot: str
    part: Part | None = None

    def value_in(self, state: PanelState) -> object:
        parts = _parts(state, self.slot)
        if self.part is None or parts is None:
            return parts
        return parts.get(self.part, "not set")


def changes(before: PanelState, after: PanelState) -> list[Change]:
    found = []
    for slot in _slots(before) | _slots(after):
        old, new = _parts(before, slot), _parts(after, slot)
        if old is None or new is None:
            found.append(Change(slot))
        else:
            found += [Change(slot, part) for part in old | new]
    return [change for change in found if change.value_in(before) != change.value_in(after)]


def merge(mine: PanelState, before: PanelState, after: PanelState) -> None:
    """Give `mine` each change from `before` to `after`, unless it changed the same part."""
    untouched = [c for c in changes(before, after) if c.value_in(mine) == c.value_in(before)]
    adopt(mine, after, untouched)


def missing_from(mine: PanelState, before: PanelState, after: PanelState) -> list[Change]:
    """The changes that saving `mine` would overwrite."""
    return [c for c in changes(before, after) if c.value_in(mine) != c.value_in(after)]


def adopt(mine: PanelState, theirs: PanelState, wanted: list[Change]) -> None:
    for change in wanted:
        own, other = _slots(mine).get(change.slot), _slots(theirs).get(change.slot)
        if own and other and change.part:
            _copy_part(own, other, change.part)
        else:
            _copy_file(mine, theirs, own, other)
        if own and change.part == _NUMBERS:
            mine.recipe.replacements.pop(own.id, None)
        if change.slot == _RESPONSE and (own is None or change.part in (None, _NUMBERS)):
            mine.higher_is = theirs.higher_is
    _settle_names(mine, theirs)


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
    merge(state, merged, PanelState.of(panel.latest))
    return state


def _described(change: Change, before: PanelState, after: PanelState) -> str:
    old, new = _slots(before).get(change.slot), _slots(after).get(change.slot)
    if old is None or new is None or change.part is None:
        file = new or old
        assert file is not None
        return f"{file.filename} was {'added' if new else 'removed'}"
    key = change.part.key
    match change.part.aspect:
        case "name":
            return f"{quoted(old.name)} was renamed {quoted(new.name)}"
        case "source":
            return f"The pathways {quoted(new.name)} were scored from another layer"
        case "option":
            return _option_set(new, key)
        case "match":
            where = "" if change.slot == _RESPONSE else f"In {new.filename}, "
            return f"{where}{key} was matched to {new.matches.get(key) or 'no line'}"
    if old.original != new.original or old.filename != new.filename:
        return f"{old.filename} was replaced with {new.filename}"
    for pick in _VALUE_OPTIONS:
        if getattr(old.options, pick) != getattr(new.options, pick):
            return _option_set(new, pick)
    if change.slot == _RESPONSE and before.higher_is != after.higher_is:
        return f"A higher response was set to mean more {after.higher_is}"
    return f"{new.filename} was uploaded again"


def _option_set(file: InputFile, option: str) -> str:
    title, value = ReadOptions.model_fields[option].title, getattr(file.options, option)
    words = (listed(value) or "none") if isinstance(value, tuple) else value
    return f"{title} of {file.filename} was set to {'Detect' if value is None else words}"


def _slots(state: PanelState) -> dict[str, InputFile]:
    """A panel has one response, whichever file that is. Any other file is known by its id."""
    return {_RESPONSE if f.role == "response" else f.id: f for f in state.recipe.files}


def _parts(state: PanelState, slot: str) -> Parts | None:
    if (file := _slots(state).get(slot)) is None:
        return None
    options = file.options.model_dump(exclude_none=True)
    numbers = [getattr(file, field) for field in UPLOAD_FIELDS]
    numbers += [options.pop(pick, None) for pick in _VALUE_OPTIONS]
    numbers.append(state.higher_is if slot == _RESPONSE else None)
    return (
        {_NUMBERS: numbers, Part("name"): file.name, Part("source"): file.source_id}
        | {Part("option", option): value for option, value in options.items()}
        | {Part("match", line): match for line, match in file.matches.items()}
    )


def _copy_part(own: InputFile, other: InputFile, part: Part) -> None:
    options: tuple[str, ...] = ()
    match part.aspect:
        case "numbers":
            options = _VALUE_OPTIONS
            for field in UPLOAD_FIELDS:
                setattr(own, field, getattr(other, field))
        case "name":
            own.name = other.name
        case "source":
            own.source_id = other.source_id
        case "option":
            options = (part.key,)
        case "match" if part.key in other.matches:
            own.matches[part.key] = other.matches[part.key]
        case "match":
            own.matches.pop(part.key, None)
    own.options = own.options.model_copy(update={o: getattr(other.options, o) for o in options})


def _copy_file(
    mine: PanelState, theirs: PanelState, own: InputFile | None, other: InputFile | None
) -> None:
    files = mine.recipe.files
    if own:
        mine.recipe.remove(own)
    if other:
        # The same upload, added on both sides, is one file.
        known = {file.id for file in theirs.recipe.files}
        twin = other.model_dump(exclude={"id"})
        twins = {f.id for f in files if f.model_dump(exclude={"id"}) == twin} - known
        files[:] = [file for file in files if file.id not in twins]
        for file in files:
            file.source_id = other.id if file.source_id in twins else file.source_id
        # Of several cell-line tables the earliest wins, so their order is kept.
        later = {file.id for file in theirs.recipe.files[theirs.recipe.files.index(other) :]}
        place = (at for at, file in enumerate(files) if file.id in later or file.id not in known)
        files.insert(next(place, len(files)), other.model_copy(deep=True))


def _settle_names(mine: PanelState, theirs: PanelState) -> None:
    """Where two files have come by one name, the saved one keeps it."""
    saved = {(file.id, file.name) for file in theirs.recipe.files}
    for file in sorted(mine.recipe.files, key=lambda file: (file.id, file.name) in saved):
        file.name = mine.recipe.unused_name(file, file.name)
