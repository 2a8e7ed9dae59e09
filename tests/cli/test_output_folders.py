"""The folder of `--out` holds one run, and nothing in it is lost."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.cli.test_run import PANEL, PREDICT, contents, run, simulated_files  # noqa: F401
from theramark.analyses.predict.analysis import Predict
from theramark.errors import InputError
from theramark.pages import report
from theramark.pages.report import report_html

SAVING = f"{PREDICT} --save-models"


@pytest.fixture(autouse=True)
def quick_reports(monkeypatch):
    monkeypatch.setattr(report, "report_html", lambda label, *_: f"A report on each drug: {label}")


def refusal(command, monkeypatch):
    """Why the command is refused, which must be before it computes or changes anything."""
    before = contents("out")
    with monkeypatch.context() as patched:
        patched.setattr("theramark_cli.run.execute", lambda *_, **__: pytest.fail("It computed"))
        result = run(command)
    assert result.exit_code == 1
    assert contents("out") == before
    return result.stderr


def during_the_run(monkeypatch, action):
    combine = Predict.combine
    monkeypatch.setattr(Predict, "combine", lambda *given: (action(), combine(*given))[1])


def test_only_the_same_run_replaces_a_run(monkeypatch):
    run(SAVING)
    Path("out/scores.xlsx").write_text("mine")
    before = contents("out")
    assert "another analysis (predict)" in refusal(f"associate {PANEL}", monkeypatch)
    assert 'other settings ("seed")' in refusal(f"{SAVING} --seed 1", monkeypatch)
    assert '"higher_is"' in refusal(SAVING.replace("sensitive", "resistant"), monkeypatch)
    for change in ("--match rna/LINE1=", "--layer more=rna.csv"):
        assert "other input files" in refusal(f"{SAVING} {change}", monkeypatch)
    assert "other input files" in refusal(SAVING.replace("rna=", "protein="), monkeypatch)
    assert run(SAVING).exit_code == 0
    assert contents("out") == before
    pd.read_csv("rna.csv")[1:].to_csv("rna.csv", index=False)
    assert "other input files" in refusal(SAVING, monkeypatch)


@pytest.mark.parametrize("name", ["scores.csv", "report.html", "run.json"])
def test_a_file_that_the_user_has_edited_is_left_alone(name, monkeypatch):
    run(PREDICT)
    edited = Path("out", name)
    edited.write_text(edited.read_text().replace("drug", "compound"))
    assert f"{name}, which has been changed" in refusal(PREDICT, monkeypatch)


def test_workbooks_and_models_give_way_to_the_users_own():
    Path("rna.csv").write_text(Path("rna.csv").read_text().replace("KRAS", "SEPT2"))
    run(SAVING)
    for name in ("coefficients.xlsx", "model-rna.zip"):
        Path("out", name).write_text("mine")
    for _ in range(2):
        assert "open coefficients.2.xlsx" in run(SAVING).stderr
    files = contents("out")
    assert files["coefficients.xlsx"] == files["model-rna.zip"] == b"mine"
    assert {name for name in files if ".2." in name or ".3." in name} == {
        "coefficients.2.xlsx",
        "model-rna.2.zip",
    }


def test_a_run_that_did_not_list_its_files_is_never_replaced(monkeypatch):
    run(PREDICT)
    record = json.loads(Path("out/run.json").read_text())
    record.pop("outputs", None)
    Path("out/run.json").write_text(json.dumps(record))
    assert "earlier version" in refusal(PREDICT, monkeypatch)


def test_a_fault_while_writing_leaves_the_earlier_run(monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    run(SAVING)
    before = contents("out")
    monkeypatch.setattr(report, "report_html", full_disk)
    assert "No space left" in run(PREDICT).stderr
    assert contents("out") == before


@pytest.mark.parametrize("stops_at", ["predictions.csv", "run.json"])
def test_files_that_were_half_moved_in_are_not_lost(stops_at, monkeypatch):
    run(PREDICT, "whole")
    replace = Path.replace

    def interrupted(path, target):
        if path.name == stops_at:
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", interrupted)
        assert run(PREDICT).exit_code == 1
    assert "other settings" in run(f"{PREDICT} --seed 1").stderr
    assert contents("out") == contents("whole")


def test_a_file_that_appears_during_the_run_is_kept_and_so_is_the_run(monkeypatch):
    run(PREDICT, "whole")
    during_the_run(monkeypatch, lambda: Path("out/scores.csv").write_text("mine"))
    result = run(PREDICT)
    aside, mine = sorted(Path("out").iterdir())
    assert (result.exit_code, mine.read_text()) == (1, "mine")
    assert aside.name in result.stderr
    assert contents(aside) == contents("whole")


def test_a_second_run_is_turned_away_while_the_first_computes(monkeypatch):
    second = []
    during_the_run(monkeypatch, lambda: second.append(run(f"associate {PANEL}")))
    assert run(PREDICT).exit_code == 0
    assert "Another run is about to write" in second[0].stderr
    assert "associations.csv" not in contents("out")


def test_a_partial_run_says_so_in_its_output_its_record_and_its_report(monkeypatch):
    compute = Predict.compute

    def refusing(self, panel, parameters, unit, progress):
        if "second" in unit.label:
            raise InputError("No luck.")
        return compute(self, panel, parameters, unit, progress)

    monkeypatch.setattr(Predict, "compute", refusing)
    monkeypatch.setattr(report, "report_html", report_html)
    result = run(f"{PREDICT} --layer second=rna.csv")
    record = json.loads(Path("out/run.json").read_text())
    assert (result.exit_code, record["state"]) == (1, "partial")
    assert result.stdout.startswith("Partial.")
    assert record["marks"][0]["details"][0].endswith("No luck.")
    assert "Part of this run failed" in Path("out/report.html").read_text()
