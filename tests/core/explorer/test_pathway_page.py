"""A pathway has a page of its own, and is never taken for the gene of its name."""

import pytest

from tests.pathway_data import GENES, SETS, simulated
from theramark import InputError, enrich, gene_associations, read_panel
from theramark.explorer.context import Context
from theramark.explorer.pages import PAGES
from theramark.explorer.search import search
from theramark.pages.page import View


@pytest.fixture(scope="module")
def panel():
    response, levels = simulated()
    pathways = {"own": ("rna", SETS | {"Tiny": GENES[:2]})}
    return read_panel(response, higher_is="sensitive", layers={"rna": levels}, pathways=pathways)


def page(panel, name, **view):
    return PAGES[name](Context(panel), View({key: [value] for key, value in view.items()}))


def test_a_pathways_page_leads_to_its_genes(panel):
    shown = page(panel, "pathway", pathway="EGFR")
    assert "Higher EGFR activity goes with sensitivity to drugA" in shown.verdict
    assert any("the 8 of its 8 genes in rna" in note for note in shown.notes)
    genes = shown.blocks["genes-1"]
    assert set(genes.rows["gene"]) == set(SETS["EGFR"])
    assert genes.rows["r"].min() > 0.5
    assert genes.links[0].endswith(f"gene?gene={genes.rows['gene'].iloc[0]}")
    pair = page(panel, "pair", drug="drugA", layer="own", feature="EGFR")
    assert any("pathway?pathway=EGFR" in link for link in pair.sections[0].links.values())
    overview = page(panel, "overview", show="layer:own")
    assert overview.blocks["unscored"].rows.to_numpy().tolist() == [["Tiny", 2]]


def test_a_pathway_is_no_gene(panel):
    assert set(gene_associations(panel, "EGFR")["layer"]) == {"rna"}
    assert [hit.noun for hit in search(panel, "egfr")] == ["gene", "pathway"]
    with pytest.raises(InputError, match="are pathways"):
        enrich(panel, "own", ["EGFR"], "unread.gmt")
