"""Every page words a screen by what it means, whichever way its values run."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.explorer.planted import view
from theramark.explorer.context import Context
from theramark.explorer.pages import PAGES
from theramark.explorer.search import search
from theramark.measure import Measure
from theramark.methods.screening import screened
from theramark.pages.page import Chart
from theramark.panel import Layer, Panel

LINES = [f"L{number:02}" for number in range(50)]
GENES = ["MDM2", "MDM4", "TP53", "CDKN1A", "BRAF", "EGFR", "KRAS", "MYC"]
DRUGS = ["nutlin-3", "AZD6244", "erlotinib", "paclitaxel"]
QUIET = {"jobs": 1, "progress": False}
ONCE = {"folds": 3, "repeats": 1, **QUIET}
SIGNED = re.compile(r"effect|coefficient|weight|correlation|spearman|pearson|z_|PC\d")


def simulated_screens():
    """Lines that need MDM2 and MDM4 are sensitive to `hit`, and those that need TP53 are not."""
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(50, 1))
    need = rng.normal(size=(50, 8)) * 0.5 + shared * [2, 0.6, -0.6, -0.6, 0, 0, 0, 0]
    need[1, 4] = 3
    killed = rng.normal(size=(50, 4)) + shared * [3, 0, 0, 0]
    response = pd.DataFrame(rng.normal(size=(50, 2)) * 0.3, LINES, ["hit", "twin"]) - need[:, :1]
    crispr = Layer(
        pd.DataFrame(-need, LINES, GENES),
        "dependency",
        genes={gene: (gene,) for gene in GENES},
        measure=Measure(name="score"),
        higher_is="resistant",
    )
    drugs = pd.DataFrame({"targets": ["MDM2"], "synonyms": ["rebemadlin"]}, DRUGS[:1])
    values = pd.DataFrame(-killed, LINES, DRUGS)
    prism = Layer(values, "drug-screen", higher_is="resistant", drugs=drugs)
    return Panel(response, "resistant", {"crispr": crispr, "prism": prism})


def flipped(panel):
    layers = {
        name: replace(layer, values=-layer.values, higher_is="sensitive")
        for name, layer in panel.layers.items()
    }
    return replace(panel, layers=layers)


PANEL = simulated_screens()
FLIPPED = flipped(PANEL)


def explored(name, **query):
    sets = pd.DataFrame({"gene_set": ["p53"] * 5, "gene": GENES[:5]})
    return lambda panel: PAGES[name](Context(panel, gene_sets={"own": lambda: sets}), view(**query))


def run(analysis, **options):
    return lambda panel: analysis(panel, **options).page()


def predicted(model, layer="crispr"):
    options = {} if model == "mixed" else {"permutations": 39}
    return run(theramark.predict, model=model, layers=layer, drugs="hit", **options, **ONCE)


def words_of(page):
    """All but a tree's limits, which are in the layer's own units."""
    texts = [page.verdict, *page.notes]
    for section in page.sections:
        texts += [section.text, *section.links]
        texts += [text for block in section.blocks for text in (block.title, block.caption)]
    return [re.sub(r" \([≤>] \S+\)", "", text) for text in texts]


def statistics_of(page):
    for name, block in page.blocks.items():
        rows = block.data if isinstance(block, Chart) else block.rows
        yield from (((name, key), rows[key]) for key in rows if SIGNED.match(key))


DEPENDS, SENSITIVE = "ines that depend on MDM2", "ines that are sensitive to nutlin-3"
CASES = {
    "drug": (explored("drug", drug="hit"), f"{DEPENDS} are more sensitive to hit (r\xa0=\xa00.9"),
    "markers": (explored("drug", drug="hit"), f"{DEPENDS} (crispr) are more sensitive"),
    "gene sets": (explored("drug", drug="hit"), "among what resistant lines depend on"),
    "gene": (explored("gene", gene="TP53"), "Lines that depend on TP53 are more resistant"),
    "pair": (
        explored("pair", drug="hit", layer="prism", feature="nutlin-3"),
        f"{SENSITIVE} are more sensitive to hit",
    ),
    "no pair": (
        explored("pair", drug="hit", layer="crispr", feature="MYC"),
        "Dependence on MYC was not shown",
    ),
    "line": (explored("line", cell_line="L01"), "it is most dependent on BRAF"),
    "overview": (explored("overview", show="layer:crispr"), "stands for dependence on its gene"),
    "enrichment": (explored("enrichment", markers="MDM2 MDM4"), "These dependencies"),
    "associate": (run(theramark.associate, **QUIET), f"{DEPENDS} are more sensitive"),
    "mixed": (predicted("mixed", "prism"), f"{SENSITIVE} (prism) are more sensitive"),
    "ridge": (predicted("ridge"), f"{DEPENDS} are more sensitive"),
    "tree": (predicted("tree"), "The most sensitive lines have more dependence on MDM2"),
    "signature": (
        run(theramark.signature, layers="crispr", drugs="hit", most_markers=2, **ONCE),
        "stands for dependence on its gene",
    ),
}


@pytest.mark.parametrize(("draw", "expected"), CASES.values(), ids=CASES)
def test_a_flipped_layer_gives_the_same_sentences_and_signs(draw, expected):
    page, other = draw(PANEL), draw(FLIPPED)
    assert words_of(page) == words_of(other)
    text = " ".join(words_of(page))
    assert expected in text
    assert not re.search(rf"(?i)(high|low)(er|est)? (in )?({'|'.join(GENES + DRUGS)})", text)
    theirs = dict(statistics_of(other))
    for key, values in statistics_of(page):
        np.testing.assert_allclose(values.astype(float), theirs[key].astype(float), atol=1e-6)


@pytest.mark.parametrize("panel", [PANEL, FLIPPED], ids=["gene effects", "flipped"])
def test_lacrosse_ties_dependence_to_sensitivity(panel):
    """Its chains take another path through a flipped layer, so only the finding is the same."""
    shared = 0.3 * np.random.default_rng(1).normal(size=(len(LINES), 1))
    panel = replace(panel, response=panel.response + shared)
    result = theramark.lacrosse(panel, layers="crispr", sweeps=60, chains=2, **ONCE)
    assert re.search("ties dependence on MDM2(, or a .* it,)? to sensitivity to", result.verdict)
    for table, column in (("correlates", "correlation"), ("maps", "effect")):
        assert result[table].query("lc == 1 and feature == 'MDM2'")[column].min() > 0.5


@pytest.mark.parametrize(("panel", "way"), [(PANEL, "lower"), (FLIPPED, "higher")])
def test_a_pair_shows_the_users_values_and_says_which_way_they_run(panel, way):
    blocks = explored("pair", drug="hit", layer="crispr", feature="MDM2")(panel).blocks
    assert blocks["scatter"].figure.layout.xaxis.title.text.endswith(f"{way} is more dependent")
    assert (
        blocks["scatter"].data["value"].tolist() == panel.layers["crispr"].values["MDM2"].tolist()
    )
    bench = blocks["bench"].rows.set_index("cell_line")
    needs = PANEL.layers["crispr"].values["MDM2"][bench.index] < 0
    assert (bench["expected"] == np.where(needs, "more dependent", "less dependent")).all()


@pytest.mark.parametrize("analysis", [theramark.predict, theramark.signature])
def test_a_stored_model_predicts_the_same_from_a_flipped_layer(analysis):
    model = analysis(PANEL.only(LINES[:35]), layers="crispr", drugs="hit", **ONCE).stored_model()
    untested = (replace(side, response=side.response[["twin"]]) for side in (PANEL, FLIPPED))
    ours, theirs = (theramark.apply(side, stored_model=model, **QUIET) for side in untested)
    predicted = ours["predictions"].set_index("cell_line")["predicted"]
    assert predicted.corr(PANEL.response["hit"]) > 0.9
    np.testing.assert_allclose(theirs["predictions"]["predicted"], predicted)
    assert "converted from score (higher is more dependent) to score (lower is" in theirs.methods


def test_a_gene_that_one_line_alone_needs_is_no_wild_value():
    values = 0.01 * PANEL.layers["crispr"].values.abs()
    values["MDM2"], values.loc["L07", "EGFR"] = np.linspace(0, 1, 50), 0.99
    panel = replace(PANEL, layers={"crispr": Layer(values, "dependency", higher_is="sensitive")})
    assert screened(panel).layers["crispr"].values.equals(values)


@pytest.mark.parametrize("text", ["rebemadlin", "MDM2"])
def test_a_screened_drug_is_found_by_its_synonym_and_its_target(text):
    assert "nutlin-3" in [hit.name for hit in search(PANEL, text)]
