"""Takes a file out of a panel's earlier versions, with all that was computed from it."""

from contextlib import closing
from dataclasses import dataclass

from sqlalchemy import Text, cast, delete, select
from sqlalchemy.orm import Session

from theramark.errors import InputError
from theramark.wording import joined, listed, quoted
from theramark_backend.accounts.access import Actor, Right
from theramark_backend.actions.consent import (
    Action,
    Consent,
    Scope,
    asking_first,
    snapshots_quoting,
)
from theramark_backend.db.queries import find
from theramark_backend.db.tables import (
    CachedReading,
    Draft,
    Notice,
    PanelRecord,
    PanelVersion,
    Run,
    Share,
)
from theramark_backend.panels import panels_of
from theramark_backend.services import Services
from theramark_backend.sharing.links import link_label
from theramark_backend.storage.panel_files import StoredPanel
from theramark_backend.storage.references import names_in
from theramark_backend.uploads.draft_states import change_every_state
from theramark_backend.uploads.library import library_entries
from theramark_backend.uploads.manifest import InputFile, Recipe
from theramark_backend.uploads.merging import catch_up_all


@dataclass(frozen=True)
class FormerFile:
    """A file that only earlier versions hold. `file` is its entry in the first of them."""

    file: InputFile
    versions: list[int]

    @property
    def where(self) -> str:
        numbers = joined([str(number) for number in self.versions])
        return f"version{'s' if len(self.versions) > 1 else ''} {numbers}"


def former_files(panel: PanelRecord) -> dict[str, FormerFile]:
    """By the name of the stored original, as one upload may serve under several names."""
    current = Recipe.of(panel.latest)
    found: dict[str, FormerFile] = {}
    for version in panel.versions[:-1]:
        recipe = Recipe.of(version)
        for file in recipe.files:
            if not current.holds(file.original):
                found.setdefault(file.original, FormerFile(file, []))
        for original, former in found.items():
            if recipe.holds(original):
                former.versions.append(version.number)
    return found


def purge(services: Services, consent: Consent, panel_id: str, number: int, file_id: str) -> None:
    """Any table of a version may have been shaped by the file, so only its other uploads stay."""
    assert consent.actor is not None
    catch_up_all(services, panel_id)
    nothing = StoredPanel.of(services.files, Recipe().assemble({}, "sensitive").panel)
    with services.writing() as session:
        panel = find(session, PanelRecord, panel_id, lock=True)
        file = Recipe.of(panel.version(number)).file(file_id)
        if (former := former_files(panel).get(file.original)) is None:
            raise InputError(
                f"The panel’s current version uses {file.filename}. "
                "Remove it under Change files and save, then purge it."
            )
        action = _action(session, consent.actor, panel, former)
        with asking_first(session, consent, action):
            versions = [panel.version(number) for number in former.versions]
            _end_results(session, panel, versions)
            held = (each for version in versions for each in Recipe.of(version).files)
            _forget_readings(session, {each.original for each in held if each.holds(file.original)})
            for version in versions:
                recipe = Recipe.of(version)
                _forget(recipe, file.original)
                recipe.purged = True
                version.recipe = recipe.model_dump(mode="json")
                version.contents = nothing.model_dump(mode="json")
            _clear_drafts(session, panel, file.original)
        # A new row also tells upkeep to look for unused files.
        session.add(Notice(user_id=consent.actor.id, text=f"You {action.done}."))
    services.wake_workers()


def scrub_database(services: Services) -> None:
    """SQLite keeps deleted rows, such as a file's preview, in its free pages and in its log."""
    if services.engine.name != "sqlite":
        return
    with closing(services.engine.raw_connection()) as connection:
        connection.detach()
        cursor = connection.cursor()
        cursor.execute("VACUUM")
        # Writers wait for as long as this waits for readers.
        cursor.execute("PRAGMA busy_timeout = 3000")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _action(session: Session, actor: Actor, panel: PanelRecord, former: FormerFile) -> Action:
    what = f"{former.file.filename} from {former.where} of {quoted(panel.name)}"
    notes = [
        f"The file is deleted, with everything computed from {former.where}: tables, runs, "
        "models and links. The other uploads and the current version stay. This cannot be undone."
    ]
    if places := _copies(session, actor, panel, former.file.original):
        notes.append(f"The same file stays in {joined(places)}, and so on the disk.")
    if former.file.role == "plate_map" and library_entries(session, actor, "plate_map"):
        notes.append("The plate maps in your library stay, and one may have this one's wells.")
    scope = Scope([panel.id])
    return Action(f"Purge {what}?", f"purged {what}", scope, notes, needs_confirming=True)


def _copies(session: Session, actor: Actor, panel: PanelRecord, original: str) -> list[str]:
    """Where else the actor can see the file."""
    places = []
    if any(original in names_in(entry.file) for entry in library_entries(session, actor)):
        places.append("your library")
    others = [
        other.name
        for other in panels_of(session, actor, Right.SEE)
        if other.id != panel.id and any(Recipe.of(v).holds(original) for v in other.versions)
    ]
    if others:
        places.append(listed(others))
    own = session.scalars(select(Draft).filter_by(user_id=actor.id))
    if original in names_in([[d.recipe, d.history] for d in own if d.panel_id != panel.id]):
        places.append("an unsaved draft of yours")
    return places


def _end_results(session: Session, panel: PanelRecord, versions: list[PanelVersion]) -> None:
    ids, numbers = [version.id for version in versions], [version.number for version in versions]
    session.execute(delete(Run).where(Run.version_id.in_(ids) | Run.other_version_id.in_(ids)))
    # A snapshot that does not say which version it shows may show any that there was by then.
    since = Share.created_at >= versions[0].created_at
    session.execute(delete(Share).where(since, snapshots_quoting(panel.id)))
    snapshots = select(Share).filter_by(panel_id=panel.id, run_id=None).where(since)
    for snapshot in session.scalars(snapshots).all():
        link = link_label(snapshot)
        # A later view that includes the panel's runs holds their numbers too.
        if link.label.version in (None, *numbers) or "run_names" in link.included:
            session.delete(snapshot)


def _forget_readings(session: Session, originals: set[str]) -> None:
    """Also those of plates that were read with one of these as their map."""
    for original in originals:
        as_map = cast(CachedReading.stored, Text).contains(original)
        session.execute(delete(CachedReading).where((CachedReading.original == original) | as_map))


def _clear_drafts(session: Session, panel: PanelRecord, original: str) -> None:
    drafts = select(Draft).filter_by(panel_id=panel.id).with_for_update()
    for draft in session.scalars(drafts).all():
        state = change_every_state(session, draft, lambda state: _forget(state.recipe, original))
        # The stored recipe may be older than the preview's, and still name the file.
        draft.recipe = state.recipe.model_dump(mode="json")


def _forget(recipe: Recipe, original: str) -> None:
    for file in [file for file in recipe.files if file.holds(original)]:
        recipe.remove(file)
    for file_id, replacement in list(recipe.replacements.items()):
        if replacement.earlier and replacement.earlier.holds(original):
            del recipe.replacements[file_id]
