"""The app in this process, its units done in turn by the test, on SQLite and on Postgres."""

import pytest
from fastapi.testclient import TestClient

from tests.client import Client
from theramark_backend import ledger
from theramark_backend.settings import Settings
from theramark_backend.work import work_on
from theramark_cli.services import open_services
from theramark_frontend.app import create_app


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return None


@pytest.fixture
def services(tmp_path, database_url):
    settings = Settings(data_dir=tmp_path, database_url=database_url, broker_url=None)
    services = open_services(settings)
    yield services
    services.engine.dispose()


@pytest.fixture
def next_unit(services):
    def next_unit():
        with services.reading() as session:
            return session.scalar(ledger.queue().limit(1))

    return next_unit


@pytest.fixture
def client(services, next_unit):
    def work_until(condition):
        while unit := next_unit():
            work_on(services, unit.job_id, unit.key, "test")
        answer = condition()
        assert answer
        return answer

    with TestClient(create_app(services), base_url="http://localhost") as http:
        yield Client(http, work_until)
