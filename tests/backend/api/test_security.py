import csv
import io

import pytest

from tests.client import QUICK
from theramark.assembly.demo import simulated_panel


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "127.0.0.1.example"])
def test_a_foreign_host_header_is_refused(client, host):
    assert client.http.get("/api/panels", headers={"Host": host}).status_code == 400


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
)
def test_another_site_cannot_write(client, headers):
    for path in ("/api/runs/demo", "/api/panels/demo"):
        assert client.http.post(path, headers=headers).status_code == 403
    assert client.call("GET", "/panels") == []
    assert client.http.post("/api/panels/demo", headers={"Origin": "http://localhost"}).is_success


@pytest.mark.parametrize("path", ["/panels/%00", "/api/runs/nothing", "/s/%00", "/drafts/é", "/x"])
def test_odd_addresses_are_not_found(client, path):
    assert client.http.get(path).status_code == 404


def test_names_stay_text_in_pages_and_downloads(client):
    markup, formula = "</script><img src=x>", "=SUM(A1)"
    panel = simulated_panel()
    response = panel.response.iloc[:, :2].set_axis([markup, formula], axis="columns")
    files = [
        ("response", f"{markup}.csv", response.to_csv()),
        ("layer", f"{markup}.csv", panel.layers["protein"].values.add_prefix(markup).to_csv()),
    ]
    draft = client.draft(files)
    pages = [client.http.get(f"/drafts/{draft['id']}")]
    saved = client.save(draft, name=markup, higher_is="sensitive")
    run = client.result(saved, drugs=[markup, formula], **QUICK)
    paths = ["/", f"/panels/{saved['id']}", f"/panels/{saved['id']}/new/predict"]
    paths += [f"/runs/{run['id']}", f"/runs/{run['id']}/report.html"]
    for page in [*pages, *map(client.http.get, paths)]:
        assert "&lt;img src=x&gt;" in page.text
        assert "<img src=x" not in page.text

    rows = list(csv.DictReader(io.StringIO(client.csv(run, "scores").decode())))
    assert {row["drug"] for row in rows} == {markup, f"'{formula}"}
    assert all(not row["spearman"].startswith("'") for row in rows)
