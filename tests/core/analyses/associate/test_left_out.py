from dataclasses import replace

import numpy as np
import pytest

from tests.core.analyses.associate.panels import layer_of, messy_panel, view
from theramark import associate
from theramark.explorer.context import Context
from theramark.explorer.drug import drug_page
from theramark.explorer.gene import gene_page
from theramark.explorer.group import group_page
from theramark.explorer.pair import pair_page

REASONS = {
    "flat": "The feature is the same in all lines",
    "sparse": "Fewer than 5 lines",
    "single": "Only one line",
    "lineage": "The feature varies only with what is adjusted for",
}


@pytest.fixture(scope="module")
def panel():
    panel = messy_panel(gaps=0)
    values = panel.layers["rna"].values.drop("elsewhere").sort_index()
    values = values.assign(
        flat=2.5,
        sparse=values["G0"].head(4),
        single=1.0 * (np.arange(len(values)) == 0),
        lineage=2.0 * panel.tissues.eq("T1"),
    )
    response = panel.response.assign(inert=1.0)
    return replace(panel, response=response, layers={"rna": layer_of(values, "rna")})


def reasons(page, name):
    return page.blocks["left-out"].rows.set_index(name)["reason"].to_dict()


def test_the_drug_page_and_associate_say_why_a_feature_has_no_test(panel):
    result = associate(panel, progress=False)
    for page_of in (result.page, lambda asked: drug_page(Context(panel), asked)):
        found = reasons(page_of(view(drug="D0")), "feature")
        assert found.keys() == REASONS.keys()
        assert all(found[feature].startswith(words) for feature, words in REASONS.items())
        inert = page_of(view(drug="inert"))
        assert inert.verdict.startswith("No feature")
        assert reasons(inert, "feature")["G0"].startswith("The response is the same")
    untested = result["associations"]["p_beyond_tissue"].isna().sum()
    assert len(result["left_out"]) == untested
    assert result.page(view()).blocks["left-out"].rows["features"].sum() == untested


@pytest.mark.parametrize("feature", REASONS)
def test_the_pair_and_gene_pages_give_the_reason(panel, feature):
    pair = pair_page(Context(panel), view(drug="D0", layer="rna", feature=feature))
    assert REASONS[feature] in " ".join(pair.notes)
    gene = gene_page(Context(panel), view(gene=feature))
    assert any(REASONS[feature] in text for text in [*gene.notes, *reasons(gene, "drug").values()])


def test_the_group_page_names_the_drug_that_it_cannot_test(panel):
    context = Context(panel, groups={"Some": panel.response.index[::4].tolist()})
    assert list(reasons(group_page(context, view(group="Some")), "drug")) == ["inert"]
