import json
import os
import shutil
import subprocess

import httpx
import psutil
import pytest
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from tests.deployments import ROOT, Embedded
from tests.needs import require
from tests.programs import wait_for


def compose_config(folder, **settings):
    """What Compose makes of the file, with these settings in .env."""
    program = require(shutil.which("docker-compose"), "docker-compose is not installed")
    shutil.copy(ROOT / "docker-compose.yml", folder)
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    command, environment = [program, "config", "--format", "json"], {"PATH": os.environ["PATH"]}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def services_with(folder, **settings):
    config = compose_config(folder, POSTGRES_PASSWORD="chosen", **settings)
    assert config.returncode == 0, config.stderr
    return json.loads(config.stdout)["services"]


def test_the_compose_file_is_valid_and_publishes_on_loopback_only(tmp_path):
    services = services_with(tmp_path)
    assert set(services) == {"migrate", "web", "worker", "scheduler", "postgres", "redis"}
    assert [name for name, service in services.items() if "healthcheck" not in service] == [
        "migrate"
    ]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"]
    # Docker Engine refuses it before version 25.
    assert "start_interval" not in str(services)


def test_there_is_no_default_password(tmp_path):
    assert "POSTGRES_PASSWORD" in compose_config(tmp_path).stderr


def test_settings_reach_the_containers(tmp_path):
    settings = {
        "THERAMARK_WORKERS": "3",
        "THERAMARK_PORT": "8123",
        "AWS_SESSION_TOKEN": "chosen",
        "FORWARDED_ALLOW_IPS": "192.0.2.1",
    }
    services = services_with(tmp_path, THERAMARK_DATA_DIR="/no-volume", **settings)
    for name in ("migrate", "web", "worker", "scheduler"):
        assert services[name]["environment"].items() >= settings.items()
        assert services[name]["environment"]["THERAMARK_DATA_DIR"] == "/data"
    assert services["web"]["ports"][0]["target"] == 8123


def test_a_proxy_is_believed_from_each_of_dockers_pools(tmp_path):
    allowed = services_with(tmp_path)["web"]["environment"]["FORWARDED_ALLOW_IPS"]
    believed = ProxyHeadersMiddleware(None, allowed).trusted_hosts
    assert all(gateway in believed for gateway in ("172.18.0.1", "192.168.16.1", "10.89.0.1"))
    assert "192.0.2.1" not in believed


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


def test_web_processes_share_the_requests_and_end_with_their_server(tmp_path):
    settings = {"THERAMARK_WEB_PROCESSES": "2", "THERAMARK_WORKERS": "1"}
    with Embedded(tmp_path, THERAMARK_ACCOUNTS="true", **settings) as app:
        first = psutil.Process(app.programs["web"].process.pid)
        (second,) = wait_for(lambda: [p for p in first.children() if p.net_connections()])
        first.suspend()
        # Its open connection is to the first.
        with httpx.Client(headers=app.http.headers, timeout=60, trust_env=False) as another:
            assert another.get(f"{app.url}/api/panels").json() == []
        first.kill()
        wait_for(lambda: not second.is_running() or second.status() == "zombie")
