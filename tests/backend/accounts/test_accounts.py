"""Getting in, and being kept out."""

import html
import re
from datetime import timedelta

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient
from pydantic import ValidationError
from sqlalchemy import select, update

from tests.client import ADMIN, PASSWORD
from theramark_backend.accounts import passwords
from theramark_backend.accounts.passwords import issue_link
from theramark_backend.db.connections import now
from theramark_backend.db.tables import AttemptCount, Base, LoginSession, PasswordLink
from theramark_backend.settings import Settings
from theramark_cli.main import main
from theramark_frontend.app import create_app

pytestmark = pytest.mark.usefixtures("cheap_hashes")
NEW_PASSWORD = "another long password"
PUBLIC_URL = "https://theramark.example.org"


def is_in(client):
    return client.http.get("/api/panels").status_code == 200


def attempt(client, name, password):
    return client.http.post("/api/login", json={"name": name, "password": password})


def join(client, link, password=NEW_PASSWORD, **more):
    body = {"token": link.strip().rpartition("/")[2], "password": password, **more}
    return client.http.post("/api/join", json=body)


def expire(services, model):
    with services.writing() as session:
        session.execute(update(model).values(expires_at=now() - timedelta(seconds=1)))


def command(services, *words, typed=None):
    arguments = ["user", *words, f"--data-dir={services.settings.data_dir}"]
    return CliRunner().invoke(main, arguments, input=typed and f"{typed}\n{typed}\n")


@pytest.mark.parametrize(
    "settings",
    [{"accounts": True}, {"host": "0.0.0.0"}, {"in_container": True}, {"public_url": PUBLIC_URL}],
    ids=str,
)
def test_these_settings_turn_accounts_on(client):
    assert client.http.get("/api/panels").status_code == 401
    assert "Nobody has an account" in client.http.get("/").text
    assert client.http.get("/health", headers={"Host": "127.0.0.1"}).is_success


def test_a_laptop_has_no_accounts_until_it_has_a_user(client, services):
    panel = client.call("POST", "/panels/demo")
    assert "theramark_session" not in client.http.cookies
    for path in (
        "/login",
        "/account",
        "/people",
        "/api/users",
        f"/api/panels/{panel['id']}/grants",
    ):
        assert client.http.get(path).status_code == 404

    assert "--admin" in command(services, "add", "first", typed=PASSWORD).output
    assert "12" in command(services, "add", "--admin", "first", typed="short").output
    assert is_in(client)
    assert command(services, "add", "--admin", "First", typed=PASSWORD).exit_code == 0
    assert not is_in(client)
    assert client.log_in("FIRST ").call("GET", "/panels")[0]["owner"] == "first"


def test_the_commands_manage_a_user(lab, services, client, new_client):
    lab.user()
    assert join(client, command(services, "invite", "second").output).is_success
    token = command(services, "token", "second").output.strip()
    script = new_client(headers={"Authorization": f"Bearer {token}"})
    assert is_in(script)
    command(services, "disable", "--yes", "second")
    assert (is_in(client), is_in(script)) == (False, False)
    assert command(services, "list").output == f"{ADMIN}\tadministrator\nsecond\tdisabled\n"
    command(services, "enable", "second")
    assert join(client, command(services, "reset", "second").output).is_success
    assert "Nobody here" in command(services, "reset", "third").output


@pytest.mark.parametrize("settings", [{"accounts": True}], ids=str)
def test_set_up_links_make_one_administrator(client, services, new_client):
    with services.writing() as session:
        link, spare = issue_link(session, None), issue_link(session, None)
    assert client.http.get(link).headers["Referrer-Policy"] == "no-referrer"
    assert join(client, link).status_code == 422
    assert join(client, link, "short", name="first").status_code == 422
    assert join(client, link, name="first").json()["is_admin"]
    assert is_in(client)
    for used in (link, spare):
        assert join(new_client(), used, name="second").status_code == 404


def test_an_invitation_works_once_and_not_for_ever(lab, client, services):
    admin = lab.user()
    invited = admin.call("POST", "/users", {"name": "new@example.org"})
    assert "different name" in admin.refusal("POST", "/users", {"name": "NEW@example.org"})
    assert attempt(client, "new@example.org", "").status_code == 401
    again = f"/users/{invited['user']['id']}/link"
    replacement = admin.call("POST", again)["url"]
    assert join(client, invited["url"]).status_code == 404
    expire(services, PasswordLink)
    assert join(client, replacement).status_code == 404

    link = admin.call("POST", again)["url"]
    account = join(client, link, name="chosen").json()
    assert (account["name"], account["is_admin"]) == ("new@example.org", False)
    assert join(client, link).status_code == 404
    assert "If you have chosen your password, log in" in client.http.get(link).text


