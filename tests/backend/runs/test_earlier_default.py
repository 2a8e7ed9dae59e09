"""A run of release 0.2.0 with the model that it recommended, PLS, keeps that model."""

import html
import io
import json
import re
import shutil
from zipfile import ZipFile

import pandas as pd
import pytest
from sqlalchemy import select

from tests.core.upgrades.old_runs import STORED
from tests.in_process import opened, theramark
from theramark import load_model
from theramark_backend.db.tables import Run
from theramark_backend.jobs import ledger
from theramark_backend.settings import Settings


@pytest.fixture
def app(tmp_path):
    copy = Settings(data_dir=shutil.copytree(STORED / "0002" / "data", tmp_path / "copy"))
    with opened(copy) as (services, client):
        (run,) = [run for run in client.call("GET", "/runs") if run["kind"] == "predict"]
        yield services, client, run


def ticked_models(form):
    return re.findall(r'name="parameters.model" value="([\w-]+)"[^>]* checked', form)


def assert_pls_with_shuffles(scores):
    assert set(scores["model"]) == {"pls"}
    assert scores["permutations"].max() == 40


def test_its_page_form_and_models_are_the_papers(app, tmp_path):
    _, client, run = app
    assert run["name"] == "Predict drug response"
    assert run["parameters"]["model"] == run["provenance"]["parameters"]["model"] == "paper"
    page = html.unescape(client.http.get(f"/runs/{run['id']}").text)
    assert "partial least squares" in page
    assert 'id="block-nulls"' in page
    form = client.http.get(f"/panels/{run['panel_id']}/new/predict?like={run['id']}").text
    assert ticked_models(form) == ["paper"]

    (listed,) = [model for model in client.call("GET", "/models") if model["run_id"] == run["id"]]
    assert (listed["model"], listed["layers"]) == ("pls", ["simulated-layer"])
    (tmp_path / "model.zip").write_bytes(
        client.http.get(f"/api/runs/{run['id']}/model.zip").content
    )
    model = load_model(tmp_path / "model.zip")
    assert (model.about.model, list(model.drugs)) == ("pls", listed["drugs"])


@pytest.mark.parametrize("state", ["partial", "unfinished"])
def test_it_is_completed_with_its_own_model(app, state):
    services, client, run = app
    with services.writing() as session:
        stored = session.scalars(select(Run).filter_by(id=run["id"])).one()
        assert stored.parameters["model"] == "recommended"
        if state == "partial":
            stored.job.outcome = stored.job.outcome | {"failures": {"Simdrug-A": "No memory"}}
        else:
            stored.job.outcome = None
            ledger.start_over(session, stored.job, ledger.PLANNING)
    client.call("POST", f"/runs/{run['id']}/retry")
    run = client.finished(run)
    assert (run["failures"], run["from_other_code"]) == ({}, False)
    assert_pls_with_shuffles(client.table(run, "scores"))


@pytest.mark.parametrize("then", [{"model": "recommended"}, {}], ids=["recommended", "absent"])
def test_its_bundle_is_reproduced_with_its_own_model(app, then, tmp_path, no_reports):
    services, client, run = app
    bundle = client.http.get(f"/api/runs/{run['id']}/bundle.zip").content
    ZipFile(io.BytesIO(bundle)).extractall(tmp_path / "bundle")
    path = tmp_path / "bundle" / "run.json"
    record = json.loads(path.read_text())
    assert record["parameters"].pop("model") == "paper"
    # As that release wrote it.
    del record["parameters"]["covariates"]
    path.write_text(json.dumps(record | {"parameters": record["parameters"] | then}))

    theramark(services.settings, "reproduce", path, "--out", tmp_path / "again", "--jobs", 1)
    assert_pls_with_shuffles(pd.read_csv(tmp_path / "again" / "scores.csv"))
    again = json.loads((tmp_path / "again" / "run.json").read_text())
    assert again["parameters"]["model"] == "paper"


def test_a_new_run_stores_the_name_of_the_model_that_is_recommended_today(app):
    _, client, run = app
    new = client.start({"id": run["panel_id"]}, model="recommended")
    assert client.call("GET", f"/runs/{new['id']}")["parameters"]["model"] == "mixed"


def test_a_transfer_is_run_again_with_its_own_model_or_its_stored_one(app):
    _, client, predicted = app
    (run,) = [run for run in client.call("GET", "/runs") if run["kind"] == "transfer"]
    stored = run["attachments"] | {"stored_model": {"run_id": predicted["id"]}}
    body = {key: run[key] for key in ("panel_id", "kind", "parameters")} | {"attachments": stored}
    own, with_stored = (
        client.http.get(f"/panels/{run['panel_id']}/new/transfer?like={each['id']}").text
        for each in (run, client.call("POST", "/runs", body))
    )
    assert ticked_models(own) == ["paper"]
    assert ticked_models(with_stored) == []
    assert "The earlier run also chose" not in own + with_stored
