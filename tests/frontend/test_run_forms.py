import json
import re

from tests.client import small_files
from tests.screens import covariate_files
from theramark.analyses.kinds import KINDS
from theramark.fields import fields_of
from theramark.methods.models.catalogue import MODELS
from theramark.runs.parameters import Basic


def test_every_kind_is_offered_and_has_a_form_that_links_to_its_manual(client):
    panel = f"/panels/{client.call('POST', '/panels/demo')['id']}"
    offers = client.http.get(panel).text
    for kind, analysis in KINDS.items():
        form = client.http.get(f"{panel}/new/{kind}").raise_for_status().text
        assert analysis.title in offers
        assert analysis.asks in offers
        assert analysis.title in form
        (help_page,) = re.findall(r'href="([^"]+)">Help<', form)
        assert help_page == f"/manual/{analysis.manual_page}/"
        assert client.http.get(help_page).status_code == 200


def test_a_form_shows_at_most_four_parameters_and_drugs_where_it_analyses_them():
    for kind, analysis in KINDS.items():
        shown = [field.name for field in fields_of(analysis.parameters) if Basic() in field.marks]
        assert len(shown) <= 4, kind
        assert "drugs" in shown or kind == "choose_lines"


def test_a_refused_value_is_explained_in_plain_words(client):
    panel = client.panel(small_files())
    blank = client.refusal("PATCH", f"/panels/{panel['id']}", {"name": " "})
    assert blank == 'The field "name" cannot be empty.'
    body = {"panel_id": panel["id"], "kind": "predict", "parameters": {"folds": 1, "seed": "x"}}
    assert client.refusal("POST", "/runs", body) == (
        'The field "seed" must be a whole number. The field "folds" must be at least 3.'
    )


def test_a_pasted_list_of_lines_is_checked_run_and_offered_again(client):
    panel = client.panel(small_files())
    pasted = {"available": "line-1, Line 2\nLINE3\n<b>mine", "count": 2}
    body = {"panel_id": panel["id"], "kind": "choose_lines", "parameters": pasted}
    (scope,) = client.call("POST", "/runs/estimate", body)["scope"]
    assert (scope["lines"], scope["notes"]) == (
        3,
        ['1 of your 4 names could not be used: "<b>mine".'],
    )
    run = client.start(panel, "choose_lines", **pasted)
    form = client.http.get(f"/panels/{panel['id']}/new/choose_lines?like={run['id']}").text
    assert ">line-1\nLine 2\nLINE3\n&lt;b&gt;mine</textarea>" in form


def test_one_request_times_each_model_or_says_why_it_cannot_run(client):
    body = {"panel_id": client.panel(small_files())["id"], "kind": "predict"}
    lines = client.http.post("/api/runs/estimate/models", json=body).text.splitlines()
    answers = {answer["model"]: answer for answer in map(json.loads, lines)}
    assert set(answers) == {"paper", *MODELS}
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


def offered(form, field):
    return re.findall(f'name="parameters.{field}" value="([^"]+)"', form)


def test_predict_leads_with_the_mixed_model_and_the_papers_and_other_kinds_offer_it(client):
    panel = client.call("POST", "/panels/demo")

    def form(kind):
        return client.http.get(f"/panels/{panel['id']}/new/{kind}").text

    in_view, _, in_list = form("predict").partition("<model-choice")[2].partition("<details")
    assert offered(in_view, "model") == ["mixed", "paper"]
    assert sorted(offered(in_list, "model")) == sorted(MODELS.keys() - {"mixed"})
    for kind in ("compare", "layers", "tissues", "transfer"):
        assert offered(form(kind), "models?").count("mixed") == 1, kind


def test_general_sensitivity_is_offered_where_there_are_enough_drugs(client):
    def covariates(files):
        form = client.http.get(f"/panels/{client.panel(files)['id']}/new/predict").text
        return offered(form, "covariates")

    assert covariates(covariate_files()) == ["growth", "medium", "general sensitivity"]
    assert covariates(covariate_files(drugs=10)) == ["growth", "medium"]
    assert covariates(small_files()) == []


def test_run_again_keeps_the_model_and_the_covariates_that_a_script_named(client):
    panel = client.panel(covariate_files())

    def ticked(**chosen):
        run = client.start(panel, **chosen)
        form = client.http.get(f"/panels/{panel['id']}/new/predict?like={run['id']}").text
        assert "The earlier run also chose" not in form
        return re.findall(r'name="parameters.\w+" value="([^"]+)"[^>]* checked', form)

    assert ticked(model="paper") == ["paper"]
    named = ["Growth", "general-sensitivity"]
    assert ticked(covariates=named) == ["mixed", "growth", "general sensitivity"]


def test_each_model_is_timed_with_the_choices_that_apply_to_it(client):
    body = {"panel_id": client.panel(covariate_files())["id"], "kind": "predict"}
    own = {"mixed": {"covariates": ["growth"]}, "paper": {"permutations": 9}}
    both = body | {"parameters": own["mixed"] | own["paper"]}
    lines = client.http.post("/api/runs/estimate/models", json=both).text.splitlines()
    times = {answer["model"]: answer["seconds"] for answer in map(json.loads, lines)}
    for model, chosen in own.items():
        alone = body | {"parameters": chosen | {"model": model}}
        assert times[model] == client.call("POST", "/runs/estimate", alone)["seconds"]


def test_the_model_of_all_layers_comes_first_and_is_called_so(client):
    panel = client.panel(covariate_files())
    chosen = {"drugs": ["drug0"], "folds": 3, "repeats": 1}
    body = {"panel_id": panel["id"], "kind": "predict", "parameters": chosen}
    assert [scope["summary"] for scope in client.call("POST", "/runs/estimate", body)["scope"]] == [
        "All layers: 1 drug in 40 cell lines.",
        "RNA: 1 drug in 36 cell lines.",
        "protein: 1 drug in 34 cell lines.",
    ]
    run = client.result(panel, **chosen)
    assert client.table(run, "scores").set_index("layer")["n"].to_dict() == {
        "all": 40,
        "RNA": 36,
        "protein": 34,
    }
    assert [(m["name"], m["title"], m["layers"]) for m in client.call("GET", "/models")] == [
        ("all", "All layers", ["RNA", "protein"]),
        ("RNA", "RNA", ["RNA"]),
        ("protein", "protein", ["protein"]),
    ]
    for page in ("/models", f"/runs/{run['id']}"):
        titles = re.findall(r'aria-label="The (.+?) model"', client.http.get(page).text)
        assert titles == ["All layers", "RNA", "protein"]
    form = client.http.get(f"/panels/{panel['id']}/new/apply").text
    assert f'value="{run["id"]}:all" selected>All layers model' in form
