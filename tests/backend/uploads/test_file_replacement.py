"""A replaced file keeps its corrections, and every edit of a draft can be undone."""

import io

import pandas as pd
import pytest

from tests.client import small_files
from theramark_backend.db.tables import PanelRecord
from theramark_backend.panels import open_panel

RESPONSE, LAYER = small_files()
MATRIX = pd.read_csv(io.StringIO(RESPONSE[2]), index_col=0)
PDF = b"%PDF-1.7\n\x00\x01\x02"
CORRECTIONS = {"dose_unit": "nM", "summary": "ic50", "drug_name": "TM-1"}


def doses(ic50=16.5, unit="", title=""):
    """Simulated curves with exactly this IC50, and three times it."""
    steps = [1, 3, 10, 30, 100, 300, 1000, 3000]
    rows = [
        ",".join([line, *(f"{100 / (1 + dose / middle):.3f}" for dose in steps)])
        for line, middle in (("MCF7", ic50), ("HELA", 3 * ic50))
    ]
    return title + "\n".join([",".join(["cell_line", *(f"{d}{unit}" for d in steps)]), *rows])


def table(**measures):
    """One value a row."""
    return pd.DataFrame({"drug": "drugA", **measures}).to_csv()


def corrected(client, files, higher_is="sensitive", at=0, **correction):
    """A draft with a direction, in which one file was corrected."""
    draft = client.call("POST", "/drafts", {})
    for file in files:
        draft = client.upload(draft, *file)
    client.call("PATCH", f"/drafts/{draft['id']}/files/{draft['files'][at]['id']}", correction)
    return client.settled(client.call("PATCH", f"/drafts/{draft['id']}", {"higher_is": higher_is}))


def replace(client, draft, filename, content, at=0):
    old = draft["files"][at]
    client.upload(draft, old["role"], filename, content, replaces=old["id"])
    return client.settled(draft)


def options_of(draft, at=0):
    return {name: value for name, value in draft["files"][at]["options"].items() if value}


def page_of(client, draft):
    return client.http.get(f"/drafts/{draft['id']}").text


def test_a_replacement_keeps_the_unit_summary_drug_and_direction(client, services):
    draft = corrected(client, [("response", "plate.csv", doses(20))], options=CORRECTIONS)
    draft = client.draft(panel_id=client.save(draft)["id"])
    draft = replace(client, draft, "paper.pdf", PDF)
    assert draft["obstacles"]
    draft = replace(client, draft, "plate-corrected.csv", doses(16.5))
    assert "Carried over" in page_of(client, draft)
    panel = client.save(draft)
    with services.reading() as session:
        version = session.get(PanelRecord, panel["id"]).latest
        response = open_panel(services.files, version).response
    assert (panel["higher_is"], list(response)) == ("resistant", ["TM-1"])
    assert 10 ** response.loc["MCF7", "TM-1"] == pytest.approx(0.0165, rel=0.01)
    assert "plate.csv" not in str(version.recipe)


def test_a_replacement_keeps_the_answers_to_its_questions(client):
    def wells(ic50):
        head, mcf7, hela = doses(ic50).splitlines()
        rows = [
            f"Shelf,{head}",
            f"top,{mcf7}",
            f"low,{mcf7}",
            f"top,{hela}",
            f"top,He-La{hela[4:]}",
        ]
        return "\n".join([*rows, "low,HELA,99,985,80,60,30,10,5,1"])

    answers = {
        "replicate_columns": ["Shelf"],
        "spellings": "merge",
        "dose_unit": "nM",
        "impossible_wells": "leave-out",
    }
    draft = corrected(client, [("response", "plate.csv", wells(20))], options=answers)
    draft = replace(client, draft, "plate-corrected.csv", wells(16.5))
    assert (options_of(draft), draft["obstacles"]) == (answers, [])
    draft = replace(client, draft, "tidy.csv", doses())
    assert (options_of(draft)["dose_unit"], draft["obstacles"]) == ("nM", [])


