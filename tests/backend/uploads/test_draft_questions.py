"""A draft's questions: about cell lines, about a file, and about where a file belongs."""

import json
import re

import pytest
from click.testing import CliRunner

from tests.backend.uploads.test_drafts import LAYER, RESPONSE, correct, layer_of
from tests.backend.uploads.test_file_replacement import doses
from tests.client import small_files
from theramark import InputError, read_panel
from theramark_backend.db.tables import PanelRecord
from theramark_backend.panels import open_panel
from theramark_cli.main import main

MODELS = (
    "samples",
    "Model.csv",
    "ModelID,CellLineName,CCLEName,OncotreeLineage\nACH-000001,TT,TT_THYROID,Thyroid\n"
    "ACH-000002,T.T,TT_OESOPHAGUS,Esophagus\nACH-000003,SK-BR-3,SKBR3_BREAST,Breast\n"
    "ACH-000004,Ishikawa,ISHIKAWA_ENDOMETRIUM,Uterus\n",
)
GENES = (
    "genes",
    "genes.csv",
    "symbol,ensembl_gene_id\nEGFR,ENSG00000146648\nBRAF,ENSG00000157764\nKRAS,ENSG00000133703\n",
)
GMT = "Drivers\t\tEGFR\tBRAF\tKRAS\n"


def by_ensembl_id():
    response, (role, name, text) = small_files()
    ids = "ENSG00000146648.1,ENSG00000157764.2,ENSG00000133703.3"
    return [response, (role, name, text.replace("EGFR,BRAF,KRAS", ids))]


def stored(services, panel):
    with services.reading() as session:
        return open_panel(services.files, session.get(PanelRecord, panel["id"]).latest)


def roles(draft):
    return {file["filename"]: file["role"] for file in draft["files"]}


def undone(client, draft):
    return client.settled(client.call("POST", f"/drafts/{draft['id']}/undo"))


def test_one_answer_holds_in_all_files_and_outlasts_a_new_response(client, services):
    draft = client.draft([RESPONSE, LAYER, MODELS])
    (asked,) = draft["preview"]["questions"]
    assert [(c["label"], c["tissue"], c["id"]) for c in asked["candidates"]] == [
        ("TT", "Thyroid", "ACH-000001"),
        ("T.T", "Esophagus", "ACH-000002"),
    ]
    response, layer, models = draft["files"]
    correct(client, draft, layer, matches={"TT": "TT_THYROID"})
    draft = correct(client, draft, models, matches={"TT": "ACH-000002"})
    assert any("Those are two cell lines" in obstacle for obstacle in draft["obstacles"])

    draft = correct(client, draft, response, matches={"TT": "ACH-000002", "HELA": "T.T"})
    assert any("only one of the two" in obstacle for obstacle in draft["obstacles"])
    correct(client, draft, response, matches={"HELA": "gone"})
    client.upload(draft, "response", "again.csv", RESPONSE[2])
    saved = client.save(draft, higher_is="sensitive")
    assert client.draft(panel_id=saved["id"])["files"][0]["matches"] == {"TT": "ACH-000002"}
    panel = stored(services, saved)
    assert (panel.layers["rppa"].values.loc["TT", "AKT"], panel.tissues["TT"]) == (7, "Esophagus")

    (asked,) = client.draft([RESPONSE, LAYER])["preview"]["questions"]
    assert (asked["settled"], asked["chosen"]) == (True, "TT_OESOPHAGUS")


def test_lines_are_searched_by_name_tissue_and_id(client):
    draft = client.draft([RESPONSE, LAYER, MODELS])

    def search(q, **query):
        found = client.call("GET", f"/drafts/{draft['id']}/lines", params={"q": q, **query})
        return [(line["name"], line["label"], line["taken_by"]) for line in found]

    assert search("ishi") == search("uterus") == [("ACH-000004", "Ishikawa", None)]
    assert search("skbr3") == search("ach 000003") == [("ACH-000003", "SK-BR-3", "SK-BR-3")]
    assert search("tt thy", file_id=layer_of(draft)["id"]) == [("TT_THYROID", "TT", None)]


def test_an_answer_joins_the_other_options(client):
    draft = client.draft([RESPONSE])
    (file,) = draft["files"]
    correct(client, draft, file, options={"orientation": "lines-in-rows"})
    answer = {"label": "Point", "option": "decimal_mark", "value": "point"}
    options = correct(client, draft, file, answer=answer)["files"][0]["options"]
    assert (options["orientation"], options["decimal_mark"]) == ("lines-in-rows", "point")
    path = f"/drafts/{draft['id']}/files/{file['id']}"
    assert "decimal_mark" in client.refusal("PATCH", path, {"answer": answer | {"value": "dot"}})