def test_an_administrators_links_end_with_the_office(lab, client):
    admin, deputy = lab.user(), lab.user("deputy")
    admin.call("PATCH", f"/users/{deputy.id}", {"is_admin": True})
    link = deputy.call("POST", f"/users/{admin.id}/link")["url"]
    admin.call("PATCH", f"/users/{deputy.id}", {"is_admin": False})
    assert join(client, link).status_code == 404
    assert "another admin" in admin.refusal("PATCH", f"/users/{admin.id}", {"disabled": True})


def test_a_change_of_password_ends_the_other_sessions(lab, new_client):
    script = lab.user()
    here, there = new_client().log_in(ADMIN), new_client().log_in(ADMIN)
    change = {"current": "not the password", "password": NEW_PASSWORD}
    assert "current password" in here.refusal("POST", "/account/password", change)
    here.call("POST", "/account/password", change | {"current": PASSWORD})
    assert (is_in(here), is_in(there), is_in(script)) == (True, False, True)
    assert attempt(there, ADMIN, PASSWORD).status_code == 401
    assert is_in(there.log_in(ADMIN, NEW_PASSWORD))


def test_a_reset_or_disabling_ends_sessions_and_tokens(lab, new_client):
    admin, script = lab.user(), lab.user("user")
    browser = new_client().log_in("user")
    join(new_client(), admin.call("POST", f"/users/{script.id}/link")["url"])
    assert (is_in(browser), is_in(script)) == (False, False)

    browser, script = browser.log_in("user", NEW_PASSWORD), lab.user("user")
    admin.call("PATCH", f"/users/{script.id}", {"disabled": True})
    assert attempt(new_client(), "user", NEW_PASSWORD).status_code == 401
    admin.call("PATCH", f"/users/{script.id}", {"disabled": False})
    assert (is_in(browser), is_in(script)) == (False, False)
    assert is_in(browser.log_in("user", NEW_PASSWORD))


def test_a_session_outlives_the_process_but_not_log_out_or_its_time(lab, client, services):
    lab.user()
    first = dict(client.log_in(ADMIN).http.cookies)
    second = dict(client.log_in(ADMIN).http.cookies)
    restarted = create_app(services)

    def works(cookies):
        http = TestClient(restarted, base_url="http://localhost", cookies=cookies)
        return http.get("/api/account").is_success

    assert (works(first), works(second)) == (False, True)
    client.call("POST", "/logout")
    assert not works(second)
    client.log_in(ADMIN)
    expire(services, LoginSession)
    assert not is_in(client)


def test_a_browsers_change_needs_its_own_csrf_token(lab, new_client):
    lab.user()
    browser, other = new_client().log_in(ADMIN), new_client().log_in(ADMIN)
    session, theirs = browser.http.cookies["theramark_session"], other.http.headers["X-CSRFToken"]
    browser.call("POST", "/drafts", {})
    for cookie, header in (("", ""), (theirs, theirs), (browser.http.headers["X-CSRFToken"], "")):
        headers = {
            "Cookie": f"theramark_session={session}; theramark_csrf={cookie}",
            "X-CSRFToken": header,
        }
        assert "Reload" in new_client().refusal("POST", "/drafts", {}, 403, headers=headers)
    foreign = {"Sec-Fetch-Site": "cross-site"}
    credentials = {"name": ADMIN, "password": PASSWORD}
    new_client().refusal("POST", "/login", credentials, 403, headers=foreign)


