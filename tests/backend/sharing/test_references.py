"""A reference shows only to those with a right to it, and leaves only by its owner or its terms.

Its name, drugs, knockouts, patients and files hold planted words. All data are simulated.
"""

import re
import struct

import pandas as pd
import pytest

import theramark
from tests.backend.accounts.test_access import ids, make_public
from tests.backend.runs.test_attachments import done, request
from tests.backend.sharing.planted import _unpacked, words_in
from tests.backend.sharing.test_planted_words import assert_reproduces
from tests.screens import PLANTED_VALUE, QUICK, borrowing_files
from theramark.pages import report
from theramark_backend.actions.access_review import all_access
from theramark_backend.db.tables import Run
from theramark_backend.runs.inputs import inputs_of, open_inputs

PANEL, REFERENCE = borrowing_files("unsent")
TICKED = {"include": ["reference"]}
GENE = {"gene": "EGFR"}
EVERY_TICK = {"include": ["other_panels", "reference", "run_names"]}


class Study:
    """Ann's run on the head's panel, of which she is an editor, with a reference of her own."""

    def __init__(self, lab):
        self.head = lab.user("head")
        self.panel = self.head.panel(PANEL, "sensitive", name="Joint screen")
        self.ann = lab.colleague(self.head, self.panel, "editor", "ann")
        # A layer is named after its file, and its name is part of a result.
        files = [(r, n if r == "layer" else f"unsentfile-{n}", text) for r, n, text in REFERENCE]
        self.reference = self.ann.panel(files, "sensitive", name="unsentpanel")
        self.run = self.borrow(self.ann)
        self.at, self.api = f"/panels/{self.panel['id']}", f"/runs/{self.run['id']}"

    def borrow(self, client, kind="predict", parameters=QUICK):
        attached = {"reference_panel_id": self.reference["id"]}
        return done(client, request(self.panel, kind, parameters=parameters, **attached))

    def ways_out(self, client, query):
        """The answers to asking for a link, a report and a bundle."""
        return [
            client.http.post(f"/api{self.api}/shares", json=query),
            client.http.get(f"{self.api}/report.html", params=query),
            client.http.get(f"/api{self.api}/bundle.zip", params=query),
        ]

    def words_shown_to(self, client, *more):
        """In every list and page that might quote the run. The run itself must not be found."""
        at, api = self.at, self.api
        own = ("", "/page", "/tables/scores.csv", "/data/scores.csv", "/model.zip", "/bundle.zip")
        closed = [api, f"{api}/report.html", f"{at}/new/predict?like={self.run['id']}"]
        for path in [*closed, *(f"/api{api}{end}" for end in own)]:
            assert client.http.get(path).status_code in (403, 404), path
        lists = ("/runs", "/models", "/shares", "/notices", "/panels", "/status", f"{at}/shares")
        pages = ("/", at, "/models", "/shares", f"{at}/explore/gene?gene=EGFR", *more)
        paths = [*pages, f"{at}/explore/drug?drug=compound", *(f"/api{each}" for each in lists)]
        assert client.call("GET", f"{at}/search", params={"q": "unsent"}) == []
        return set().union(*(words_in(client.http.get(path)) for path in paths))


@pytest.fixture
def study(lab, monkeypatch):
    monkeypatch.setattr(report, "report_html", lambda *_: "")
    return Study(lab)


def holds_planted_value(response):
    forms = str(PLANTED_VALUE).encode(), struct.pack("d", PLANTED_VALUE)
    return any(form in part for part in _unpacked(response.content) for form in forms)


