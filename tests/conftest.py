import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.deployments import Composed, Embedded
from tests.needs import require
from tests.programs import Postgres
from tests.publisher import local_publisher

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# With this many libraries loaded, the default spends much of the time looking for garbage.
gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def data():
    """The folder of public data; its sibling `reference` holds results from R."""
    folder = os.environ.get("THERAMARK_TEST_DATA")
    require(folder and Path(folder).is_dir(), "THERAMARK_TEST_DATA does not name a folder")
    return Path(folder).resolve()


@pytest.fixture
def publisher():
    with local_publisher() as stand_in:
        yield stand_in


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    with Embedded(tmp_path_factory.mktemp("embedded")) as deployment:
        yield deployment


@pytest.fixture(scope="session")
def composed(tmp_path_factory, postgres):
    with Composed(tmp_path_factory.mktemp("composed"), postgres) as deployment:
        yield deployment


@pytest.fixture(params=["embedded", "composed"])
def deployment(request):
    return request.getfixturevalue(request.param)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a running app go to one process, so that it is started once."""
    for item in items:
        if {"embedded", "composed", "deployment"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("deployments"))
        elif "proxy" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("proxied"))
