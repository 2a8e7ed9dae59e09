"""Without accounts, only the person who started the server gets in."""

import re
import stat

import httpx
import pytest

from tests.client import small_files
from tests.in_process import theramark
from theramark_backend.settings import Settings
from theramark_backend.tokens import LocalToken


@pytest.fixture
def stranger(new_client):
    return new_client(cookies={}).http


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_without_the_token_only_health_and_share_links_answer(client, stranger):
    panel = client.panel(small_files())
    link = client.call("POST", f"/runs/{client.result(panel, 'associate')['id']}/shares", {})["url"]
    address = f"/api/panels/{panel['id']}"
    for wrong in ({}, {"Authorization": "Bearer"}, {"Authorization": f"Bearer {'0' * 48}"}):
        for method, path in [
            ("GET", "/"),
            ("GET", "/?token="),
            ("GET", address),
            ("DELETE", address),
        ]:
            answer = stranger.request(method, path, headers=wrong)
            assert answer.status_code == 401
            assert "theramark serve" in answer.text
    assert [stranger.get(path).status_code for path in ("/health", link)] == [200, 200]
    assert client.call("GET", "/panels") == [panel]


def test_the_token_opens_it_to_a_script_and_through_a_cookie(services, stranger):
    token = (services.settings.data_dir / "token").read_text()
    assert stranger.get("/api/panels", headers={"Authorization": f"Bearer {token}"}).is_success
    arrived = stranger.get("/library", params={"token": token, "sort": "name"})
    assert (arrived.status_code, arrived.url.raw_path) == (200, b"/library?sort=name")
    assert "HttpOnly" in arrived.history[0].headers["set-cookie"]
    assert stranger.get("/api/panels").is_success


def test_the_browsers_own_token_works_once(services, stranger):
    address = f"/?token={services.local_token.for_one_use()}"
    assert stranger.get(address).status_code == 200
    stranger.cookies.clear()
    assert stranger.get(address).status_code == 401


def test_the_token_is_of_no_use_once_there_are_accounts(lab, client, services):
    lab.user()
    bearer = {"Authorization": f"Bearer {services.local_token.secret}"}
    assert client.http.get("/api/panels").status_code == 401
    assert client.http.get("/api/panels", headers=bearer).status_code == 401


def test_a_token_lasts_unless_others_could_read_it(tmp_path):
    first = LocalToken(tmp_path).secret
    assert LocalToken(tmp_path).secret == first
    (tmp_path / "token").chmod(0o644)
    assert LocalToken(tmp_path).secret != first
    assert mode(tmp_path / "token") == 0o600


def test_a_folder_that_existed_is_closed_to_others(tmp_path):
    tmp_path.chmod(0o755)
    theramark(Settings(data_dir=tmp_path), "migrate")
    paths = [tmp_path, tmp_path / "files", tmp_path / "theramark.sqlite"]
    assert [mode(path) for path in paths] == [0o700, 0o700, 0o600]


def test_serve_prints_an_address_that_opens_it(embedded):
    address = re.search(r"Theramark is at (\S+)", embedded.programs["web"].log.read_text())[1]
    assert address == f"{embedded.url}/?token={(embedded.folder / 'data/token').read_text()}"
    with httpx.Client(trust_env=False, follow_redirects=True) as browser:
        assert [browser.get(to).status_code for to in (embedded.url, address)] == [401, 200]
