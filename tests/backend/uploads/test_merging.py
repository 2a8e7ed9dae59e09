"""A draft merges with what was saved after it was started, or says what it would overwrite."""

import random

import pytest
from sqlalchemy import update

from tests.client import small_files
from theramark_backend.db.tables import Draft, PanelRecord
from theramark_backend.uploads import merging
from theramark_backend.uploads.draft_states import PanelState
from theramark_backend.uploads.manifest import InputFile, Recipe

RESPONSE, LAYER = small_files()


@pytest.fixture
def pair(lab):
    """An owner and an editor, each with a draft of one panel."""
    owner = lab.user("owner")
    panel = owner.panel(small_files(), "sensitive", name="Screen")
    editor = lab.colleague(owner, panel, "editor")
    return [(client, client.draft(panel_id=panel["id"])) for client in (owner, editor)]


def correct_response(client, draft, drug="Corrected"):
    client.upload(draft, "response", f"{drug}.csv", small_files(drug)[0][2])


def filenames(panel):
    return [file["filename"] for file in panel["files"]]


def refused(client, draft, **body):
    answer = client.http.post(f"/api/drafts/{client.settled(draft)['id']}/save", json=body)
    assert answer.status_code == 409, answer.text
    return answer.json()


def test_two_peoples_changes_and_a_rename_are_all_kept(pair):
    (owner, first), (editor, second) = pair
    editor.upload(second, "layer", "protein.csv", LAYER[2])
    editor.upload(second, "layer", "wrong.csv", LAYER[2])
    correct_response(owner, first)
    owner.save(first, higher_is="resistant")
    owner.call("PATCH", f"/panels/{first['panel_id']}", {"name": "Renamed"})
    # Undo must not lead back to the old response either.
    editor.call("POST", f"/drafts/{second['id']}/undo")
    assert "response.csv was replaced with" in editor.http.get(f"/drafts/{second['id']}").text
    # A script that sends what it saw at the start overwrites nothing.
    assert "Renamed" in refused(editor, second, name="Screen")["detail"]
    assert "Corrected.csv" in refused(editor, second, higher_is="sensitive")["detail"]
    panel = editor.save(second)
    assert filenames(panel) == ["Corrected.csv", "rna.csv", "protein.csv"]
    assert (panel["name"], panel["higher_is"], panel["version"]) == ("Renamed", "resistant", 3)


def test_overwriting_takes_agreement_to_that_very_change(pair):
    (owner, first), (editor, second) = pair
    correct_response(editor, second, "Theirs")
    correct_response(owner, first)
    owner.upload(first, "layer", "protein.csv", LAYER[2])
    owner.save(first)
    asked = refused(editor, second)
    assert "response.csv was replaced with Corrected.csv" in asked["detail"]
    assert "protein" not in asked["detail"]

    third = owner.draft(panel_id=first["panel_id"])
    correct_response(owner, third, "Later")
    owner.save(third)
    save = f"/drafts/{editor.settled(second)['id']}/save"
    assert "Later.csv" in editor.refusal("POST", f"{save}?confirm={asked['confirm']}", {}, 409)
    panel = editor.call("POST", f"{save}?confirm={refused(editor, second)['confirm']}", {})
    assert filenames(panel) == ["Theirs.csv", "rna.csv", "protein.csv"]


def test_a_draft_can_give_way_and_keep_its_other_edits(pair):
    (owner, first), (editor, second) = pair
    layer = first["files"][1]["id"]
    editor.call("PATCH", f"/drafts/{second['id']}/files/{layer}", {"options": {"kind": "protein"}})
    editor.call("PATCH", f"/drafts/{second['id']}", {"name": "Theirs"})
    correct_response(editor, second)
    owner.call("DELETE", f"/drafts/{first['id']}/files/{layer}")
    owner.save(first, name="Mine")
    assert editor.settled(second)["later_changes"]["conflicts"] == [
        "rna.csv was removed",
        'The panel was named "Mine"',
    ]
    editor.call("POST", f"/drafts/{second['id']}/take-saved")
    panel = editor.save(second)
    assert (panel["name"], filenames(panel)) == ("Mine", ["Corrected.csv"])


