"""What one user's work must not show to another, beyond the address that names it."""

import pytest
from sqlalchemy import select, update

from tests.backend.uploads.test_drafts import LAYER, RESPONSE, correct, layer_of, statuses
from tests.client import ADMIN, small_files
from tests.in_process import theramark
from tests.screens import first_screen
from theramark_backend.db.tables import Job, PanelRecord, PanelVersion, Run

WITH_OTHER_PANELS = {"view": {"gene": ["EGFR"]}, "include": ["other_panels"]}
GENE = {"gene": "EGFR"}


@pytest.fixture
def owner(lab):
    return lab.user("owner")


@pytest.fixture
def panel(owner):
    return owner.panel(small_files(), name="Joint screen")


def ids(client, path):
    return [thing["id"] for thing in client.call("GET", path)]


def make_public(services, panel, redistributable=True):
    terms = {"public": True, "redistributable": redistributable}
    with services.writing() as session:
        session.execute(update(PanelRecord).filter_by(id=panel["id"]).values(terms))


def test_the_explorer_looks_only_across_what_the_reader_may_see(lab, owner, panel):
    viewer = lab.colleague(owner, panel, "viewer")
    owner.panel(small_files(), name="Secret screen")
    owner.panel(small_files("Compound X"))
    sets = ("gene_sets", "Secret sets.gmt", "Invented\tsimulated\tEGFR\tBRAF\n")
    owner.save(owner.draft([sets], purpose="library"))
    explore = f"/panels/{panel['id']}/explore"
    for page, query in (("gene", GENE), ("enrichment", {"markers": "EGFR"})):
        assert "Secret s" in owner.http.get(f"{explore}/{page}", params=query).text
        assert "Secret s" not in viewer.http.get(f"{explore}/{page}", params=query).text
    assert viewer.call("GET", f"/panels/{panel['id']}/search", params={"q": "Compound"}) == []


def test_a_snapshot_leaves_out_colleagues_other_panels(lab, owner, panel, client):
    editor = lab.colleague(owner, panel, "editor")
    lab.colleague(owner, owner.panel(small_files(), name="Secret screen"), "viewer", "editor")
    editor.panel(small_files(), name="Own screen")
    path = f"/panels/{panel['id']}/explore/gene"
    assert "Secret screen" in editor.http.get(path, params=GENE).text
    link = editor.call("POST", f"{path}/shares", WITH_OTHER_PANELS)
    shared = client.http.get(link["url"]).text
    assert ("Own screen" in shared, "Secret screen" in shared) == (True, False)
    (seen,) = owner.call("GET", f"/panels/{panel['id']}/shares")
    assert (seen["made_by"], seen["url"]) == ("editor", None)
    owner.call("DELETE", f"/shares/{seen['id']}")
    assert client.http.get(link["url"]).status_code == 404


def test_a_pair_is_shown_only_in_the_screens_that_its_reader_may_see(lab, owner, client):
    panel = owner.panel(small_files())
    bare = owner.panel(small_files()[:1], name="Secret screen")
    viewer = lab.colleague(owner, panel, "viewer")
    path = f"/panels/{panel['id']}/explore/pair"
    pair = {"drug": "drugA", "layer": "rna", "feature": "EGFR", "screen": f"{bare['id']} drugA"}
    ticked = pair | {"include": "other_panels"}
    for address in (f"/api{path}", f"/api{path}/data/screen-lines.csv", f"{path}/report.html"):
        assert owner.http.get(address, params=ticked).is_success
        assert "Secret screen" not in viewer.http.get(address, params=ticked).text
    assert not viewer.http.get(f"/api{path}/data/screen-lines.csv", params=pair).is_success
    assert "Secret screen" in str(owner.call("GET", path, params=pair))
    view = {name: [value] for name, value in pair.items()}
    plain, full = (
        owner.call("POST", f"{path}/shares", {"view": view, "include": extras})["url"]
        for extras in ([], ["other_panels"])
    )
    assert ["Secret screen" in client.http.get(url).text for url in (plain, full)] == [False, True]
    code = owner.call("DELETE", f"/panels/{bare['id']}?dry_run=true")["confirm"]
    owner.call("DELETE", f"/panels/{bare['id']}?confirm={code}")
    assert [client.http.get(url).status_code for url in (plain, full)] == [200, 404]


