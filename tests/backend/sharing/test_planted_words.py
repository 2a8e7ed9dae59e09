"""No export holds a private word that its sender did not tick, and every bundle reproduces."""

import io
import re
import zipfile

import pandas as pd
import pytest
from click.testing import CliRunner

from tests.backend.sharing.planted import DRUGS, LINES, PlantedLab, upload, words_in
from tests.core.analyses.openings import RAW_VALUE
from theramark.analyses.kinds import KINDS
from theramark.pages import report
from theramark_cli.main import main

CHOSEN = {"drugs": DRUGS, "layers": ["rna"], "tissues": ["lung", "skin"]}
QUICK = {"repeats": 1, "folds": 3}
PREDICT = CHOSEN | QUICK
TRANSFER = {"drugs": DRUGS, "layers": ["rna"], "permutations": 19}
# A transfer compares every line of both screens, and a model lists those that trained it.
EVERY_LINE = {"line", "tissue"}


@pytest.fixture
def planted(lab, brief_reports, monkeypatch):
    monkeypatch.setattr(report, "report_html", lambda *_: "")
    return PlantedLab(lab)


def dose_files():
    rows = [
        (line, drug, replicate, dose, 1 / (1 + dose / (number + 1)) + replicate / 100)
        for number, line in enumerate([*LINES[:3], "unsentline"])
        for drug in (DRUGS[0], "unsentdrug")
        for replicate in (1, 2)
        for dose in (0.01, 0.1, 1, 10, 100)
    ]
    wells = pd.DataFrame(rows, columns=["cell_line", "drug", "replicate", "dose_uM", "viability"])
    return [("response", "unsentfile.csv", wells.to_csv(index=False), "response")]


def chosen_runs(planted):
    """Each with the words that its bundle needs."""
    run, entries, target = planted.run, planted.entries, {"target_panel_id": planted.second["id"]}
    yield (predicted := run("predict", PREDICT)), set()
    yield run("predict", PREDICT | {"model": "paper", "permutations": 19}), set()
    yield run("predict", PREDICT | {"covariates": ["batch"]}), set()
    yield run("associate", CHOSEN | {"cell_lines": LINES[:26]}), set()
    yield run("signature", CHOSEN | QUICK | {"most_markers": 2}), set()
    yield run("lacrosse", CHOSEN | {"sweeps": 20, "chains": 2, "max_lcs": 3}), set()
    sets = {"gene_sets": ["Drivers"], "random_sets": 9, "by_tissue": False}
    yield run("layers", CHOSEN | QUICK | sets, gene_set_ids=[entries["unsententry"]]), set()
    yield run("compare", CHOSEN | {"models": ["pls", "tissue"], "fold_column": "batch"}), set()
    small = {"cell_lines": LINES[:28], "draws": 1, "min_lines": 10, "permutations": 19}
    yield run("tissues", CHOSEN | QUICK | small), set()
    unchosen = {"drug_matches": ["unsentdrug=unsentseconddrug"], "leave_out": True}
    yield run("transfer", TRANSFER | unchosen, **target), EVERY_LINE
    model = {"stored_model": {"run_id": predicted["id"]}}
    yield run("transfer", TRANSFER | {"drugs": DRUGS[:1]}, **target, **model), EVERY_LINE
    yield run("apply", {"drugs": DRUGS[:1]}, lines_panel_id=planted.second["id"], **model), set()
    library = {"layer_ids": [entries["rna"]], "samples_id": entries["samples"]}
    yield run("apply", {}, **library, **model), set()
    reference = {"reference_panel_id": planted.second["id"]}
    yield run("mechanism", {"drugs": DRUGS, "cell_lines": LINES[:26]}, **reference), set()
    at_hand = {"available": [f"sim-{number}" for number in range(20)], "marker": "egfr"}
    yield run("choose_lines", CHOSEN | at_hand | {"count": 8}), set()
    doses = planted.owner.save(upload(planted.owner, dose_files()), name="Own screen")
    yield run("curves", {"drugs": DRUGS[:1], "cell_lines": LINES[:3]}, doses), set()


def runs_of_every_kind(planted):
    """A kind that has no chosen run gets one with its defaults."""
    left = dict(KINDS)
    for run, needed in chosen_runs(planted):
        left.pop(run["kind"], None)
        yield run, needed
    for kind, analysis in left.items():
        options = {
            name: CHOSEN[name] for name in CHOSEN if name in analysis.parameters.model_fields
        }
        yield planted.run(kind, options), set()


def exports_of_page(client, link):
    """A link's page, and one download of each sort that it offers."""
    page = client.http.get(link)
    yield page
    assert not RAW_VALUE.search(
        re.sub(r"<script.*?</script>|<code>.*?</code>|<.*?>", " ", page.text)
    )
    assert page.text.count("<plot-figure") == len(re.findall(r'basis">.*n = \d', page.text))
    figures = (f"figures/one-column/[^/]+.{format}" for format in ("svg", "txt"))
    for sort in ("data/[^/]+.csv", "data/[^/]+.xlsx", "tables/[^/]+.xlsx", *figures):
        for address in re.findall(f'href="(/s/[^/]+/{sort})"', page.text)[:1]:
            yield client.http.get(address)