def test_a_draft_that_was_stored_without_a_base_merges_too(client, services):
    panel = client.panel(small_files(), name="Screen")
    old = client.draft([("layer", "protein.csv", LAYER[2])], panel_id=panel["id"])
    with services.writing() as session:
        # Out of the next version's sight, as it was before drafts followed their panel.
        session.execute(update(Draft).values(base=None, history=None, panel_id=None))
    newer = client.draft(panel_id=panel["id"])
    correct_response(client, newer)
    client.save(newer, name="Renamed")
    with services.writing() as session:
        session.execute(update(Draft).values(panel_id=panel["id"]))

    assert "still being read" in client.refusal("POST", f"/drafts/{old['id']}/save", {})
    assert 'named "Renamed"' in refused(client, old)["detail"]
    assert filenames(client.save(old, name="Renamed")) == [
        "Corrected.csv",
        "rna.csv",
        "protein.csv",
    ]


def test_a_draft_from_before_accounts_leaves_a_public_panel_public(client, services, lab):
    panel = client.panel(small_files())
    draft = client.draft([("layer", "unpublished.csv", LAYER[2])], panel_id=panel["id"])
    with services.writing() as session:
        session.get(PanelRecord, panel["id"]).public = True
    admin, guest = lab.user(), lab.user("guest")
    before = guest.call("GET", "/panels")
    save = f"/drafts/{draft['id']}/save"
    assert "private copy" in admin.call("POST", f"{save}?dry_run=true", {})["question"]
    assert "unpublished.csv" in filenames(admin.call("POST", save, {}))
    assert guest.call("GET", "/panels") == before


def file(role, name):
    return InputFile(role=role, name=name, filename=f"{name}.csv", original=name, size=1)


def edited(state, chance):
    state = state.model_copy(deep=True)
    recipe = state.recipe
    for _ in range(chance.randint(1, 3)):
        some, word = chance.choice(recipe.files), chance.choice("abc")
        match chance.randrange(7):
            case 0:
                recipe.files.append(added := file("layer", f"new {chance.random()}"))
                added.name = recipe.unused_name(added, word)
            case 1 if some.role != "response":
                recipe.remove(some)
            case 2:
                some.original = word
            case 3:
                option = chance.choice(["sheet", "drug_name", "line_column"])
                some.options = some.options.model_copy(update={option: word})
            case 4:
                some.matches[word] = chance.choice([None, "x"])
            case 5:
                some.name = recipe.unused_name(some, word)
            case 6:
                state.higher_is = "resistant"
    return state


def test_no_random_edit_of_either_side_is_lost_without_a_question():
    files = [file("response", "response"), file("layer", "rna"), file("layer", "protein")]
    base, merged_freely = PanelState(higher_is="sensitive", recipe=Recipe(files=files)), 0
    for seed in range(200):
        chance = random.Random(seed)
        mine, theirs = edited(base, chance), edited(base, chance)
        merged = mine.model_copy(deep=True)
        merging.merge(merged, base, theirs)
        layers = [layer.name for layer in merged.recipe.with_role("layer")]
        assert len(set(layers)) == len(layers)
        # A name may have gained a number.
        own = {(f.id, f.original, f.options, str(f.matches)) for f in merged.recipe.files}
        for change in merging.missing_from(merged, base, mine):
            changed = next(f for f in mine.recipe.files if f.id == change.slot)
            assert change.part == merging.Part("name") or (
                (changed.id, changed.original, changed.options, str(changed.matches)) in own
            )
        conflicts = merging.missing_from(merged, base, theirs)
        assert {c.slot for c in conflicts} <= {c.slot for c in merging.changes(base, mine)}
        merged_freely += not conflicts
        merging.adopt(merged, theirs, conflicts)
        assert merging.missing_from(merged, base, theirs) == []
    assert 100 < merged_freely < 200
