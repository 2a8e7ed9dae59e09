import numpy as np
import pytest
from sqlalchemy import select

from tests import published
from tests.client import ADMIN
from tests.in_process import age_and_tidy
from tests.published import DRUGS, LINES, SCREENED
from tests.publisher import Quirk
from theramark.catalogue.datasets import DATASETS
from theramark.panel import Panel
from theramark.screens.screen import reference_screens
from theramark.wording import quoted
from theramark_backend.catalogue import fetching
from theramark_backend.db.tables import Job, PanelRecord
from theramark_backend.panels import open_panel, restricted_by
from theramark_worker.work import work_on

RESPONSE, LAYERS = published.simulated_values()
CRISPR = LAYERS["depmap-crispr"]
NOISE = np.random.default_rng(1).normal(2, 0.1, len(LINES))
OURS = Panel((CRISPR["BRAF"] + NOISE).to_frame("ours"), "resistant")


@pytest.fixture(scope="module")
def files():
    return published.simulated_datasets()


@pytest.fixture(autouse=True)
def _offered(publisher, files):
    publisher.offer(files)


def opened(services, dataset):
    with services.reading() as session:
        record = session.get(PanelRecord, dataset["panel_id"])
        return open_panel(services.files, record.latest), not restricted_by(record.latest)


def reference_of(services, dataset):
    return opened(services, dataset)[0]


def downloads(services):
    return list(services.files.root.glob("downloads/*/file/*"))


@pytest.mark.parametrize("key", ["prism-primary", "prism-secondary", "gdsc1", "gdsc2"])
def test_a_screen_has_its_values_drugs_and_lines_under_a_labs_names(client, services, key):
    panel, passed_on = opened(services, client.fetch(key))
    assert passed_on == key.startswith("prism")
    (screen,) = reference_screens(OURS, panel)
    expected = RESPONSE if key == "prism-primary" else 1 / (1 + np.exp(-RESPONSE))
    assert screen.values.columns.str.lower().tolist() == DRUGS.index.tolist()
    assert screen.sensitivity(RESPONSE.index) == pytest.approx(-expected.T.to_numpy(), abs=1e-4)
    assert panel.drugs[["targets", "mechanism"]].to_numpy().tolist() == DRUGS.to_numpy().tolist()
    assert panel.tissues[screen.rows[["A375", "A549"]]].tolist() == ["Skin", "Lung"]
    assert not downloads(services)


def test_layers_and_lists_are_read_as_what_they_are(client, services):
    for key in ("hallmark", "reactome", "hgnc", *LAYERS):
        dataset = client.fetch(key)
    sizes = {entry["dataset"]: entry["preview"]["size"] for entry in client.call("GET", "/library")}
    assert (sizes["hallmark"], sizes["reactome"], sizes["hgnc"]) == (
        *["3 gene sets"] * 2,
        "20 genes",
    )
    panel = reference_of(services, dataset)
    assert (panel.response.shape, panel.tissues.nunique()) == ((len(LINES), 0), 2)
    kinds = ["dependency", "rna", "mutation", "mutation", "copy-number"]
    for (key, values), kind in zip(LAYERS.items(), kinds, strict=True):
        layer = panel.layers[DATASETS[key].title]
        (braf,) = (feature for feature, genes in layer.genes.items() if genes == ("BRAF",))
        expected = values["BRAF"] > 0 if kind == "mutation" else values["BRAF"]
        assert (layer.kind, layer.values[braf].tolist()) == (kind, expected.tolist())
    (knockouts,) = reference_screens(OURS, panel)
    assert (len(knockouts.rows), knockouts.readout.sign) == (len(LINES), -1)
    address = f"/panels/{dataset['panel_id']}"
    assert "as its reference" in client.http.get(address).text
    assert "no drug responses" in client.refusal("GET", f"{address}/explore/gene?gene=BRAF")
    for kind in ("predict", "associate", "lacrosse", "layers"):
        assert client.refusal("POST", "/runs", {"panel_id": dataset["panel_id"], "kind": kind})


@pytest.mark.parametrize("order", [1, -1])
def test_a_screen_gets_the_layers_whichever_is_fetched_first(client, services, order):
    for key in ["prism-primary", "depmap-crispr"][::order]:
        client.fetch(key)
    ours = client.panel([("response", "ours.csv", OURS.response.to_csv())], "resistant")
    for key, expected in {
        "prism-primary": [("BRAF", len(LINES)), ("DRUGAINIB", len(SCREENED))],
        "depmap-crispr": [("BRAF", len(LINES))],
    }.items():
        reference = client.call("GET", f"/catalogue/{key}")["panel_id"]
        body = {"panel_id": ours["id"], "kind": "mechanism"}
        body["attachments"] = {"reference_panel_id": reference}
        found = client.table(client.finished(client.call("POST", "/runs", body)), "neighbours")
        best = found.nlargest(len(expected), "similarity")
        assert (
            sorted(zip(best["reference_drug"].str.split().str[0], best["n"], strict=True))
            == expected
        )
    shapes = [np.load(path).shape for path in services.files.root.glob("??/*.npy")]
    assert shapes.count(CRISPR.T.shape) == 1


