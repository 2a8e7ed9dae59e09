"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import sys

import pytest

from tests.client import simulated_files
from tests.deployments import ROOT
from theramark_backend.settings import Settings

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_scripting_examples_run(embedded):
    for _, filename, content in simulated_files():
        (embedded.folder / filename.replace("protein", "rppa")).write_text(content)
    command, library, rest = re.findall(
        r"```\w*\n(.*?)```", (ROOT / "docs/scripting.md").read_text(), re.S
    )
    scripts = library + rest.replace("http://127.0.0.1:8000", embedded.url)
    quick = ["--repeats=1", "--permutations=20"]
    for words in (
        [*shlex.split(command.replace("\\\n", "")), *quick],
        [sys.executable, "-c", scripts],
    ):
        done = embedded.run(words)
        assert done.returncode == 0, done.stderr
    for table in ("scores.csv", "results/scores.csv"):
        assert (embedded.folder / table).read_text().startswith("drug,layer")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_is_documented():
    page = (ROOT / "docs/deployment.md").read_text()
    assert [name for name in Settings.model_fields if f"THERAMARK_{name.upper()}" not in page] == []
