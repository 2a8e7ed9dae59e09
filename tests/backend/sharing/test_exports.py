"""Workbooks, reports and bundles."""

import gzip
import html
import io
import json
import re
import shlex
import shutil
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner

from tests.client import QUICK, small_files
from tests.in_process import opened
from tests.screens import covariate_files, first_screen, second_screen
from theramark.pages import export
from theramark.runs.panel_file import load_saved_panel
from theramark_backend.api import formats
from theramark_backend.settings import Settings
from theramark_cli.main import main

NAMES = ["=1+1", "SEPT2", "<r><t>x</t></r>"]


def sheet(response):
    assert response.status_code == 200, response.text
    heading, *rows = openpyxl.load_workbook(io.BytesIO(response.content)).active.rows
    return {cell.value: [row[at] for row in rows] for at, cell in enumerate(heading)}


def unpacked(client, run, folder, **query):
    response = client.http.get(f"/api/runs/{run['id']}/bundle.zip", params=query)
    assert response.status_code == 200, response.text
    zipfile.ZipFile(io.BytesIO(response.content)).extractall(folder)
    return folder


def reproduce(record, out, status=0):
    done = CliRunner().invoke(main, ["reproduce", str(record), f"--out={out}"])
    assert done.exit_code == status, done.output
    return done.output


