"""Drafts: files are added, read by a worker and corrected; nothing else changes until saving."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from pydantic import ValidationError
from sqlalchemy import delete
from sqlalchemy.orm import Session

from theramark.errors import Answer, InputError
from theramark.panel import Direction
from theramark.readers.source import ReadOptions, Role
from theramark.validation import fault_text
from theramark.wording import quoted
from theramark_backend.accounts.access import Actor, visible
from theramark_backend.db.queries import find
from theramark_backend.db.tables import Draft, PanelRecord, Purpose
from theramark_backend.services import Services
from theramark_backend.storage.files import hash_in
from theramark_backend.uploads.draft_states import (
    History,
    PanelState,
    default_name,
    direction_of,
    preview_of,
    read_again,
    record_edit,
    store,
)
from theramark_backend.uploads.library import file_of, library_entries
from theramark_backend.uploads.manifest import (
    MAX_FILES,
    PLATE_CHOICES,
    UPLOAD_FIELDS,
    InputFile,
    Recipe,
    Replacement,
)
from theramark_backend.uploads.merging import BaseVersion, catch_up, catch_up_all, take_saved
from theramark_backend.uploads.pathways import score_from
from theramark_backend.uploads.plate_maps import put_in_place

ROLE_TITLES: Mapping[Role, str] = {
    "response": "the drug responses",
    "layer": "the layers",
    "samples": "the cell-line tables",
    "drugs": "the drug tables",
    "features": "the antibody tables",
    "genes": "the gene tables",
    "gene_sets": "the gene sets",
    "plate_map": "the plate maps",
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
    with editing(services, draft_id) as (session, draft, state):
        draft.name = name or draft.name
        if higher_is:
            state.higher_is = higher_is
            record_edit(session, draft, state, f"set a higher response to mean more {higher_is}")


def add_file(services: Services, draft_id: str, file: InputFile, replaces: str | None) -> None:
    """Add a file. A new response takes the old one's place, as does a file that `replaces` one."""
    with editing(services, draft_id) as (session, draft, state):
        old = _put_file(session, draft, state, file, replaces)
        did = f"replaced {old.filename} with {file.filename}" if old else f"added {file.filename}"
        if file.source_id and not old:
            did = score_from(draft, state.recipe, file, file.source_id)
        record_edit(session, draft, state, did)


def extend_response(services: Services, draft_id: str, old: InputFile, whole: InputFile) -> None:
    """`whole` holds the response `old` and more files."""
    with editing(services, draft_id) as (session, draft, state):
        if state.recipe.file(old.id).original != old.original:
            raise InputError("The response was changed during this upload. Add the files again.")
        whole.grew_from = [*old.grew_from, hash_in(old.original)]
        whole.restricted_by = old.restricted_by
        _put_file(session, draft, state, whole, old.id)
        record_edit(session, draft, state, f"added plates to {old.filename}")


def save_drawn_map(
    services: Services, draft_id: str, file: InputFile, replaces: str | None
) -> None:
    """A drawing is saved even if the map that it began from has gone, and saved only once."""
    with editing(services, draft_id) as (session, draft, state):
        maps = state.recipe.plate_maps
        if old := next((m for m in maps if m.id == replaces or m.original == file.original), None):
            put_in_place(state.recipe, old, file)
        else:
            _put_file(session, draft, state, file, None)
        record_edit(session, draft, state, f"{'changed' if old else 'drew'} the plate map")


def add_screen(services: Services, draft_id: str, layer: InputFile, *tables: InputFile) -> None:
    """Add a layer with those of its tables that the draft lacks, as one step to undo."""
    with editing(services, draft_id) as (session, draft, state):
        if draft.purpose != "panel":
            raise InputError(
                "A panel's screen can be a layer of another panel. Start one under Panels."
            )
        present = {(file.role, file.original) for file in state.recipe.files}
        for file in (layer, *(t for t in tables if (t.role, t.original) not in present)):
            _put_file(session, draft, state, file, None)
        record_edit(session, draft, state, f"added {layer.name} as a layer")


