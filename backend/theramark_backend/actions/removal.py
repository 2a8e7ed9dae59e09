"""Deleting, cancelling, revoking and disabling, each with the question that it asks first."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from theramark.catalogue.published import Dataset
from theramark.wording import counted, quoted
from theramark_backend.accounts import users
from theramark_backend.actions.consent import (
    Action,
    Consent,
    Scope,
    asking_first,
    snapshots_quoting,
)
from theramark_backend.catalogue.holdings import LAYERS_ALONE, lock_holdings
from theramark_backend.db.queries import delete_record, find
from theramark_backend.db.tables import (
    ApiToken,
    Group,
    LibraryEntry,
    PanelRecord,
    Record,
    Run,
    Share,
    User,
)
from theramark_backend.jobs import ledger
from theramark_backend.runs.inputs import reference_of
from theramark_backend.services import Services

_FOR_GOOD = "This cannot be undone."


def delete_panel(session: Session, consent: Consent, panel_id: str) -> None:
    panel = find(session, PanelRecord, panel_id, lock=True)
    name, versions = quoted(panel.name), counted(len(panel.versions), "version")
    notes = [f"It has {versions}. {_FOR_GOOD}"]
    action = Action(f"Delete {name}?", f"deleted the panel {name}", Scope([panel.id]), notes)
    _warn_of_borrowers(session, action, panel)
    with asking_first(session, consent, action):
        end_links_quoting(session, panel)
        delete_record(session, panel)


def end_links_quoting(session: Session, panel: PanelRecord) -> None:
    """End other panels' snapshots that hold this one's numbers, unless those are published."""
    if not panel.public:
        session.execute(delete(Share).where(snapshots_quoting(panel.id)))


def delete_run(services: Services, consent: Consent, run: Run) -> None:
    notes = [f"Its results and any models go with it. {_FOR_GOOD}"]
    scope = Scope([run.version.panel_id])
    _delete(services, consent, run, Action("Delete this run?", "deleted a run", scope, notes))


def cancel_run(session: Session, consent: Consent, run: Run) -> None:
    action = Action("Cancel this run?", "cancelled a run", Scope([run.version.panel_id]))
    with asking_first(session, consent, action):
        ledger.cancel(session, run.job.id)


def delete_group(services: Services, consent: Consent, group: Group) -> None:
    action = Action("Delete this group?", "deleted a group", Scope([group.panel_id]))
    _delete(services, consent, group, action)


def revoke_link(services: Services, consent: Consent, share: Share) -> None:
    question = f"Revoke this link? Nobody who holds it can open it again. {_FOR_GOOD}"
    _delete(services, consent, share, Action(question, "revoked a link", Scope([share.panel_id])))


def revoke_token(services: Services, consent: Consent, token: ApiToken) -> None:
    question = "Revoke this token? Scripts that use it will stop working."
    action = Action(question, "revoked a token", Scope(user_id=token.user_id))
    _delete(services, consent, token, action)


def remove_entry(session: Session, consent: Consent, entry_id: str) -> None:
    entry = find(session, LibraryEntry, entry_id)
    # Only its owner's runs name an entry. Without accounts they are found by their panels.
    theirs = select(PanelRecord.id).filter_by(user_id=entry.user_id)
    scope = Scope(session.scalars(theirs).all(), entry.user_id)
    question = f"Remove {quoted(entry.name)} from the library?"
    action = Action(question, "removed a library file", scope, ["Panels that use it keep it."])
    with asking_first(session, consent, action):
        delete_record(session, entry)


def remove_dataset(session: Session, consent: Consent, dataset: Dataset) -> None:
    held = lock_holdings(session)
    if panel := held.panels.get(dataset.key):
        delete_panel(session, consent, panel.id)
    elif entry := held.entries.get(dataset.key):
        gone: list[Record] = [entry]
        notes = ["Panels that use it keep it, the public screens among them."]
        layers = [each for each in held.entries.values() if each.file["role"] == "layer"]
        if layers == [entry] and (alone := held.panels.get(LAYERS_ALONE)):
            gone.append(alone)
            notes.append(f"The panel {quoted(alone.name)} goes with its last layer.")
        # Anyone's run may name the entry.
        scope, name = Scope(session.scalars(select(PanelRecord.id)).all()), quoted(entry.name)
        action = Action(f"Remove {name} for everyone?", f"removed {name}", scope, notes)
        for record in gone:
            if isinstance(record, PanelRecord):
                _warn_of_borrowers(session, action, record)
        with asking_first(session, consent, action):
            for record in gone:
                delete_record(session, record)


def change_user(
    session: Session,
    consent: Consent,
    user: User,
    *,
    is_admin: bool | None = None,
    disabled: bool | None = None,
) -> None:
    scope, name = Scope(user_id=user.id), quoted(user.name)
    if disabled and not user.disabled:
        notes = ["They are logged out. Their panels and runs stay. What they lose ends for good."]
        action = Action(f"Disable {name}?", "disabled your account for a time", scope, notes)
    else:
        action = Action(f"Change the account of {name}?", "changed your account", scope)
    with asking_first(session, consent, action):
        users.change_user(session, user, is_admin=is_admin, disabled=disabled)


def _warn_of_borrowers(session: Session, action: Action, panel: PanelRecord) -> None:
    """Runs on other panels go with their reference, which even a script must agree to."""
    with_second = session.scalars(select(Run).where(Run.other_version.has(panel_id=panel.id)))
    if count := sum(reference_of(run) is not None for run in with_second):
        action.notes.append(f"Runs that have it as their reference go with it: {count:,}.")
        action.needs_confirming = True


def _delete(services: Services, consent: Consent, record: Record, action: Action) -> None:
    with services.writing() as session, asking_first(session, consent, action):
        delete_record(session, find(session, type(record), record.id))
