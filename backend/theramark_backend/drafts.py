"""Drafts: files are added, read by a worker and corrected; nothing else changes until saving."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark.panel import Direction
from theramark.readers.source import ReadOptions, Role
from theramark_backend.access import Actor, allowed
from theramark_backend.draft_states import (
    History,
    State,
    default_name,
    direction_of,
    preview_of,
    read_again,
    store,
    take_step,
)
from theramark_backend.later_changes import Base, catch_up, catch_up_all, take_saved
from theramark_backend.models import Draft, LibraryEntry, PanelRecord, Purpose
from theramark_backend.recipes import MAX_FILES, InputFile, Recipe, Replacement
from theramark_backend.services import Services, find

ROLES: Mapping[Purpose, tuple[Role, ...]] = {
    "panel": ("response", "layer", "samples", "drugs", "features"),
    "library": ("layer", "samples", "drugs", "features", "gene_sets"),
}


def create_draft(
    services: Services,
    actor: Actor,
    purpose: Purpose,
    panel_id: str | None,
    *,
    resume: bool = False,
) -> str:
    """An empty draft, or one that starts from a panel's latest version.

    With `resume`, the actor's last draft of that panel is taken up again, if there is one.
    """
    with services.writing() as session:
        if panel_id is None:
            recipe = Recipe().model_dump(mode="json")
            draft = Draft(user_id=actor.id, purpose=purpose, name="", recipe=recipe)
            session.add(draft)
        else:
            panel = find(session, PanelRecord, panel_id, lock=True)
            begun = draft_of(session, actor, panel_id) if resume else None
            draft = begun or _start_from(session, actor, panel)
    if panel_id is not None:
        # A draft that was stored without a base has not followed its panel yet.
        catch_up_all(services, panel_id)
    return draft.id


def discard(services: Services, draft_id: str) -> None:
    with services.writing() as session:
        session.execute(delete(Draft).filter_by(id=draft_id))


def unfinished_drafts(session: Session, actor: Actor, purpose: Purpose) -> list[Draft]:
    started = select(Draft).filter_by(purpose=purpose).where(Draft.job.has(), allowed(Draft, actor))
    return list(session.scalars(started.order_by(Draft.created_at.desc())))


def draft_of(session: Session, actor: Actor, panel_id: str) -> Draft | None:
    """The actor's last draft that changes or copies the panel."""
    for draft in unfinished_drafts(session, actor, "panel"):
        if panel_id in (draft.panel_id, (draft.base or {}).get("panel_id")):
            return draft
    return None


def change_draft(
    services: Services, draft_id: str, name: str | None, higher_is: Direction | None
) -> None:
    with _locked(services, draft_id) as (session, draft):
        draft.name = name or draft.name
        if higher_is:
            state = State(higher_is=higher_is, recipe=State.of(draft).recipe)
            take_step(session, draft, state, f"set a higher response to mean more {higher_is}")


def add_file(services: Services, draft_id: str, file: InputFile, replaces: str | None) -> None:
    """Add a file. A new response takes the old one's place, as does a file that `replaces` one."""
    with _locked(services, draft_id) as (session, draft):
        if file.role not in ROLES[draft.purpose]:
            raise InputError(f"A {file.role} file does not belong here.")
        state = State.of(draft)
        recipe = state.recipe
        old = [recipe.file(replaces)] if replaces else []
        if old and old[0].role != file.role:
            raise InputError(f"{old[0].filename} is no {file.role} file. Add the new one instead.")
        if old := recipe.with_role("response") if file.role == "response" else old:
            _replace(draft, state, old[0], file)
            take_step(session, draft, state, f"replaced {old[0].filename} with {file.filename}")
        elif len(recipe.files) >= MAX_FILES:
            raise InputError(f"A panel takes at most {MAX_FILES} files. Remove one first.")
        else:
            file.name = recipe.unused_name(file, file.name)
            recipe.files.append(file)
            take_step(session, draft, state, f"added {file.filename}")


def attach_entry(services: Services, draft_id: str, entry: LibraryEntry) -> None:
    fields = InputFile.model_validate(entry.file).model_dump(exclude={"id", "name", "from_library"})
    add_file(services, draft_id, InputFile(**fields, name=entry.name, from_library=True), None)


