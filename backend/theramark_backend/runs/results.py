"""Lists runs and opens their results."""

import hashlib
import json
import threading
from collections.abc import Collection, Hashable, Mapping
from typing import Any

from cachetools import LRUCache, cached
from pydantic import BaseModel
from sqlalchemy.orm import Session

from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark.pages.page import Page, View
from theramark.runs.analysis import Analysis
from theramark.runs.parameters import Parameters
from theramark.runs.provenance import Provenance
from theramark.runs.result import Result
from theramark.tables import Tables
from theramark.upgrades import parameters_used, retired_tables, upgraded
from theramark_backend.accounts.access import Actor, obtain, visible
from theramark_backend.db.tables import PanelRecord, Run
from theramark_backend.storage.files import FileStore


class RunOutcome(BaseModel):
    tables: dict[str, list[str]]
    failures: dict[str, str]
    provenance: Provenance
    computed_with: str | None = None  # installed.CODE
    # In a partial run, each finished unit's tables by the unit's digest, for completing the run.
    finished_units: dict[str, dict[str, str]] = {}


def list_runs(session: Session, actor: Actor, panel_id: str | None = None) -> list[Run]:
    """Those of one panel or of all, newest first."""
    if not panel_id:
        return visible(session, actor, Run)[::-1]
    panel = obtain(session, actor, PanelRecord, panel_id)
    return visible(session, actor, Run, Run.version.has(panel_id=panel.id))[::-1]


def parameters_of(run: Run) -> Parameters:
    parameters: Parameters = KINDS[run.kind].parameters.model_validate(run.parameters)
    return parameters


def outcome_of(run: Run) -> RunOutcome:
    if run.job.outcome is None:
        raise InputError(f"This run has no result: it is {run.job.state}.")
    return RunOutcome.model_validate(run.job.outcome)


def table_names(run: Run) -> list[str]:
    """As those of its `Result`, without opening a file."""
    return [*KINDS[run.kind].public_tables, *retired_tables(run.kind, outcome_of(run).tables)]


def open_result(files: FileStore, run: Run, only: Collection[str] | None = None) -> Result:
    """Brought up to date. With `only`, no other table's files are fetched, and those are empty."""
    analysis, outcome = KINDS[run.kind], outcome_of(run)
    names = {name: parts for name, parts in outcome.tables.items() if only is None or name in only}
    tables = upgraded(run.kind, run.parameters, open_tables(files, analysis, names))
    parameters = parameters_used(parameters_of(run), outcome.tables)
    return Result(analysis, parameters, tables, outcome.failures)


def result_key(files: FileStore, run: Run, *arguments: object) -> Hashable:
    """The cache key of a function of a result. It changes when a partial run is completed."""
    outcome = hashlib.sha256(json.dumps(run.job.outcome).encode()).digest()
    return files, run.id, outcome, arguments


@cached(
    LRUCache(maxsize=16),
    key=lambda files, run, view: result_key(files, run, repr(view.query)),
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
