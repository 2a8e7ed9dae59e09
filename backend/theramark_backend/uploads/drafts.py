"""Drafts: files are added, read by a worker and corrected; nothing else changes until saving."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import ValidationError
from sqlalchemy import delete
from sqlalchemy.orm import Session

from theramark.errors import Answer, InputError
from theramark.panel import Direction
from theramark.readers.source import ReadOptions, Role
from theramark.wording import quoted
from theramark_backend.accounts.access import Actor, visible
from theramark_backend.db.queries import find
from theramark_backend.db.tables import Draft, PanelRecord, Purpose
from theramark_backend.services import Services
from theramark_backend.uploads import draft_edits
from theramark_backend.uploads.draft_states import (
    History,
    PanelState,
    default_name,
    read_again,
    record_edit,
    store,
)
from theramark_backend.uploads.draft_sync import BaseVersion, catch_up, catch_up_all, take_saved
from theramark_backend.uploads.manifest import UPLOAD_FIELDS, InputFile, Recipe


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
    """Newest first."""
    return visible(session, actor, Draft, Draft.purpose == purpose, Draft.job.has())[::-1]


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
            state = PanelState(higher_is=higher_is, recipe=PanelState.of(draft).recipe)
            record_edit(session, draft, state, f"set a higher response to mean more {higher_is}")


def add_file(services: Services, draft_id: str, file: InputFile, replaces: str | None) -> None:
    """Add a file. A new response takes the old one's place, as does a file that `replaces` one."""
    with _locked(services, draft_id) as (session, draft):
        state = PanelState.of(draft)
        old = draft_edits.put_file(session, draft, state, file, replaces)
        did = f"replaced {old.filename} with {file.filename}" if old else f"added {file.filename}"
        record_edit(session, draft, state, did)


def change_file(
    services: Services,
    draft_id: str,
    file_id: str,
    *,
    name: str | None,
    options: ReadOptions | None,
    matches: Mapping[str, str | None],
    answer: Answer | None = None,
) -> None:
    """`options` replace the file's own, and an `answer` sets one among them."""
    with _locked(services, draft_id) as (session, draft):
        state = PanelState.of(draft)
        file = state.recipe.file(file_id)
        if name and state.recipe.unused_name(file, name) != name:
            raise InputError(f'Another file is called "{name}". Choose a different name.')
        if answer:
            options = _with_answer(options or file.options, answer)
        if options is not None and options != file.options:
            draft_edits.set_options(state, file, options)
        file.name = name or file.name
        draft_edits.set_matches(state.recipe, file, matches)
        did = f"corrected {file.filename}"
        if answer:
            did = f"answered {quoted(answer.label)} for {file.filename}"
        elif len(matches) == 1:
            ((line, match),) = matches.items()
            did = f"matched {line} to {match or 'no line'}"
        record_edit(session, draft, state, did)


def move_file(services: Services, draft_id: str, file_id: str, role: Role) -> None:
    """As if the file were removed, and uploaded again in another role."""
    with _locked(services, draft_id) as (session, draft):
        state = PanelState.of(draft)
        file = state.recipe.file(file_id)
        if role == file.role:
            return
        draft_edits.withdraw_file(state, file)
        # Under a new id, so that a colleague's draft sees one file go and another come.
        upload = file.model_dump(include=set(UPLOAD_FIELDS))
        moved = InputFile(role=role, name=default_name(file.filename), **upload)
        moved.options = ReadOptions(sheet=file.options.sheet)
        old = draft_edits.put_file(session, draft, state, moved, None)
        did = f"moved {file.filename} to {draft_edits.ROLE_TITLES[role]}"
        record_edit(session, draft, state, f"{did}, in place of {old.filename}" if old else did)


def remove_file(services: Services, draft_id: str, file_id: str) -> None:
    with _locked(services, draft_id) as (session, draft):
        state = PanelState.of(draft)
        file = state.recipe.file(file_id)
        draft_edits.take_out(state, file)
        state.recipe.declines_genes |= file.role == "genes"
        record_edit(session, draft, state, f"removed {file.filename}")


def undo(services: Services, draft_id: str) -> None:
    with _locked(services, draft_id) as (session, draft):
        history = History.of(draft)
        if not history.steps:
            raise InputError("This draft has no change left to undo.")
        store(session, draft, history.steps.pop().before)
        history.store(draft)


def take_saved_changes(services: Services, draft_id: str) -> None:
    with _locked(services, draft_id) as (session, draft):
        take_saved(session, draft)


def fetch_ccle(services: Services, draft_id: str) -> None:
    with _locked(services, draft_id) as (session, draft):
        if PanelState.of(draft).recipe.files or draft.purpose != "panel":
            raise InputError("CCLE can only be fetched into a new, empty panel.")
        draft.name = "CCLE"
        recipe = Recipe(fetch_ccle=True)
        draft_edits.add_gene_tables(session, draft, recipe)
        store(session, draft, PanelState(higher_is=None, recipe=recipe))


@contextmanager
def _locked(services: Services, draft_id: str) -> Iterator[tuple[Session, Draft]]:
    with services.writing() as session:
        draft = find(session, Draft, draft_id, lock=True)
        catch_up(session, draft)
        yield session, draft
    services.wake_workers()


def _start_from(session: Session, actor: Actor, panel: PanelRecord) -> Draft:
    if not Recipe.of(panel.latest).files:
        raise InputError("The simulated panel has no files to change. Make a new panel.")
    draft = Draft(
        user_id=actor.id,
        purpose="panel",
        panel_id=panel.id,
        name=panel.name,
        higher_is=panel.latest.higher_is,
        recipe=panel.latest.recipe,
        base=BaseVersion.at(panel, panel.latest.number, panel.name).model_dump(),
    )
    if panel.public and actor.has_account:
        # Everyone sees that panel, so the changes go into a private copy.
        draft.panel_id, draft.name = None, f"Copy of {panel.name}"
    session.add(draft)
    read_again(session, draft)
    return draft


def _with_answer(options: ReadOptions, answer: Answer) -> ReadOptions:
    try:
        return ReadOptions.model_validate(options.model_dump() | {answer.option: answer.value})
    except ValidationError as error:
        why = error.errors()[0]["msg"]
        raise InputError(f"The read option {quoted(answer.option)}: {why}.") from error