def test_the_panels_people_see_nothing_of_an_editors_reference(lab, study, client, services):
    head, ann, at = study.head, study.ann, study.at
    assert "unsentpanel</a>, version&nbsp;1" in ann.http.get(study.api).text
    link = ann.call("POST", f"{study.api}/shares", TICKED)["url"]
    view = {"view": {"gene": ["EGFR"]}}
    likeness = study.borrow(ann, "mechanism", {})
    assert {"drug", "feature"} <= words_in(ann.http.get(f"/runs/{likeness['id']}"))
    plain = ann.call("POST", f"{at}/explore/gene/shares", view | {"include": ["run_names"]})["url"]
    quoting = ann.call("POST", f"{at}/explore/gene/shares", view | EVERY_TICK)["url"]
    assert words_in(client.http.get(plain)) == set()
    assert "panel" in words_in(client.http.get(link)) & words_in(client.http.get(quoting))

    names = [held["name"] for held in ann.call("GET", "/models")]
    # The first was learned through the reference.
    assert sorted(names) == ["all", "rna"]
    model = {"stored_model": {"run_id": study.run["id"], "name": "all"}}
    applied = done(ann, request(study.panel, "apply", **model))
    made = [f"/runs/{applied['id']}", f"/api/runs/{applied['id']}/bundle.zip"]
    forms = [f"{at}/new/apply?like={applied['id']}", f"{at}/new/predict"]
    assert study.words_shown_to(head, *made, *forms) == set()
    assert study.words_shown_to(lab.colleague(head, study.panel, "viewer"), *made) == set()
    files = [ann.http.get(f"/api{study.api}/model.zip", params={"name": name}) for name in names]
    for file in (*files, head.http.get(made[1])):
        assert (words_in(file), holds_planted_value(file)) == (set(), False)
    borrowed = request(study.panel, "predict", reference_panel_id=study.reference["id"])
    for body in (borrowed, request(study.panel, "apply", **model)):
        head.refusal("POST", "/runs/estimate", body, 404)
    assert "unsent" not in head.call("DELETE", at, params={"dry_run": True})["question"]
    with services.reading() as session:
        assert 'with data of "unsentpanel"' in all_access(session)[0].text

    question = ann.refusal("DELETE", f"/panels/{study.reference['id']}", status=409)
    assert "have it as their reference" in question
    assert study.run["name"] in question
    ann.call("DELETE", f"/panels/{study.reference['id']}", params={"confirm": "yes"})
    assert ids(ann, "/runs") == [applied["id"]]
    assert [client.http.get(url).status_code for url in (link, quoting, plain)] == [404, 404, 200]


def test_only_its_owner_passes_a_reference_on_and_a_lost_grant_hides_it(lab, study, client):
    head, ann, theirs = study.head, study.ann, f"/panels/{study.reference['id']}"
    for answer in study.ways_out(ann, {}):
        assert (answer.status_code, "tick it under Share" in answer.text) == (403, True)
    assert [answer.status_code for answer in study.ways_out(ann, TICKED)] == [201, 200, 200]

    lab.colleague(ann, study.reference, "editor", "head")
    for answer in study.ways_out(head, TICKED):
        assert (answer.status_code, "only its owner may" in answer.text) == (403, True)
    assert "bundle.zip" not in head.http.get(study.api).text
    view = {"view": {"gene": ["EGFR"]}} | EVERY_TICK
    snapshot = head.call("POST", f"{study.at}/explore/gene/shares", view)["url"]
    assert words_in(client.http.get(snapshot)) == set()

    study.borrow(head, "mechanism", {})
    ann.call("DELETE", f"{theirs}/grants/{head.id}")
    told = head.call("GET", "/notices")
    draft = ann.draft(panel_id=study.reference["id"])
    ann.call("DELETE", f"/drafts/{draft['id']}/files/{draft['files'][1]['id']}")
    ann.save(draft)
    assert "version 1 of the reference" in ann.call("GET", study.api)["marks"][0]["text"]
    purged = {"version": 1, "file_id": draft["files"][1]["id"]}
    ann.call("POST", f"{theirs}/purge", purged, params={"confirm": "yes"})
    assert ids(ann, "/runs") == ids(ann, "/shares") == []
    (notice,) = [each for each in head.call("GET", "/notices") if each not in told]
    assert notice["text"] == "ann made a change to a panel that you cannot see. You lost 1 run."


