from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.analyses.associate.panels import frame, layer_of, messy_panel, public_panel, view
from theramark.errors import InputError
from theramark.explorer.context import Context, Named
from theramark.explorer.drug import drug_page
from theramark.explorer.gene import gene_page
from theramark.explorer.pair import pair_page
from theramark.pages.curve_links import Curves, with_curve_links
from theramark.panel import Panel
from theramark.tables import Column, Tables, TableSpec

PAIR = {"drug": "D0", "layer": "rna", "feature": "G0"}


@pytest.fixture(scope="module")
def public(data):
    return {name: public_panel(data, name) for name in ("ccle24", "ctrp")}


@pytest.mark.parametrize(
    ("name", "drug", "layer", "words"),
    [
        ("ccle24", "PLX4720", "", "Mutant BRAF_V600E"),
        ("ccle24", "Lapatinib", "rppa", "Higher HER2_pY1248_Caution protein"),
        ("ccle24", "Lapatinib", "expression", "Higher ERBB2 RNA"),
        ("ctrp", "PLX-4720", "", "Mutant BRAF_V600E"),
        ("ctrp", "ABT-199", "", "Higher Bcl-2 protein"),
    ],
)
def test_known_markers_come_first(public, name, drug, layer, words):
    page = drug_page(Context(public[name]), view(drug=drug, layer=layer))
    assert page.verdict.startswith(f"{words} goes with sensitivity to {drug}, beyond tissue")


def test_mutant_tp53_resists_nutlin(public, data):
    calls = pd.read_csv(data / "ccle/ccle2012_mutation_protein_change.csv.gz", index_col=0)
    layers = {"mutations": layer_of(calls.ne("wt").astype(float).mask(calls.isna()), "mutation")}
    page = drug_page(Context(replace(public["ctrp"], layers=layers)), view(drug="nutlin-3"))
    assert page.verdict.startswith("Mutant TP53 goes with resistance to nutlin-3")


def test_a_pair_is_matched_in_another_panel_of_the_opposite_direction(public):
    others = [(Named("CTRP", "/panels/2"), public["ctrp"])]
    page = gene_page(Context(public["ccle24"], other_panels=lambda: others), view(gene="braf"))
    matches = page.blocks["matches"]
    assert matches.rows["drug"].tolist() == ["PLX4720", "PLX-4720"]
    assert matches.rows["feature"].tolist() == ["BRAF_V600E"] * 2
    assert (matches.rows["low"] > 0.2).all()
    assert matches.links[1].startswith("/panels/2/explore/pair?drug=PLX-4720")
    assert page.sections[1].text.startswith("In CTRP, the association replicates on")


def test_a_box_filters_the_table_and_can_be_cleared():
    context = Context(messy_panel())
    page = drug_page(context, view(drug="D0", box="1,0.5,3,300", method="spearman"))
    assert page.blocks["pairs"].rows["feature"].tolist() == ["G0"]
    assert list(page.blocks["pairs"].links) == [
        "explore/pair?drug=D0&layer=rna&feature=G0&method=spearman"
    ]
    assert "Clear the box" in page.sections[1].links
    for box in ("1,2", "a,b,c,d", "nan,1,0,1"):
        assert len(drug_page(context, view(drug="D0", box=box)).blocks["pairs"].rows) == 6


def test_a_marker_of_tissue_leads_only_the_raw_ranking():
    panel = messy_panel(lines=200)
    shift = 8.0 * panel.tissues.eq("T1")
    values = panel.layers["rna"].values
    layers = {"rna": layer_of(values.assign(G1=values["G1"] + shift))}
    context = Context(replace(panel, response=panel.response.add(shift, axis=0), layers=layers))
    assert drug_page(context, view(drug="D0")).verdict.startswith("Higher G0")
    raw = drug_page(context, view(drug="D0", beyond="raw")).verdict
    assert raw.startswith("Higher G1 goes with sensitivity to D0, before allowing for tissue")


def test_picked_covariates_lead_and_a_mistyped_one_is_named():
    panel = messy_panel()
    context = Context(panel, groups={"first": panel.response.index[:20].tolist()})
    page = drug_page(context, view(drug="D0", adjust="G0", covariate="group:first"))
    assert "beyond tissue, group first and G0 (rna)" in page.verdict
    assert page.verdict.startswith("None of 5 features")
    notes = " ".join(drug_page(context, view(drug="D0", adjust="G9")).notes)
    assert 'no feature "G9"' in notes
    assert "it takes 10 unrelated drugs" in notes