def change_file(
    services: Services,
    draft_id: str,
    file_id: str,
    *,
    name: str | None,
    options: ReadOptions | None,
    matches: Mapping[str, str | None],
    answer: Answer | None = None,
    source_id: str | None = None,
) -> None:
    """`options` replace the file's own, and an `answer` sets one among them.

    What was decided about plates and wells stays, unless `options` names it.
    """
    with editing(services, draft_id) as (session, draft, state):
        file = state.recipe.file(file_id)
        if options is not None:
            unnamed = set(PLATE_CHOICES) - options.model_fields_set
            options = options.model_copy(update={o: getattr(file.options, o) for o in unnamed})
        if name and state.recipe.unused_name(file, name) != name:
            raise InputError(f'Another file is called "{name}". Choose a different name.')
        if answer:
            options = _with_answer(options or file.options, answer)
        if options is not None and options != file.options:
            _set_options(state, file, options)
        file.name = name or file.name
        _set_matches(state.recipe, file, matches)
        did = f"corrected {file.filename}"
        if source_id:
            did = score_from(draft, state.recipe, file, source_id)
        elif answer:
            did = f"answered {quoted(answer.label)} for {file.filename}"
        elif len(matches) == 1:
            ((line, match),) = matches.items()
            did = f"matched {line} to {match or 'no line'}"
        record_edit(session, draft, state, did)


def move_file(services: Services, draft_id: str, file_id: str, role: Role) -> None:
    """As if the file were removed, and uploaded again in another role."""
    with editing(services, draft_id) as (session, draft, state):
        file = state.recipe.file(file_id)
        if role == file.role:
            return
        _withdraw_file(state, file)
        # Under a new id, so that a colleague's draft sees one file go and another come.
        upload = file.model_dump(include=set(UPLOAD_FIELDS))
        moved = InputFile(role=role, name=default_name(file.filename), **upload)
        moved.options = ReadOptions(sheet=file.options.sheet)
        old = _put_file(session, draft, state, moved, None)
        did = f"moved {file.filename} to {ROLE_TITLES[role]}"
        record_edit(session, draft, state, f"{did}, in place of {old.filename}" if old else did)


def remove_file(services: Services, draft_id: str, file_id: str) -> None:
    with editing(services, draft_id) as (session, draft, state):
        file = state.recipe.file(file_id)
        _take_out(state, file)
        state.recipe.declines_genes |= file.role == "genes"
        derived = [other for other in state.recipe.pathways if other.source_id == file.id]
        for other in derived:
            _take_out(state, other)
        also = " and the pathways scored from it" if derived else ""
        record_edit(session, draft, state, f"removed {file.filename}{also}")


def undo(services: Services, draft_id: str) -> None:
    with editing(services, draft_id) as (session, draft, _):
        history = History.of(draft)
        if not history.steps:
            raise InputError("This draft has no change left to undo.")
        store(session, draft, history.steps.pop().before)
        history.store(draft)


def take_saved_changes(services: Services, draft_id: str) -> None:
    with editing(services, draft_id) as (session, draft, _):
        take_saved(session, draft)


@contextmanager
def editing(services: Services, draft_id: str) -> Iterator[tuple[Session, Draft, PanelState]]:
    """The draft, caught up with its panel, and a copy of its state to change."""
    with services.writing() as session:
        draft = find(session, Draft, draft_id, lock=True)
        catch_up(session, draft)
        yield session, draft, PanelState.of(draft)
    services.wake_workers()


def _start_from(session: Session, actor: Actor, panel: PanelRecord) -> Draft:
    if not Recipe.of(panel.latest).files:
        raise InputError("The simulated panel has no files to change. Make a new panel.")
    draft = Draft(
        user_id=actor.id,
        purpose="panel",
        panel_id=panel.id,
        name=panel.name,
        higher_is=panel.latest.higher_is if Recipe.of(panel.latest).response else None,
        recipe=panel.latest.recipe,
        base=BaseVersion.at(panel, panel.latest.number, panel.name).model_dump(),
    )
    if panel.public:
        # Everyone sees that panel, so the changes go into a private copy.
        draft.panel_id, draft.name = None, f"Copy of {panel.name}"
        recipe = Recipe.of(panel.latest)
        if recipe.response and not panel.redistributable:
            recipe.response.restricted_by = panel.name
            draft.recipe = recipe.model_dump(mode="json")
    session.add(draft)
    read_again(session, draft)
    return draft


def _with_answer(options: ReadOptions, answer: Answer) -> ReadOptions:
    try:
        return ReadOptions.model_validate(options.model_dump() | {answer.option: answer.value})
    except ValidationError as error:
        option = f"The read option {quoted(answer.option)}"
        raise InputError(fault_text(option, error.errors()[0])) from error


