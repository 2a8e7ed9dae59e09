"""Turns a draft into a panel, a new version of one, or entries in the library."""

from contextlib import suppress

from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark.panel import Direction
from theramark.wording import quoted
from theramark_backend.actions.consent import Action, Consent, Scope, asking_first
from theramark_backend.db.queries import delete_record, find
from theramark_backend.db.tables import Draft, PanelRecord, PanelVersion
from theramark_backend.jobs.quotas import LimitError, usage_of
from theramark_backend.panels import add_version
from theramark_backend.runs.request import fit_curves
from theramark_backend.services import Services
from theramark_backend.storage.references import names_in
from theramark_backend.uploads.draft_states import direction_of, name_of, preview_of
from theramark_backend.uploads.library import add_to_library
from theramark_backend.uploads.line_matches import remember
from theramark_backend.uploads.manifest import InputFile, Preview, Recipe
from theramark_backend.uploads.merging import catch_up, catch_up_all, later_changes

_NEXT_STEPS = {
    "map": "Draw or add a plate map, which says what each well held.",
    "cell lines": "Name each plate's cell line in the plate map.",
}


def obstacles(draft: Draft) -> list[str]:
    """What must be put right before the draft can be saved."""
    preview = preview_of(draft)
    if preview is None:
        if draft.job is None:
            return ["Add a file of drug responses." if draft.purpose == "panel" else "Add a file."]
        return [draft.job.error or "The files are still being read."]
    found = [
        _file_obstacle(file, preview)
        for file in preview.recipe.files
        if preview.files[file.id].error
    ]
    if draft.purpose == "panel":
        return found + _panel_obstacles(draft, preview)
    found += [
        f"{file.filename} lists plates and no wells, so it belongs with those plates, in a panel."
        for file in preview.recipe.plate_maps
        if not preview.files[file.id].error and file.id not in preview.kept_maps
    ]
    return found if preview.recipe.files else ["Add a file."]


def save_draft(
    services: Services,
    draft_id: str,
    name: str | None = None,
    higher_is: Direction | None = None,
    *,
    consent: Consent | None = None,
) -> PanelVersion | None:
    with services.reading() as session:
        panel_id = find(session, Draft, draft_id).panel_id
    if panel_id is not None:
        # Apart, so that a merge stands even if the draft then has to be read again.
        catch_up_all(services, panel_id)
    with services.writing() as session:
        panel = find(session, PanelRecord, panel_id, lock=True) if panel_id else None
        draft = find(session, Draft, draft_id, lock=True)
        catch_up(session, draft)
        draft.name, draft.higher_is = name or name_of(draft), higher_is or draft.higher_is
        preview = preview_of(draft)
        if (found := obstacles(draft)) or preview is None:
            if preview is None and later_changes(draft).merged:
                found.append("Later changes of the panel were merged in. Save again in a moment.")
            raise InputError(" ".join(found))
        as_copy = panel is not None and panel.public
        with asking_first(session, consent or Consent(), _confirmation(draft, as_copy)):
            delete_record(session, draft)
        if draft.purpose == "library":
            add_to_library(session, draft.user_id, preview.recipe.files, preview)
            return None
        version = _save_panel(session, draft, preview, None if as_copy else panel)
        _require_storage_of_owner(services, session, draft, version.panel)
    catch_up_all(services, version.panel_id)
    # The panel is saved, and its curves can be fitted once the user's queue has room.
    with suppress(LimitError):
        fit_curves(services, draft.user_id, version)
    return version


def _confirmation(draft: Draft, as_copy: bool) -> Action:
    if as_copy:
        # A draft that 0.2.0 stored may be of a public panel. Others' runs must not end by it.
        notes = [f"Everyone here uses {quoted(draft.name)} now, so it stays as it is."]
        return Action("Save your changes as a private copy?", "", Scope(), notes)
    overwritten = [f"{change}." for change in later_changes(draft).conflicts]
    question = "Overwrite these changes, which were saved after this draft was started?"
    return Action(question, "", Scope(), overwritten, needs_confirming=True)


def _require_storage_of_owner(
    services: Services, session: Session, draft: Draft, panel: PanelRecord
) -> None:
    """An editor's files pass to the panel's owner. The owner's own were counted as they came."""
    if panel.user_id is not None and panel.user_id != draft.user_id:
        usage = usage_of(services, session, panel.user_id)
        if usage.stored_bytes > usage.max_stored_bytes:
            raise LimitError(
                "These files would take the panel’s owner past the limit on storage. "
                "Ask them to free some space, and save again. Your draft is kept."
            )


def _file_obstacle(file: InputFile, preview: Preview) -> str:
    if file.role == "response" and preview.plates_need:
        return _NEXT_STEPS[preview.plates_need]
    if preview.files[file.id].question:
        return f"{file.filename} raises a question. Answer it, or replace or remove the file."
    if file.source_id:
        return f"{file.filename} gives no pathways. Choose another layer, or replace or remove it."
    if file.role == "response" and preview.bare_plates:
        return "The plates and their map do not fit yet. Correct the map, or replace the plates."
    return f"{file.filename} could not be read. Correct, replace or remove it."


def _panel_obstacles(draft: Draft, preview: Preview) -> list[str]:
    if (response := preview.recipe.response) is None:
        return ["Add a file of drug responses."]
    found = [preview.error] if preview.error else []
    # A plate map, or the answer to the response's own question, may settle its direction.
    will_settle = preview.files[response.id].question or preview.bare_plates
    if direction_of(draft, preview)[0] is None and not will_settle:
        found.append("Say whether a higher response means more sensitive or more resistant.")
    if preview.contents:
        found += [
            f'The layer "{layer.name}" shares no cell line with the response. Add a table of '
            "synonyms such as DepMap's Model.csv, correct its orientation, or remove it."
            for layer in preview.contents.layers
            if not layer.lines
        ]
    return found


def _named_maps(recipe: Recipe, panel_name: str) -> list[InputFile]:
    """A drawn map has no name of its own by which to find it in the library."""
    name = f"Plate map of {panel_name}"
    maps = recipe.plate_maps
    return [file.model_copy(update={"name": name}) if file.drawn else file for file in maps]


def _save_panel(
    session: Session, draft: Draft, preview: Preview, panel: PanelRecord | None
) -> PanelVersion:
    higher_is, _ = direction_of(draft, preview)
    assert preview.contents is not None
    assert higher_is is not None
    panel = panel or PanelRecord(user_id=draft.user_id)
    panel.name = draft.name
    remember(session, draft.user_id, preview)
    recipe = preview.recipe
    for file in recipe.with_role("response"):
        file.matches = {a: b for a, b in file.matches.items() if a not in preview.stale_answers}
    # Gene sets are part of a panel only as pathways. They and gene tables serve the next one too.
    had = names_in([version.recipe for version in panel.versions])
    shared = [*recipe.with_role("genes"), *recipe.pathways, *_named_maps(recipe, draft.name)]
    new = [file for file in shared if not file.from_library and file.original not in had]
    unscored = [file for file in recipe.with_role("gene_sets") if not file.source_id]
    add_to_library(session, draft.user_id, [*new, *unscored], preview)
    files = [file for file in recipe.files if file not in unscored]
    return add_version(session, panel, preview.contents, higher_is, Recipe(files=files))