def test_stored_lcs_are_listed_with_their_runs():
    row = {"lc": "2", "layer": "rna", "feature": "G0", "weight": -1.0, "inclusion": 0.9}
    kinds = {k: Column("text" if isinstance(v, str) else "number", k) for k, v in row.items()}
    spec = TableSpec("weights", kinds)
    rows = pd.DataFrame([row, row | {"feature": "G1"}, row | {"layer": "other"}])
    tables = Tables({"weights": spec}, {"weights": [spec.to_arrow(rows)]})
    runs = [(Named("run", "/runs/1"), SimpleNamespace(table_names=["weights"], tables=tables))]
    blocks = gene_page(Context(messy_panel(), results=lambda: runs), view(gene="G0")).blocks
    assert blocks["lcs"].rows["weight"].tolist() == [-1]


def test_a_stored_model_is_listed_with_its_run_and_the_q_of_its_verdict():
    panel = theramark.simulated_panel()
    result = theramark.predict(panel, drugs="Simdrug-C1", model="paper", repeats=1, permutations=39)
    gene = panel.layers["rna"].values.columns[0]
    context = Context(panel, results=lambda: [(Named("run", "/runs/1"), result)])
    listing = gene_page(context, view(gene=gene)).blocks["models"]
    listed = listing.rows.query("layer == 'rna'")
    scores = result["scores"].set_index("layer").loc["rna"]
    assert listed["q"].item() == scores["q_corrected"] > scores["q_beyond_tissue"]
    assert f"/runs/1?drug=Simdrug-C1&tissue=all&layer=rna&feature={gene}#markers" in listing.links
    assert "inclusion" not in listing.columns


def test_the_pair_page_leads_to_lines_curves_and_experiments():
    panel = messy_panel(lines=150)
    curves = {"response": Curves("/runs/7", panel.measure)}
    blocks = with_curve_links(pair_page(Context(panel), view(**PAIR)), curves).blocks
    lines = blocks["lines"].rows
    traces = blocks["scatter"].figure.data
    ids = [line for trace in traces if trace.ids is not None for line in trace.ids]
    assert sorted(ids) == sorted(lines["cell_line"])
    first_curve = blocks["lines"].value_links[0]
    assert first_curve == f"/runs/7?drug=D0&cell_line={lines['cell_line'][0]}#viewer"
    for row in blocks["tissue-tests"].rows.itertuples():
        own = lines[lines["tissue"] == row.tissue]
        assert row.effect == pytest.approx(own["value"].corr(own["observed"]))
    first = blocks["bench"].rows.iloc[0]
    own = lines[lines["tissue"] == first["tissue"]]
    assert (first["experiment"], first["expected"]) == ("Lower it (knock-down)", "more resistant")
    assert (first[["value", "observed"]] > own[["value", "observed"]].quantile(0.8)).all()


@pytest.mark.parametrize(
    ("outliers", "flag"), [(1, "One line carries"), (2, "Two lines carry"), (8, "")]
)
def test_a_pair_that_a_few_lines_carry_is_flagged(outliers, flag):
    values = np.random.default_rng(3).normal(size=(60, 2))
    values[:outliers] += 12
    layers = {"rna": layer_of(frame(values[:, 1:], "G"))}
    page = pair_page(Context(Panel(frame(values[:, :1], "D"), "sensitive", layers)), view(**PAIR))
    assert flag in page.opening_notes[0]
    assert ("L0000" in page.opening_notes[0]) == bool(flag)


@pytest.mark.parametrize("lines", [1, 4, 5, 7, 12])
def test_tiny_panels_get_an_answer(lines):
    context = Context(messy_panel(lines=lines, gaps=0.1))
    for feature in ("G0", "G5"):
        assert feature in pair_page(context, view(**PAIR | {"feature": feature})).verdict
        assert feature in gene_page(context, view(gene=feature)).verdict
    assert "D0" in drug_page(context, view(drug="D0")).verdict


@pytest.mark.parametrize("page", [drug_page, gene_page, pair_page])
@pytest.mark.parametrize("name", ["", "nothing"])
def test_a_missing_or_unknown_name_is_refused(page, name):
    with pytest.raises(InputError, match=name or "is named"):
        page(Context(messy_panel()), view(drug=name, gene=name))
