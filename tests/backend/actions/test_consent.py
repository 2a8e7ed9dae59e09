"""Whatever ends someone's links, runs or drafts says so first, and tells them afterwards."""

import pytest
from click.testing import CliRunner

from tests.client import QUICK, small_files
from tests.in_process import everything
from theramark_cli.main import main


def question(client, method, path, body=None):
    return client.call(method, f"{path}?dry_run=true", body)["question"]


def notices(client):
    return [notice["text"] for notice in client.call("GET", "/notices")]


def link_to_view(client, panel):
    body = {"view": {"drug": ["drugA"]}}
    return client.call("POST", f"/panels/{panel['id']}/explore/drug/shares", body)


@pytest.fixture
def team(lab):
    """Ann's panel, on which its editor Bob has a link and a draft."""
    ann = lab.user("ann")
    panel = ann.panel(small_files(), name="Screen")
    bob = lab.colleague(ann, panel, "editor", "bob")
    bob.draft(panel_id=panel["id"])
    return ann, bob, panel, link_to_view(bob, panel)


def test_deleting_a_target_counts_a_transfer_without_naming_it_and_tells_its_maker(lab):
    ann, bob = lab.user("ann"), lab.user("bob")
    target, own = ann.panel(small_files(), name="Target"), bob.panel(small_files(), name="Secret")
    lab.colleague(ann, target, "editor", "bob")
    request = {"panel_id": own["id"], "kind": "transfer", "name": "Secret run"}
    request |= {"attachments": {"target_panel_id": target["id"]}}
    run = bob.finished(bob.call("POST", "/runs", request))
    bob.call("POST", f"/runs/{run['id']}/shares", {})
    before, path = everything(bob), f"/panels/{target['id']}"

    asked = question(ann, "DELETE", path)
    assert 'bob loses access to 1 panel ("Target"), 1 run and 1 share link.' in asked
    assert "Secret" not in asked
    assert (everything(bob), notices(bob)) == (before, [])

    ann.call("DELETE", path)
    (told,) = notices(bob)
    assert told.startswith('ann deleted the panel "Target". You lost')
    assert '1 run ("Secret run") and 1 share link' in told
    assert notices(ann) == []
    for page in ("/", f"/panels/{own['id']}", "/shares", f"/runs/{run['id']}"):
        assert "ann deleted the panel" in bob.http.get(page).text, page
    bob.call("DELETE", f"/notices/{bob.call('GET', '/notices')[0]['id']}")
    assert notices(bob) == []


def test_each_action_names_what_it_would_end_and_ends_no_more(lab, team):
    ann, bob, panel, link = team
    run = bob.result(panel, "associate")
    bob.call("POST", f"/runs/{run['id']}/shares", {})
    waiting = bob.start(panel, **QUICK)
    grants, admin, name = f"/panels/{panel['id']}/grants", lab.user(), run["name"]
    token = bob.call("GET", "/account/tokens")[0]["id"]
    for client, request, *expected in [
        (ann, ("POST", grants, {"name": "bob"}), "right to edit", "2 share links", "1 unsaved"),
        (ann, ("DELETE", f"{grants}/{bob.id}"), "access to 2 runs", "2 share links", "1 unsaved"),
        (ann, ("DELETE", f"/runs/{run['id']}"), f'bob loses 1 run ("{name}") and 1 share link'),
        (ann, ("POST", f"/runs/{waiting['id']}/cancel"), "bob loses the work of 1 unfinished run"),
        (ann, ("DELETE", f"/shares/{link['id']}"), 'bob loses 1 share link ("drugA")'),
        (bob, ("DELETE", f"/shares/{link['id']}"), 'You lose 1 share link ("drugA")'),
        (bob, ("DELETE", f"/account/tokens/{token}"), 'You lose 1 API token ("Tests")'),
        (
            admin,
            ("PATCH", f"/users/{bob.id}", {"disabled": True}),
            "bob loses 2 share links and 1 API token.",
        ),
    ]:
        asked = question(client, *request)
        assert all(words in asked for words in expected), asked
    assert question(ann, "POST", grants, {"name": "bob", "role": "editor"}) is None
    assert (len(bob.call("GET", "/shares")), bob.status(waiting)["state"]) == (2, "queued")
    assert notices(bob) == []

    # Agreement holds only for what was listed.
    path, body = grants, {"name": "bob", "role": "viewer"}
    code = ann.call("POST", f"{path}?dry_run=true", body)["confirm"]
    link_to_view(bob, panel)
    assert "3 share links" in ann.refusal("POST", f"{path}?confirm={code}", body, 409)
    code = ann.call("POST", f"{path}?dry_run=true", body)["confirm"]
    ann.call("POST", f"{path}?confirm={code}", body)
    assert notices(bob)[0].startswith('ann made you a viewer of "Screen". You lost the right')


def test_removing_a_library_file_names_the_runs_that_need_it(client):
    response, layer = small_files()
    rows = layer[2].splitlines()
    wider = [f"{rows[0]},TP53", *(f"{row},{number % 5 - 2}" for number, row in enumerate(rows[1:]))]
    panel = client.panel([response, ("layer", "rna.csv", "\n".join(wider))])
    sets = ("gene_sets", "sets.gmt", "A\t\tEGFR\tBRAF\tKRAS\n")
    client.save(client.draft([sets], purpose="library"))
    (entry,) = client.call("GET", "/library")
    request = {"panel_id": panel["id"], "kind": "layers", "name": "With sets"}
    client.call("POST", "/runs", request | {"attachments": {"gene_set_ids": [entry["id"]]}})
    client.start(panel)
    asked = question(client, "DELETE", f"/library/{entry['id']}")
    assert asked.endswith('You lose the work of 1 unfinished run ("With sets").')


def test_the_command_line_asks_first(services, team):
    ann, bob, panel, bobs_link = team
    for command, loser, link in [
        (["hand-over", "ann", "bob"], "ann", link_to_view(ann, panel)),
        (["disable", "bob"], "bob", bobs_link),
    ]:
        words = ["user", *command, "--data-dir", str(services.settings.data_dir)]
        for answer, status in (("n", 200), ("y", 404)):
            said = CliRunner().invoke(main, words, input=f"{answer}\n").output
            assert f"{loser} loses" in said
            assert '1 share link ("drugA")' in said
            assert bob.http.get(link["url"]).status_code == status
