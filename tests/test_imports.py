"""Each process loads what it uses, and no more."""

import re
import subprocess
import sys
from pathlib import Path

import theramark
from theramark.analyses.kinds import KINDS

TABLES = {"numpy", "pandas", "pyarrow", "scipy"}
COMPILER = {"numba", "sklearn"}
SERVERS = {"fastapi", "celery", "boto3"}
PLANNING = """
from theramark import predict, simulated_panel
from theramark.analyses.kinds import KINDS
assert "curves" in list(KINDS)
for model in ("mixed", "pls"):
    KINDS["predict"].plan(simulated_panel(), KINDS["predict"].parameters(model=model))
"""
DEFAULT_RUN = """
from theramark import predict, simulated_panel
from theramark.evaluation import scores, scores_kernel
from theramark.methods.models.mixed import kernel, single_effects
scores.warm_up(), single_effects.warm_up()
panel = simulated_panel()
predict(panel, drugs=panel.response.columns[0], progress=False)
assert len(scores_kernel.add_pairs.signatures) == len(kernel.fit_single_effects.signatures) == 1
"""


def loaded_by(code):
    script = f"{code}\nimport sys; print(); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    return set(printed.splitlines()[-1].split())


def commands(*lines):
    calls = [f"main({line.split()}, standalone_mode=False)" for line in lines]
    return "\n".join(["from theramark_cli.main import main", *calls])


def kinds_among(modules):
    return {kind for kind in KINDS if f"theramark.analyses.{kind}.analysis" in modules}


def test_the_help_and_the_bare_library_load_nothing_else_of_theramark():
    loaded = loaded_by(commands("--help", "--version") + "\nimport theramark; dir(theramark)")
    assert {name for name in loaded if name.startswith("theramark")} == {
        "theramark",
        "theramark_cli",
        "theramark_cli.lazy",
        "theramark_cli.main",
    }
    assert not loaded & (TABLES | SERVERS | {"sqlalchemy"})


def test_looking_after_a_server_loads_no_library_for_tables(tmp_path):
    upkeep = ("migrate", "user invite ada --admin", f"backup {tmp_path / 'all.zip'}")
    lines = [f"{line} --data-dir {tmp_path / 'data'}" for line in upkeep]
    scheduler = "import theramark_worker.celery_workers"
    loaded = loaded_by(f"{commands(*lines, 'health --help')}\n{scheduler}")
    assert not loaded & (TABLES | {"boto3", "httpx"})


def test_a_kind_loads_no_other_and_is_planned_without_kernels():
    loaded = loaded_by(PLANNING)
    assert kinds_among(loaded) == {"predict"}
    assert not loaded & (COMPILER | {"theramark.readers.read", "theramark.explorer"})


def test_a_kinds_command_loads_no_other_kind_and_no_server():
    loaded = loaded_by(commands("run choose-lines --help"))
    assert kinds_among(loaded) == {"choose_lines"}
    assert not loaded & (COMPILER | SERVERS | {"sqlalchemy"})


def test_a_worker_loads_no_other_kind_than_the_default_until_it_needs_one():
    loaded = loaded_by("import theramark_worker.local, theramark_worker.preloaded")
    assert kinds_among(loaded) == {"predict"}
    assert not loaded & (SERVERS | {"sklearn"})


def test_a_server_can_prepare_its_workers_before_it_loads_any_large_library():
    assert not loaded_by("import theramark_cli.serve") & (TABLES | SERVERS | {"alembic"})


def test_the_default_run_waits_for_few_kernels_and_those_compiled_ahead_serve_it():
    assert {name for name in loaded_by(DEFAULT_RUN) if re.match("theramark.*kernel", name)} == {
        "theramark.evaluation.scores_kernel",
        "theramark.methods.models.mixed.kernel",
        "theramark.methods.preprocessing_kernel",
    }


def test_the_web_process_has_every_kind_and_none_of_their_kernels():
    loaded = loaded_by("import theramark_cli.serving, theramark_frontend.app")
    assert kinds_among(loaded) == set(KINDS)
    assert not loaded & (COMPILER | {"celery", "boto3"})


def test_every_public_name_is_found_and_no_other():
    assert all(getattr(theramark, name) for name in theramark.__all__)
    assert not hasattr(theramark, "Classifier")
    assert "magic" not in KINDS


def test_numba_is_imported_before_any_part_of_it():
    """A run's threads import kernels at once. Python locks a part first, and then its package."""
    for path in Path(theramark.__file__).parent.rglob("*.py"):
        first = re.search(r"^(?:from|import) (numba\S*)", path.read_text("utf-8"), re.MULTILINE)
        assert not first or first[1] == "numba", path