def assert_reproduces(bundle, run, folder):
    zipfile.ZipFile(io.BytesIO(bundle.content)).extractall(folder)
    words = ["reproduce", str(folder / "run.json"), f"--out={folder / 'again'}", "--jobs=1"]
    done = CliRunner().invoke(main, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    for table in set(run["tables"]) - {"cpu_time"}:
        now, then = ((place / f"{table}.csv").read_text() for place in (folder / "again", folder))
        assert now == then, (run["name"], table)


def test_no_run_gives_away_a_private_word_and_each_is_reproduced(planted, tmp_path):
    client, leaks, kinds = planted.owner, {}, set()
    for number, (run, needed) in enumerate(runs_of_every_kind(planted)):
        api = f"/runs/{run['id']}"
        if run["kind"] == "predict":
            client.call("PATCH", api, {"name": "unsentrun"})
        # A reference goes out only if it is ticked, and then with its name and all its drugs.
        ticked = {"include": ["reference"]} if run["kind"] == "mechanism" else {}
        link = client.call("POST", f"{api}/shares", {"downloads": True, **ticked})["url"]
        exports = list(exports_of_page(client, link))
        if KINDS[run["kind"]].keeps_models:
            exports.append(client.http.get(f"/api{api}/model.zip"))
        bundle = client.http.get(f"/api{api}/bundle.zip", params=ticked)
        found = (words_in(bundle) - needed).union(*map(words_in, exports))
        if found := found - ({"panel", "seconddrug"} if ticked else set()):
            leaks[run["name"]] = found
        assert_reproduces(bundle, run, tmp_path / str(number))
        kinds.add(run["kind"])
    assert leaks == {}
    assert kinds == set(KINDS)


def test_a_run_names_the_layers_and_covariates_that_it_chose_and_no_others(planted, tmp_path):
    client = planted.owner
    run = planted.run("predict", PREDICT | {"layers": [], "covariates": ["unsentcolumn"]})
    api, chosen = f"/runs/{run['id']}", {"layer", "feature", "column", "value"}
    link = client.call("POST", f"{api}/shares", {"downloads": True})["url"]
    bundle = client.http.get(f"/api{api}/bundle.zip")
    exports = [*exports_of_page(client, link), client.http.get(f"/api{api}/model.zip?name=all")]
    assert set().union(*map(words_in, exports)) <= words_in(bundle) == chosen
    assert_reproduces(bundle, run, tmp_path / "bundle")


# Each view, with the words that are its own content.
PAIR = {"drug": DRUGS[0], "layer": "rna", "feature": "EGFR"}
OF_LINES, OF_LAYERS = {"line", "tissue"}, {"layer", "feature"}
VIEWS = [
    ("overview", {}, {"drug", *OF_LINES, *OF_LAYERS}),
    ("drug", {"drug": DRUGS[0], "covariate": "column:batch"}, OF_LAYERS),
    ("gene", {"gene": "EGFR"}, {"drug"}),
    ("pair", PAIR, OF_LINES),
    ("pair", PAIR | {"covariate": "group:unsentgroup"}, {"group", *OF_LINES}),
    ("line", {"cell_line": LINES[2]}, {"drug", *OF_LAYERS}),
    ("group", {"group": "unsentgroup"}, {"group", "drug", *OF_LINES}),
    ("enrichment", {"markers": "EGFR,BRAF", "collection": "unsententry"}, {"entry", "set"}),
]


def test_no_explorer_page_gives_away_a_private_word_unless_it_is_ticked(planted, lab):
    client, leaks = planted.owner, {}
    client.call("PATCH", f"/runs/{planted.run('predict', PREDICT)['id']}", {"name": "unsentrun"})
    colleague = lab.user("unsentcolleague")
    theirs = planted.add_panel(colleague, "unsentsecondpanel", planted.second_files[:2])
    lab.colleague(colleague, theirs, "editor", client.name)

    def words_sent(name, query, include=()):
        address = f"/panels/{planted.panel['id']}/explore/{name}"
        view = {key: [value] for key, value in query.items()}
        terms = {"view": view, "downloads": True} | ({"include": include} if include else {})
        link = client.call("POST", f"{address}/shares", terms)["url"]
        saved = client.http.get(f"{address}/report.html", params=query | {"include": include})
        return set().union(*map(words_in, exports_of_page(client, link))), words_in(saved)

    for name, query, own in VIEWS:
        if found := set().union(*words_sent(name, query)) - own:
            leaks[name] = found
    assert leaks == {}
    assert words_sent("gene", {"gene": "EGFR"}, ["other_panels"]) == ({"drug", "panel"},) * 2
    assert words_sent("pair", PAIR, ["other_panels"]) == ({"panel", *OF_LINES},) * 2
    assert words_sent("gene", {"gene": "EGFR"}, ["run_names"]) == ({"drug", "run"},) * 2
    for words in words_sent("line", {"cell_line": LINES[2]}, ["groups"]):
        assert {"group", "othergroup"} <= words
