import gc
import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.deployments import ROOT, Composed, Embedded
from tests.needs import require
from tests.programs import Postgres
from tests.publisher import local_publisher
from theramark.runs.execute import one_blas_thread

pytest_plugins = ["tests.app_fixtures", "tests.valid_figures"]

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

_CORE = ROOT / "tests" / "core"
# The deployments that tests share.
_RUNNING = ExitStack()


@pytest.fixture(scope="session", autouse=True)
def _as_in_a_unit():
    """On busy cores, BLAS's threads spend most of their time spinning for one another."""
    with one_blas_thread():
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of public data; its sibling `reference` holds results from R."""
    folder = os.environ.get("THERAMARK_TEST_DATA")
    require(folder and Path(folder).is_dir(), "THERAMARK_TEST_DATA does not name a folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def mirror():
    """Every app and command of the tests fetches from here, and none from a real publisher."""
    with local_publisher() as stand_in, pytest.MonkeyPatch.context() as patch:
        patch.setenv("THERAMARK_CATALOGUE_URL", stand_in.address)
        yield stand_in


@pytest.fixture
def publisher(mirror):
    yield mirror
    mirror.clear()


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture(scope="session")
def embedded(tmp_path_factory):
    yield _RUNNING.enter_context(Embedded(tmp_path_factory.mktemp("embedded")))
    _RUNNING.close()


@pytest.fixture(scope="session")
def composed(tmp_path_factory, postgres):
    yield _RUNNING.enter_context(Composed(tmp_path_factory.mktemp("composed"), postgres))
    _RUNNING.close()


@pytest.fixture(params=["embedded", "composed"])
def deployment(request):
    return request.getfixturevalue(request.param)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a running app or a result go to one process, so that it is made once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(_group_of(item)))
    # A lab server polls from its first test on, so the files that need one come late.
    on_a_server = {item.path for item in items if {"composed", "deployment"} & {*item.fixturenames}}
    items.sort(key=lambda item: item.path in on_a_server and _group_of(item) == "deployments")
    # The longest group first and the short ones last, so that the processes end together.
    items.sort(key=lambda item: (_group_of(item) != "deployments", _CORE in item.path.parents))


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item):
    """Stop the deployments after their last test. Left idle, they would go on polling."""
    if _group_of(item) == "deployments":
        later = item.session.items[item.session.items.index(item) + 1 :]
        if "deployments" not in map(_group_of, later):
            _RUNNING.close()


def _group_of(item):
    if {"embedded", "composed", "deployment"} & set(item.fixturenames):
        return "deployments"
    if "proxy" in item.fixturenames:
        return "proxied"
    by_folder = _CORE in item.path.parents and item.path.with_name("conftest.py").exists()
    return str((item.path.parent if by_folder else item.path).relative_to(ROOT))


def pytest_collection_finish():
    """The libraries' objects are no garbage, and each full collection would walk them."""
    gc.freeze()