def test_two_fetches_that_overlap_both_count(client, services, monkeypatch):
    for key in ("prism-primary", "depmap-crispr"):
        client.call("POST", f"/catalogue/{key}")
    with services.reading() as session:
        jobs = dict(session.execute(select(Job.dataset, Job.id)).all())
    build = fetching.PublicPanels.build

    def overtaken(*arguments):
        build(*arguments)
        work_on(services, jobs["depmap-crispr"], "depmap-crispr", "other")

    monkeypatch.setattr(fetching.PublicPanels, "build", overtaken)
    work_on(services, jobs["prism-primary"], "prism-primary", "one")
    layers = {p["name"]: [k["name"] for k in p["layers"]] for p in client.call("GET", "/panels")}
    assert layers == {
        "PRISM primary 24Q2": ["DepMap CRISPR"],
        "DepMap cell lines": ["DepMap CRISPR"],
    }
    assert len(client.call("GET", "/library")) == 2


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_one_copy_serves_everyone_and_only_an_administrator_removes_it(lab, services, publisher):
    admin, ann, bob = lab.user(), lab.user("ann"), lab.user("bob")
    for user in (ann, bob):
        assert user.call("POST", "/catalogue/depmap-crispr")["comes_with"] == ["depmap-models"]
    bob.refusal("POST", "/catalogue/depmap-crispr/stop", status=403)
    dataset = bob.fetch("depmap-crispr")
    assert publisher.ranges_asked(DATASETS["depmap-crispr"].files[0]) == [None]
    (panel,) = ann.call("GET", "/panels")
    assert (panel["public"], panel["owner"], panel["role"]) == (True, ADMIN, "guest")
    assert [u.call("GET", "/status")["use"]["stored_bytes"] for u in (admin, ann)] == [0, 0]
    for user in (ann, admin):
        user.refusal("DELETE", f"/library/{dataset['entry_id']}", status=403)
    ann.refusal("DELETE", "/catalogue/depmap-crispr", status=403)

    draft = bob.draft([("response", "ours.csv", OURS.response.to_csv())])
    for entry in bob.call("GET", "/library"):
        bob.call("POST", f"/drafts/{draft['id']}/files", {"entry_id": entry["id"]})
    own = bob.save(draft, higher_is="resistant")
    assert own["layers"][0]["lines"] == len(LINES)
    charged = bob.call("GET", "/status")["use"]["stored_bytes"]
    question = admin.call("DELETE", "/catalogue/depmap-crispr?dry_run=true")["question"]
    assert "goes with its last layer" in question
    admin.call("DELETE", "/catalogue/depmap-crispr")
    assert bob.call("GET", "/panels") == [own]
    assert bob.call("GET", "/status")["use"]["stored_bytes"] > charged + 8 * len(LINES) * 20

    bob.call("DELETE", f"/panels/{own['id']}")
    admin.call("DELETE", "/catalogue/depmap-models")
    age_and_tidy(services)
    assert not services.files.written_at()


def test_a_fetch_that_is_stopped_at_the_last_moment_adds_nothing(client, services, monkeypatch):
    with monkeypatch.context() as patch:
        stop = "/catalogue/hallmark/stop"
        patch.setattr(fetching.PublicPanels, "build", lambda *_: client.call("POST", stop))
        assert client.fetch("hallmark")["status"]["state"] == "cancelled"
    assert client.call("GET", "/library") == []
    assert client.fetch("hallmark")["is_here"]


def test_a_failed_fetch_says_why_and_leaves_nothing(client, services, publisher, files):
    workbook, compounds = DATASETS["gdsc2"].files
    publisher.misbehave(compounds, Quirk(body=b"<html>Down for maintenance"))
    assert "sent a web page" in client.fetch("gdsc2")["status"]["error"]
    assert "sent a web page" in client.http.get("/library").text
    services.files.clear_abandoned_downloads(before=0)
    assert downloads(services)
    services.files.clear_abandoned_downloads(before=1e12)
    assert not downloads(services)

    strangers = RESPONSE.rename(index="X{}Y".format)
    others = published.model_table([*LINES, *strangers.index])
    for body, why in {
        files["gdsc2"][0][:2000]: "damaged or incomplete",
        published.gdsc(strangers, DRUGS, others, "GDSC2")[0]: "knows only 0",
    }.items():
        publisher.offer_file(workbook, body)
        error = client.fetch("gdsc2")["status"]["error"]
        assert error.startswith("GDSC2 was not added")
        assert why in error
    assert client.call("GET", "/library") == client.call("GET", "/panels") == []
    age_and_tidy(services)
    assert (services.files.written_at(), downloads(services)) == ({}, [])


def test_changing_a_public_panel_makes_a_copy_that_asks_for_its_direction(client):
    panel_id = client.fetch("depmap-expression")["panel_id"]
    draft = client.draft([("response", "ours.csv", OURS.response.to_csv())], panel_id=panel_id)
    assert (draft["panel_id"], draft["higher_is"]) == (None, None)
    assert not client.save(draft, higher_is="resistant")["public"]
    assert client.call("GET", f"/panels/{panel_id}")["public"]


@pytest.mark.parametrize(("key", "status"), [("gdsc2", 403), ("prism-primary", 201)])
def test_a_copy_keeps_a_screens_terms_while_it_holds_its_response(client, key, status):
    def linking(panel, **body):
        return client.http.post(f"/api/panels/{panel['id']}/explore/overview/shares", json=body)

    copy = client.save(client.draft(panel_id=client.fetch(key)["panel_id"]), name="Ours")
    assert (copy["public"], linking(copy).status_code) == (False, status)
    if status != 403:
        return
    assert f"The terms of {quoted(DATASETS[key].title)}" in linking(copy).json()["detail"]
    run = client.result(copy, "choose_lines", count=4)
    for method, way in (("POST", "shares"), ("GET", "bundle.zip")):
        assert "The terms of" in client.refusal(method, f"/runs/{run['id']}/{way}", {}, 403)
    own = [("response", "ours.csv", OURS.response.to_csv())]
    client.save(client.draft(own, panel_id=copy["id"]), higher_is="resistant")
    assert [linking(copy, version=number).status_code for number in (1, 2)] == [403, 201]
