import json

import pandas as pd
import pytest
from click.testing import CliRunner

import theramark
from tests.client import QUICK, simulated_files
from theramark_cli.main import main


@pytest.mark.usefixtures("brief_reports")
def test_the_browser_the_command_and_the_function_give_the_same_tables(client, tmp_path):
    paths = {}
    for _, filename, content in simulated_files():
        paths[filename[:-4]] = tmp_path / filename
        paths[filename[:-4]].write_text(content)
    web = client.result(client.panel(higher_is="resistant"), seed=7, **QUICK)

    out = tmp_path / "out"
    options = {name: paths[name] for name in ("response", "samples", "drugs")} | QUICK
    options |= {"layer": f"protein={paths['protein']}", "higher-is": "resistant", "seed": 7}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    command = CliRunner().invoke(main, ["run", "predict", *arguments, "--jobs=2", f"--out={out}"])
    assert command.exit_code == 0, command.output
    assert "100%|" in command.stderr

    panel = theramark.read_panel(
        paths["response"],
        higher_is="resistant",
        layers={"protein": paths["protein"]},
        samples=paths["samples"],
        drugs=paths["drugs"],
    )
    function = theramark.predict(panel, seed=7, jobs=1, progress=False, **QUICK)

    for table in web["tables"]:
        assert (out / f"{table}.csv").read_bytes() == client.csv(web, table), table
    for table in ("predictions", "coefficients"):
        pd.testing.assert_frame_equal(function[table], client.table(web, table), check_exact=True)
    assert function["scores"]["p_value"].tolist() == client.table(web, "scores")["p_value"].tolist()
    record = json.loads((out / "run.json").read_text())
    for part in ("parameters", "versions"):
        assert record[part] == web["provenance"][part]
    hashes = [[file["sha256"] for file in r["inputs"]] for r in (record, web["provenance"])]
    assert hashes[0] == hashes[1]
    assert function.verdict in (out / "report.html").read_text()


def test_the_demo_is_one_click_from_a_result(client):
    run = client.call("POST", "/runs/demo")
    page = client.http.get(f"/runs/{run['id']}")
    assert "Waiting for a worker" in page.text
    run = client.finished(run)
    assert "simulated" in client.http.get(page.url).text
    assert run["status"]["state"] == "done"


@pytest.mark.parametrize(
    ("parameters", "words"),
    [({"drugs": ["aspirin"]}, '"aspirin"'), ({"folds": 1}, "folds"), ({"fold": 5}, "fold")],
)
def test_a_run_that_cannot_work_is_refused_at_once(client, parameters, words):
    panel = client.call("POST", "/panels/demo")
    body = {"panel_id": panel["id"], "kind": "predict", "parameters": parameters}
    assert words in client.refusal("POST", "/runs", body)
    assert words in client.refusal("POST", "/runs/estimate", body)
    assert client.call("GET", "/runs") == []


def test_the_estimate_grows_with_the_work(client):
    panel = client.call("POST", "/panels/demo")

    def seconds(repeats):
        body = {"panel_id": panel["id"], "kind": "predict", "parameters": {"repeats": repeats}}
        return client.call("POST", "/runs/estimate", body)["cpu_seconds"]

    assert 5 < seconds(50) / seconds(5) < 15


def test_renaming_and_deleting(client):
    panel = client.call("POST", "/panels/demo")
    kept, dropped = client.start(panel, **QUICK), client.start(panel, **QUICK)
    client.call("PATCH", f"/panels/{panel['id']}", {"name": " Mine "})
    client.call("PATCH", f"/runs/{kept['id']}", {"name": "First"})
    client.call("DELETE", f"/runs/{dropped['id']}")
    assert [panel["name"] for panel in client.call("GET", "/panels")] == ["Mine"]
    assert [run["name"] for run in client.call("GET", "/runs")] == ["First"]
    assert "name" in client.refusal("PATCH", f"/runs/{kept['id']}", {"name": "  "})

    client.call("DELETE", f"/panels/{panel['id']}")
    assert client.call("GET", "/runs") == []
    assert client.http.get(f"/panels/{panel['id']}").status_code == 404


def test_a_cancelled_run_has_no_tables(client):
    run = client.start(client.call("POST", "/panels/demo"), **QUICK)
    assert client.call("POST", f"/runs/{run['id']}/cancel")["status"]["state"] == "cancelled"
    assert client.finished(run)["tables"] == []
    assert "cancelled" in client.refusal("GET", f"/runs/{run['id']}/tables/scores.csv")
