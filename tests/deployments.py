"""The app as users run it: `theramark serve` alone, or the commands of docker-compose.yml."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import yaml

from tests.client import ADMIN, PASSWORD, Client
from tests.programs import Program, Redis, free_port, wait_for
from theramark_backend.tokens import LocalToken

ROOT = Path(__file__).parent.parent
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())

# The cookie of whoever started it, for each running app that has no accounts.
OWNERS_COOKIES = {}


class Deployment:
    def __init__(self, folder, bin_folder=None, **settings):
        self.folder, self.port, self.programs = folder, free_port(), {}
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {
            **{name: value for name, value in os.environ.items() if "THERAMARK" not in name},
            "PATH": f"{bin_folder or Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "THERAMARK_DATA_DIR": str(folder / "data"),
            "THERAMARK_PORT": str(self.port),
            "THERAMARK_CATALOGUE_URL": os.environ.get("THERAMARK_CATALOGUE_URL", ""),
            "THERAMARK_WORKERS": "2",
            "THERAMARK_WEB_PROCESSES": "1",
            "THERAMARK_LAPSE_SECONDS": "6",
            **settings,
        }
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.client = Client(self.http, wait=wait_for)

    def __enter__(self):
        try:
            self.start()
            self.wait_until_ready()
            self.log_in()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        OWNERS_COOKIES.pop(self.url, None)
        self.http.close()
        for program in self.programs.values():
            program.kill()

    def launch(self, name, command):
        log = self.folder / f"{name}.log"
        self.programs[name] = Program(command, log, env=self.environment, cwd=self.folder)

    def run(self, command):
        options = {"env": self.environment, "cwd": self.folder, "capture_output": True}
        return subprocess.run(command, text=True, check=False, **options)

    def wait_until_ready(self):
        def ready():
            try:
                return self.http.get("/health").is_success
            except httpx.TransportError:
                return False

        self.programs["web"].wait_until(ready)

    def set_up_link(self):
        return re.findall(r"http\S+/join/\w+", self.programs["web"].log.read_text())[-1]

    def log_in(self):
        """From now on send the server's token or, with accounts, that of ADMIN, made if need be."""
        answer = self.http.get("/api/panels")
        if answer.status_code != 401:
            return
        if "person who started it" in answer.text:
            token = LocalToken(Path(self.environment["THERAMARK_DATA_DIR"]))
            OWNERS_COOKIES[self.url] = token.cookie
            self.http.headers["Authorization"] = f"Bearer {token.path.read_text()}"
            return
        credentials = {"name": ADMIN, "password": PASSWORD}
        with httpx.Client(base_url=self.url, timeout=60, trust_env=False) as browser:
            if "Nobody has an account" in browser.get("/login").text:
                token = self.set_up_link().rpartition("/")[2]
                browser.post("/api/join", json=credentials | {"token": token}).raise_for_status()
            token = Client(browser, wait_for).log_in(**credentials).new_token()
        self.http.headers["Authorization"] = f"Bearer {token}"


def admit_owner(context):
    """Let a browser into the apps that have no accounts, as their printed addresses would."""
    for url, (name, value) in OWNERS_COOKIES.items():
        context.add_cookies([{"name": name, "value": value, "url": url, "httpOnly": True}])


class Embedded(Deployment):
    def start(self):
        self.launch("web", ["theramark", "serve", "--no-browser"])


class Composed(Deployment):
    """The compose file's own commands and variables, its host names pointed at local servers."""

    def __init__(self, folder, postgres, **settings):
        super().__init__(folder, **settings)
        self.postgres = postgres

    def start(self):
        redis = self.programs["redis"] = Redis(self.folder)
        local = {
            "postgresql+psycopg://theramark@postgres:5432/theramark": self.postgres.new_database(),
            "redis://redis:6379/0": f"redis://127.0.0.1:{redis.port}/0",
            "/data": self.environment["THERAMARK_DATA_DIR"],
        }
        for name, value in COMPOSE["services"]["web"]["environment"].items():
            # One that is filled in from .env is the test's to set.
            if not value.startswith("$"):
                self.environment[name] = local.get(value, value)
        migration = self.run(COMPOSE["services"]["migrate"]["command"])
        assert migration.returncode == 0, migration.stderr
        for name in ("worker", "scheduler", "web"):
            self.launch(name, COMPOSE["services"][name]["command"])

    def is_healthy(self, service):
        return self.run(COMPOSE["services"][service]["healthcheck"]["test"][1:]).returncode == 0
