"""What a worker does for a run."""

import hashlib
import json
from collections import defaultdict
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark.pages.measures import stored_measures
from theramark.panel import Panel
from theramark.runs.analysis import Analysis, Frames, Progress, Unit
from theramark.runs.execute import plan_units
from theramark.runs.provenance import Provenance
from theramark_backend.db.tables import Run, UnitRecord
from theramark_backend.jobs import code_version
from theramark_backend.jobs.ledger import PLANNING, REPLANNING, Output
from theramark_backend.jobs.quotas import admit_plan
from theramark_backend.runs.inputs import digests_of, inputs_of, open_inputs
from theramark_backend.runs.results import RunOutcome, open_tables, outcome_of, parameters_of
from theramark_backend.services import Services
from theramark_backend.storage.files import FileStore
from theramark_backend.storage.table_files import put_table

_Opened = tuple[Analysis[Any], Panel]
# The last run, if it has a second panel: what it learns of the two serves all of its units.
_last_opened: dict[str, _Opened] = {}


def compute(services: Services, claimed: UnitRecord, progress: Progress) -> Output:
    run = _run_of(services, claimed)
    parameters = parameters_of(run)
    analysis, panel = _opened(services, run)
    if claimed.key in (PLANNING.key, REPLANNING.key):
        plan = _planned(run, plan_units(analysis, panel, parameters))
        if claimed.key == PLANNING.key and run.user_id is not None:
            to_compute = [unit for unit in plan.further if unit.key not in plan.finished]
            admit_plan(services, run.user_id, to_compute)
        return plan
    unit = Unit(claimed.key, claimed.label, claimed.seconds, claimed.spec)
    frames = analysis.compute(panel, parameters, unit, progress)
    return Output(tables=_store(services.files, run, frames))


def combine(services: Services, claimed: UnitRecord, progress: Progress) -> Output:
    run = _run_of(services, claimed)
    inputs, parameters = inputs_of(services.files, run), parameters_of(run)
    analysis, panel = _opened(services, run)
    _last_opened.clear()
    with services.reading() as session:
        computing = select(UnitRecord).filter_by(job_id=claimed.job_id, stage="compute")
        units = session.scalars(computing.order_by(UnitRecord.position)).all()
    parts: dict[str, list[str]] = defaultdict(list)
    for unit in units:
        for table, file in (unit.tables or {}).items():
            parts[table].append(file)
    failures = {unit.label: unit.error for unit in units if unit.error}
    if failures and not parts:
        # Only the planning succeeded.
        raise InputError(next(iter(failures.values())))
    computed = open_tables(services.files, analysis, parts)

    planned = {unit.key for unit in units}
    further = [u for u in analysis.extend(panel, parameters, computed) if u.key not in planned]
    if further:
        return _planned(run, further)

    combined = _store(services.files, run, analysis.finish(panel, parameters, computed))
    digests = digests_of(services, run.kind, inputs)
    tables = parts | {table: [file] for table, file in combined.items()}
    provenance = Provenance.of(run.kind, parameters, panel, digests, analysis.attached)
    provenance.measures = stored_measures(open_tables(services.files, analysis, tables))
    outcome = RunOutcome(
        tables=tables,
        failures=failures,
        provenance=provenance,
        computed_with=code_version.CODE,
        finished_units={_digest(u): u.tables for u in units if failures and u.tables is not None},
    )
    return Output(outcome=outcome.model_dump(mode="json"))


def _opened(services: Services, run: Run) -> _Opened:
    """The analysis and its narrowed panel."""
    if kept := _last_opened.get(run.id):
        return kept
    _last_opened.clear()
    opened = open_inputs(services, run.kind, inputs_of(services.files, run))
    both = opened.analysis, parameters_of(run).narrow(opened.panel)
    if opened.analysis.attached.reference or opened.analysis.attached.target:
        _last_opened[run.id] = both
    return both


def _planned(run: Run, units: list[Unit]) -> Output:
    """The units, with the tables of those that an earlier try of the run has finished.

    A partial run is completed by going through its whole plan again, since the missing rows may
    change which further units are called for. Units are pure, so none is computed twice.
    """
    earlier = None if run.job.outcome is None else outcome_of(run)
    if earlier is None or earlier.computed_with != code_version.CODE:
        return Output(further=units)
    known, digests = earlier.finished_units, {unit.key: _digest(unit) for unit in units}
    return Output(further=units, finished={k: known[d] for k, d in digests.items() if d in known})


def _digest(unit: Unit | UnitRecord) -> str:
    return hashlib.sha256(json.dumps([unit.key, dict(unit.spec)]).encode()).hexdigest()


def _run_of(services: Services, unit: UnitRecord) -> Run:
    with services.reading() as session:
        of_job = select(Run).where(Run.job.has(id=unit.job_id))
        return session.scalars(of_job.options(joinedload(Run.other_version))).one()


def _store(files: FileStore, run: Run, frames: Frames) -> dict[str, str]:
    specs = KINDS[run.kind].tables
    return {name: put_table(files, specs[name].to_arrow(frame)) for name, frame in frames.items()}
