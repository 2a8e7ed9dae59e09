"""A request for a run: checks the right to all that it names, estimates it, and starts it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark.evaluation.tables import ALL_LAYERS
from theramark.fields import fields_of
from theramark.readers.source import Role
from theramark.runs.analysis import Scope, Unit
from theramark.runs.execute import plan_units
from theramark.runs.parameters import ModelChoice, Parameters, run_name
from theramark.stored_models.file import save_model
from theramark.wording import counted, listed, quoted
from theramark_backend.accounts.access import Actor, Right, obtain
from theramark_backend.db.queries import find
from theramark_backend.db.tables import Job, LibraryEntry, PanelRecord, PanelVersion, Run
from theramark_backend.jobs import code_version, ledger
from theramark_backend.runs.curves import curves_of
from theramark_backend.runs.inputs import (
    Attached,
    ModelId,
    NamedEntry,
    OpenedRun,
    Requested,
    RunInputs,
    inputs_of,
    open_if_read,
)
from theramark_backend.runs.results import (
    ALL_LAYERS_TITLE,
    RunOutcome,
    model_title,
    models_of,
    open_model,
    open_result,
    outcome_of,
)
from theramark_backend.services import Services
from theramark_backend.storage.files import FileStore
from theramark_backend.uploads.library import library_entries

_FIELDS = {
    "target": "target_panel_id",
    "reference": "reference_panel_id",
    "stored_model": "stored_model",
    "gene_sets": "gene_set_ids",
}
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
    if asked.reference_panel_id == panel.id:
        raise InputError("A panel cannot be its own reference. Choose another, or none.")
    other_id = asked.target_panel_id or asked.reference_panel_id or asked.lines_panel_id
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


@dataclass(frozen=True)
class HeadStart:
    """A shorter run's `files` by table, in place of the units whose keys start with `replaces`."""

    replaces: str
    files: dict[str, str]

    def applied(self, units: Sequence[Unit]) -> ledger.Output:
        done = Unit("earlier", "The earlier run", 0.0)
        others = [unit for unit in units if not unit.key.startswith(self.replaces)]
        return ledger.Output(further=[done, *others], finished={done.key: self.files})


def continue_run(services: Services, user_id: str | None, run: Run) -> str:
    """Start a longer run from where this one stopped. This one stays as it is."""
    result, outcome = open_result(services.files, run), outcome_of(run)
    if (sequel := result.analysis.sequel(result.parameters, result.tables)) is None:
        raise InputError("This run did not stop short, so there is nothing to continue.")
    head_start = HeadStart(
        sequel.replaces, {name: outcome.tables[name][0] for name in sequel.tables}
    )
    # Other code's chains may mean something else, and a failed one would be missing.
    is_usable = outcome.computed_with == code_version.CODE and not outcome.failures
    request = inputs_of(services.files, run), run.kind, sequel.parameters
    return start_run(services, user_id, *request, head_start=head_start if is_usable else None)


def start_run(
    services: Services,
    user_id: str | None,
    inputs: RunInputs,
    kind: str,
    parameters: Parameters,
    name: str | None = None,
    *,
    public: bool = False,
    head_start: HeadStart | None = None,
) -> str:
    opened = open_if_read(services, kind, inputs)
    units = opened.plan(parameters) if opened else []
    if opened is None or opened.analysis.in_outline:
        units = [ledger.PLANNING]
    plan = head_start.applied(units) if head_start else ledger.Output(further=units)
    attached = inputs.attached.model_copy()
    if inputs.model:
        attached.model_file = services.files.put(partial(save_model, inputs.model), ".zip")
    with services.writing() as session:
        run = Run(
            user_id=user_id,
            public=public,
            version=find(session, PanelVersion, inputs.version.id),
            other_version=inputs.other and find(session, PanelVersion, inputs.other.id),
            name=name or run_name(_title(kind, inputs), parameters),
            kind=kind,
            parameters=parameters.model_dump(mode="json"),
            attachments=None if attached == Attached() else attached.model_dump(mode="json"),
        )
        session.add(run)
        session.flush()
        job = Job(run_id=run.id, user_id=user_id)
        session.add(job)
        ledger.add_further(session, job, plan)
    services.wake_workers()
    return run.id


