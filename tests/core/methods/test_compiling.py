import os
import shutil
import subprocess
import sys
from pathlib import Path

import theramark

KERNEL = """
from theramark.between import FACTOR
from theramark.methods.compiling import njit


@njit(cache=True)
def scaled(value):
    return FACTOR * value
"""
SCRIPT = "from theramark.kernel import scaled; print(scaled(1), len(scaled.stats.cache_hits))"


def test_a_kernel_is_cached_until_something_that_it_imports_changes(tmp_path):
    package = tmp_path / "theramark"
    (package / "methods").mkdir(parents=True)
    shutil.copy(Path(theramark.__file__).with_name("methods") / "compiling.py", package / "methods")
    (package / "__init__.py").touch()
    (package / "kernel.py").write_text(KERNEL)
    (package / "between.py").write_text("from theramark.constants import FACTOR")

    def answer_and_cache_hits(factor):
        (package / "constants.py").write_text(f"FACTOR = {factor}")
        # As in the container image, whose cache outlives the package.
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    assert [answer_and_cache_hits(factor) for factor in (2, 2, 3)] == [
        ["2", "0"],
        ["2", "1"],
        ["3", "0"],
    ]
