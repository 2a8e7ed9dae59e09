"""Lists runs and opens their results."""

import hashlib
import json
import threading
from collections.abc import Mapping
from typing import Any

from cachetools import LRUCache, cached
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark.pages.page import Page, View
from theramark.runs.analysis import Analysis
from theramark.runs.parameters import Parameters
from theramark.runs.provenance import Provenance
from theramark.runs.result import Result
from theramark.tables import Tables
from theramark_backend.accounts.access import Actor, allowed
from theramark_backend.db.tables import Run
from theramark_backend.storage.files import FileStore


class RunOutcome(BaseModel):
    tables: dict[str, list[str]]
    failures: dict[str, str]
    provenance: Provenance
    computed_with: str | None = None  # installed.CODE
    # In a partial run, each finished unit's tables by the unit's digest, for completing the run.
    finished_units: dict[str, dict[str, str]] = {}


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
