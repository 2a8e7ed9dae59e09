import os

import pytest


def require(present, reason):
    """Skip for want of a program or of data, except in CI, where that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return present
