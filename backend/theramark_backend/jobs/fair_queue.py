"""Whose unit is next: the user who has had least of the workers, then that user's smallest job.

Users take turns by start-time fair queueing. A user's `turn` grows with the seconds of work that
they get, and catches up with the others' when they join the queue, so nobody saves up credit.
"""

from functools import cache

from sqlalchemy import Select, case, func, select, update
from sqlalchemy.orm import Session, aliased

from theramark_backend.db.tables import UNFINISHED, Job, UnitRecord, User

# Whoever joins the queue gets this much work first, so that a small run is done in one go.
HEAD_START_SECONDS = 30.0
# Among one user's jobs, each second of work that a job has had lets others pass it for a minute,
# up to an hour. So a small job overtakes, and no stream of small jobs stops a large one for good.
_DELAY_PER_SECOND = 60.0
LONGEST_DELAY_SECONDS = 3600.0


# Idle workers ask ten times a second, and building the query costs more than answering it.
@cache
def queue() -> Select[UnitRecord]:
    """The first waiting unit of each job, the next first. Its cost grows with jobs, not units."""
    delay = _DELAY_PER_SECOND * (UnitRecord.seconds_before + UnitRecord.seconds)
    due = Job.served_at + case((delay < LONGEST_DELAY_SECONDS, delay), else_=LONGEST_DELAY_SECONDS)
    is_first = (UnitRecord.job_id == Job.id) & (
        UnitRecord.key == _first_waiting().scalar_subquery()
    )
    return (
        select(UnitRecord)
        .join_from(Job, UnitRecord, is_first)
        .outerjoin(User, User.id == Job.user_id)
        .where(Job.state.in_(UNFINISHED))
        .order_by(func.coalesce(User.turn, 0.0), due)
    )


def join_queue(session: Session, user_id: str) -> None:
    """Call it before the user's new units are added. It locks the user's row."""
    waiting = select(Job.user_id).where(
        Job.state.in_(UNFINISHED), _first_waiting().scalar_subquery().is_not(None)
    )
    current = session.scalar(select(func.min(User.turn)).where(User.id.in_(waiting)))
    if current is None:
        current = session.execute(select(func.max(User.turn))).scalar_one()
    earliest = current - HEAD_START_SECONDS
    caught_up = case((User.turn < earliest, earliest), else_=User.turn)
    session.execute(update(User).filter_by(id=user_id).values(turn=caught_up))


def charge(session: Session, user_id: str | None, seconds: float) -> None:
    if user_id is not None and seconds > 0:
        session.execute(update(User).filter_by(id=user_id).values(turn=User.turn + seconds))


def _first_waiting() -> Select[str]:
    unit = aliased(UnitRecord)
    of_job = select(unit.key).where(unit.state == "queued", unit.job_id == Job.id)
    return of_job.order_by(unit.position).limit(1).correlate(Job)
