"""How far a job has come, and how the installation is doing, as one person may see it."""

import shutil
import socket
from typing import Literal

from pydantic import BaseModel
from redis import Redis, RedisError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from theramark.wording import size_text
from theramark_backend.accounts.access import Actor, allowed
from theramark_backend.db.connections import now
from theramark_backend.db.tables import UNFINISHED, Job, JobState, Run, Stage, UnitRecord
from theramark_backend.jobs import ledger, workers
from theramark_backend.jobs.quotas import Usage, usage_of
from theramark_backend.services import Services

# Before this share is done, the pace so far says too little.
_ENOUGH_TO_EXTRAPOLATE = 0.03
_LOW_DISK_BYTES = 2e9
_OUTDATED = (
    "A worker or the scheduler runs another version of Theramark than this server, and stands "
    "still. Install the same version on every host, and restart it."
)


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
        no_worker=job.state in UNFINISHED and not workers.workers_alive(session),
    )


class Activity(BaseModel):
    """The run is named only to those who may see it."""

    stage: Stage
    seconds: float
    yours: bool
    run_id: str | None
    run_name: str | None


class Worker(BaseModel):
    # Its host and process, for administrators.
    name: str | None
    doing: Activity | None


class Queue(BaseModel):
    jobs: int
    users: int
    waiting_units: int
    # The planned time of one worker.
    waiting_seconds: float


class Host(BaseModel):
    name: str
    data_dir: str
    files: str
    database: str
    disk_free_bytes: int
    disk_bytes: int


class Status(BaseModel):
    """`broker_answers` and `scheduler_alive` are null where the app has its own workers."""

    problems: list[str]
    workers: list[Worker]
    queue: Queue
    database_answers: bool
    broker_answers: bool | None
    scheduler_alive: bool | None
    disk_has_room: bool
    # For administrators, and on a laptop.
    host: Host | None
    # Where accounts are on.
    use: Usage | None


def status_for(services: Services, session: Session, actor: Actor) -> Status:
    broker_url, host = services.settings.broker_url, _host(services)
    alive = workers.names_alive(session)
    sees_hosts = actor.runs_installation
    status = Status(
        problems=[],
        workers=_workers(session, actor, named=sees_hosts),
        queue=_queue(session),
        # Otherwise the queries here would have failed, with an answer that says so.
        database_answers=True,
        broker_answers=_broker_answers(broker_url) if broker_url else None,
        scheduler_alive=workers.SCHEDULER in alive if broker_url else None,
        disk_has_room=host.disk_free_bytes > _LOW_DISK_BYTES,
        host=host if sees_hosts else None,
        use=usage_of(services, session, actor.id) if actor.id else None,
    )
    checks = {
        _OUTDATED: workers.OUTDATED not in alive,
        "No worker is alive, so runs and uploads wait.": bool(status.workers),
        "The broker does not answer, so no new work starts.": status.broker_answers,
        "The scheduler is silent, so lost work is not taken up again.": status.scheduler_alive,
        f"The disk has less than {size_text(_LOW_DISK_BYTES)} free.": status.disk_has_room,
    }
    status.problems = [problem for problem, is_well in checks.items() if is_well is False]
    return status


def _workers(session: Session, actor: Actor, *, named: bool) -> list[Worker]:
    running = session.execute(
        select(UnitRecord, Job).join(Job).where(UnitRecord.state == "running")
    ).all()
    of_units = Run.id.in_({job.run_id for _, job in running})
    seen = select(Run.id, Run.name).where(of_units, allowed(Run, actor))
    names: dict[str | None, str] = dict(session.execute(seen).all())
    doing = {
        unit.worker: Activity(
            stage=unit.stage,
            seconds=ledger.seconds_held(unit),
            yours=job.user_id == actor.id,
            run_id=job.run_id if job.run_id in names else None,
            run_name=names.get(job.run_id),
        )
        for unit, job in running
    }
    return [
        Worker(name=name if named else None, doing=doing.get(name))
        for name in sorted(workers.workers_alive(session))
    ]


def _queue(session: Session) -> Queue:
    jobs, users = session.execute(
        select(func.count(), func.count(Job.user_id.distinct())).where(Job.state.in_(UNFINISHED))
    ).one()
    units, seconds = session.execute(
        select(func.count(), func.sum(UnitRecord.seconds)).where(UnitRecord.state == "queued")
    ).one()
    return Queue(jobs=jobs, users=users, waiting_units=units, waiting_seconds=seconds or 0)


def _host(services: Services) -> Host:
    data_dir = services.settings.data_dir.resolve()
    disk = shutil.disk_usage(data_dir)
    return Host(
        name=socket.gethostname(),
        data_dir=str(data_dir),
        files=str(services.files),
        database={"sqlite": "SQLite"}.get(services.engine.name, "Postgres"),
        disk_free_bytes=disk.free,
        disk_bytes=disk.total,
    )


def _broker_answers(url: str) -> bool:
    try:
        with Redis.from_url(url, socket_connect_timeout=1, socket_timeout=1, retry=None) as broker:
            return bool(broker.ping())
    except RedisError:
        return False
