import re
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.analyses.lacrosse.page.conftest import SHORT
from theramark.analyses.lacrosse.findings import Findings
from theramark.explorer.context import Context, Named
from theramark.explorer.gene import gene_page
from theramark.explorer.pair import pair_page
from theramark.pages.page import View
from theramark.tables import Tables


def with_tables(result, **frames):
    specs = result.analysis.tables
    parts = {name: [spec.to_arrow(frames.get(name, result[name]))] for name, spec in specs.items()}
    return replace(result, tables=Tables(specs, parts))


def view_of(link):
    return View(parse_qs(urlsplit(link).query))


def lc_of(result, feature):
    weights = result["weights"].query("feature == @feature")
    return str(weights.loc[weights["inclusion"].idxmax(), "lc"])


def section(page, name):
    return next(part for part in page.sections if part.name == name)


def test_the_verdict_names_the_planted_marker_and_the_general_lc(result):
    page = result.page()
    assert page.verdict.startswith("In simulated data")
    assert "ties mutant A to sensitivity to d" in page.verdict
    general = result["lcs"].query("general")["lc"].item()
    assert any(f"LC\xa0{general} tracks general drug sensitivity" in note for note in page.notes)
    assert page.controls[0].options[str(general)].endswith("general drug sensitivity")


def test_a_target_is_not_named_after_drugs_that_an_lc_barely_moves(result):
    def targets(loadings):
        findings = Findings(result.parameters, with_tables(result, loadings=loadings).tables)
        return findings.lcs[int(lc_of(result, "A"))].shared_targets

    loadings = result["loadings"]
    assert targets(loadings) == ["MEK"]
    faint = loadings["loading"].mask(loadings["drug"] == "d1", 0.05)
    assert targets(loadings.assign(loading=faint)) == []


@pytest.mark.parametrize(("r_hat", "ess"), [(1.01, 100), (1.6, 100), (1.01, 99)])
def test_chains_that_have_not_settled_are_announced_with_a_remedy(result, r_hat, ess):
    warned = (r_hat, ess) != (1.01, 100)
    page = with_tables(
        result, diagnostics=result["diagnostics"].assign(r_hat=r_hat, ess=ess)
    ).page()
    assert ("provisional" in page.verdict) == warned
    assert ("Nothing here is firm" in page.notes[0] and "Continue it" in page.notes[0]) == warned
    assert ("The 2 chains agree" in section(page, "chains").text) != warned


def test_the_page_opens_with_the_lcs_in_words_and_all_counts_agree(result):
    page = result.page()
    assert [block.name for block in page.sections[0].blocks] == ["network", "lcs"]
    rows, cells = page.blocks["lcs"].rows, page.blocks["loadings"].data
    own = rows.set_index("lc").loc[int(lc_of(result, "A"))]
    assert sorted(re.findall(r"d\d+", own["leading"])) == ["d0", "d1", "d2"]
    assert (own["target"], own["named"]) == ("MEK", "+A (mut) 100%")
    assert f"{len(rows)} latent characteristics" in page.verdict
    assert len(rows) == len(result["lcs"]) == cells["lc"].nunique()
    assert cells.groupby("lc")["member"].sum().tolist() == result["lcs"]["drugs"].tolist()


def test_the_verdict_names_no_drug_that_does_not_go_with_the_marker(result):
    maps = result["maps"].assign(
        p_value=lambda rows: rows["p_value"].where(rows["drug"] == "d1", 1)
    )
    assert re.findall(r"\bd\d+", with_tables(result, maps=maps).verdict) == ["d1"]


def test_each_loading_is_drawn_under_its_drug_and_leads_to_its_lc(result):
    figure = result.figures(loadings="all")["loadings"]
    drugs = [label.split()[0] for label in figure.layout.xaxis.ticktext]
    expected = result["loadings"].pivot(index="lc", columns="drug", values="loading")[drugs]
    np.testing.assert_array_equal(figure.data[0].z, expected)
    assert "MEK, RAF" in figure.layout.xaxis.ticktext[drugs.index("d0")]
    for lc, links in zip(expected.index, figure.data[0].customdata, strict=True):
        assert {view_of(link).text("lc") for link in links} == {str(lc)}
    assert "+A (mut)" in figure.layout.yaxis2.ticktext[int(lc_of(result, "A")) - 1]


