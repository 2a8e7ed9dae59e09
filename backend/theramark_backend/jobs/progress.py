"""How far a job has come."""

from typing import Literal

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from theramark_backend.db.connections import now
from theramark_backend.db.tables import UNFINISHED, Job, JobState, UnitRecord
from theramark_backend.jobs.workers import workers_alive

# Before this share is done, the pace so far says too little.
_ENOUGH_TO_EXTRAPOLATE = 0.03


class JobStatus(BaseModel):
    # A run is "partial" if it has a result, but a part of it failed.
    state: JobState | Literal["partial"]
    progress: float
    seconds_spent: float | None
    seconds_left: float | None
    error: str | None
    # It is unfinished, and no worker is alive to take it up.
    no_worker: bool

    @property
    def unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def has_result(self) -> bool:
        return self.state in ("done", "partial")


def job_status(session: Session, job: Job) -> JobStatus:
    share = float(job.state == "done")
    spent = left = None
    if job.started_at:
        spent = ((job.finished_at or now()) - job.started_at).total_seconds()
    if job.state == "running":
        done, planned = session.execute(
            select(
                func.sum(UnitRecord.seconds * UnitRecord.progress), func.sum(UnitRecord.seconds)
            ).where(UnitRecord.job_id == job.id)
        ).one()
        share = done / (planned + job.seconds_unplanned) if planned else 0.0
        if spent and share >= _ENOUGH_TO_EXTRAPOLATE:
            left = spent * (1 - share) / share
    is_partial = job.state == "done" and (job.outcome or {}).get("failures")
    return JobStatus(
        state="partial" if is_partial else job.state,
        progress=share,
        seconds_spent=spent,
        seconds_left=left,
        error=job.error,
        no_worker=job.state in UNFINISHED and not workers_alive(session),
    )