def test_a_file_is_moved_and_the_move_undone(client):
    start = client.draft([RESPONSE, ("layer", "better.csv", RESPONSE[2]), ("layer", *MODELS[1:])])
    draft = correct(client, start, start["files"][2], role="samples")
    draft = correct(client, draft, start["files"][1], answer={"label": "Move", "role": "response"})
    assert roles(draft) == {"better.csv": "response", "Model.csv": "samples"}
    assert draft["last_step"] == "moved better.csv to the drug responses, in place of screen.csv"
    undone(client, draft)
    assert undone(client, draft)["files"] == start["files"]


def test_moving_a_wrong_pick_brings_back_the_file_that_it_replaced(client):
    draft = client.draft([RESPONSE, ("response", "sets.gmt", GMT)])
    draft = correct(client, draft, draft["files"][0], role="gene_sets")
    assert roles(draft) == {"screen.csv": "response", "sets.gmt": "gene_sets"}
    panel = client.save(draft, higher_is="sensitive")
    assert roles(panel) == {"screen.csv": "response"}
    assert [entry["name"] for entry in client.call("GET", "/library")] == ["sets"]


@pytest.mark.parametrize("text", [small_files()[0][2], doses(unit=" nM")])
def test_the_response_is_no_layer(client, text):
    draft = client.draft([("response", "screen.csv", text), ("layer", "copy.csv", text)])
    assert "copy.csv raises a question" in draft["obstacles"][0]
    assert "each drug would predict itself" in client.http.get(f"/drafts/{draft['id']}").text


def test_a_gene_table_joins_the_library_and_then_each_new_panel(client, services):
    draft = client.draft(by_ensembl_id())
    assert "add a gene table" in client.http.get(f"/drafts/{draft['id']}").text
    client.upload(draft, *GENES)
    client.save(draft, higher_is="sensitive")

    draft = client.draft(by_ensembl_id())
    assert "the gene table joined 3 by id" in " ".join(draft["preview"]["notes"])
    panel = client.save(draft, higher_is="sensitive")
    (entry,) = client.call("GET", "/library")
    assert roles(panel)["genes.csv"] == entry["file"]["role"] == "genes"
    assert stored(services, panel).layers["rna"].genes["ENSG00000157764.2"] == ("BRAF",)

    draft = client.draft(panel_id=panel["id"])
    client.call("DELETE", f"/drafts/{draft['id']}/files/{draft['files'][-1]['id']}")
    assert "genes.csv" not in roles(client.upload(draft, *LAYER))


def test_the_command_records_its_gene_table_and_matches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _, name, text in [*by_ensembl_id(), GENES]:
        line = "A549/ATCC" if name == "response.csv" else "A549"
        (tmp_path / name).write_text(text.replace("LINE0", line))

    def run(words):
        result = CliRunner().invoke(main, words.split())
        assert result.exit_code == 0, result.output
        return result.output

    files = "run associate --response response.csv --higher-is sensitive --layer rna=rna.csv"
    said = run(f"{files} --out plain")
    assert "--genes FILE" in said
    assert "--match A549/ATCC=A549" in said
    said = run(f"{files} --genes genes.csv --match A549/ATCC=A549 --out joined")
    assert "24 matched" in said
    assert "joined 3 by id" in run("reproduce joined/run.json --inputs . --out again")
    inputs = json.loads((tmp_path / "again/run.json").read_text())["inputs"]
    assert (inputs[0]["matches"], inputs[-1]["role"]) == ({"A549/ATCC": "A549"}, "genes")


def test_a_question_tells_how_to_answer_it_for_that_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "twice.csv").write_text(doses(unit=" nM").replace("HELA", "MCF-7"))
    (tmp_path / "Model.csv").write_text(MODELS[2])
    (tmp_path / "screen.csv").write_text(doses())

    def said(words):
        return CliRunner().invoke(main, ["run", *words.split(), "--out", "out"]).output

    assert "--read response.spellings=merge" in said("curves --response twice.csv")
    assert "Use --samples FILE" in said("curves --response screen.csv --layer x=Model.csv")
    both = said("transfer --response screen.csv --target-response twice.csv")
    assert "--read response.dose_unit=nM" in both
    assert "--target-read response.spellings=merge" in both
    with pytest.raises(InputError, match=re.escape('options={"response": {"spellings": "merge"}}')):
        read_panel("twice.csv")
