"""Runs on real workers, while parts of the system are killed."""

import psutil
import pytest

from tests.client import QUICK
from tests.programs import wait_for

# Several seconds of work in several units.
LONG = {"repeats": 2, "permutations": 700, "early_stop": False}
LARGE = {"repeats": 1, "permutations": 40_000, "early_stop": False}


@pytest.fixture(scope="module")
def undisturbed(embedded):
    client = embedded.client
    run = client.result(client.call("POST", "/panels/demo"), **LONG)
    return {table: client.csv(run, table) for table in run["tables"]}


def under_way(deployment, parameters=LONG):
    client = deployment.client
    run = client.start(client.call("POST", "/panels/demo"), **parameters)
    wait_for(lambda: client.status(run)["progress"] > 0)
    return run


def assert_unharmed(deployment, run, undisturbed):
    client = deployment.client
    run = client.finished(run)
    assert (run["status"]["state"], run["failures"]) == ("done", {})
    assert {table: client.csv(run, table) for table in run["tables"]} == undisturbed


def children_of(program):
    return psutil.Process(program.process.pid).children()


def test_a_run_survives_killed_local_workers(embedded, undisturbed):
    run = under_way(embedded)
    for child in children_of(embedded.programs["web"]):
        if "spawn_main" in " ".join(child.cmdline()):
            child.kill()
    assert embedded.client.status(run)["state"] == "running"
    assert_unharmed(embedded, run, undisturbed)


def test_a_run_survives_a_killed_laptop_server(embedded, undisturbed):
    run = under_way(embedded)
    web = embedded.programs["web"]
    workers = children_of(web)
    web.process.kill()
    web.process.wait()
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    web.start()
    embedded.wait_until_ready()
    assert_unharmed(embedded, run, undisturbed)


def test_a_run_survives_a_killed_celery_worker(composed, undisturbed):
    run = under_way(composed)
    composed.programs["worker"].kill()
    assert composed.client.status(run)["state"] == "running"
    composed.programs["worker"].start()
    assert_unharmed(composed, run, undisturbed)


def test_a_run_survives_the_loss_of_redis_and_its_messages(composed, undisturbed):
    run = under_way(composed)
    composed.programs["redis"].kill()
    client = composed.client
    started_without_redis = client.start(client.call("POST", "/panels/demo"), **QUICK)
    composed.programs["redis"].start()
    assert_unharmed(composed, run, undisturbed)
    assert client.finished(started_without_redis)["status"]["state"] == "done"


def test_a_small_run_finishes_behind_a_large_one_which_can_be_cancelled(deployment):
    client = deployment.client
    large = under_way(deployment, LARGE)
    client.result(client.call("POST", "/panels/demo"), **QUICK)
    assert client.status(large)["state"] == "running"
    client.call("POST", f"/runs/{large['id']}/cancel")

    program = deployment.programs.get("worker") or deployment.programs["web"]
    workers = children_of(program)
    wait_for(lambda: all(worker.cpu_percent(0.3) < 20 for worker in workers), seconds=30)
    assert client.status(large)["state"] == "cancelled"
