import logging

from tests.client import small_files


def test_a_request_is_logged_by_its_route_and_never_by_its_address(client, caplog):
    panel = client.panel(small_files())
    run = client.result(panel, "associate")
    link = client.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    caplog.set_level(logging.INFO, "theramark_backend.logs")
    caplog.clear()
    for address in (link, f"{link}/mistyped", f"/api/panels/{panel['id']}/search?q=secret"):
        client.http.get(address)

    records = [vars(record) for record in caplog.records if record.name.endswith(".logs")]
    assert {(record["route"], record["status"]) for record in records} == {
        ("/s/{token}", 200),
        (None, 404),
        ("/api/panels/{panel_id}/search", 200),
    }
    assert link.rpartition("/")[2] not in str(records)
    assert "secret" not in str(records)
