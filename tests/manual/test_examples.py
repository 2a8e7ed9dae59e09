"""Every example in Python, and every `theramark run`, as the manual writes it.

The commands that look after a server are run by tests/cli and tests/deployment.
"""

import re
import shlex
import shutil
import sys
from contextlib import chdir
from zipfile import is_zipfile

import pytest
from click.testing import CliRunner

import theramark
from tests.client import simulated_files
from tests.deployments import ROOT
from tests.manual.files import write_small, write_tutorials
from theramark_cli.main import main

TUTORIALS = {
    "what-marks-my-drug": "HER2_pY1248",
    "new-compound": "TM-1 acts most like selumetinib",
    "from-plates": "SIM-012",
    "does-it-hold": "replicates on 279 new cell lines",
}


def blocks(page):
    return re.findall(r"```(\w*)\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.S)


def commands(page):
    lines = "".join(text for kind, text in blocks(page) if not kind).replace("\\\n", "").split("\n")
    return [shlex.split(line)[1:] for line in lines if re.match("theramark (run|reproduce) ", line)]


def scripts(page):
    return [text for kind, text in blocks(page) if kind == "python"]


# The architecture's lines of code are sketches.
PAGES = sorted({page.stem for page in ROOT.glob("docs/*.md")} - {"architecture"})
OTHERS = [p for p in PAGES if (commands(p) or scripts(p)) and p not in {*TUTORIALS, "scripting"}]


pytestmark = pytest.mark.usefixtures("no_reports")
# Added to a kind's command, as its default effort would only take time.
QUICKER = {
    "lacrosse": ["--sweeps=20"],
    "layers": ["--repeats=1"],
    "tissues": ["--repeats=1", "--permutations=19"],
}


def run(arguments):
    said = CliRunner().invoke(
        main, [*arguments, *QUICKER.get(arguments[1], [])], catch_exceptions=False
    )
    assert said.exit_code == 0, said.output


@pytest.fixture(scope="module")
def small(data, tmp_path_factory):
    """A folder, and the names that examples take for granted."""
    write_small(data, folder := tmp_path_factory.mktemp("manual"))
    with chdir(folder):
        layers = {name: f"{name}.csv" for name in ("rppa", "rna", "mutations")}
        given = {"layers": layers, "samples": "samples.csv"}
        panel = theramark.read_panel("response.csv", higher_is="sensitive", **given)
        ctrp = theramark.read_panel("ctrp.csv", higher_is="resistant", **given)
    return folder, {"panel": panel, "ccle": panel, "ctrp": ctrp, "theramark": theramark}


@pytest.mark.parametrize("page", TUTORIALS)
def test_a_tutorial_leads_to_its_answer_and_its_pictures(page, data, tmp_path, capsys):
    write_tutorials(data, tmp_path)
    with chdir(tmp_path):
        exec(script := "".join(scripts(page)), {})
        assert TUTORIALS[page] in capsys.readouterr().out
        for command in commands(page):
            run(command)
    pictures = re.findall(r'"([\w-]+\.png)"', script)
    assert pictures
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in pictures)


@pytest.mark.parametrize("page", OTHERS)
def test_a_pages_examples_run(page, small, tmp_path):
    folder, names = small
    with chdir(shutil.copytree(folder, tmp_path / "files", symlinks=True)):
        if page == "sharing":
            run([*commands("signatures")[0][:-1], "."])
        for command in commands(page):
            run(command)
        exec("".join(scripts(page)), dict(names))


def test_the_guides_example_files_are_read_as_it_says(tmp_path):
    shown = (
        text for page in ("file-formats", "omics") for kind, text in blocks(page) if kind == "text"
    )
    names = ("response", "two_lines", "samples", "rna", "mutations")
    files = {name: tmp_path / f"{name}.csv" for name in names}
    for file, text in zip(files.values(), shown, strict=True):
        file.write_text(text)
    panel = theramark.read_panel(files.pop("response"), samples=files.pop("samples"), layers=files)

    assert panel.higher_is == "resistant"
    assert 10 ** panel.response.loc["A549", "Erlotinib"] == pytest.approx(8000)
    assert panel.tissues["SK-BR-3"] == "breast"
    for layer in ("two_lines", "rna"):
        assert round(panel.layers[layer].values.loc["SK-BR-3", "ERBB2"], 1) == 10.7
    assert panel.layers["mutations"].values.loc["A549"].to_dict() == {
        "KRAS": 1,
        "PIK3CA": 0,
        "TP53": 0,
    }


def test_the_scripting_examples_run(embedded, small):
    for _, filename, content in simulated_files():
        (embedded.folder / filename.replace("protein", "rppa")).write_text(content)
    *own, with_reference = commands("scripting")
    with chdir(embedded.folder):
        for command in own:
            run(command)
    with chdir(small[0]):
        run([*with_reference[:-1], str(embedded.folder / "borrowed")])
    script = "".join(scripts("scripting")).replace("http://127.0.0.1:8000", embedded.url)
    done = embedded.run(
        [sys.executable, "-c", script.replace("DATA_FOLDER", str(embedded.folder / "data"))]
    )
    assert done.returncode == 0, done.stderr
    assert all(is_zipfile(embedded.folder / name) for name in ("scores.xlsx", "bundle.zip"))
    for table in ("scores.csv", "results/scores.csv", "again/scores.csv"):
        assert (embedded.folder / table).read_text().startswith("drug,layer")
