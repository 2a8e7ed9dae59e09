"""A reference screen on the command line, in run.json, and in a saved result."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import theramark
from tests.cli.test_run import contents, run
from tests.screens import borrowing_files
from theramark.runs.provenance import InputDigest
from theramark.runs.result import Result
from theramark.screens.lines import reference_rows
from theramark_cli import run as commands
from theramark_cli.main import main

PANEL = "--response compound.csv --higher-is sensitive"
PREDICT, MECHANISM = f"predict {PANEL} --folds 3 --repeats 1", f"mechanism {PANEL}"
SCREEN = "--reference-response screen.csv --reference-higher-is sensitive"
KNOCKOUTS = "--reference-layer crispr=CRISPRGeneEffect.csv"


@pytest.fixture(autouse=True)
def simulated_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Result, "report_html", lambda *_: "")
    for files in borrowing_files():
        for _, filename, content in files:
            Path(filename).write_text(content)


@pytest.mark.parametrize(
    ("bridge", "command"),
    [
        ("--samples", f"{PREDICT} {SCREEN} {KNOCKOUTS}"),
        ("--reference-samples", f"{MECHANISM} {KNOCKOUTS}"),
    ],
)
def test_either_table_joins_names_to_ids_and_the_run_repeats(monkeypatch, bridge, command):
    ran, execute = [], commands.execute
    monkeypatch.setattr(commands, "execute", lambda *a, **k: ran.append(a) or execute(*a, **k))
    done = run(f"{command} {bridge} Model.csv")
    assert done.exit_code == 0, done.output
    analysis, panel, _ = ran[0]
    read = analysis.attached.reference
    assert dict(reference_rows(panel, read)) == {f"SIME{n}": f"ACH-9000{n:02}" for n in range(30)}
    # Only the layer has the last fifteen.
    assert read.tissues.tolist() == ["lung", "skin"] * 30
    inputs = json.loads(Path("out/run.json").read_text())["inputs"]
    theirs = {file["filename"] for file in inputs if file["belongs_to"] == "reference"}
    assert theirs - {"screen.csv"} == {"CRISPRGeneEffect.csv", "Model.csv"}
    arguments = ["reproduce", "out/run.json", "--inputs", ".", "--out", "again"]
    assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
    assert contents("again") == contents("out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--reference-drugs compounds.csv", "--reference-drugs is about a reference, and none"),
        ("--reference-higher-is resistant", "Add --reference-response or --reference-layer"),
        ("--reference-response screen.csv", "(--reference-higher-is)"),
        (f"{KNOCKOUTS} --reference-higher-is sensitive", "--reference-read crispr.higher_is="),
        (f"{SCREEN} --reference-read unit=nM", '--reference-read "unit=nM" needs the form'),
    ],
)
def test_a_mistake_names_the_references_own_option(options, message):
    done = run(f"{PREDICT} {options}")
    assert done.exit_code != 0
    assert message in done.stderr


def test_a_folder_tells_references_apart():
    command = f"{MECHANISM} {SCREEN} --samples Model.csv"
    assert run(command).exit_code == 0
    turned = command.replace("reference-higher-is sensitive", "reference-higher-is resistant")
    assert 'other settings ("reference_higher_is")' in run(turned).stderr
    assert "other input files" in run(f"{command} {KNOCKOUTS}").stderr
    assert "already holds a run" in run(f"{MECHANISM} --samples Model.csv").stderr


def test_a_saved_result_records_its_reference():
    panel = theramark.read_panel(
        "compound.csv", higher_is="sensitive", layers={"rna": "rna.csv"}, samples=None
    )
    reference = theramark.read_panel("screen.csv", higher_is="resistant", samples="Model.csv")
    theramark.mechanism(panel, reference=reference, progress=False).save("saved")
    assert json.loads(Path("saved/run.json").read_text())["reference_higher_is"] == "resistant"
    other = replace(reference, response=reference.response.iloc[:, 1:])
    with pytest.raises(theramark.InputError, match="other data"):
        theramark.mechanism(panel, reference=other, progress=False).save("saved")


def test_an_earlier_record_still_tells_which_files_are_the_targets():
    digest = InputDigest.of("response", "second.csv", "0" * 64, of_target=True)
    assert digest.belongs_to == "target"
