"""Starting runs and opening their results."""

import hashlib
import json
import threading
from collections.abc import Mapping
from functools import partial
from typing import Any

from cachetools import LRUCache, cached
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark.pages.page import Page, View
from theramark.runs.analysis import Analysis
from theramark.runs.parameters import Parameters, run_name
from theramark.runs.provenance import Provenance
from theramark.runs.result import Result
from theramark.stored_models.file import save_model
from theramark.tables import Tables
from theramark_backend import ledger
from theramark_backend.access import Actor, allowed
from theramark_backend.attachments import Attached, Subject
from theramark_backend.files import FileStore
from theramark_backend.models import Job, PanelVersion, Run
from theramark_backend.panels import contents_of
from theramark_backend.run_inputs import open_if_read
from theramark_backend.services import Services, find


class RunOutcome(BaseModel):
    tables: dict[str, list[str]]
    failures: dict[str, str]
    provenance: Provenance
    computed_with: str | None = None  # installed.CODE
    # In a partial run, each finished unit's tables by the unit's digest, for completing the run.
    finished_units: dict[str, dict[str, str]] = {}


def start_run(
    services: Services,
    user_id: str | None,
    subject: Subject,
    kind: str,
    parameters: Parameters,
    name: str | None = None,
    *,
    public: bool = False,
) -> str:
    opened = open_if_read(services, kind, subject)
    units = opened.plan(parameters) if opened else [ledger.PLANNING]
    attached = subject.attached.model_copy()
    if subject.model:
        attached.model_file = services.files.put(partial(save_model, subject.model), ".zip")
    with services.writing() as session:
        run = Run(
            user_id=user_id,
            public=public,
            version=find(session, PanelVersion, subject.version.id),
            other_version=subject.other and find(session, PanelVersion, subject.other.id),
            name=name or run_name(_title(kind, subject), parameters),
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
        start_run(services, user_id, Subject(version), "curves", defaults, public=public)


def list_runs(session: Session, actor: Actor, panel_id: str | None = None) -> list[Run]:
    runs = select(Run).where(allowed(Run, actor)).order_by(Run.created_at.desc())
    if panel_id is not None:
        runs = runs.where(Run.version.has(panel_id=panel_id))
    return list(session.scalars(runs))


def parameters_of(run: Run) -> Parameters:
    parameters: Parameters = KINDS[run.kind].parameters.model_validate(run.parameters)
    return parameters


def outcome_of(run: Run) -> RunOutcome:
    if run.job.outcome is None:
        raise InputError(f"This run has no result: it is {run.job.state}.")
    return RunOutcome.model_validate(run.job.outcome)


def open_result(files: FileStore, run: Run) -> Result:
    analysis, outcome = KINDS[run.kind], outcome_of(run)
    tables = open_tables(files, analysis, outcome.tables)
    return Result(analysis, parameters_of(run), tables, outcome.failures)


def result_key(run: Run) -> tuple[str, bytes]:
    """For caches. A result changes only when a partial run is completed, and then so does this."""
    return run.id, hashlib.sha256(json.dumps(run.job.outcome).encode()).digest()


@cached(
    LRUCache(maxsize=16),
    key=lambda files, run, view: (result_key(run), repr(view.query)),
    lock=threading.Lock(),
)
def result_page(files: FileStore, run: Run, view: View) -> Page:
    """The latest views are kept. Callers share the object."""
    return open_result(files, run).page(view)


def open_tables(
    files: FileStore, analysis: Analysis[Any], names: Mapping[str, list[str]]
) -> Tables:
    paths = {table: [files.path(part) for part in parts] for table, parts in names.items()}
    return Tables(analysis.tables, paths)


def _title(kind: str, subject: Subject) -> str:
    """The kind's title, with the names of what is attached."""
    words = [KINDS[kind].title]
    if model := subject.attached.requested.stored_model:
        words.append(f"{model.name} model")
    if subject.other and subject.other.panel_id != subject.version.panel_id:
        words.append(subject.other.panel.name)
    words += [e.name for e in subject.attached.entries if e.role in ("layer", "gene_sets")]
    return " · ".join(words)
