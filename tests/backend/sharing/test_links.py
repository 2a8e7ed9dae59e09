import html
import io
import logging
import re
from datetime import datetime, timedelta
from urllib.parse import unquote

import openpyxl
import pytest
from sqlalchemy import text

from tests.client import QUICK, small_files
from theramark_backend.db.connections import now
from theramark_backend.sharing import links


@pytest.fixture
def run(client):
    return client.result(client.panel(name="Own screen"), **QUICK)


def share(client, run, **view):
    return client.call("POST", f"/runs/{run['id']}/shares", {"view": view, "downloads": True})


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
    assert "Own screen, version 1" in page
    assert len(token) >= 48
    open_to_all = ("#", "?", "/static/", "/manual/", f"/s/{token}/")
    assert [address for address in addresses if not address.startswith(open_to_all)] == []
    for private in (run["id"], run["panel_id"], "response.csv", "data-api"):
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


@pytest.fixture
def small_run(client):
    return client.result(client.panel(small_files()), "associate")


def test_downloads_are_a_right_that_is_off_by_default(client, small_run):
    snapshot = f"/panels/{small_run['panel_id']}/explore/drug/shares"
    for path in (f"/runs/{small_run['id']}/shares", snapshot):
        for terms in ({}, {"downloads": True}):
            link = client.call("POST", path, {"view": {"drug": ["drugA"]}, **terms})["url"]
            assert (".csv" in client.http.get(link).text) == bool(terms)
            assert client.http.get(f"{link}/data/volcano.csv").status_code == (
                200 if terms else 403
            )
            if path == snapshot:
                archive = client.http.get(f"{link}/figures/one-column/volcano.zip").content
                assert b"volcano-89mm.pdf" in archive
                assert (b"volcano.csv" in archive) == bool(terms)
            assert terms or client.http.get(f"{link}/tables/associations.csv").status_code == 403


def test_a_link_expires(client, small_run, monkeypatch):
    path = f"/runs/{small_run['id']}/shares"
    link, lasting = client.call("POST", path, {"expires_in_days": 7}), client.call("POST", path, {})
    ends = datetime.fromisoformat(link["expires_at"])
    assert abs(ends - now() - timedelta(days=7)) < timedelta(hours=1)
    assert client.http.get(link["url"]).is_success
    monkeypatch.setattr(links, "now", lambda: ends)
    assert [client.http.get(one["url"]).status_code for one in (link, lasting)] == [404, 200]
    assert [one["expired"] for one in client.call("GET", "/shares")] == [True, False]
    assert "expires_in_days" in client.refusal("POST", path, {"expires_in_days": 0})


def test_a_snapshot_is_of_the_version_that_the_sender_saw(client):
    panel = client.panel(small_files())
    path, query = f"/panels/{panel['id']}/explore/drug", {"drug": ["drugA"]}
    assert 'name="version" value="1"' in client.http.get(path, params=query).text
    seen = client.call("GET", path, params=query)["verdict"]
    client.save(client.draft(small_files("drugZ")[:1], panel_id=panel["id"]), higher_is="resistant")
    link = client.call("POST", f"{path}/shares", {"view": query, "version": 1})["url"]
    assert seen in html.unescape(client.http.get(link).text)


def filename(response):
    return unquote(response.headers["content-disposition"].rpartition("'")[2])


def test_every_export_says_its_panel_version_and_view(client, brief_reports):
    panel = client.panel(small_files(), name="Screen / β")
    run = client.result(panel, "associate")
    api, view = f"/api/runs/{run['id']}", {"drug": "drugB"}
    explore = f"/panels/{panel['id']}/explore/drug"
    asked = {"drug": "drugB", "method": "spearman"}
    terms = {"view": {name: [value] for name, value in asked.items()}, "downloads": True}
    link = client.call("POST", f"{explore}/shares", terms)["url"]
    of_run = f"Screen-β_v1_Associate-features-with-drugs_{run['id'][:4]}"
    of_page = "Screen-β_v1_drugB_Spearman-ranks"
    names = {
        (f"{api}/tables/top.csv", None): f"{of_run}_top.csv",
        (f"{api}/bundle.zip", None): f"{of_run}_bundle.zip",
        (f"{api}/data/volcano.csv", "drug=drugB"): f"{of_run}_drugB_volcano.csv",
        (f"/runs/{run['id']}/report.html", "drug=drugB"): f"{of_run}_drugB_report.html",
        (f"{explore}/report.html", "drug=drugB&method=spearman"): f"{of_page}_report.html",
        (f"/api{explore}/data/pairs.csv", "drug=drugB&method=spearman"): f"{of_page}_pairs.csv",
        (f"{link}/data/pairs.xlsx", None): f"{of_page}_pairs.xlsx",
    }
    answers = [client.http.get(address, params=query) for address, query in names]
    assert list(map(filename, answers)) == list(names.values())
    for page in (answers[3], answers[4], client.http.get(link)):
        assert "in Screen / β, version 1" in page.text
    assert dict(openpyxl.load_workbook(io.BytesIO(answers[-1].content))["About"].values) == {
        "Panel": "Screen / β, version 1",
        "Result": "drugB",
        "View": "Correlation: Spearman (ranks)",
        "Table": "pairs",
    }

    client.call("PATCH", f"/panels/{panel['id']}", {"name": "Named later"})
    client.save(client.draft(panel_id=panel["id"]), higher_is="resistant")
    page = client.http.get(link).text
    assert "Named later" not in page
    assert "from version 1 of its panel, which is now at version 2" in page
    assert filename(client.http.get(f"{api}/data/volcano.csv", params=view)).endswith(
        "_drugB_superseded_volcano.csv"
    )


def test_share_offers_only_the_links_that_show_the_same(client, small_run):
    panel = f"/panels/{small_run['panel_id']}"

    def offered(address, **query):
        page = client.http.get(address, params=query).text
        return re.findall(r'value="([^"]*)" aria-label="Share link"', page)

    link = share(client, small_run, drug=["drugA"])["url"]
    assert offered(f"/runs/{small_run['id']}", drug="drugA") == [link]
    assert offered(f"/runs/{small_run['id']}", drug="drugB") == []

    lines = [f"LINE{number}" for number in range(12)]
    group = client.call("POST", f"{panel}/groups", {"name": "Some", "lines": lines})
    link = client.call("POST", f"{panel}/explore/group/shares", {"view": {"group": ["Some"]}})[
        "url"
    ]
    assert offered(f"{panel}/explore/group", group="Some") == [link]
    client.call("DELETE", f"/groups/{group['id']}")
    client.call("POST", f"{panel}/groups", {"name": "Some", "lines": lines[2:]})
    assert offered(f"{panel}/explore/group", group="Some") == []


def test_a_link_reaches_neither_referrers_nor_the_log(small_run, new_client, services, caplog):
    caplog.set_level(logging.INFO, "theramark_backend")
    client = new_client(raise_server_exceptions=False)
    link = share(client, small_run)["url"]
    answers = [client.http.get(link + path) for path in ("", "/data/volcano.csv", "/nothing")]
    with services.writing() as session:
        session.execute(text("DROP TABLE shares"))
    answers.append(client.http.get(link))
    assert [answer.status_code for answer in answers] == [200, 200, 404, 500]
    for answer in answers:
        assert answer.headers["Referrer-Policy"] == "no-referrer"
        assert "noindex" in answer.headers["X-Robots-Tag"]
        assert "set-cookie" not in answer.headers
    assert "no such table" in caplog.text
    assert link.rpartition("/")[2] not in caplog.text + repr(list(map(vars, caplog.records)))
