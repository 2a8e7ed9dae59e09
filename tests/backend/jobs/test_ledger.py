from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from tests.client import QUICK
from tests.programs import wait_for
from theramark.analyses.predict.analysis import Predict
from theramark.runs.analysis import Unit
from theramark_backend.db.connections import now
from theramark_backend.db.tables import Job, UnitRecord
from theramark_backend.jobs import ledger
from theramark_backend.jobs.status import job_status


@pytest.fixture
def add_job(services):
    def add_job(count, seconds=1.0, **unit):
        with services.writing() as session:
            job = Job()
            session.add(job)
            units = [Unit(str(key), f"Unit {key}", seconds, **unit) for key in range(count)]
            ledger.add_units(session, job, "compute", units)
        return job.id

    return add_job


def units_of(services, job_id):
    with services.reading() as session:
        of_job = select(UnitRecord).filter_by(job_id=job_id).order_by(UnitRecord.position)
        return session.scalars(of_job).all()


def status_of(services, job_id):
    with services.reading() as session:
        return job_status(session, session.get(Job, job_id))


def fall_silent(services):
    with services.writing() as session:
        session.execute(update(UnitRecord).values(heartbeat_at=now() - timedelta(minutes=5)))
    ledger.retry_lapsed(services)


def test_of_many_workers_one_gets_the_unit(services, add_job):
    job = add_job(1)
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: ledger.claim(services, job, "0", str(n)), range(8)))
    assert sum(claim is not None for claim in claims) == 1


def test_units_that_finish_together_lead_to_one_combine(services, add_job):
    job = add_job(8)
    claims = [ledger.claim(services, job, str(key), "w") for key in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda claim: ledger.commit(services, claim, ledger.Output()), claims))
    assert [unit.stage for unit in units_of(services, job)] == ["compute"] * 8 + ["combine"]


def test_a_worker_that_was_given_up_on_cannot_commit(services, add_job):
    job = add_job(1)
    slow = ledger.claim(services, job, "0", "slow")
    fall_silent(services)
    second = ledger.claim(services, job, "0", "second")
    assert not ledger.beat(services, slow, 0.5)
    ledger.commit(services, slow, ledger.Output(tables={"by": "slow"}))
    ledger.commit(services, second, ledger.Output(tables={"by": "second"}))
    ledger.commit(services, second, ledger.Output(tables={"by": "second again"}))
    assert units_of(services, job)[0].tables == {"by": "second"}


def test_a_live_unit_is_left_alone(services, add_job):
    claim = ledger.claim(services, add_job(1), "0", "w")
    ledger.retry_lapsed(services)
    assert ledger.beat(services, claim, 0.5)


def test_a_unit_that_kills_three_workers_fails(services, add_job):
    job = add_job(1)
    for _ in range(3):
        assert ledger.claim(services, job, "0", "w")
        fall_silent(services)
    assert ledger.claim(services, job, "0", "w") is None
    status = status_of(services, job)
    assert (status.state, status.error) == ("failed", ledger.WORKER_LOST)


def test_restarts_cost_no_try(services, add_job):
    job = add_job(1)
    for _ in range(5):
        assert ledger.claim(services, job, "0", "w")
        ledger.requeue_running(services)
    assert units_of(services, job)[0].failed_tries == 0


def test_cancelling_ends_the_claim_and_empties_the_queue(services, add_job, next_unit):
    job = add_job(3)
    claim = ledger.claim(services, job, "0", "w")
    with services.writing() as session:
        ledger.cancel(session, job)
    assert not ledger.beat(services, claim, 0.5)
    ledger.commit(services, claim, ledger.Output())
    assert next_unit() is None
    assert status_of(services, job).state == "cancelled"


def test_a_small_run_overtakes_a_large_one(services, add_job, next_unit):
    large = add_job(50, seconds=20.0)
    ledger.claim(services, large, "0", "w")
    small = add_job(2)
    for _ in range(2):
        unit = next_unit()
        assert unit.job_id == small
        ledger.claim(services, small, unit.key, "w")


def test_progress_counts_time_and_the_work_still_to_be_planned(services, add_job):
    job = add_job(2, seconds=10.0, seconds_after=10.0)
    ledger.commit(services, ledger.claim(services, job, "0", "w"), ledger.Output())
    ledger.beat(services, ledger.claim(services, job, "1", "w"), 0.4)
    assert status_of(services, job).progress == pytest.approx(14 / 40)


def test_cancelling_stops_a_unit_in_its_midst(client, monkeypatch):
    run = client.start(client.call("POST", "/panels/demo"), **QUICK)
    reports = []

    def endless(self, panel, parameters, unit, progress):
        client.call("POST", f"/runs/{run['id']}/cancel")
        wait_for(lambda: reports.append(progress(0.5)), seconds=20)

    monkeypatch.setattr(Predict, "compute", endless)
    assert client.finished(run)["status"]["state"] == "cancelled"
    assert 0 < len(reports) < 100