def change_file(
    services: Services,
    draft_id: str,
    file_id: str,
    *,
    name: str | None,
    options: ReadOptions | None,
    matches: Mapping[str, str | None],
) -> None:
    with _locked(services, draft_id) as (session, draft):
        state = State.of(draft)
        file = state.recipe.file(file_id)
        if name and state.recipe.unused_name(file, name) != name:
            raise InputError(f'Another file is called "{name}". Choose a different name.')
        replacement = state.recipe.replacements.get(file.id)
        if options is not None and options != file.options:
            if file.role == "response" and _picks_other_numbers(file, options):
                state.higher_is = None
                if replacement:
                    replacement.higher_is = None
            if replacement:
                replacement.kept, replacement.dropped = [], []
        file.name = name or file.name
        file.options = options or file.options
        file.matches |= matches
        take_step(session, draft, state, f"corrected {file.filename}")


def remove_file(services: Services, draft_id: str, file_id: str) -> None:
    with _locked(services, draft_id) as (session, draft):
        state = State.of(draft)
        file = state.recipe.file(file_id)
        state.recipe.remove(file)
        if file.role == "response":
            state.higher_is = None
        take_step(session, draft, state, f"removed {file.filename}")


def undo(services: Services, draft_id: str) -> None:
    with _locked(services, draft_id) as (session, draft):
        history = History.of(draft)
        if not history.steps:
            raise InputError("This draft has no change left to undo.")
        store(session, draft, history.steps.pop().before)
        history.store(draft)


def give_way(services: Services, draft_id: str) -> None:
    with _locked(services, draft_id) as (session, draft):
        take_saved(session, draft)


def fetch_ccle(services: Services, draft_id: str) -> None:
    with _locked(services, draft_id) as (session, draft):
        if State.of(draft).recipe.files or draft.purpose != "panel":
            raise InputError("CCLE can only be fetched into a new, empty panel.")
        draft.name = "CCLE"
        store(session, draft, State(higher_is=None, recipe=Recipe(fetch_ccle=True)))


@contextmanager
def _locked(services: Services, draft_id: str) -> Iterator[tuple[Session, Draft]]:
    with services.writing() as session:
        draft = find(session, Draft, draft_id, lock=True)
        catch_up(session, draft)
        yield session, draft
    services.wake_workers()


def _start_from(session: Session, actor: Actor, panel: PanelRecord) -> Draft:
    if not Recipe.model_validate(panel.latest.recipe).files:
        raise InputError("The simulated panel has no files to change. Make a new panel.")
    draft = Draft(
        user_id=actor.id,
        purpose="panel",
        panel_id=panel.id,
        name=panel.name,
        higher_is=panel.latest.higher_is,
        recipe=panel.latest.recipe,
        base=Base.at(panel, panel.latest.number, panel.name).model_dump(),
    )
    if panel.public and actor.has_account:
        # Everyone sees that panel, so the changes go into a private copy.
        draft.panel_id, draft.name = None, f"Copy of {panel.name}"
    session.add(draft)
    read_again(session, draft)
    return draft


def _replace(draft: Draft, state: State, old: InputFile, new: InputFile) -> None:
    """The new file gets all that was set for the old. A worker then checks that against it."""
    recipe, preview = state.recipe, preview_of(draft)
    recipe.files[recipe.files.index(old)] = new
    was_rejected = preview is not None and preview.files[old.id].error is not None
    named_after_rejected = was_rejected and old.name == default_name(old.filename)
    new.name = recipe.unused_name(new, new.name) if named_after_rejected else old.name
    new.id, new.options, new.matches = old.id, old.options, old.matches
    pending = recipe.replacements.get(old.id, Replacement())
    # After a wrong pick, the corrections are still those of the file before it.
    replacement = recipe.replacements[new.id] = Replacement(earlier=pending.earlier or old)
    if new.role == "response":
        replacement.higher_is = direction_of(draft, preview)[0] or pending.higher_is
        state.higher_is = None


def _picks_other_numbers(file: InputFile, options: ReadOptions) -> bool:
    picks = {"sheet", "layout", "value_column"}
    return options.model_dump(include=picks) != file.options.model_dump(include=picks)
