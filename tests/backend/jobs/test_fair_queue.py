"""The order in which units get a worker."""

import time
from collections import Counter
from unittest.mock import patch

import pytest
from redis import Redis as RedisClient
from sqlalchemy import update

from tests.programs import Redis
from theramark.runs.analysis import Unit
from theramark_backend.db.tables import Job, User
from theramark_backend.jobs import fair_queue, ledger
from theramark_worker.celery_workers import CeleryWorkers

pytestmark = pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def add_job(services):
    with services.writing() as session:
        session.add_all(User(id=name, name=name) for name in ("heavy", "light", "third"))

    def add_job(user, count, seconds):
        with services.writing() as session:
            job = Job(user_id=user)
            session.add(job)
            units = [Unit(f"{user} {key}", "Unit", seconds) for key in range(count)]
            ledger.add_units(session, job, "compute", units)
        return job.id

    return add_job


@pytest.fixture
def take(services, next_unit):
    def take():
        unit = next_unit()
        return ledger.claim(services, unit.job_id, unit.key, "w")

    return take


def seconds_by_user(units):
    seconds = Counter()
    for unit in units:
        seconds[unit.key.split()[0]] += unit.seconds
    return seconds


def test_fifty_runs_get_the_same_share_as_another_users_one(add_job, take):
    for _ in range(50):
        add_job("heavy", 3, 20.0)
    add_job("light", 60, 5.0)
    seconds = seconds_by_user(take() for _ in range(40))
    assert abs(seconds["heavy"] - seconds["light"]) <= 20


def test_a_small_run_goes_next_and_earlier_use_is_neither_debt_nor_credit(add_job, take):
    add_job("light", 10, 30.0)
    assert seconds_by_user(take() for _ in range(10)) == {"light": 300}
    add_job("heavy", 60, 20.0)
    assert seconds_by_user(take() for _ in range(5)) == {"heavy": 100}
    small = add_job("light", 3, 2.0)
    assert [take().job_id for _ in range(3)] == [small] * 3
    add_job("third", 60, 20.0)
    seconds = seconds_by_user(take() for _ in range(12))
    assert 0 <= seconds["third"] - seconds["heavy"] <= fair_queue.HEAD_START_SECONDS + 20


def test_a_users_own_small_runs_overtake_a_large_one_but_not_for_ever(services, add_job, take):
    large = add_job("heavy", 20, 30.0)
    take(), take()
    for _ in range(5):
        assert add_job("heavy", 1, 1.0) == take().job_id
    with services.writing() as session:
        long_ago = time.time() - fair_queue.LONGEST_DELAY_SECONDS
        session.execute(update(Job).filter_by(id=large).values(served_at=long_ago))
    add_job("heavy", 1, 1.0)
    assert take().job_id == large


def test_time_beyond_the_plan_is_charged(services, add_job, take):
    add_job("heavy", 5, 1.0)
    slow = take()
    add_job("light", 20, 10.0)
    with patch.object(ledger, "seconds_held", return_value=100.0):
        ledger.commit(services, slow, ledger.Output())
    assert seconds_by_user(take() for _ in range(9)) == {"light": 90}


def test_redis_holds_a_message_for_each_unit_at_the_front_and_gets_lost_ones_again(
    services, add_job, tmp_path
):
    redis = Redis(tmp_path)
    try:
        services.settings.broker_url = f"redis://127.0.0.1:{redis.port}/0"
        workers, broker = CeleryWorkers(services), RedisClient(port=redis.port)
        for units, expected in ((3, 3), (200, 64)):
            add_job("heavy", units, 1.0)
            workers.dispatch()
            workers.dispatch()
            assert broker.llen("celery") == expected
        broker.flushall()
        workers.dispatch()
        assert broker.llen("celery") == 64
        broker.close()
    finally:
        redis.kill()
