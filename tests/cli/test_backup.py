import json
import stat
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import JSON, Column, DateTime, LargeBinary, MetaData, Table, Text, inspect

from tests.client import ADMIN, PASSWORD, small_files
from tests.in_process import age_and_tidy, everything, opened, theramark
from theramark_backend.accounts.passwords import issue_link
from theramark_backend.db.tables import Base
from theramark_backend.jobs import ledger
from theramark_backend.services import Services
from theramark_backend.settings import Settings
from theramark_cli import backup as backup_module
from theramark_cli.backup import decode_row, encode_row

from_both = pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def elsewhere(tmp_path, database_url, postgres):
    """An empty place on the other kind of database."""
    other = None if database_url else postgres.new_database()
    return Settings(data_dir=tmp_path / "elsewhere", database_url=other)


@pytest.fixture
def backup(client, services, tmp_path):
    client.call("POST", "/panels/demo")
    theramark(services.settings, "backup", tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def members(backup):
    with ZipFile(backup) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def altered(backup, changes):
    contents = members(backup) | changes
    with ZipFile(backup.with_name("altered.zip"), "w") as archive:
        for name, content in contents.items():
            if content is not None:
                archive.writestr(name, content)
    return backup.with_name("altered.zip")


@from_both
def test_everything_arrives_and_unfinished_runs_go_on(client, services, elsewhere, next_unit):
    panel = client.panel(small_files(), name="Écran ☃")
    run = client.result(panel, "associate")
    link = client.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    client.save(client.draft(small_files()[1:], purpose="library"))
    before = everything(client)
    unfinished = client.start(panel, "associate")
    ledger.claim(services, next_unit().job_id, next_unit().key, "a worker left behind")
    backup = services.settings.data_dir / "backup.zip"
    theramark(services.settings, "backup", backup)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert {f"tables/{table}.jsonl" for table in Base.metadata.tables} <= members(backup).keys()

    # A server's first start has made its tables by the time that anyone can restore.
    theramark(elsewhere, "migrate")
    theramark(elsewhere, "restore", backup)
    with opened(elsewhere) as (_, restored):
        assert restored.http.get(link).status_code == 503
        theramark(elsewhere, "review", "--keep-all")
        assert restored.http.get(link).status_code == 200
        restored.finished(unfinished)
        assert restored.csv(unfinished, "associations") == before[run["id"], "associations"]
        restored.call("DELETE", f"/runs/{unfinished['id']}")
        assert everything(restored) == before


@from_both
def test_a_backup_is_of_one_moment(client, services, elsewhere, tmp_path, monkeypatch):
    panel = client.panel(small_files())
    client.result(panel, "associate")
    before = everything(client)
    write_table = backup_module._write_table

    def while_someone_deletes(*arguments):
        client.http.delete(f"/api/panels/{panel['id']}")
        age_and_tidy(services)
        return write_table(*arguments)

    monkeypatch.setattr(backup_module, "_write_table", while_someone_deletes)
    theramark(services.settings, "backup", tmp_path / "backup.zip")
    assert client.call("GET", "/panels") == []
    theramark(elsewhere, "restore", tmp_path / "backup.zip")
    with opened(elsewhere) as (_, restored):
        assert everything(restored) == before


def test_accounts_and_rights_arrive_on_a_server_that_awaits_its_set_up(lab, services, elsewhere):
    owner = lab.user()
    panel = owner.panel(small_files())
    viewer, stranger = lab.colleague(owner, panel, "viewer"), lab.user("stranger")
    theramark(services.settings, "backup", services.settings.data_dir / "backup.zip")
    with opened(elsewhere) as (new, _), new.writing() as session:
        issue_link(session, None)
    theramark(elsewhere, "restore", services.settings.data_dir / "backup.zip")
    theramark(elsewhere, "review", "--keep-all")
    with opened(elsewhere) as (_, restored):
        assert restored.http.get("/api/panels").status_code == 401
        for user in (viewer, stranger):
            seen = restored.call("GET", "/panels", headers=user.http.headers)
            assert seen == user.call("GET", "/panels")
        assert restored.log_in(ADMIN).call("GET", "/panels") == [panel]


def test_access_that_was_withdrawn_is_not_revived(lab, new_client, services, elsewhere):
    owner = lab.user()
    panel = owner.panel(small_files(), name="Screen")
    viewer, editor = (lab.colleague(owner, panel, role) for role in ("viewer", "editor"))
    leaver, _ = lab.user("leaver"), lab.user("careless")
    shares = f"/runs/{owner.result(panel, 'associate')['id']}/shares"
    revoked, kept = (owner.call("POST", shares, {})["url"] for _ in range(2))
    script = owner.call("POST", "/account/tokens", {"name": "Script"})["token"]
    invitation = owner.call("POST", "/users", {"name": "newcomer"})["url"]
    session = new_client().log_in(ADMIN).http.cookies["theramark_session"]
    backup = services.settings.data_dir / "backup.zip"
    theramark(services.settings, "backup", backup)
    assert "theramark review" in theramark(elsewhere, "restore", backup)

    with opened(elsewhere) as (_, restored):

        def statuses():
            get, address = restored.http.get, f"/api/panels/{panel['id']}"

            def log_in(name):
                answer = restored.http.post("/api/login", json={"name": name, "password": PASSWORD})
                restored.http.cookies.clear()
                return answer

            answers = {
                "revoked link": get(revoked),
                "token": get(address, headers={"Authorization": f"Bearer {script}"}),
                "viewer": get(address, headers=viewer.http.headers),
                "editing": restored.http.patch(
                    address, json={"name": "Screen"}, headers=editor.http.headers
                ),
                "leaver": get("/api/panels", headers=leaver.http.headers),
                "old password": log_in("careless"),
                "old log-in": get(address, headers={"Cookie": f"theramark_session={session}"}),
                "invitation": get(invitation),
                "kept link": get(kept),
                "editor as viewer": get(address, headers=editor.http.headers),
                "owner": log_in(ADMIN),
            }
            return [answer.status_code for answer in answers.values()]

        assert set(statuses()) == {503}
        listed = theramark(elsewhere, "review", status=1, typed="")
        assert set(statuses()) == {503}
        withdrawn = [
            revoked.rpartition("/")[2][:6],
            '"Script"',
            "viewer sees",
            "editor edits",
            "account of leaver",
            "password of careless",
        ]
        lines = [line for line in listed.splitlines() if any(w in line for w in withdrawn)]
        numbers = " ".join(line.split()[0] for line in lines)
        assert "Ended 6 items" in theramark(elsewhere, "review", typed=f"999\n{numbers}\n")
        assert statuses() == [404, 401, 404, 403, 401, 401, 401, 404, 200, 200, 200]


def test_nothing_is_overwritten(backup, client, services, tmp_path):
    written, before = backup.read_bytes(), everything(client)
    assert "exists already" in theramark(services.settings, "backup", backup, status=1)
    assert "holds data" in theramark(services.settings, "restore", backup, status=1)
    beside = Settings(data_dir=tmp_path, database_url=f"sqlite:///{tmp_path}/other")
    assert "another database's files" in theramark(beside, "restore", backup, status=1)
    assert (backup.read_bytes(), everything(client)) == (written, before)


@from_both
def test_a_bad_backup_leaves_nothing_behind(backup, elsewhere):
    contents = members(backup)
    manifest = json.loads(contents["manifest.json"])
    last_file, table = f"files/{manifest['files'][-1]}", "tables/panel_versions.jsonl"
    changes = [
        ({last_file: b"other"}, f"damaged at {last_file}"),
        ({last_file: None}, f"damaged at {last_file}"),
        ({table: contents[table].replace(b"sensitive", b"resistant")}, f"damaged at {table}"),
        ({"manifest.json": json.dumps(manifest | {"revision": "9999"})}, "newer Theramark"),
        ({"manifest.json": json.dumps(manifest | {"files": ["../../x"]})}, "is not a backup"),
    ]
    for change, refusal in changes:
        assert refusal in theramark(elsewhere, "restore", altered(backup, change), status=1)
    backup.with_name("cut.zip").write_bytes(backup.read_bytes()[:50_000])
    assert "damaged" in theramark(elsewhere, "restore", backup.with_name("cut.zip"), status=1)

    place = Services(elsewhere)
    assert (inspect(place.engine).get_table_names(), place.files.written_at()) == ([], {})
    place.engine.dispose()
    theramark(elsewhere, "restore", backup)


def test_a_damaged_file_is_reported_and_the_rest_is_saved(backup, services, tmp_path):
    damaged, *rest = sorted(services.files.written_at())
    services.files.path(damaged).write_bytes(b"rot")
    told = theramark(services.settings, "backup", tmp_path / "second.zip", status=1)
    assert "without 1 file" in told
    manifest = json.loads(members(tmp_path / "second.zip")["manifest.json"])
    assert (manifest["lost"], manifest["files"]) == ([damaged], rest)


def test_a_mistyped_data_folder_gives_no_empty_backup(tmp_path):
    mistyped = Settings(data_dir=tmp_path / "dtaa")
    assert "nothing to back up" in theramark(mistyped, "backup", tmp_path / "b.zip", status=1)
    assert not list(tmp_path.glob("b.zip*"))


_JSON = st.recursive(
    st.none() | st.integers() | st.text(), lambda inner: st.dictionaries(st.text(), inner)
)


@given(st.none() | st.datetimes(), st.none() | st.binary(), st.text(), _JSON)
def test_a_row_of_any_values_is_one_line_and_comes_back(moment, blob, words, document):
    types = {"moment": DateTime, "blob": LargeBinary, "words": Text, "document": JSON}
    table = Table("rows", MetaData(), *(Column(name, kind) for name, kind in types.items()))
    row = dict(zip(types, (moment, blob, words, document), strict=True))
    (line,) = encode_row(row).splitlines()
    assert decode_row(table, line) == row