def test_a_public_reference_is_offered_and_goes_out_as_far_as_its_terms_allow(
    study, client, services, tmp_path
):
    head, theirs = study.head, f"/panels/{study.reference['id']}"
    assert_offered(study)
    assert_opened_as_python_reads_it(study, services, tmp_path)
    make_public(services, study.reference, redistributable=False)
    for sender in (head, study.ann):
        for answer in study.ways_out(sender, TICKED):
            assert (answer.status_code, "terms forbid" in answer.text) == (403, True)
    view = {"view": {"gene": ["EGFR"]}} | EVERY_TICK
    snapshot = head.call("POST", f"{study.at}/explore/gene/shares", view)["url"]
    assert words_in(client.http.get(snapshot)) == set()
    assert "The terms of" in head.refusal("POST", f"{theirs}/explore/overview/shares", {}, 403)

    make_public(services, study.reference)
    link, _, bundle = study.ways_out(head, {})
    assert "with unsentpanel, version 1" in client.http.get(link.json()["url"]).text
    assert words_in(bundle) == {"panel", "drug", "feature"}
    assert holds_planted_value(bundle)
    assert_reproduces(bundle, study.run, tmp_path / "bundle")


def assert_offered(study):
    ann, at, key = study.ann, study.at, study.reference["id"]
    again = ann.http.get(f"{at}/new/predict?like={study.run['id']}").text
    assert re.findall(r'<option value="([0-9a-f]{12})"( selected)?', again) == [(key, " selected")]
    assert f"reference_panel_id&#34;:&#34;{key}" in again
    assert "/library#catalogue" in again
    itself = request(study.panel, "predict", reference_panel_id=study.panel["id"])
    assert "its own reference" in ann.refusal("POST", "/runs", itself)
    outline = ann.call(
        "POST", "/runs/estimate", request(study.panel, "predict", reference_panel_id=key)
    )
    assert outline["scope"][0]["lines"] == ann.table(study.run, "scores")["n"].max() == 30
    bare = ann.panel(PANEL[:1], "sensitive")["id"]
    offered = re.findall(rf"/panels/{bare}/new/(\w+)", ann.http.get(f"/panels/{bare}").text)
    assert {"predict", "compare", "mechanism"} <= set(offered)
    assert "This panel needs one" in ann.http.get(f"/panels/{bare}/new/predict").text


def assert_opened_as_python_reads_it(study, services, tmp_path):
    with services.reading() as session:
        inputs = inputs_of(services.files, session.get(Run, study.run["id"]))
        opened = open_inputs(services, "predict", inputs).analysis.attached.reference
    paths = {role: tmp_path / name for role, name, _ in REFERENCE}
    for role, _, text in REFERENCE:
        paths[role].write_text(text)
    layers = {"crispr": paths.pop("layer")}
    read = theramark.read_panel(**paths, layers=layers, higher_is="sensitive", untested=True)
    assert len(read.samples) == 60
    pd.testing.assert_frame_equal(opened.samples, read.samples, check_names=False)
    pd.testing.assert_frame_equal(opened.response, read.response)


def test_a_drugs_page_quotes_its_mechanism_run_but_never_sends_it(study):
    ann, drug = study.ann, "compound"
    study.borrow(ann, "mechanism", {"drugs": [drug]})
    address, view = f"{study.at}/explore/drug", {"drug": drug}
    assert "The nearest drugs" in ann.http.get(address, params=view).text
    assert "The nearest drugs" not in study.head.http.get(address, params=view).text
    link = ann.call("POST", f"{address}/shares", {"view": {"drug": [drug]}, **EVERY_TICK})["url"]
    saved = ann.http.get(f"{address}/report.html", params=view | EVERY_TICK)
    for sent in (ann.http.get(link), saved):
        assert "Associations" in sent.text
        assert "Acts like" not in sent.text
        assert words_in(sent) == set()
