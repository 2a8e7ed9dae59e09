import io

import pandas as pd
import pytest

from tests.client import QUICK, simulated_files
from tests.core.explorer.planted import slow_files
from theramark.assembly.demo import simulated_panel

SIMULATED = simulated_panel()
DRUG, OTHER_DRUG = SIMULATED.response.columns[[0, -1]]
FEATURE = SIMULATED.layers["protein"].values.columns[0]
LINES = SIMULATED.response.index.tolist()


@pytest.fixture
def panel(client):
    return client.panel(name="Secret screen")


def test_the_api_gives_a_pages_numbers(client, panel):
    path = f"/panels/{panel['id']}/explore/pair"
    query = {"drug": DRUG, "layer": "protein", "feature": FEATURE}
    answer = client.call("GET", path, params=query)
    lines = pd.DataFrame(answer["blocks"]["lines"]["rows"]).set_index("cell_line")
    assert lines["observed"].to_dict() == SIMULATED.response.loc[lines.index, DRUG].to_dict()
    assert answer["verdict"] in client.http.get(path, params=query).text
    assert "aspirin" in client.refusal("GET", path, params=query | {"drug": "aspirin"})


def test_every_page_opens_and_can_be_shared(client, panel):
    client.call("POST", f"/panels/{panel['id']}/groups", {"name": "Some", "lines": LINES[::3]})
    sets = ("gene_sets", "sets.gmt", f"Invented\tsimulated\t{FEATURE}\tOTHER\n")
    client.save(client.draft([sets], purpose="library"))
    views = {
        "overview": {},
        "drug": {"drug": [DRUG]},
        "gene": {"gene": [FEATURE]},
        "pair": {"drug": [DRUG], "layer": ["protein"], "feature": [FEATURE]},
        "line": {"cell_line": [LINES[0]]},
        "group": {"group": ["Some"]},
        "enrichment": {"markers": [FEATURE]},
    }
    for name, view in views.items():
        path = f"/panels/{panel['id']}/explore/{name}"
        own = client.http.get(path, params=view)
        shared = client.http.get(client.call("POST", f"{path}/shares", {"view": view})["url"])
        assert (own.status_code, shared.status_code) == (200, 200), name
        assert own.text.count("<plot-figure") == shared.text.count("<plot-figure"), name
        assert panel["id"] not in shared.text, name
        assert client.call("GET", path, params=view)["verdict"]


def test_a_shared_view_is_frozen_and_gives_no_other(client, panel):
    path = f"/panels/{panel['id']}/explore/drug"
    link = client.call("POST", f"{path}/shares", {"view": {"drug": [DRUG]}, "downloads": True})[
        "url"
    ]
    own = pd.read_csv(io.BytesIO(client.http.get(f"/api{path}/data/pairs.csv?drug={DRUG}").content))
    data = client.http.get(f"{link}/data/pairs.csv").content
    shared = pd.read_csv(io.BytesIO(data))
    pd.testing.assert_frame_equal(shared, own[shared.columns])

    draft = client.draft(panel_id=panel["id"])
    client.upload(draft, "response", "new.csv", SIMULATED.response.iloc[:40].to_csv())
    client.save(draft, higher_is="sensitive")
    assert client.http.get(f"{link}/data/pairs.csv?drug={OTHER_DRUG}").content == data
    assert OTHER_DRUG not in client.http.get(f"{link}?drug={OTHER_DRUG}").text.partition("</h1>")[0]
    assert client.http.get(f"{link}/tables/associations.csv").status_code == 404

    client.call("DELETE", f"/panels/{panel['id']}")
    assert client.http.get(link).status_code == 404


@pytest.mark.parametrize(("seed", "way_out"), [(0, "json"), (1, "report"), (2, "link")])
def test_what_leaves_the_app_waits_for_slow_markers(client, seed, way_out):
    path = f"/panels/{client.panel(slow_files(seed), 'sensitive')['id']}/explore/drug"
    if way_out == "link":
        address = client.call("POST", f"{path}/shares", {"view": {"drug": ["hit"]}})["url"]
    else:
        address = f"/api{path}?drug=hit" if way_out == "json" else f"{path}/report.html?drug=hit"
    assert "One marker of hit stands out" in client.http.get(address).text


def test_a_group_is_a_subset_for_any_analysis(client, panel):
    groups = f"/panels/{panel['id']}/groups"
    group = client.call("POST", groups, {"name": "Half", "lines": LINES[::2]})
    assert "different name" in client.refusal("POST", groups, {"name": "Half", "lines": LINES})
    assert '"HELA"' in client.refusal("POST", groups, {"name": "Other", "lines": ["HELA"]})
    assert ">Half</button>" in client.http.get(f"/panels/{panel['id']}/new/predict").text

    run = client.result(panel, cell_lines=group["lines"], **QUICK)
    assert set(client.table(run, "predictions")["cell_line"]) == set(LINES[::2])


def test_a_posted_group_of_the_most_sensitive_lines_gives_no_finding(client, panel):
    path, top = f"/panels/{panel['id']}", SIMULATED.response[DRUG].nlargest(15).index.tolist()
    client.call("POST", f"{path}/groups", {"name": "Top", "lines": top})
    body = {"name": "Said", "lines": LINES[::3], "origin": {"drugs": [DRUG]}}
    assert client.call("POST", f"{path}/groups", body)["origin"]["drugs"] == [DRUG]
    for name, words in {"Top": "looks", "Said": "was"}.items():
        verdict = client.call("GET", f"{path}/explore/group", params={"group": name})["verdict"]
        assert verdict.startswith(f"{name} {words} chosen by the response to {DRUG}")


def test_a_gene_page_reaches_the_users_runs_and_other_panels(client, panel):
    run = client.result(panel, **QUICK)
    client.panel(simulated_files(), name="Second screen")
    page = client.http.get(f"/panels/{panel['id']}/explore/gene", params={"gene": FEATURE}).text
    assert f"/runs/{run['id']}" in page
    assert "Second screen" in page
