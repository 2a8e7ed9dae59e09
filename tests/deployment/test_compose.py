import json
import os
import shutil
import subprocess

import httpx
import psutil
import pytest

from tests.deployments import ROOT
from tests.needs import require
from tests.programs import wait_for


def compose_config(**environment):
    program = require(shutil.which("docker-compose"), "docker-compose is not installed")
    command = [program, "--env-file", os.devnull, "config", "--format", "json"]
    environment["PATH"] = os.environ["PATH"]
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def test_the_compose_file_is_valid_and_publishes_on_loopback_only():
    config = compose_config(POSTGRES_PASSWORD="chosen")
    assert config.returncode == 0, config.stderr
    services = json.loads(config.stdout)["services"]
    assert set(services) == {"migrate", "web", "worker", "scheduler", "postgres", "redis"}
    assert [name for name, service in services.items() if "healthcheck" not in service] == [
        "migrate"
    ]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"]


def test_there_is_no_default_password():
    assert "POSTGRES_PASSWORD" in compose_config().stderr


@pytest.mark.parametrize("service", ["web", "worker", "scheduler"])
def test_the_health_checks_pass(composed, service):
    assert wait_for(lambda: composed.is_healthy(service))


def test_the_app_listens_on_loopback_only(deployment):
    sockets = psutil.Process(deployment.programs["web"].process.pid).net_connections()
    assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == ["127.0.0.1"]


def test_compose_asks_for_a_log_in_and_a_laptop_for_its_token(composed, embedded):
    answers = [httpx.get(f"{app.url}/api/panels", trust_env=False) for app in (composed, embedded)]
    assert [answer.status_code for answer in answers] == [401, 401]
    assert ["person who started it" in answer.text for answer in answers] == [False, True]
    assert not answers[1].cookies


def test_a_second_server_on_one_data_folder_is_refused(embedded):
    second = embedded.run(["theramark", "serve", "--no-browser", "--port", "0"])
    assert second.returncode == 1
    assert "already running" in second.stderr