@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_a_snapshot_ends_with_another_panel_whose_numbers_it_holds(client):
    panel, quoted = client.panel(small_files()), client.panel(small_files(), name="Quoted screen")
    unrelated = first_screen(client)
    path = f"/panels/{panel['id']}/explore/gene/shares"
    link = client.call("POST", path, WITH_OTHER_PANELS)["url"]
    client.call("DELETE", f"/panels/{unrelated['id']}")
    assert "Quoted screen" in client.http.get(link).text
    client.call("DELETE", f"/panels/{quoted['id']}")
    assert client.http.get(link).status_code == 404


def test_matches_entries_and_the_demo_are_each_users_own(lab, owner):
    other = lab.user("other")
    draft = owner.draft([RESPONSE, LAYER])
    correct(owner, draft, layer_of(draft), matches={"TT": "TT_OESOPHAGUS"})
    owner.save(draft, higher_is="sensitive")
    assert statuses(owner.draft([RESPONSE, LAYER]))["TT"] == "matched"
    theirs = other.draft([RESPONSE, LAYER])
    assert statuses(theirs)["TT"] == "ambiguous"

    owner.save(owner.draft([LAYER], purpose="library"))
    entry = {"entry_id": ids(owner, "/library")[0]}
    other.refusal("POST", f"/drafts/{theirs['id']}/files", entry, 404)

    demo = owner.call("POST", "/panels/demo")
    lab.colleague(owner, demo, "editor", "other")
    own_demo = other.call("POST", "/panels/demo")
    assert own_demo["id"] != demo["id"]
    private_run = other.start(own_demo, "associate")
    form = owner.http.get(f"/panels/{demo['id']}/new/associate?like={private_run['id']}")
    assert form.status_code == 404


def test_an_editor_works_on_the_owners_panel_until_the_right_is_lost(
    lab, owner, panel, client, services
):
    editor = lab.colleague(owner, panel, "editor")
    newer = editor.save(editor.draft(panel_id=panel["id"]))
    assert (newer["version"], newer["owner"], newer["role"]) == (2, "owner", "editor")
    run = editor.result(panel, "associate")
    editor.call("PATCH", f"/runs/{run['id']}", {"name": "The editor's own"})
    with services.reading() as session:
        assert session.scalar(select(Job.user_id).filter_by(run_id=run["id"])) == editor.id
    link = editor.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    draft = editor.draft(panel_id=panel["id"])
    assert client.http.get(link).is_success

    for role in ("viewer", "editor"):
        lab.colleague(owner, panel, role, "editor")
        assert client.http.get(link).status_code == 404
        editor.refusal("POST", f"/drafts/{draft['id']}/save", {}, 404)

    link = editor.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    owner.call("DELETE", f"/panels/{panel['id']}/grants/{editor.id}")
    assert client.http.get(link).status_code == 404
    assert ids(editor, "/runs") == []
    assert owner.call("GET", f"/runs/{run['id']}")["started_by"] == "editor"


def test_a_disabled_users_links_end_for_good(lab, owner, panel, client):
    run = owner.result(panel, "associate")
    link = owner.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    for disabled in (True, False):
        lab.user().call("PATCH", f"/users/{owner.id}", {"disabled": disabled})
        assert client.http.get(link).status_code == 404


