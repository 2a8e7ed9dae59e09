import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.needs import require

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data; its sibling `reference` holds results from R."""
    folder = os.environ.get("THERAMARK_TEST_DATA")
    require(folder and Path(folder).is_dir(), "THERAMARK_TEST_DATA does not name a folder")
    return Path(folder).resolve()