def test_only_what_the_new_file_contradicts_is_dropped_and_named(client):
    start = corrected(client, [("response", "plate.csv", doses())], options=CORRECTIONS)
    for content, gone, why in [
        (doses(unit=" uM"), {"dose_unit"}, "shows it to be µM"),
        (doses(title="Compound: JQ1\n"), {"drug_name"}, "names JQ1"),
        (RESPONSE[2], set(CORRECTIONS), "has no use for it"),
    ]:
        draft = replace(client, start, "new.csv", content)
        assert options_of(draft) == {k: v for k, v in CORRECTIONS.items() if k not in gone}
        assert why in page_of(client, draft)
        client.call("POST", f"/drafts/{start['id']}/undo")

    # This unit was corrected against the very heading that the new file has too.
    plate = ("response", "plate.csv", doses(unit=" uM"))
    draft = corrected(client, [plate], options={"dose_unit": "nM"})
    assert options_of(replace(client, draft, "new.csv", doses(9, " uM"))) == {"dose_unit": "nM"}


def test_the_direction_stays_unless_the_new_file_says_otherwise(client):
    areas = table(AUC=MATRIX["drugA"])
    for old, new, direction in [
        (RESPONSE[2], (MATRIX + 0.1).to_csv(), "sensitive"),
        (RESPONSE[2], (1 - MATRIX).to_csv(), None),
        (areas, table(IC50=2 ** MATRIX["drugA"]), "resistant"),
        (areas, table(Score=MATRIX["drugB"]), None),
    ]:
        draft = replace(client, corrected(client, [("response", "old.csv", old)]), "new.csv", new)
        assert draft["higher_is"] == direction
        assert ("Not kept: higher is more" in page_of(client, draft)) == (direction != "sensitive")


def test_a_chosen_column_goes_only_if_the_new_file_lacks_it(client):
    auc, ic50 = MATRIX["drugA"], 2 ** MATRIX["drugB"]
    files = [("response", "old.csv", table(AUC=auc, IC50=ic50))]
    draft = corrected(client, files, "resistant", options={"value_column": "IC50"})
    mistyped = table(AUC=auc, IC50=ic50.astype(object).mask(ic50.index == "LINE3", "1.2.3"))
    draft = replace(client, draft, "mistyped.csv", mistyped)
    assert (options_of(draft), bool(draft["obstacles"])) == ({"value_column": "IC50"}, True)
    draft = replace(client, draft, "areas.csv", table(AUC=auc))
    assert (options_of(draft), draft["higher_is"]) == ({}, None)
    assert "has no such column" in page_of(client, draft)


def test_a_layer_keeps_its_name_and_matches_and_is_not_logged_twice(client):
    linear = (100 * 2**MATRIX).set_axis(["EGFR", "BRAF", "KRAS"], axis=1)
    linear = linear.rename(index={"LINE0": "ZERO", "LINE1": "ONE"})
    correction = {"options": {"transform": "log2"}, "matches": {"LINE0": "ZERO", "LINE1": "ONE"}}
    files = [RESPONSE, ("layer", "rna.csv", linear.to_csv())]
    draft = corrected(client, files, at=1, name="RNA", **correction)
    draft = replace(client, draft, "rna-2.csv", linear.drop("ONE").to_csv(), at=1)
    layer = draft["files"][1]
    assert (layer["name"], layer["matches"]) == ("RNA", {"LINE0": "ZERO"})
    assert options_of(draft, 1) == {"transform": "log2"}
    logged = (linear / linear.max() + 5).to_csv()
    assert options_of(replace(client, draft, "rna-3.csv", logged, at=1), 1) == {}


def test_a_wrong_pick_and_a_removal_are_undone(client):
    start = corrected(client, [RESPONSE, LAYER], "resistant", options={"transform": "none"})
    replace(client, start, "paper.pdf", PDF)
    for file in start["files"]:
        client.call("DELETE", f"/drafts/{start['id']}/files/{file['id']}")
    assert client.settled(start)["last_step"] == "removed rna.csv"
    for _ in range(3):
        client.call("POST", f"/drafts/{start['id']}/undo")
    draft = client.settled(start)
    assert (draft["files"], draft["higher_is"]) == (start["files"], "resistant")
    assert draft["obstacles"] == []
    assert "no change left" in client.refusal("POST", f"/drafts/{client.draft()['id']}/undo")


def test_nothing_is_named_after_a_rejected_file(client):
    draft = client.draft([("response", "paper.pdf", PDF), ("layer", "poster.pdf", PDF)])
    assert draft["name"] == ""
    replace(client, draft, "screen.csv", RESPONSE[2])
    panel = client.save(replace(client, draft, *LAYER[1:], at=1), higher_is="sensitive")
    assert (panel["name"], panel["layers"][0]["name"]) == ("screen", "rna")
