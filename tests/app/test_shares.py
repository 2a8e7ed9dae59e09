import re

import pytest

from tests.client import QUICK


@pytest.fixture
def run(client):
    return client.result(client.panel(name="Secret screen"), **QUICK)


def share(client, run, **view):
    return client.call("POST", f"/runs/{run['id']}/shares", {"view": view})


def test_a_link_opens_the_senders_view(client, run):
    drug = client.table(run, "scores").sort_values("spearman")["drug"].iloc[0]
    page = client.http.get(share(client, run, drug=[drug])["url"])
    assert page.url.params["drug"] == drug
    assert f'<option value="{drug}" selected>' in page.text


def test_a_link_leads_nowhere_else(client, run):
    link = share(client, run)["url"]
    page = client.http.get(link).text
    token = link.rpartition("/")[2]
    addresses = set(re.findall(r'(?:href|src|action)="([^"]*)"', page))
    assert len(token) >= 48
    assert [a for a in addresses if not a.startswith(("#", "?", "/static/", f"/s/{token}/"))] == []
    for private in (run["id"], run["panel_id"], "Secret screen", "response.csv", "data-api"):
        assert private not in page
    assert client.http.get(f"{link}/tables/scores.csv").content == client.csv(run, "scores")
    assert client.http.get(f"{link}/tables/marker_values.csv").status_code == 404
    assert client.http.delete(link).status_code == 405


@pytest.mark.parametrize("ended", ["shares", "runs", "panels"])
def test_a_link_ends_when_it_is_revoked_or_its_result_deleted(client, run, ended):
    link, other = share(client, run), share(client, run)
    ids = {"shares": link["id"], "runs": run["id"], "panels": run["panel_id"]}
    client.call("DELETE", f"/{ended}/{ids[ended]}")
    for path in ("", "/tables/scores.csv", "/data/models.csv"):
        assert client.http.get(link["url"] + path).status_code == 404
    assert client.http.get(other["url"]).is_success == (ended == "shares")
