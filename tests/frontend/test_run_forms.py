import json
import re

from tests.client import small_files
from theramark.analyses.kinds import KINDS
from theramark.methods.models.catalogue import MODELS


def test_every_kind_is_offered_and_has_a_form_and_a_reference(client):
    panel = f"/panels/{client.call('POST', '/panels/demo')['id']}"
    offers, reference = client.http.get(panel).text, client.http.get("/reference").text
    for kind, analysis in KINDS.items():
        assert analysis.title in offers
        assert analysis.title in client.http.get(f"{panel}/new/{kind}").raise_for_status().text
        assert f'id="{kind}"' in reference
    assert all(f"<code>{name}</code>" in reference for name in MODELS)


def test_one_request_times_each_model_or_says_why_it_cannot_run(client):
    body = {"panel_id": client.panel(small_files())["id"], "kind": "predict"}
    lines = client.http.post("/api/runs/estimate/models", json=body).text.splitlines()
    answers = {answer["model"]: answer for answer in map(json.loads, lines)}
    assert set(answers) == {"recommended", *MODELS}
    assert "several tissues" in answers["tissue"]["obstacle"]
    alone = client.call("POST", "/runs/estimate", body | {"parameters": {"model": "lasso"}})
    assert answers["lasso"]["seconds"] == alone["seconds"] != answers["pls"]["seconds"]


def test_run_again_finds_a_scripts_names_and_says_which_it_lacks(client):
    run = client.start(client.panel(small_files()), "associate", drugs=["DRUGB", "drugA"])
    later = client.panel(small_files(drug="drugD"))
    form = client.http.get(f"/panels/{later['id']}/new/associate?like={run['id']}").text
    assert re.findall(r'value="(\w+)" data-type="list" checked', form) == ["drugB"]
    assert "The earlier run also chose Drugs (drugA)" in form


def test_a_long_list_has_a_limit_and_a_lost_one_is_no_empty_list(client):
    panel = f"/panels/{client.panel(small_files())['id']}"
    assert "limit is 1,000,000" in client.refusal(
        "POST", f"{panel}/lists", {"values": ["x" * 1_000_001]}
    )
    kept = [client.call("POST", f"{panel}/lists", {"values": ["drugB"]}) for _ in range(2)]
    assert kept[0] == kept[1]
    assert "drugB" in client.call("GET", f"{panel}/explore/drug?drug={kept[0]['value']}")["verdict"]
    lost = f"{panel}/explore/enrichment?markers=list:{'0' * 32}"
    assert "does not hold" in client.refusal("GET", lost)


def test_only_the_model_field_points_to_the_other_models(client):
    panel = client.panel(small_files())
    form = client.http.get(f"/panels/{panel['id']}/new/predict").text
    assert form.count("Open the list for other models") == 1
