import pytest

from tests.client import QUICK, small_files

SMALL_STORE = pytest.mark.parametrize("settings", [{"user_storage_gb": 1e-4}])
ON_BOTH = pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)


def use(client):
    return client.call("GET", "/status")["use"]


def upload(client, draft, content, **options):
    address = f"/drafts/{draft['id']}/files?role=layer&filename=large.csv"
    return client.refusal("PUT", address, content=content, **options)


@ON_BOTH
def test_storage_counts_each_file_once_and_only_for_its_user(lab, services):
    owner, other = lab.user("owner"), lab.user("other")
    panel = owner.panel(small_files())
    of_panel = use(owner)["stored_bytes"]
    on_disk = sum(status.st_size for _, status in services.files.on_disk.contents())
    assert sum(len(file[2]) for file in small_files()) < of_panel <= on_disk
    copy = owner.panel(small_files())
    assert use(owner)["stored_bytes"] == of_panel
    owner.result(panel, "associate")
    with_run = use(owner)["stored_bytes"]
    assert with_run > of_panel
    assert use(other)["stored_bytes"] == 0
    # As on a host that has no copy of the bucket's files.
    services.files.on_disk.remove(list(services.files.written_at()))
    assert use(owner)["stored_bytes"] == with_run
    for each in (panel, copy):
        owner.call("DELETE", f"/panels/{each['id']}")
    assert use(owner)["stored_bytes"] == 0


def test_a_run_that_its_starter_can_no_longer_delete_takes_none_of_their_room(lab):
    owner = lab.user("owner")
    panel = owner.panel(small_files())
    editor = lab.colleague(owner, panel, "editor")
    editor.result(panel, "associate")
    assert use(editor)["stored_bytes"] > 0
    lab.colleague(owner, panel, "viewer", "editor")
    assert use(editor)["stored_bytes"] == 0


@SMALL_STORE
def test_an_upload_past_the_limit_is_refused_and_nothing_is_lost(lab, services):
    owner = lab.user("owner")
    draft = owner.draft(small_files())
    files = services.files.written_at().keys()
    # The body is empty, so only the stated length can have caused this refusal.
    reason = upload(owner, draft, b"", headers={"Content-Length": "5000000"})
    assert "of the 100 kB" in reason
    assert "at least 5 MB" in reason
    assert "Delete a panel" in reason
    assert "of the 100 kB" in upload(owner, draft, iter([b"x" * 60_000] * 2))
    assert services.files.written_at().keys() == files
    assert list(services.files.root.glob("incoming/*")) == []
    assert owner.save(draft, higher_is="sensitive")["drugs"] == 3


def test_full_storage_stops_new_runs_and_an_editors_files_but_not_work_in_hand(lab, services):
    owner = lab.user("owner")
    panel = owner.panel(small_files())
    editor = lab.colleague(owner, panel, "editor")
    draft, run = editor.draft(panel_id=panel["id"]), owner.start(panel, "associate")
    services.settings.user_storage_gb = 1e-6
    body = {"panel_id": panel["id"], "kind": "associate"}
    assert "You store" in owner.refusal("POST", "/runs", body)
    assert owner.finished(run)["status"]["state"] == "done"
    assert "panel’s owner" in editor.refusal("POST", f"/drafts/{draft['id']}/save", {})
    services.settings.user_storage_gb = 1
    assert editor.save(draft)["version"] == 2


@ON_BOTH
@pytest.mark.parametrize("settings", [{"user_runs": 2}])
def test_queued_work_is_limited_for_each_user(lab, services):
    owner = lab.user("owner")
    panel = owner.panel(small_files())
    body = {"panel_id": panel["id"], "kind": "predict", "parameters": QUICK}
    first, _ = (owner.call("POST", "/runs", body) for _ in range(2))
    assert "You have 2 unfinished runs" in owner.refusal("POST", "/runs", body)
    assert len(owner.call("GET", "/runs")) == use(owner)["unfinished_runs"] == 2
    lab.colleague(owner, panel, "editor").call("POST", "/runs", body)

    owner.call("POST", f"/runs/{first['id']}/cancel")
    hours = use(owner)["queued_seconds"] / 3600
    services.settings.user_queue_hours = 0.5 * hours
    assert "Choose fewer drugs" in owner.refusal("POST", "/runs", body)
    services.settings.user_queue_hours = 1.5 * hours
    assert "cancel one" in owner.refusal("POST", "/runs", body)
    services.settings.user_queue_hours = 2.5 * hours
    owner.call("POST", "/runs", body)


@pytest.mark.parametrize("settings", [{"user_storage_gb": 1e-9, "user_queue_hours": 1e-9}])
def test_a_laptop_has_no_limits(client):
    assert client.result(client.panel(small_files()), "associate")["tables"]
    assert use(client) is None
