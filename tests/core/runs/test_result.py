"""A result in Python: saved to a folder, printed, and shown in a notebook."""

import json
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from plotly.io import renderers

import theramark
from theramark import InputError
from theramark.pages import report
from theramark_cli.main import main

QUICK = {"drugs": "Simdrug-A1", "repeats": 1, "permutations": 19, "progress": False}
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def panel():
    return theramark.simulated_panel()


@pytest.fixture(scope="module")
def result(panel):
    return theramark.predict(panel, **QUICK)


@pytest.fixture
def quick_reports(monkeypatch):
    monkeypatch.setattr(report, "report_html", lambda label, *_: label.subject)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_save_writes_what_the_command_writes(panel, tmp_path, quick_reports):
    files = {"response": panel.response, "protein": panel.layers["protein"].values}
    for name, table in files.items():
        table.to_csv(tmp_path / f"{name}.csv")
    response, protein = (tmp_path / f"{name}.csv" for name in files)
    inputs = [f"--response={response}", "--higher-is=sensitive", f"--layer=protein={protein}"]
    options = ["--drug=Simdrug-A1", "--repeats=1", "--permutations=19", "--save-models"]
    assert command("run", "predict", *inputs, *options, f"--out={tmp_path}/command").exit_code == 0
    read = theramark.read_panel(response, higher_is="sensitive", layers={"protein": protein})
    theramark.predict(read, **QUICK).save(str(tmp_path / "python"), models=True)

    theirs, ours = contents(tmp_path / "command"), contents(tmp_path / "python")
    assert {"scores.csv", "report.html", "model-protein.zip"} <= set(ours) == set(theirs)
    assert [name for name in ours if ours[name] != theirs[name]] == ["run.json"]
    theirs, ours = json.loads(theirs["run.json"]), json.loads(ours["run.json"])
    assert {key for key in ours if ours[key] != theirs[key]} == {"inputs", "python_data", "outputs"}


def test_a_saved_run_says_that_it_has_no_files_and_is_not_reproduced(result, tmp_path):
    result.save(tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["inputs"] == []
    assert record["python_data"]["note"] in (tmp_path / "report.html").read_text(encoding="utf-8")
    said = command("reproduce", tmp_path / "run.json", "--out", tmp_path / "again")
    assert said.exit_code == 1
    assert "was saved from Python" in said.stderr


def test_only_the_same_run_on_the_same_data_replaces_a_saved_one(
    panel, result, tmp_path, quick_reports
):
    result.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    theramark.predict(theramark.simulated_panel(), **QUICK).save(tmp_path)
    with pytest.raises(InputError, match="other settings"):
        theramark.predict(panel, **QUICK, seed=1).save(tmp_path)
    rna = replace(panel.layers["rna"], values=panel.layers["rna"].values + 1)
    for change in (
        {"response": panel.response * 2},
        {"layers": {**panel.layers, "rna": rna}},
        {"samples": panel.samples.drop(columns="patient")},
    ):
        with pytest.raises(InputError, match="other data"):
            theramark.predict(replace(panel, **change), **QUICK).save(tmp_path)
    assert contents(tmp_path) == before
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(InputError, match="has been changed"):
        result.save(tmp_path)


def test_reprs_are_short_and_say_what_is_there(panel, result):
    assert repr(panel).startswith("Simulated panel of 90 cell lines × 12 drugs\n")
    assert repr(panel.layers["rna"]).endswith("300 features (rna)")
    assert result.verdict in repr(result)
    assert "failed: a part" in repr(replace(result, failures={"a part": "No luck."}))
    model = result.stored_model("protein")
    assert "drugs: Simdrug-A1" in repr(model)
    for shown in (panel, model.screen(), result, result.page(), result.figures(), model):
        assert len(repr(shown).splitlines()) <= 8


def test_a_notebook_shows_the_verdict_and_figure_with_names_as_text(panel, monkeypatch):
    response = panel.response[["Simdrug-A1"]].set_axis([MARKUP], axis="columns")
    named = replace(panel, response=response, layers={MARKUP: panel.layers["protein"]})
    result = theramark.predict(named, **QUICK | {"drugs": MARKUP})
    outputs = []
    ipython = SimpleNamespace(display=lambda bundle, raw: outputs.append(bundle))
    monkeypatch.setitem(sys.modules, "IPython.display", ipython)
    monkeypatch.setattr(renderers, "default", "plotly_mimetype")
    result._ipython_display_()

    words, figure = outputs
    assert words["text/plain"] == repr(result)
    assert figure["application/vnd.plotly.v1+json"]["config"]["showSendToCloud"] is False
    assert len(json.dumps(outputs)) < 50_000
    alone = result._repr_html_()
    assert alone.startswith(words["text/html"])
    assert "Plotly.newPlot" in alone
    assert ' src="http' not in alone[: len(words["text/html"]) + 2000]
    for html in (named._repr_html_(), words["text/html"], alone):
        assert MARKUP not in html
        assert "&lt;img src=x" in html