def test_a_run_on_two_panels_is_for_those_who_see_both(lab, owner, panel, client, services):
    editor = lab.colleague(owner, panel, "editor")
    second, run = editor.panel(small_files()), owner.result(panel, "associate")
    link = owner.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    with services.writing() as session:
        version = session.scalar(select(PanelVersion.id).filter_by(panel_id=second["id"]))
        session.execute(update(Run).values(other_version_id=version, name="Secret transfer"))

    assert ids(editor, "/runs") == [run["id"]]
    owner.refusal("GET", f"/runs/{run['id']}", status=404)
    assert client.http.get(link).status_code == 404
    for path in ("/api/runs", "/api/shares", f"/panels/{panel['id']}"):
        assert "Secret transfer" not in owner.http.get(path).text
    assert run["id"] not in owner.http.get(f"/panels/{panel['id']}/explore/gene", params=GENE).text

    lab.colleague(editor, second, "viewer", "owner")
    assert ids(owner, "/runs") == [run["id"]]
    owner.refusal("POST", f"/runs/{run['id']}/shares", {}, 403)
    editor.call("DELETE", f"/panels/{second['id']}")
    assert ids(editor, "/runs") == []


def test_a_leavers_panels_are_handed_over(lab, owner, panel, client, services):
    heir, viewer = (lab.colleague(owner, panel, role) for role in ("editor", "viewer"))
    run = owner.result(panel, "associate")
    link = owner.call("POST", f"/runs/{run['id']}/shares", {})["url"]
    hand_over = (services.settings, "user", "hand-over", "--yes", "owner")
    assert "Name another" in theramark(*hand_over, "owner", status=1)
    assert "Handed 1 panel" in theramark(*hand_over, "editor")
    assert (ids(owner, "/panels"), ids(viewer, "/runs")) == ([], [run["id"]])
    assert client.http.get(link).status_code == 404
    assert [grant["name"] for grant in heir.call("GET", f"/panels/{panel['id']}/grants")] == [
        "viewer"
    ]
    heir.call("DELETE", f"/panels/{panel['id']}")


def test_work_on_a_public_panel_stays_private(lab, owner, panel, services, client):
    make_public(services, panel)
    guest, at = lab.user("guest"), f"/panels/{panel['id']}"
    run = guest.result(panel, "associate")
    group = {"name": "Mine", "lines": ["LINE1"]}
    groups = [[user.call("POST", f"{at}/groups", group)["id"]] for user in (guest, owner)]
    assert [ids(user, f"{at}/groups") for user in (guest, owner)] == groups
    assert client.http.get(guest.call("POST", f"/runs/{run['id']}/shares", {})["url"]).is_success
    assert (ids(guest, "/runs"), ids(owner, "/runs")) == ([run["id"]], [])
    assert ids(owner, f"{at}/shares") == []
    guest.refusal("PATCH", at, {"name": "Renamed"}, 403)
    guest.refusal("DELETE", at, status=403)
    for user in (guest, owner):
        copy = user.save(user.draft(panel_id=panel["id"]))
        assert (copy["public"], copy["owner"], copy["version"]) == (False, user.name, 1)
    assert ids(lab.user(), "/panels") == [panel["id"]]


def test_the_first_administrator_gets_what_was_made_on_the_laptop(client, lab, services):
    fetched = client.panel(small_files())
    make_public(services, fetched)
    client.save(client.draft(panel_id=fetched["id"]))
    run = client.result(fetched, "associate")
    link = client.call("POST", f"/runs/{run['id']}/shares", {})
    client.save(client.draft([LAYER], purpose="library"))
    draft = client.draft([RESPONSE])

    admin, other = lab.user(), lab.user("other")
    assert [panel["owner"] for panel in admin.call("GET", "/panels")] == [ADMIN, ADMIN]
    assert (ids(admin, "/runs"), ids(admin, "/shares")) == ([run["id"]], [link["id"]])
    assert len(ids(admin, "/library")) == 1
    admin.call("GET", f"/drafts/{draft['id']}")
    assert client.http.get(link["url"]).is_success
    assert (ids(other, "/panels"), ids(other, "/runs")) == ([fetched["id"]], [])
