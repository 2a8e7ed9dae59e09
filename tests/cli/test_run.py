"""`theramark run` as people type it, mistakes included."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from tests import pathway_data
from tests.screens import covariate_files
from theramark import load_model
from theramark_cli.main import main

PANEL = "--response response.csv --higher-is sensitive --layer rna=rna.csv --samples samples.csv"
PREDICT = f"predict {PANEL} --folds 3 --repeats 1"
PAPER = f"{PREDICT} --model paper --permutations 9 --no-early-stop"


@pytest.fixture(autouse=True)
def simulated_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, noise = np.random.default_rng(0).normal(size=(2, 24, 3))
    lines = pd.Index([f"LINE{i}" for i in range(24)], name="cell_line")
    pd.DataFrame(x, lines, ["EGFR", "BRAF", "KRAS"]).to_csv("rna.csv")
    pd.DataFrame(x + 0.3 * noise, lines, ["drugA", "drugB", "drugC"]).to_csv("response.csv")
    pd.DataFrame({"tissue": ["lung", "skin"] * 12}, lines).to_csv("samples.csv")
    doses = [(line, "drugA", d, 1 / (1 + d)) for line in lines[:2] for d in (0.01, 0.1, 1, 10, 100)]
    columns = ["cell_line", "drug", "dose_uM", "viability"]
    pd.DataFrame(doses, columns=columns).to_csv("doses.csv", index=False)


def run(command, out="out"):
    return CliRunner().invoke(main, ["run", *command.split(), "--out", out], catch_exceptions=False)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    ("command", "tables"),
    [
        (
            PREDICT,
            {
                "scores": "drug layer model n pve gain gain_low gain_high p_beyond_tissue",
                "markers": "drug layer feature effect inclusion credible_set",
            },
        ),
        (
            PAPER,
            {
                "scores": "drug layer model n spearman r2 permutations p_value q_value "
                "p_beyond_tissue",
                "predictions": "drug layer model cell_line repeat fold observed predicted "
                "components",
                "coefficients": "drug layer feature coefficient",
            },
        ),
        (
            f"associate {PANEL}",
            {"associations": "drug layer feature n spearman p_value q_value p_beyond_tissue"},
        ),
        (
            "curves --response doses.csv",
            {"summaries": "cell_line drug mean_viability active_area ic50 emax"},
        ),
    ],
    ids=["predict", "paper", "associate", "curves"],
)
def test_a_run_writes_its_tables_report_and_record(command, tables):
    assert run(f"{command} --drug drugA --seed 3").exit_code == 0
    for name, columns in tables.items():
        table = pd.read_csv(f"out/{name}.csv")
        assert set(columns.split()) <= set(table)
        assert set(table["drug"]) == {"drugA"}
    files = contents("out")
    assert json.loads(files["run.json"])["seed"] == 3
    assert b"drugA" in files["report.html"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("predict --response response.csv --layer rna=rna.csv", "--higher-is"),
        ("predict --response response.csv --higher-is sensitive", "no layer"),
        ("associate --response response.csv --higher-is sensitive", "no layer"),
        (f"predict {PANEL} --drug drugAA", 'Did you mean "drugA"'),
        (f"associate {PANEL} --tissue lungs", 'Did you mean "lung"'),
        (f"predict {PANEL} --most-variable 0", "'--most-variable': It must be at least 1"),
        (f"{PREDICT} --covariate tisue", 'Did you mean "tissue"'),
        (f"{PREDICT} --covariate general-sensitivity", "needs 10 unrelated drugs"),
        (f"{PAPER} --covariate tissue", "Only the mixed model adjusts"),
        (f"lacrosse {PANEL} --max-lcs 0", "'--max-lcs': It must be at least 1"),
        (f"compare {PANEL} --fold-column part", 'no column "part"'),
        (f"curves {PANEL}", "doses and viabilities"),
        (f"predict {PANEL} --layer rna.csv", "NAME=FILE"),
        (f"predict {PANEL} --layer rna=rna.csv", "Two layers have one name"),
        (f"predict {PANEL} --read transform=none", "FILE.OPTION=VALUE"),
    ],
)
def test_a_mistake_gets_a_message(command, message):
    result = run(command)
    assert result.exit_code != 0
    assert message in result.stderr


@pytest.mark.parametrize(
    ("out", "message"), [("rna.csv", "is a file"), ("rna.csv/a", "Cannot write")]
)
def test_out_must_be_a_folder(out, message):
    assert message in run(PREDICT, out).stderr


def test_a_file_of_the_users_own_is_not_written_over():
    Path("scores.csv").write_text("mine")
    assert "already holds scores.csv" in run(PREDICT, ".").stderr
    assert Path("scores.csv").read_text() == "mine"


@pytest.mark.parametrize("training", [PREDICT, PAPER, f"signature {PANEL} --folds 3 --repeats 1"])
@pytest.mark.usefixtures("no_reports")
def test_a_saved_model_predicts_lines_from_omics_alone(training):
    pd.read_csv("response.csv")[:18].to_csv("response.csv", index=False)
    assert run(f"{training} --save-models").exit_code == 0
    applied = run("apply --stored-model out/model-rna.zip --layer rna=rna.csv", out="new")
    assert applied.exit_code == 0, applied.output
    assert set(pd.read_csv("new/predictions.csv")["cell_line"]) == {
        f"LINE{i}" for i in range(18, 24)
    }


@pytest.mark.parametrize(
    "command", [f"{PREDICT} --match rna/LINE1=", PAPER, "curves --response doses.csv"]
)
def test_a_run_is_reproduced_from_its_record_unless_a_file_has_changed(command):
    def reproduce():
        arguments = ["reproduce", "out/run.json", "--inputs", ".", "--out", "again"]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    run(command)
    assert reproduce().exit_code == 0
    assert contents("again") == contents("out")
    for name in ("rna.csv", "doses.csv"):
        Path(name).write_text(Path(name).read_text() + "\n")
    assert "has changed since the run" in reproduce().output


@pytest.mark.usefixtures("no_reports")
def test_covariates_and_the_model_of_all_layers():
    for _, filename, content in covariate_files():
        Path(filename).write_text(content)
    command = PREDICT.replace("rna.csv", "RNA.csv --layer protein=protein.csv")
    command += " --drug drug0 --covariate growth --covariate general-sensitivity --save-models"
    done = run(command)
    assert done.exit_code == 0, done.output
    assert "Warning" not in done.stderr
    effects = pd.read_csv("out/covariate_effects.csv")
    assert set(effects["covariate"]) == {"growth", "general sensitivity"}
    assert pd.read_csv("out/markers.csv")[["layer", "feature"]].iloc[0].tolist() == ["rna", "EGFR"]
    models = {path.name: set(load_model(path).about.layers) for path in Path("out").glob("*.zip")}
    assert models == {
        "model-all.zip": {"rna", "protein"},
        "model-rna.zip": {"rna"},
        "model-protein.zip": {"protein"},
    }
    assert 'other settings ("covariates")' in run(command.replace("growth", "medium")).stderr


@pytest.mark.usefixtures("no_reports")
def test_options_of_shuffles_are_not_passed_over_in_silence():
    said = run(f"{PREDICT} --permutations 9 --no-early-stop").stderr
    for flag in ("--permutations", "--no-early-stop"):
        assert f"Warning: {flag} does not apply to this model" in said
    assert "Warning" not in run(PAPER, "paper").stderr


@pytest.mark.usefixtures("no_reports")
def test_a_gene_that_excel_takes_for_a_date_brings_a_workbook_for_that_run_alone():
    clean = Path("rna.csv").read_text()
    Path("rna.csv").write_text(clean.replace("KRAS", "SEPT2"))
    assert "open associations.xlsx" in run(f"associate {PANEL}").output
    assert "SEPT2" in set(pd.read_excel("out/associations.xlsx", engine="openpyxl")["feature"])
    Path("rna.csv").write_text(clean)
    assert run(f"associate {PANEL}", "clean").exit_code == 0
    assert not list(Path("clean").glob("*.xlsx"))


@pytest.mark.usefixtures("no_reports")
def test_a_rerun_drops_its_stale_model_but_not_a_copy_that_the_user_kept():
    run(f"{PREDICT} --save-models")
    Path("out/model-best.zip").write_bytes(Path("out/model-rna.zip").read_bytes())
    run(PREDICT)
    assert [path.name for path in Path("out").glob("*.zip")] == ["model-best.zip"]


@pytest.mark.usefixtures("no_reports")
def test_pathways_are_scored_from_a_layer_and_recorded():
    response, levels = pathway_data.simulated()
    response.to_csv("response.csv")
    levels.to_csv("rna.csv")
    Path("sets.gmt").write_text(pathway_data.GMT)
    command = "associate --response response.csv --higher-is sensitive --layer rna=rna.csv"
    assert "as in rna:sets.gmt" in run(f"{command} --pathways own=sets.gmt").output
    answer = run(f"{command} --pathways own=rna:sets.gmt --use-layer own")
    assert 'Left out 1 gene set (under 5 measured genes): "Tiny"' in answer.output
    assert set(pd.read_csv("out/associations.csv")["layer"]) == {"own"}
    recorded = json.loads(Path("out/run.json").read_text())["inputs"][-1]
    assert (recorded["role"], recorded["options"]) == ("pathways", {"source_layer": "rna"})
