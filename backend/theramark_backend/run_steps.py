"""What a worker does for a run."""

from collections import defaultdict

from sqlalchemy import select

from theramark.analyses.base import Frames, Progress, Unit
from theramark.analyses.kinds import KINDS
from theramark.analyses.provenance import Provenance
from theramark_backend.files import FileStore
from theramark_backend.ledger import Output
from theramark_backend.models import Run, UnitRecord
from theramark_backend.recipes import Recipe
from theramark_backend.runs import RunOutcome, open_tables, panel_of, parameters_of
from theramark_backend.services import Services


def compute(services: Services, claimed: UnitRecord, progress: Progress) -> Output:
    run = _run_of(services, claimed)
    unit = Unit(claimed.key, claimed.label, claimed.seconds, claimed.spec)
    panel = panel_of(services.files, run)
    frames = KINDS[run.kind].compute(panel, parameters_of(run), unit, progress)
    return Output(tables=_store(services.files, run, frames))


def combine(services: Services, claimed: UnitRecord, progress: Progress) -> Output:
    run = _run_of(services, claimed)
    analysis, parameters = KINDS[run.kind], parameters_of(run)
    with services.reading() as session:
        computing = select(UnitRecord).filter_by(job_id=claimed.job_id, stage="compute")
        units = session.scalars(computing.order_by(UnitRecord.position)).all()
    parts: dict[str, list[str]] = defaultdict(list)
    for unit in units:
        for table, file in (unit.tables or {}).items():
            parts[table].append(file)
    panel = panel_of(services.files, run)
    computed = open_tables(services.files, analysis, parts)

    planned = {unit.key for unit in units}
    further = [u for u in analysis.extend(panel, parameters, computed) if u.key not in planned]
    if further:
        return Output(further=further)

    combined = _store(services.files, run, analysis.combine(panel, parameters, computed))
    inputs = [file.digest() for file in Recipe.model_validate(run.version.recipe).files]
    outcome = RunOutcome(
        tables=parts | {table: [file] for table, file in combined.items()},
        failures={unit.label: unit.error for unit in units if unit.error},
        provenance=Provenance.of(run.kind, parameters, panel, inputs),
    )
    return Output(outcome=outcome.model_dump(mode="json"))


def _run_of(services: Services, unit: UnitRecord) -> Run:
    with services.reading() as session:
        return session.scalars(select(Run).where(Run.job.has(id=unit.job_id))).one()


def _store(files: FileStore, run: Run, frames: Frames) -> dict[str, str]:
    specs = KINDS[run.kind].tables
    return {name: files.put_table(specs[name].to_arrow(frame)) for name, frame in frames.items()}
