"""The app in this process, its units done in turn by the test."""

import os
import shutil
import sqlite3
import threading
from contextlib import ExitStack
from functools import partial
from itertools import islice

import pytest
from argon2 import PasswordHasher, profiles
from cachetools import LRUCache
from fastapi.testclient import TestClient
from sqlalchemy import Engine, event, make_url, select

from tests.client import ADMIN, PASSWORD, Client
from tests.in_process import work_until
from theramark.pages import report
from theramark.pages.report import views_of
from theramark_backend.accounts import passwords
from theramark_backend.accounts.credentials import issue_api_token
from theramark_backend.accounts.users import add_user, has_users
from theramark_backend.db.tables import User
from theramark_backend.jobs import code_version, fair_queue
from theramark_backend.settings import Settings
from theramark_cli.services import open_services
from theramark_frontend.app import create_app
from theramark_migrations.migrate import migrate

# These run on Postgres as well as on SQLite.
ON_BOTH_DATABASES = {"test_backup", "test_ledger", "test_storage", "test_upgrade"}
# Each route's own tests run on SQLite.
ON_POSTGRES = {"test_routes"}


def pytest_generate_tests(metafunc):
    marks = metafunc.definition.iter_markers("parametrize")
    is_chosen = any("database_url" in mark.args[0] for mark in marks)
    if "database_url" not in metafunc.fixturenames or is_chosen:
        return
    if (stem := metafunc.definition.path.stem) in ON_BOTH_DATABASES:
        metafunc.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
    elif stem in ON_POSTGRES:
        metafunc.parametrize("database_url", ["postgres"], indirect=True)


class CompiledStatements:
    """One cache for all engines. Each test has a new one, which would compile every query again."""

    def __init__(self):
        self._compiled = LRUCache(5000)
        self._lock = threading.Lock()

    def get(self, key):
        dialect, *statement = key
        with self._lock:
            return self._compiled.get((dialect.name, *statement))

    def __setitem__(self, key, compiled):
        dialect, *statement = key
        with self._lock:
            self._compiled[dialect.name, *statement] = compiled


_COMPILED = CompiledStatements()


@event.listens_for(Engine, "engine_connect")
def _share_compiled_statements(connection):
    connection.execution_options(compiled_cache=_COMPILED)


@event.listens_for(Engine, "connect")
def _spare_the_disk(connection, _):
    """As on the tests' Postgres, no commit has to outlast a power cut."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous=OFF")


@pytest.fixture(scope="session", autouse=True)
def _sync_no_files():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def _watch_no_source():
    """Each unit and refusal would look at every file. Tests of upgrades bring their own watch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(code_version, "SOURCE", code_version.SourceWatch([]))
        yield


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    url = Settings(data_dir=tmp_path_factory.mktemp("migrated"), database_url=None).database
    migrate(url)
    return url.database


@pytest.fixture(scope="session")
def migrated_postgres(postgres):
    url = postgres.new_database()
    migrate(make_url(url))
    return url


@pytest.fixture
def database_url(request, tmp_path):
    """Of an empty database. Copying one is quicker than migrating it."""
    if getattr(request, "param", "sqlite") == "postgres":
        empty = request.getfixturevalue("migrated_postgres")
        return request.getfixturevalue("postgres").new_database(copy_of=empty)
    shutil.copy(request.getfixturevalue("migrated_sqlite"), tmp_path)
    return None


@pytest.fixture
def settings():
    """Further settings, which a test may parametrize."""
    return {}


@pytest.fixture
def services(tmp_path, database_url, settings):
    chosen = Settings(data_dir=tmp_path, database_url=database_url, broker_url=None, **settings)
    services = open_services(chosen)
    yield services
    services.engine.dispose()


@pytest.fixture
def next_unit(services):
    def next_unit():
        with services.reading() as session:
            return session.scalar(fair_queue.queue().limit(1))

    return next_unit


@pytest.fixture
def new_client(services):
    """Makes clients of one app, each with its own cookies."""
    app = create_app(services)

    with ExitStack() as stack:

        def new_client(**options):
            options.setdefault("base_url", services.settings.public_origin or "http://localhost")
            # It opens the app only for as long as there are no accounts.
            options.setdefault("cookies", dict([services.local_token.cookie]))
            http = stack.enter_context(TestClient(app, **options))
            return Client(http, partial(work_until, services))

        yield new_client


@pytest.fixture
def client(new_client):
    return new_client()


@pytest.fixture
def brief_reports(monkeypatch):
    """Drawing takes most of the time, and a report's first views list all of its choices."""
    monkeypatch.setattr(report, "views_of", lambda *given: islice(views_of(*given), 2))
    monkeypatch.setattr(report, "get_plotlyjs", str)


@pytest.fixture
def no_reports(monkeypatch):
    """For tests that read only the tables of a bundle or of a command's folder."""
    monkeypatch.setattr(report, "report_html", lambda *_: "")


@pytest.fixture
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(passwords, "HASHER", PasswordHasher.from_parameters(profiles.CHEAPEST))


class Lab:
    """Users who all have PASSWORD. The first is always ADMIN."""

    def __init__(self, services, new_client):
        self.services, self.new_client = services, new_client

    def user(self, name=ADMIN):
        """A client that sends the user's API token. The user is added if need be."""
        with self.services.writing() as session:
            if not has_users(session):
                self._add(session, ADMIN)
            user = session.scalar(select(User).filter_by(name=name)) or self._add(session, name)
            _, token = issue_api_token(session, user.id, "Tests")
        client = self.new_client(headers={"Authorization": f"Bearer {token}"})
        client.id, client.name = user.id, name
        return client

    def colleague(self, owner, panel, role, name=None):
        client = self.user(name or role)
        owner.call("POST", f"/panels/{panel['id']}/grants", {"name": client.name, "role": role})
        return client

    def _add(self, session, name):
        user = add_user(session, name, is_admin=name == ADMIN)
        user.password_hash = passwords.hash_password(PASSWORD)
        return user


@pytest.fixture
def lab(services, new_client, cheap_hashes):
    return Lab(services, new_client)