def _put_file(
    session: Session, draft: Draft, state: PanelState, file: InputFile, replaces: str | None
) -> InputFile | None:
    """Put a file into the state. Gives the one whose place it took, if any."""
    if file.role == "response" and draft.purpose == "library":
        raise InputError("Drug responses belong in a panel. Start one under Panels.")
    recipe = state.recipe
    old = recipe.file(replaces) if replaces else None
    if old and old.role != file.role:
        raise InputError(f"{old.filename} is no {file.role} file. Add the new one instead.")
    if file.role == "response":
        old = recipe.response
    if old:
        _replace(draft, state, old, file)
    elif len(recipe.files) >= MAX_FILES:
        raise InputError(f"A panel takes at most {MAX_FILES} files. Remove one first.")
    else:
        recipe.add(file)
        if file.role == "response" and any(each.drawn for each in recipe.files):
            _recall_removed_plates(draft, recipe, file)
    if file.role == "layer":
        _add_gene_tables(session, draft, recipe)
    return old


def _recall_removed_plates(draft: Draft, recipe: Recipe, response: InputFile) -> None:
    """The map was drawn for those, so a worker checks whether these are the same."""
    responses = (step.before.recipe.response for step in reversed(History.of(draft).steps))
    if removed := next(filter(None, responses), None):
        recipe.replacements[response.id] = Replacement(earlier=removed)


def _add_gene_tables(session: Session, draft: Draft, recipe: Recipe) -> None:
    """Copy the library's gene tables into the panel, so that its runs can be repeated alone."""
    if draft.purpose == "panel" and not (recipe.declines_genes or recipe.with_role("genes")):
        tables = library_entries(session, Actor(draft.user_id), "genes")
        for entry in tables[: MAX_FILES - len(recipe.files)]:
            recipe.add(file_of(entry))


def _take_out(state: PanelState, file: InputFile) -> None:
    state.recipe.remove(file)
    if file.role == "response":
        state.higher_is = None


def _withdraw_file(state: PanelState, file: InputFile) -> None:
    """Take out a file that was picked by mistake. One that it had just replaced returns."""
    replacement, at = state.recipe.replacements.get(file.id), state.recipe.files.index(file)
    _take_out(state, file)
    if replacement and replacement.earlier:
        state.recipe.files.insert(at, replacement.earlier)
        if file.role == "response":
            state.higher_is = replacement.higher_is


def _set_options(state: PanelState, file: InputFile, options: ReadOptions) -> None:
    replacement = state.recipe.replacements.get(file.id)
    picks = ("sheet", "layout", "value_column")
    has_other_numbers = any(getattr(options, p) != getattr(file.options, p) for p in picks)
    if file.role == "response" and has_other_numbers:
        state.higher_is = None
        if replacement:
            replacement.higher_is = None
    if replacement:
        replacement.kept, replacement.dropped = [], []
    file.options = options


def _set_matches(recipe: Recipe, file: InputFile, matches: Mapping[str, str | None]) -> None:
    """An answer for the whole panel takes the place of that line's matches in single files."""
    if file.role == "response":
        for other in recipe.matched.values():
            other.matches = {line: n for line, n in other.matches.items() if line not in matches}
    file.matches |= matches


def _replace(draft: Draft, state: PanelState, old: InputFile, new: InputFile) -> None:
    """The new file gets all that was set for the old. A worker then checks that against it."""
    recipe, preview = state.recipe, preview_of(draft)
    recipe.files[recipe.files.index(old)] = new
    was_rejected = preview is not None and preview.files[old.id].error is not None
    named_after_rejected = was_rejected and old.name == default_name(old.filename)
    new.name = recipe.unused_name(new, new.name) if named_after_rejected else old.name
    new.id, new.options, new.matches = old.id, old.options, old.matches
    new.source_id = old.source_id
    pending = recipe.replacements.get(old.id, Replacement())
    # After a wrong pick, the corrections are still those of the file before it.
    replacement = recipe.replacements[new.id] = Replacement(earlier=pending.earlier or old)
    if new.role == "response":
        replacement.higher_is = direction_of(draft, preview)[0] or pending.higher_is
        state.higher_is = None
