"""Runs on real workers, while parts of the system are killed and the disk fills."""

import json
import os
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil
import pytest
from sqlalchemy import NullPool, create_engine, update

from tests.client import QUICK, simulated_files
from tests.deployments import ROOT, Composed, Embedded
from tests.programs import small_disk, wait_for
from theramark_backend.db.tables import UnitRecord
from theramark_backend.jobs.ledger import MAX_TRIES, WORKER_LOST

SERVICES = ("worker", "scheduler", "web")
RESPONSE = simulated_files()[0]
# Several seconds of work in several units.
LONG = {"model": "paper", "repeats": 2, "permutations": 700, "early_stop": False}
LARGE = {"model": "paper", "repeats": 1, "permutations": 15_000, "early_stop": False}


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
    return psutil.Process(program.process.pid).children(recursive=True)


@contextmanager
def half_an_upload(deployment):
    """The rest is sent when the block ends. Yields the draft, and the future answer."""
    draft, resumed = deployment.client.call("POST", "/drafts", {}), threading.Event()
    content = RESPONSE[2].encode()
    # Whole rows, so that the half would pass for a file.
    cut = content.index(b"\n", len(content) // 2) + 1

    def body():
        yield content[:cut]
        resumed.wait()
        yield content[cut:]

    address = f"/api/drafts/{draft['id']}/files?role=response&filename=response.csv"
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(deployment.http.put, address, content=body())
        try:
            wait_for(lambda: half_written(deployment))
            yield draft, answer
        finally:
            resumed.set()


def half_written(deployment):
    return list(deployment.folder.glob("data/files/incoming/*/new"))


def assert_only_a_whole_upload_counts(deployment, draft):
    client = deployment.client
    assert client.settled(draft)["files"] == []
    wait_for(lambda: not half_written(deployment), seconds=60)
    client.upload(draft, *RESPONSE)
    assert client.settled(draft)["preview"]["contents"]["lines"] == 90


def is_mid_run(deployment, run):
    return deployment.client.status(run)["state"] == "running"


def events(deployment, run):
    lines = [line for name in ("worker", "scheduler") for line in logged(deployment, name)]
    return [line for line in lines if line.get("run") == run["id"]]


def logged(deployment, service):
    lines = deployment.programs[service].log.read_text().splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


def test_a_laptop_survives_killed_workers_and_then_a_killed_server(embedded, undisturbed):
    web = embedded.programs["web"]
    run = under_way(embedded)
    # Workers alone lower their priority.
    workers = [child for child in children_of(web) if child.nice() > os.nice(0)]
    assert workers
    for worker in workers:
        worker.kill()
    # A killed unit's progress is taken back, so a gain on this is the new workers' doing.
    reached = embedded.client.status(run)["progress"]
    wait_for(lambda: embedded.client.status(run)["progress"] > reached)

    with half_an_upload(embedded) as (draft, answer):
        workers = children_of(web)
        assert is_mid_run(embedded, run)
        web.process.kill()
        web.process.wait()
    assert isinstance(answer.exception(), httpx.TransportError)
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    web.start()
    embedded.wait_until_ready()
    assert_unharmed(embedded, run, undisturbed)
    assert_only_a_whole_upload_counts(embedded, draft)


def test_a_server_survives_a_killed_worker_scheduler_and_web_process(composed, undisturbed):
    programs = [composed.programs[name] for name in SERVICES]
    with half_an_upload(composed) as (draft, answer):
        run = under_way(composed)
        assert is_mid_run(composed, run)
        for program in programs:
            program.kill()
    assert isinstance(answer.exception(), httpx.TransportError)
    for program in programs:
        program.start()
    composed.wait_until_ready()
    assert_unharmed(composed, run, undisturbed)
    assert_only_a_whole_upload_counts(composed, draft)

    story = {event["message"]: event for event in events(composed, run)}
    assert set(story) == {"Unit started", "Unit retried", "Unit finished"}
    assert story["Unit retried"]["reason"] == WORKER_LOST
    assert story["Unit finished"]["seconds"] > 0
    assert story["Unit finished"]["worker"].startswith(socket.gethostname())


def test_a_server_survives_the_loss_of_redis_and_postgres(composed, undisturbed):
    client, redis = composed.client, composed.programs["redis"]
    with half_an_upload(composed) as (taken_without_redis, answer):
        run = under_way(composed)
        redis.kill()
    assert answer.result().is_success

    with half_an_upload(composed) as (draft, answer):
        assert is_mid_run(composed, run)
        composed.postgres.crash()
    try:
        detail = answer.result().json()["detail"]
        # Long enough for every heartbeat to look lapsed.
        time.sleep(float(composed.environment["THERAMARK_LAPSE_SECONDS"]) + 1)
    finally:
        redis.start()
        composed.postgres.start()
    assert detail.startswith("The database is out of reach.")
    faults = [line["error_id"] for line in logged(composed, "web") if "error_id" in line]
    assert faults[-1] in detail

    assert_unharmed(composed, run, undisturbed)
    assert "Unit retried" not in {event["message"] for event in events(composed, run)}
    assert client.settled(taken_without_redis)["preview"]["contents"]["lines"] == 90
    assert_only_a_whole_upload_counts(composed, draft)


def test_a_unit_that_kills_celery_workers_leaves_a_run_that_is_completed(composed, undisturbed):
    client = composed.client
    engine = create_engine(composed.environment["THERAMARK_DATABASE_URL"], poolclass=NullPool)
    last_try = update(UnitRecord).filter_by(state="running", position=0)

    def kill_on_the_last_try():
        with engine.begin() as connection:
            changed = last_try.values(failed_tries=MAX_TRIES - 1).returning(UnitRecord.worker)
            if worker := connection.scalar(changed):
                psutil.Process(int(worker.rpartition(":")[2])).kill()
        return worker

    run = client.start(client.call("POST", "/panels/demo"), **LONG)
    wait_for(kill_on_the_last_try)
    run = client.finished(run)
    assert (run["status"]["state"], list(run["failures"].values())) == ("partial", [WORKER_LOST])
    client.call("POST", f"/runs/{run['id']}/retry")
    assert_unharmed(composed, run, undisturbed)


def test_a_server_is_upgraded_under_its_runs_and_restarted(tmp_path, postgres, undisturbed):
    package = shutil.copytree(ROOT / "backend", tmp_path / "installed") / "theramark_backend"
    paths = os.pathsep.join(filter(None, [str(package.parent), os.environ.get("PYTHONPATH")]))
    with Composed(tmp_path, postgres, PYTHONPATH=paths) as server:
        client, programs = server.client, [server.programs[name] for name in SERVICES]
        run = under_way(server)
        cancelled = client.start(client.call("POST", "/panels/demo"), **LARGE)
        client.call("POST", f"/runs/{cancelled['id']}/cancel")
        assert is_mid_run(server, run)
        (package / "new_module.py").write_text("NEW = True")
        wait_for(lambda: server.http.get("/").status_code == 503)
        assert "start it again" in client.refusal("GET", "/runs", status=503)
        wait_for(lambda: "Restart this process" in programs[0].log.read_text())

        for program in programs:
            program.process.terminate()
        programs[0].process.wait()
        for program in programs:
            program.kill()
            program.start()
        server.wait_until_ready()
        assert_unharmed(server, run, undisturbed)
        assert client.status(cancelled)["state"] == "cancelled"
        story = {event["message"] for event in events(server, run)}
        assert story == {"Unit started", "Unit finished", "Run planned again after an upgrade"}


def test_a_full_disk_fails_a_run_with_its_reason_and_harms_nothing(tmp_path):
    with small_disk(tmp_path / "data", megabytes=32) as disk, Embedded(tmp_path) as laptop:
        client = laptop.client
        spare, draft = client.panel(), client.call("POST", "/drafts", {})
        upload = {"params": {"role": "layer", "filename": "big.csv"}, "content": bytes(2**25)}
        # The server drops a connection after a fault.
        upload["headers"] = {"Connection": "close"}
        refusal = client.refusal("PUT", f"/drafts/{draft['id']}/files", status=500, **upload)
        assert refusal.startswith("The disk is full.")
        assert client.settled(draft)["files"] == []

        demo = client.call("POST", "/panels/demo")
        earlier = client.result(demo, "associate")
        table = client.csv(earlier, "associations")
        wait_for((disk / "reserve").exists)
        run = under_way(laptop)
        with pytest.raises(OSError, match="No space left"):
            (disk / "someone else's").write_bytes(bytes(2**25))
        status = client.finished(run)["status"]
        assert status["state"] == "failed"
        assert status["error"].startswith("The disk is full.")

        # The way out works while the disk is full.
        response = spare["files"][0]["original"]
        client.call("DELETE", f"/panels/{spare['id']}")
        for path in disk.glob("files/??/*"):
            os.utime(path, (0, 0))
        wait_for(lambda: not list(disk.glob(f"files/*/{response}")), seconds=30)

        (disk / "someone else's").unlink()
        later = client.result(demo, "associate")
        assert client.csv(earlier, "associations") == client.csv(later, "associations") == table

        # A file that a process has mapped would keep its blocks.
        assert mapped_files(laptop)
        client.call("GET", f"/panels/{demo['id']}/search?q=sim")
        client.call("DELETE", f"/panels/{demo['id']}")
        for path in disk.glob("files/??/*"):
            os.utime(path, (0, 0))
        wait_for(lambda: not list(disk.glob("files/??/*")) + mapped_files(laptop), seconds=30)


def mapped_files(laptop):
    web = psutil.Process(laptop.programs["web"].process.pid)
    processes = web, *web.children(recursive=True)
    paths = [area.path for process in processes for area in process.memory_maps()]
    return [path for path in paths if path.startswith(str(laptop.folder / "data/files"))]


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