def test_each_cell_of_a_map_leads_to_its_own_pair(panel, result):
    lc = lc_of(result, "p1")
    page = result.page(View({"lc": [lc]}))
    assert "descriptive" in page.blocks["map"].title
    cells = page.blocks["map"].figure.data[0]
    expected = result["maps"].query(f"lc == {lc}").set_index(["drug", "layer", "feature"])
    drawn = {
        tuple(map(view_of(link).text, ("drug", "layer", "feature"))): value
        for link, value in zip(np.ravel(cells.customdata), np.ravel(cells.z), strict=True)
    }
    assert drawn == expected["signed_log_p"].to_dict()
    assert drawn["d3", "rppa", "p1"] < -3
    for link, hover in zip(cells.customdata[:, 0], np.array(cells.hovertext)[:, 0], strict=True):
        pair = pair_page(Context(panel), view_of(link))
        which, r = re.search(r"(\w+'s) r over all tissues: ([^<]+)", hover).groups()
        assert f"r is {which}, before allowing for tissue." in " ".join(pair.notes)
        assert f"r\xa0=\xa0{r}" in pair.verdict


def test_an_lc_offers_stand_ins_and_gene_sets(result):
    page = result.page(View({"lc": [lc_of(result, "p1")], "feature": ["p1"]}))
    assert "falls with p1" in section(page, "lc").text
    assert page.blocks["stand-ins"].figure.layout.yaxis.ticktext == ("&lt;b&gt;twin",)
    links = map(view_of, section(page, "lc").links.values())
    assert ("rppa", "p1") in [(view.text("layer"), view.text("markers")) for view in links]


def test_activity_is_drawn_for_every_line_and_follows_the_marker(panel, result):
    page = result.page()
    dots = page.blocks["activity"].figure.data[0]
    mutant = panel.layers["dna"].values["A"]
    assert pd.Series(dots.x, dots.ids).corr(mutant) > 0.9
    high = section(page, "activity").groups[f"LC\xa0{lc_of(result, 'A')} high"]
    assert mutant[high].all()


def test_the_network_joins_the_planted_drugs_and_genes(result):
    chart = result.page().blocks["network"]
    for feature, gene, drugs in (("A", "A", "012"), ("p1", "GENE1", "345")):
        nodes = chart.data["node"][chart.data["hub"] == f"LC\xa0{lc_of(result, feature)}"]
        assert {gene, *(f"d{drug}" for drug in drugs)} <= set(nodes)
    assert "explore/gene?gene=GENE1" in chart.figure.data[-2].customdata


def test_a_gene_page_leads_to_the_lc(panel, result):
    context = Context(panel, results=lambda: [(Named("Run", "/runs/1"), result)])
    blocks = gene_page(context, View({"gene": ["GENE1"]})).blocks
    assert set(blocks["lacrosse"].rows.query("inclusion > 0.9")["drug"]) == {"d3", "d4", "d5"}
    listing = blocks["lcs"]
    assert view_of(listing.links[0]).text("lc") == listing.rows["lc"].iloc[0] == lc_of(result, "p1")
    assert section(result.page(view_of(listing.links[0])), urlsplit(listing.links[0]).fragment)


def test_many_drugs_are_cut_to_each_lcs_strongest(result):
    loadings, drugs = (
        pd.concat(result[name].assign(drug=lambda t, i=i: t["drug"] + "x" * i) for i in range(20))
        for name in ("loadings", "drugs")
    )
    wide = with_tables(result, loadings=loadings, drugs=drugs)
    assert len(wide.figures()["loadings"].layout.xaxis.ticktext) == 60
    assert wide.figures(loadings="all")["loadings"].data[0].z.shape[1] == 320


def test_lcs_without_a_feature(result):
    empty = dict.fromkeys(["weights", "drug_markers", "maps"], pd.DataFrame())
    page = with_tables(result, **empty).page(View({"lc": ["x"]}))
    assert "no feature is a confident marker" in page.verdict
    assert not {"map", "stand-ins"} & set(page.blocks)
    assert set(page.blocks["network"].data["kind"]) == {"drug"}
    assert len(page.blocks["correlates"].rows)


def test_no_lc(result):
    empty = dict.fromkeys(
        ["lcs", "loadings", "weights", "drug_markers", "maps", "activities"], pd.DataFrame()
    )
    page = with_tables(result, **empty).page()
    assert "no latent characteristic was found" in page.verdict
    assert "Add cell lines" in " ".join(page.notes)
    assert [part.name for part in page.sections] == ["chains"]


def test_one_drug(panel):
    page = theramark.lacrosse(panel, drugs="d0", **SHORT | {"chains": 1}).page()
    assert "ties mutant A to sensitivity to d0" in page.verdict
    assert page.blocks["drug-markers"].rows["label"].tolist() == ["A (mut)"]


def test_an_lc_of_one_chain_in_two_is_not_counted(result):
    page = with_tables(result, lcs=result["lcs"].assign(recurrence=0.5, chains=1)).page()
    assert "No latent characteristic was found" in " ".join(page.notes)
    assert "lcs" not in page.blocks
