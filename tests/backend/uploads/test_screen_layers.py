"""A screen as a layer of a saved panel: from a file, or from another panel. All are simulated."""

import io

import pandas as pd

from tests.backend.accounts.test_access import make_public
from tests.client import small_files

RESPONSE = small_files()[:1]
VALUES = pd.read_csv(io.StringIO(RESPONSE[0][2]), index_col=0)
# Its first column is the response to drugA, reversed and blurred.
SCREEN = (VALUES.iloc[::-1].to_numpy() / 3 - VALUES).set_axis(["MDM2", "TP53", "BRAF"], axis=1)


def verdict(client, panel, feature):
    address = f"/panels/{panel['id']}/explore/gene"
    return client.call("GET", address, params={"gene": feature})["verdict"]


def test_a_draft_asks_for_the_direction_and_the_panel_keeps_it(client):
    draft = client.draft([*RESPONSE, ("layer", "crispr.csv", SCREEN.to_csv())])
    file = draft["files"][1]["id"]
    assert draft["obstacles"]
    lower, *_ = draft["preview"]["files"][file]["question"]["answers"]
    client.call("PATCH", f"/drafts/{draft['id']}/files/{file}", {"answer": lower})
    panel = client.save(draft, higher_is="sensitive")
    assert (panel["layers"][0]["kind"], panel["layers"][0]["higher_is"]) == (
        "dependency",
        "resistant",
    )
    assert "lower is more dependent" in client.http.get(f"/panels/{panel['id']}").text
    assert verdict(client, panel, "MDM2").startswith("Lines that depend on MDM2 are more sensitive")


def test_a_panel_is_a_layer_only_if_it_may_be_passed_on(lab, services):
    owner = lab.user("owner")
    table = "drug_id,name,targets\nC1,nutlin-3,MDM2\n"
    values = SCREEN.set_axis(["C1", "C2", "C3"], axis=1).to_csv()
    files = [("response", "screen.csv", values), ("drugs", "drugs.csv", table)]
    screen = owner.panel(files, "resistant", name="Other screen")
    user = lab.colleague(owner, screen, "editor")
    draft = user.draft(RESPONSE)
    request = "POST", f"/drafts/{draft['id']}/screens", {"panel_id": screen["id"]}

    def is_offered(client, draft):
        return "Other screen" in client.http.get(f"/drafts/{draft['id']}").text

    assert is_offered(owner, owner.call("POST", "/drafts", {}))
    assert not is_offered(user, draft)
    assert "only its owner" in user.refusal(*request)
    make_public(services, screen, redistributable=False)
    assert not is_offered(user, draft)
    assert "Its terms" in user.refusal(*request)
    make_public(services, screen)
    assert is_offered(user, draft)
    user.call(*request)
    panel = user.save(draft, higher_is="sensitive")
    assert "that are sensitive to nutlin-3 are more sensitive" in verdict(user, panel, "nutlin-3")
    hits = user.call("GET", f"/panels/{panel['id']}/search", params={"q": "MDM2"})
    assert [hit["name"] for hit in hits] == ["nutlin-3"]
