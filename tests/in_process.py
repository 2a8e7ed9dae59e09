"""The app and its commands in the test's own process, on any settings."""

from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

from click.testing import CliRunner
from fastapi.testclient import TestClient

from tests.client import Client
from theramark_backend.jobs import file_cleanup
from theramark_cli.main import main
from theramark_cli.services import open_services
from theramark_frontend.app import create_app
from theramark_worker.work import work_on_next


def work_until(services, condition):
    """Do every waiting unit in turn, after which the condition must hold."""
    while work_on_next(services, "test"):
        pass
    answer = condition()
    assert answer
    return answer


@contextmanager
def opened(settings):
    """Services and a client. Units are done in turn whenever the client waits."""
    settings.data_dir.mkdir(exist_ok=True)
    services = open_services(settings)
    try:
        cookies = dict([services.local_token.cookie])
        with TestClient(create_app(services), base_url="http://localhost", cookies=cookies) as http:
            yield services, Client(http, partial(work_until, services))
    finally:
        services.engine.dispose()


def theramark(settings, *words, status=0, typed=None):
    """Run a command, and give what it printed."""
    given = settings.model_dump(exclude_unset=True, exclude_none=True)
    variables = {f"THERAMARK_{name.upper()}": str(value) for name, value in given.items()}
    words = list(map(str, words))
    done = CliRunner().invoke(main, words, typed, variables, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def age_and_tidy(services, tidy=file_cleanup.tidy):
    """Tidy as if every file had been written long ago."""
    with patch.object(file_cleanup, "GRACE_SECONDS", -3600):
        tidy(services)


def everything(client):
    """All that the API shows of panels, the library and runs, with every table's bytes."""
    lists = {path: client.call("GET", path) for path in ("/panels", "/library", "/runs")}
    runs = lists["/runs"]
    return lists | {(r["id"], table): client.csv(r, table) for r in runs for table in r["tables"]}
