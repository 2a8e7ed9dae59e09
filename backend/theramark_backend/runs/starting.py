"""Starts a run, or completes a partial one."""

from functools import partial

from theramark.analyses.kinds import KINDS
from theramark.runs.parameters import Parameters, run_name
from theramark.stored_models.file import save_model
from theramark_backend.db.queries import find
from theramark_backend.db.tables import Job, PanelVersion, Run
from theramark_backend.jobs import ledger
from theramark_backend.panels.versions import contents_of
from theramark_backend.runs.attachments import Attached, RunInputs
from theramark_backend.runs.inputs import open_if_read
from theramark_backend.runs.results import RunOutcome
from theramark_backend.services import Services


def start_run(
    services: Services,
    user_id: str | None,
    inputs: RunInputs,
    kind: str,
    parameters: Parameters,
    name: str | None = None,
    *,
    public: bool = False,
) -> str:
    opened = open_if_read(services, kind, inputs)
    units = opened.plan(parameters) if opened else [ledger.PLANNING]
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
        ledger.add_units(session, job, "compute", units)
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
    """Raw doses are fitted unasked, so that the explorer can lead to every curve."""
    if contents_of(version).doses:
        defaults = KINDS["curves"].parameters()
        public = version.panel.public
        start_run(services, user_id, RunInputs(version), "curves", defaults, public=public)


def _title(kind: str, inputs: RunInputs) -> str:
    """The kind's title, with the names of what is attached."""
    words = [KINDS[kind].title]
    if model := inputs.attached.requested.stored_model:
        words.append(f"{model.name} model")
    if inputs.other and inputs.other.panel_id != inputs.version.panel_id:
        words.append(inputs.other.panel.name)
    words += [e.name for e in inputs.attached.entries if e.role in ("layer", "gene_sets")]
    return " · ".join(words)