def test_a_token_is_shown_once_and_no_secret_is_stored(lab, client, new_client, services):
    admin = lab.user()
    made = admin.call("POST", "/account/tokens", {"name": "Script"})
    link = admin.call("POST", "/users", {"name": "new"})["url"]
    attempt(client, NEW_PASSWORD, "typed into the wrong box")
    session = client.log_in(ADMIN).http.cookies["theramark_session"]
    with services.engine.connect() as connection:
        stored = repr([connection.execute(select(t)).all() for t in Base.metadata.sorted_tables])
    assert "$argon2id$" in stored
    for secret in (made["token"], link.rpartition("/")[2], session, PASSWORD, NEW_PASSWORD):
        assert secret not in stored
    assert made["token"] not in client.http.get("/account").text

    script = new_client(headers={"Authorization": f"Bearer {made['token']}"})
    assert is_in(script)
    client.call("DELETE", f"/account/tokens/{made['id']}")
    assert not is_in(script)


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_wrong_passwords_are_throttled(lab, client, new_client, services):
    lab.user("user")
    wrong, unknown = attempt(client, ADMIN, "wrong"), attempt(client, "nobody", "wrong")
    assert (wrong.status_code, wrong.text) == (401, unknown.text)
    assert {attempt(client, ADMIN, "wrong").status_code for _ in range(9)} == {401}
    restarted = TestClient(create_app(services), base_url="http://localhost")
    refused = restarted.post("/api/login", json={"name": ADMIN, "password": PASSWORD})
    assert refused.status_code == 429
    assert 0 < int(refused.headers["Retry-After"]) <= 900
    assert attempt(client, "user", PASSWORD).is_success
    assert attempt(new_client(client=("elsewhere", 1)), ADMIN, PASSWORD).is_success
    expire(services, AttemptCount)
    assert attempt(client, ADMIN, PASSWORD).is_success


def test_guesses_spread_over_names_or_addresses_are_throttled(lab, new_client, monkeypatch):
    lab.user()
    monkeypatch.setattr(passwords.PER_NAME, "amount", 2)
    monkeypatch.setattr(passwords.PER_ADDRESS, "amount", 3)
    clients = [new_client(client=(f"address {number}", 1)) for number in range(4)]
    assert [attempt(one, ADMIN, "wrong").status_code for one in clients[:3]] == [401, 401, 429]
    assert [attempt(clients[3], name, "wrong").status_code for name in "abcd"] == [401] * 3 + [429]


def test_anonymous_calls_are_refused_before_their_body_is_read(lab, client):
    draft = lab.user().draft()
    upload = f"/api/drafts/{draft['id']}/files?role=layer&filename=x.csv"
    for response in (
        client.http.put(upload, content=b"x", headers={"Content-Length": str(10**12)}),
        client.http.post("/api/runs", content=b"{", headers={"Content-Type": "application/json"}),
        client.http.get("/api/nothing", headers={"Authorization": "Bearer wrong"}),
    ):
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_a_download_that_is_clicked_after_the_log_in_ended_leads_to_it(lab, client):
    lab.user()
    clicked = client.http.get("/api/runs/1/bundle.zip", headers={"Sec-Fetch-Mode": "navigate"})
    assert (clicked.status_code, clicked.url.path) == (200, "/login")


def test_logging_in_leads_back_but_never_to_another_site(lab, client):
    def leads_to(page):
        return html.unescape(re.search(r'data-next="(.*?)"', page.text)[1])

    lab.user()
    assert leads_to(client.http.get("/runs/abc?drug=a%20b&x=1")) == "/runs/abc?drug=a%20b&x=1"
    for wanted in ("//a.example", "https://a.example", "/\\a.example", "/\t/a.example", "x:y"):
        found = leads_to(client.http.get("/login", params={"next": wanted}))
        assert re.fullmatch(r"/(%\w\w[\w/.]+)?", found), wanted


@pytest.mark.parametrize("settings", [{"public_url": PUBLIC_URL}], ids=str)
def test_a_public_url_sets_links_hosts_and_secure_cookies(lab, client):
    admin = lab.user()
    proxied = {"Host": "127.0.0.1:8000", "Origin": PUBLIC_URL}
    invitation = admin.call("POST", "/users", {"name": "new"}, headers=proxied)
    assert invitation["url"].startswith(f"{PUBLIC_URL}/join/")
    assert admin.http.get("/", headers={"Host": "other.example"}).status_code == 400
    cookie = attempt(client, ADMIN, PASSWORD).headers.get_list("set-cookie")[-1]
    assert {"secure", "httponly", "samesite=lax"} <= set(cookie.split("; "))
    assert "Secure" in client.http.get("/").headers["set-cookie"]
    with pytest.raises(ValidationError, match="only a scheme and a host"):
        Settings(public_url=f"{PUBLIC_URL}/theramark")
