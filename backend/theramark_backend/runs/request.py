"""Turns the ids in a request into a run's inputs, and checks the right to each."""

from sqlalchemy.orm import Session

from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark.readers.source import Role
from theramark.wording import listed, quoted
from theramark_backend.accounts.access import Actor, Right, obtain
from theramark_backend.db.tables import LibraryEntry, PanelRecord, Run
from theramark_backend.runs.attachments import Attached, ModelId, NamedEntry, Requested, RunInputs
from theramark_backend.runs.stored_models import models_of, open_model
from theramark_backend.storage.files import FileStore
from theramark_backend.uploads.library import library_entries

_FIELDS = {"target": "target_panel_id", "stored_model": "stored_model", "gene_sets": "gene_set_ids"}
_LINES = ["lines_panel_id", "layer_ids", "samples_id"]
_ROLES = {"gene_sets": "a file of gene sets", "layer": "a layer", "samples": "a cell-line table"}


def taken_by(kind: str) -> list[str]:
    """The fields of `Requested` that a kind takes."""
    analysis = KINDS[kind]
    return [_FIELDS[name] for name in analysis.takes] + (_LINES if analysis.reads_untested else [])


def inputs_for(
    files: FileStore, session: Session, actor: Actor, panel_id: str, kind: str, asked: Requested
) -> RunInputs:
    """On the panel's latest version or, with a stored model, on the version that trained it."""
    panel = obtain(session, actor, PanelRecord, panel_id, Right.USE)
    _check_fields(kind, asked)
    other_id = asked.target_panel_id or asked.lines_panel_id
    other = obtain(session, actor, PanelRecord, other_id).latest if other_id else None
    entries = _entries(session, actor, asked)
    version, model = panel.latest, None
    if asked.stored_model:
        run = obtain(session, actor, Run, asked.stored_model.run_id, Right.USE)
        if run.version.panel_id != panel.id:
            raise InputError("That model was trained on another panel. Give its id as panel_id.")
        name = model_name_in(files, run, asked.stored_model.name)
        asked = asked.model_copy(update={"stored_model": ModelId(run_id=run.id, name=name)})
        version, model = run.version, open_model(files, run, name)
    if KINDS[kind].reads_untested and not entries:
        lines = other or panel.latest
        other = None if lines.id == version.id else lines
    return RunInputs(version, other, Attached(requested=asked, entries=entries), model)


def model_name_in(files: FileStore, run: Run, name: str | None) -> str:
    names = [facts.name for facts in models_of(files, run)]
    if not names:
        raise InputError(
            f"The run {quoted(run.name)} holds no model. Take one from a finished predict, "
            "signature or lacrosse run."
        )
    if name not in names and (name is not None or len(names) > 1):
        raise InputError(f"Say which of the run's models to take: {listed(names)}.")
    return name or names[0]


def _check_fields(kind: str, asked: Requested) -> None:
    for name, value in asked:
        if value and name not in taken_by(kind):
            raise InputError(f"A run of {kind} takes no {name}. Leave it out.")
    if asked.lines_panel_id and asked.layer_ids:
        raise InputError("The lines come from a panel or from library layers. Give one of the two.")
    if asked.samples_id and not asked.layer_ids:
        raise InputError("A cell-line table goes with layers from the library. Choose a layer.")


def _entries(session: Session, actor: Actor, asked: Requested) -> list[NamedEntry]:
    wanted: dict[Role, list[str]] = {
        "layer": asked.layer_ids,
        "samples": [asked.samples_id] if asked.samples_id else [],
        "gene_sets": asked.gene_set_ids,
    }
    entries: list[NamedEntry] = []
    for role, ids in wanted.items():
        for entry in (obtain(session, actor, LibraryEntry, each) for each in dict.fromkeys(ids)):
            if entry.file["role"] != role:
                raise InputError(f"{quoted(entry.name)} is not {_ROLES[role]}. Choose another.")
            if role == "layer" and any(entry.name == earlier.name for earlier in entries):
                raise InputError(f"Two layers are called {quoted(entry.name)}. Rename one.")
            entries.append(NamedEntry(id=entry.id, role=role, name=entry.name))
    if asked.layer_ids:
        tables = library_entries(session, actor, "genes")
        entries += [NamedEntry(id=table.id, role="genes", name=table.name) for table in tables]
    return entries
