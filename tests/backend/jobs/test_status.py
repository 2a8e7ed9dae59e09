import re
import socket

import pytest

from tests.client import small_files
from tests.programs import Redis
from theramark.analyses.associate.analysis import Associate
from theramark_backend.jobs import ledger, status, workers


def test_others_runs_and_the_hosts_stay_hidden(lab, services, next_unit):
    owner = lab.user("owner")
    panel = owner.panel(small_files(), name="Secret panel")
    body = {"panel_id": panel["id"], "kind": "associate", "name": "Secret run"}
    run, _ = (owner.call("POST", "/runs", body) for _ in range(2))
    workers.report(services, ["host-a:1"])
    workers.report(services, ["host-b:1"])
    ledger.claim(services, next_unit().job_id, next_unit().key, "host-a:1")

    def shown_to(client):
        return client.http.get("/status").text + client.http.get("/api/status").text

    answer = owner.call("GET", "/status")
    busy, idle = answer["workers"]
    assert (busy["doing"]["run_id"], idle["doing"]) == (run["id"], None)
    assert (answer["queue"]["jobs"], answer["queue"]["users"]) == (2, 1)
    assert answer["queue"]["waiting_units"] > 0
    assert "Secret run" in owner.http.get("/status").text
    for client in (lab.user("stranger"), lab.user()):
        assert not re.search(f"Secret|{run['id']}|{panel['id']}", shown_to(client))
    for detail in ("host-a", str(services.settings.data_dir), f'"{socket.gethostname()}"'):
        assert detail in shown_to(lab.user())
        assert detail not in shown_to(owner)


def test_a_run_says_when_no_worker_is_alive(client, services, monkeypatch):
    run = client.start(client.panel(small_files()), "associate")
    workers.report(services, ["1"])
    assert not client.status(run)["no_worker"]
    assert "No worker" not in client.http.get("/status").text
    monkeypatch.setattr(workers, "SILENCE_SECONDS", 0)
    assert client.status(run)["no_worker"]
    assert "No worker is alive" in client.http.get(f"/runs/{run['id']}").text
    assert "No worker is alive" in client.http.get("/status").text
    assert not client.finished(run)["status"]["no_worker"]


def test_the_broker_the_scheduler_and_the_disk_are_checked(client, services, tmp_path, monkeypatch):
    monkeypatch.setattr(status, "_LOW_DISK_BYTES", 0)
    redis = Redis(tmp_path)
    try:
        services.settings.broker_url = f"redis://127.0.0.1:{redis.port}/0"
        workers.report(services, ["1", workers.SCHEDULER])
        assert client.call("GET", "/status")["problems"] == []
    finally:
        redis.kill()
    workers.report(services, ["1"], alone=True)
    monkeypatch.setattr(status, "_LOW_DISK_BYTES", 1e18)
    problems = client.call("GET", "/status")["problems"]
    assert [problem.split()[1] for problem in problems] == ["broker", "scheduler", "disk"]


@pytest.mark.parametrize("address", ["/status", "/api/status", "/runs/{id}"])
def test_a_bug_shows_the_id_that_the_log_has(new_client, address, monkeypatch, caplog):
    def bug(*_, **__):
        raise ZeroDivisionError("internal detail")

    client = new_client(raise_server_exceptions=False)
    monkeypatch.setattr(status, "_queue", bug)
    monkeypatch.setattr(Associate, "compute", bug)
    run = client.finished(client.start(client.panel(small_files()), "associate"))
    shown = client.http.get(address.format(**run)).text
    (error_id,) = re.findall(r"under error (\w{8})", shown)
    (record,) = [r for r in caplog.records if getattr(r, "error_id", None) == error_id]
    assert record.exc_info[0] is ZeroDivisionError
    assert "internal detail" not in shown
