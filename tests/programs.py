"""Real programs that tests start on free loopback ports, and stop again."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg

from tests.needs import require


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        assert time.monotonic() < deadline, "Waited in vain"
        time.sleep(0.1)
    return answer


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Program:
    """A command in a process group of its own, so that a kill takes its children too."""

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(word) for word in command], log, options
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self.options
            )

    def wait_until(self, ready):
        def check():
            assert self.process.poll() is None, self.log.read_text()
            return ready()

        wait_for(check)

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Redis(Program):
    def __init__(self, folder):
        program = require(shutil.which("redis-server"), "redis-server is not installed")
        self.port = free_port()
        options = ["--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        super().__init__([program, *options], folder / "redis.log", cwd=folder)

    def start(self):
        super().start()
        self.wait_until(lambda: listens(self.port))


class Postgres(Program):
    def __init__(self):
        search = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
        initdb = shutil.which("initdb", path=os.pathsep.join(search))
        require(initdb, "Postgres is not installed")
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        # Postgres refuses to run as root.
        owner = {"user": "postgres", "cwd": "/"} if os.geteuid() == 0 else {}
        if owner:
            shutil.chown(self.folder, "postgres")
        data = self.folder / "data"
        settings = ["--username=theramark", "--auth=trust", "--encoding=UTF8", "--no-sync"]
        subprocess.run([initdb, *settings, data], check=True, capture_output=True, **owner)
        server = [Path(initdb).with_name("postgres"), "-D", data, "-p", self.port, "-k", ""]
        options = ["-h", "127.0.0.1", "-c", "fsync=off", "-c", "timezone=Asia/Tokyo"]
        super().__init__([*server, *options], self.folder / "log", **owner)

    def start(self):
        super().start()
        self.wait_until(self._accepts)

    def crash(self):
        """Stop at once, with no checkpoint, so that the next start has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def remove(self):
        self.crash()
        shutil.rmtree(self.folder)

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://theramark@127.0.0.1:{self.port}/{name}"

    def _connect(self):
        address = f"postgresql://theramark@127.0.0.1:{self.port}/postgres"
        return psycopg.connect(address, autocommit=True)

    def _accepts(self):
        with contextlib.suppress(psycopg.OperationalError), self._connect():
            return True