def assert_reproduces(client, run, folder, monkeypatch):
    monkeypatch.chdir(unpacked(client, run, folder))
    lines = (folder / "README.txt").read_text().splitlines()
    (command,) = [shlex.split(line) for line in lines if line.startswith("    theramark ")]
    done = CliRunner().invoke(main, command[1:], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    assert sorted(path.stem for path in folder.glob("*.csv")) == sorted(run["tables"])
    for table in run["tables"]:
        bundled = (folder / f"{table}.csv").read_bytes()
        assert bundled == client.csv(run, table) == (folder / f"again/{table}.csv").read_bytes()


def test_workbooks_keep_names_as_text_wherever_they_are_offered(client, monkeypatch):
    response, (role, filename, layer) = small_files(NAMES[0])
    layer = layer.replace("EGFR", NAMES[1]).replace("BRAF", NAMES[2])
    panel = client.panel([response, (role, filename, layer)])
    run = client.result(panel, "associate")
    api, explore = f"/api/runs/{run['id']}", f"/api/panels/{panel['id']}/explore/drug"
    link = client.call("POST", f"/runs/{run['id']}/shares", {"downloads": True})["url"]
    closed = client.call("POST", f"/runs/{run['id']}/shares", {})["url"]

    table = sheet(client.http.get(f"{api}/tables/associations.xlsx"))
    cells = table["drug"] + table["feature"]
    assert set(NAMES) <= {cell.value for cell in cells}
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    numbers = client.table(run, "associations")["spearman"].tolist()
    assert [cell.value for cell in table["spearman"]] == pytest.approx(numbers)
    for address in (f"{api}/data", f"{link}/data", f"{explore}/data"):
        found = sheet(client.http.get(f"{address}/volcano.xlsx?drug=drugB"))
        assert "SEPT2" in [cell.value for cell in found["feature"]]
    assert sheet(client.http.get(f"{link}/tables/top.xlsx"))
    assert client.http.get(f"{link}/tables/facts.xlsx").status_code == 404
    for path in ("tables/top.xlsx", "data/volcano.xlsx"):
        assert client.http.get(f"{closed}/{path}").status_code == 403
    assert ".xlsx" not in client.http.get(closed).text

    monkeypatch.setattr(formats, "MOST_CELLS_IN_PROCESS", 0)
    apart = sheet(client.http.get(f"{api}/tables/associations.xlsx"))
    assert [cell.value for cell in apart["feature"]] == [cell.value for cell in table["feature"]]

    monkeypatch.setattr(export, "MOST_SHEET_ROWS", 5)
    page = client.http.get(f"/runs/{run['id']}").text
    assert "associations.xlsx" not in page
    assert page.index("counts.xlsx") < page.index("counts.csv")
    assert "Take it as CSV" in client.refusal("GET", f"/runs/{run['id']}/tables/associations.xlsx")


def test_a_bundle_repeats_a_run_on_corrected_files(client, tmp_path, monkeypatch):
    response, (role, _, layer) = small_files()
    draft = client.draft([response, (role, "../rna.csv", layer.replace("LINE3,", "Other,"))])
    file = f"/drafts/{draft['id']}/files/{draft['files'][1]['id']}"
    client.call("PATCH", file, {"options": {"kind": "protein"}, "matches": {"LINE3": "Other"}})
    run = client.result(client.save(draft, higher_is="resistant"), drugs=["drugA"], **QUICK)
    assert client.table(run, "scores")["n"].tolist() == [24]
    folder = tmp_path / "bundle"
    assert_reproduces(client, run, folder, monkeypatch)
    assert not (folder / "inputs").exists()
    whole = unpacked(client, run, tmp_path / "whole", originals=True)
    assert (whole / "inputs/1/response.csv").read_text() == response[2]
    assert len(list(whole.glob("inputs/*/*"))) == 2
    reproduce(whole / "inputs/run.json", whole / "again")
    assert (whole / "again/scores.csv").read_bytes() == client.csv(run, "scores")

    report = client.http.get(f"/runs/{run['id']}/report.html")
    assert report.content == (folder / "report.html").read_bytes()
    link = client.call("POST", f"/runs/{run['id']}/shares", {"downloads": True})["url"]
    assert client.http.get(f"{link}/bundle.zip").status_code == 404
    shared = client.http.get(link)
    assert "bundle" not in shared.text
    for page in (report, shared, client.http.get(f"/runs/{run['id']}")):
        for fact in ("had to vary", "5 folds", run["provenance"]["inputs"][0]["sha256"]):
            assert fact in html.unescape(page.text)


@pytest.mark.usefixtures("no_reports")
def test_a_bundle_repeats_a_run_with_covariates_and_holds_no_other_drug(
    client, tmp_path, monkeypatch
):
    panel = client.panel(covariate_files())
    chosen = {"drugs": ["drug0", "drug1"], "covariates": ["medium", "general sensitivity"]}
    run = client.result(panel, **chosen, **QUICK)
    assert set(client.table(run, "covariate_effects")["covariate"]) == set(chosen["covariates"])
    assert_reproduces(client, run, tmp_path / "bundle", monkeypatch)

    bundled = load_saved_panel(tmp_path / "bundle/data/panel.zip")
    assert list(bundled.response) == chosen["drugs"]
    assert "growth" not in bundled.samples
    others = pd.read_csv(io.StringIO(covariate_files()[0][2]), index_col=0).iloc[:, 2:]
    levels = bundled.samples.filter(like="general sensitivity")
    assert levels.shape[1] == 2
    for _, level in levels.items():
        assert others.corrwith(level.astype(float)).abs().max() < 0.9


@pytest.mark.usefixtures("no_reports")
def test_a_bundle_repeats_a_run_on_the_simulated_demo(client, tmp_path, monkeypatch):
    run = client.result(client.call("POST", "/panels/demo"), "associate", drugs=["Simdrug-A1"])
    assert_reproduces(client, run, tmp_path / "bundle", monkeypatch)
    assert not (tmp_path / "bundle/inputs").exists()


@pytest.mark.usefixtures("no_reports")
def test_a_bundle_leaves_out_a_colleagues_library(lab, tmp_path):
    owner = lab.user()
    panel = owner.panel()
    sets = ("gene_sets", "own.gmt", "Invented\tsimulated\tSIMP001\tSIMP002\tSIMP003\n")
    owner.save(owner.draft([sets], purpose="library"))
    (entry,) = [entry for entry in owner.call("GET", "/library") if entry["name"].startswith("own")]
    request = {
        "panel_id": panel["id"],
        "kind": "layers",
        "parameters": {
            "drugs": ["Simdrug-A1"],
            "repeats": 1,
            "by_tissue": False,
            "folds": 3,
            "random_sets": 9,
        },
        "attachments": {"gene_set_ids": [entry["id"]]},
    }
    run = owner.finished(owner.call("POST", "/runs", request))
    assert list(unpacked(owner, run, tmp_path / "own", originals=True).glob("inputs/*/own.gmt"))
    viewer = lab.colleague(owner, panel, "viewer")
    theirs = unpacked(viewer, run, tmp_path / "theirs", originals=True)
    assert [path.name for path in theirs.glob("*/*")] == ["panel.zip"]
    readme = (theirs / "README.txt").read_text()
    assert "Not included: a library file" in readme
    assert "own.gmt" not in readme + (theirs / "run.json").read_text()
    assert "Ask whoever started" in reproduce(theirs / "run.json", theirs / "again", status=1)
    (theirs / "given.gmt").write_text(sets[2])
    reproduce(theirs / "run.json", theirs / "again")
    assert (theirs / "again/gene_sets.csv").read_bytes() == owner.csv(run, "gene_sets")


@pytest.mark.usefixtures("no_reports")
def test_a_bundle_holds_only_the_original_files_of_its_senders_own_panels(lab, tmp_path):
    owner, colleague = lab.user(), lab.user("colleague")
    panel, target = first_screen(owner), second_screen(colleague)
    lab.colleague(colleague, target, "editor", owner.name)
    body = {"panel_id": panel["id"], "kind": "transfer", "parameters": {"permutations": 19}}
    body["attachments"] = {"target_panel_id": target["id"]}
    run = owner.finished(owner.call("POST", "/runs", body))
    folder = unpacked(owner, run, tmp_path, originals=True)
    files = [path.read_text() for path in folder.glob("inputs/**/*.*")]
    assert [("SIMA1" in text, "SIMB1" in text) for text in files] == [(True, False)] * 3
    assert "Not included: 3 files" in (folder / "README.txt").read_text()


@pytest.mark.usefixtures("no_reports")
def test_a_record_and_links_of_the_first_release_still_work_and_tell_no_more(tmp_path):
    folder = Path(__file__).parents[2] / "stored/0002"
    recorded = json.loads(gzip.decompress((folder / "recorded.json.gz").read_bytes()))
    (run,) = [run for run in recorded["answers"]["/runs"] if run["kind"] == "associate"]
    with opened(Settings(data_dir=shutil.copytree(folder / "data", tmp_path / "d"))) as (_, client):
        bundle = unpacked(client, run, tmp_path / "bundle", originals=True)
        for link in client.call("GET", "/shares"):
            assert link["panel_name"] not in client.http.get(link["url"]).text
    (bundle / "inputs/run.json").write_text(json.dumps(run["provenance"]))
    reproduce(bundle / "inputs/run.json", bundle / "again")
    then, now = (pd.read_csv(place / "associations.csv") for place in (bundle, bundle / "again"))
    assert now["spearman"].tolist() == pytest.approx(then["spearman"].tolist(), nan_ok=True)


def test_an_explorer_page_is_saved_with_its_other_views(client):
    response, (role, filename, layer) = small_files()
    panel = client.panel([response, (role, filename, layer), (role, "more.csv", layer)])
    address = f"/panels/{panel['id']}/explore/drug"
    assert f"{address}/report.html" in client.http.get(address, params={"drug": "drugB"}).text
    report = client.http.get(f"{address}/report.html", params={"drug": "drugB"}).text
    assert client.call("GET", address, params={"drug": "drugB"})["verdict"] in html.unescape(report)
    assert int(re.search(r"This file holds (\d+) view", report)[1]) > 1
    assert panel["id"] not in report