def retry_run(services: Services, run_id: str) -> None:
    """Complete a partial run. Any other is left as it is."""
    with services.writing() as session:
        job_id = find(session, Run, run_id).job.id
        job = session.get_one(Job, job_id, with_for_update=True, populate_existing=True)
        if job.state == "done" and RunOutcome.model_validate(job.outcome).failures:
            ledger.start_over(session, job, ledger.PLANNING)
    services.wake_workers()


def fit_curves(services: Services, user_id: str | None, version: PanelVersion) -> None:
    """Raw doses are fitted unasked, so that a link to a curve finds it ready."""
    if curves_of(version):
        defaults = KINDS["curves"].parameters()
        public = version.panel.public
        start_run(services, user_id, RunInputs(version), "curves", defaults, public=public)


class ScopeOut(BaseModel):
    """The lines and drugs of a run, or of the part that reads `layer` on its own."""

    layer: str
    lines: int
    drugs: list[str]
    summary: str
    notes: list[str]

    @classmethod
    def of(cls, scope: Scope) -> "ScopeOut":
        lines = counted(scope.lines, scope.line_noun)
        drugs = counted(len(scope.drugs), scope.drug_noun)
        counts = f"{drugs} in {lines}." if scope.drugs else f"{lines}."
        source = ALL_LAYERS_TITLE if scope.layer == ALL_LAYERS else scope.layer
        return cls(
            layer=scope.layer,
            lines=scope.lines,
            drugs=list(scope.drugs),
            summary=f"{source}: {counts}" if source else counts,
            notes=list(scope.notes),
        )


class Estimate(BaseModel):
    units: int
    cpu_seconds: float
    seconds: float
    most_seconds: float = Field(description="More than `seconds` for a run that may have to go on.")
    scope: list[ScopeOut] = []


class ModelEstimate(BaseModel):
    """The run's time with this model, or why it cannot run."""

    model: str
    seconds: float | None = None
    obstacle: str | None = None


def estimate(opened: OpenedRun, parameters: Parameters, workers: int) -> Estimate:
    analysis, panel = opened.analysis, parameters.narrow(opened.panel)
    timed = _time_of(plan_units(analysis, panel, parameters), workers)
    scopes = analysis.scope(panel, parameters)
    return timed.model_copy(update={"scope": list(map(ScopeOut.of, scopes))})


def estimate_models(
    opened: OpenedRun, parameters: Parameters, workers: int
) -> Iterator[ModelEstimate]:
    # One panel for all, so that they share what is worked out for it.
    narrowed = cache(partial(parameters.narrow, opened.panel))
    for field in fields_of(type(parameters)):
        if ModelChoice() not in field.marks:
            continue
        for name in field.choices:
            changed = parameters.with_model(field.name, name)
            if getattr(changed, field.name) not in (name, (name,)):
                # Another name for a model that is timed under its own.
                continue
            try:
                seconds = _time_of(
                    plan_units(opened.analysis, narrowed(), changed), workers
                ).seconds
                yield ModelEstimate(model=name, seconds=seconds)
            except InputError as error:
                yield ModelEstimate(model=name, obstacle=str(error))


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


def _title(kind: str, inputs: RunInputs) -> str:
    """The kind's title, with the names of what is attached."""
    words = [KINDS[kind].title]
    if inputs.model and (model := inputs.attached.requested.stored_model):
        words.append(f"{model_title(model.name or '', inputs.model.about.layers)} model")
    if inputs.other and inputs.other.panel_id != inputs.version.panel_id:
        is_reference = KINDS[kind].second_panel == "reference"
        words.append(f"with {inputs.other.panel.name}" if is_reference else inputs.other.panel.name)
    words += [e.name for e in inputs.attached.entries if e.role in ("layer", "gene_sets")]
    return " · ".join(words)


def _time_of(units: Sequence[Unit], workers: int) -> Estimate:
    seconds = [unit.seconds + unit.seconds_after for unit in units]
    most = [usual + unit.seconds_perhaps for usual, unit in zip(seconds, units, strict=True)]
    waited, longest = (max(sum(each) / workers, *each) for each in (seconds, most))
    return Estimate(
        units=len(units), cpu_seconds=sum(seconds), seconds=waited, most_seconds=longest
    )
