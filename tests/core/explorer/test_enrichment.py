from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.core.explorer.planted import view
from theramark import read_panel
from theramark.errors import InputError
from theramark.explorer.context import Context
from theramark.explorer.drug import drug_page
from theramark.explorer.enrichment import enrich, enrichment_page
from theramark.panel import Layer, Panel

GENES = [f"G{number}" for number in range(40)]
ANTIBODIES = {
    "Akt": ("AKT1", "AKT2"),
    "Akt, pS473": ("AKT2", "AKT3"),
    "p-G1": ("G1",),
    "never measured": ("G40",),
} | {f"anti-{gene}": (gene,) for gene in GENES}
SETS = {
    "first": [*GENES[:8], "G40", "ABSENT"],
    "last": [gene.lower() for gene in GENES[25:]],
    "akt": ["AKT1", "AKT2", "AKT3", "G20", "G21"],
    "tiny": ["G1", "G2", "ABSENT"],
}
MEMBERS = pd.DataFrame(
    [(name, gene) for name, genes in SETS.items() for gene in genes], columns=["gene_set", "gene"]
)


def antibody_panel():
    values = pd.DataFrame(1.0, ["a", "b"], list(ANTIBODIES)).assign(**{"never measured": np.nan})
    layers = {"rppa": Layer(values, genes=ANTIBODIES), "other": Layer(values.iloc[:, :1])}
    return Panel(pd.DataFrame({"drug": [1.0, 2]}, ["a", "b"]), "sensitive", layers)


PANEL = antibody_panel()


def page(gene_sets=MEMBERS, panel=PANEL, **query):
    return enrichment_page(Context(panel, gene_sets={"Sets": lambda: gene_sets}), view(**query))


@settings(max_examples=10, deadline=None)
@given(st.sets(st.sampled_from(GENES), min_size=1))
def test_enrichment_equals_scipy_against_the_measured_genes(markers):
    table = enrich(PANEL, "rppa", markers, MEMBERS).set_index("gene_set")
    assert table["measured"].to_dict() == {"first": 8, "last": 15, "akt": 3}
    for name, row in table.iterrows():
        both = len(markers & {gene.upper() for gene in SETS[name]})
        outside = len(markers) - both
        counts = [[both, outside], [row["measured"] - both, 41 - row["measured"] - outside]]
        assert row["p_if_independent"] == pytest.approx(stats.fisher_exact(counts, "greater")[1])
    assert (table["p_value"] >= table["p_if_independent"]).all()
    np.testing.assert_allclose(table["q_value"], stats.false_discovery_control(table["p_value"]))


def test_a_gene_counts_once_and_so_do_the_genes_of_one_antibody():
    table = enrich(PANEL, "rppa", ["Akt, pS473", "AKT1", "p-G1", "anti-G1", "G1"], MEMBERS)
    assert table["overlap"].sum() == 2
    assert set(table["genes"]) == {"AKT1/AKT2/AKT3", "G1", ""}


@pytest.mark.parametrize(
    "text",
    [
        "G1\r\nG2\n\nG3 ",
        "g1, g2;g3,",
        '"G1"\t"G2"\t"G3"',
        "G1 G2 G3",
        "p-G1,anti-G2\nG3",
        "g1 x y z g2 w g3",
        "G1 X1 X2 G2\nG3, not G4",
    ],
)
def test_a_list_reads_the_same_however_it_is_typed(text):
    expected = enrich(PANEL, "rppa", ["G1", "G2", "G3"], MEMBERS)
    pd.testing.assert_frame_equal(page(markers=text).blocks["sets"].rows, expected)


def test_the_page_names_the_set_and_what_it_did_not_recognise():
    found = page(markers="G0,G1,G2,G3,G4,G40,no such gene")
    assert found.verdict == "These markers are enriched in 1 of 3 gene sets, most clearly first."
    assert found.notes[0] == 'Not measured in rppa, so left out: "G40", "no such gene".'


def test_the_function_reads_a_gmt_file_and_logs_unknown_names(tmp_path, caplog):
    (tmp_path / "sets.gmt").write_text("mine\t\tG1\tG2\tG3\n")
    assert enrich(PANEL, "rppa", "G1, nope", tmp_path / "sets.gmt")["overlap"].tolist() == [1]
    assert '"nope"' in caplog.text
    with pytest.raises(InputError, match="None of these names"):
        enrich(PANEL, "rppa", ["nope"], MEMBERS)


def test_empty_states_say_what_to_do():
    assert "Paste a list" in page().verdict
    assert "None of these names" in page(markers="nope").verdict
    assert "No set of Sets" in page(MEMBERS.tail(1), markers="G1").verdict
    without = enrichment_page(Context(PANEL), view())
    assert "GMT" in without.verdict
    assert list(without.sections[0].links.values()) == ["/library"]
    with pytest.raises(InputError, match='no layer "rna"'):
        page(layer="rna")


def test_an_antibody_without_a_sure_gene_is_named_with_the_way_out():
    genes = {"Abc1_pS5": ("ABC1",), "G1": ("G1",), "G2": ("G2",), "G3": ("G3",)}
    values = pd.DataFrame(1.0, ["a", "b"], [*genes, "Some protein"])
    panel = Panel(PANEL.response, "sensitive", {"rppa": Layer(values, "protein", genes=genes)})
    found = page(panel=panel, markers="Abc1_pS5\nSome protein\nG1")
    assert found.blocks["names"].rows["gene"].tolist() == [
        "no gene known",
        "ABC1, if that is a gene",
        "G1",
    ]
    assert all("antibody table" in note for note in found.notes[:2])


def members_of(path):
    rows = (line.split("\t") for line in path.read_text().splitlines())
    pairs = [(row[0], gene) for row in rows for gene in row[2:]]
    return pd.DataFrame(pairs, columns=["gene_set", "gene"])


@pytest.fixture(scope="module")
def hallmark(data):
    return members_of(data / "gene_sets/h.all.v7.0.symbols.gmt")


@pytest.fixture(scope="module")
def ccle(data):
    folder = data / "panels/ccle24"
    layers = {name: folder / f"{name}.csv" for name in ("rppa", "mutations", "expression")}
    return read_panel(
        folder / "response.csv",
        higher_is="sensitive",
        layers=layers,
        samples=folder / "samples.csv",
    )


def test_the_background_is_the_layer_that_the_empty_form_showed(ccle, hallmark):
    pasted = page(hallmark, ccle, markers="EGFR ERBB2 ERBB3 GRB7 STARD3 PGAP3 MIEN1")
    for each in (page(hallmark, ccle), pasted, page(hallmark, ccle, markers="KRAS,APC,EGFR")):
        assert each.sections[0].controls[1].selected == ["rppa"]
    assert pasted.notes[-1].startswith("3 genes against the 16")


def test_lapatinibs_top_antibodies_all_lead_to_real_genes(data, ccle, hallmark):
    links = drug_page(Context(ccle), view(drug="Lapatinib")).sections[1].links
    query = parse_qs(urlsplit(links["Gene sets among the top features in rppa"]).query)
    names = page(hallmark, ccle, markers=query["markers"][0], layer="rppa").blocks["names"].rows
    approved = set(pd.read_csv(data / "names/hgnc_aliases.csv.gz")["Approved.Symbol"])
    assert len(names) > 20
    assert (
        set(names["gene"].str.removesuffix(", if that is a gene").str.split("/").explode())
        <= approved
    )


def test_markers_of_noise_are_enriched_at_no_more_than_the_stated_rate(ccle, hallmark):
    values = ccle.layers["expression"].values
    noise = np.random.default_rng(1).exponential(size=(len(values), 30))
    scores = ((values - values.mean()) / values.std()).fillna(0).T @ noise
    sets = hallmark[hallmark["gene"].isin(values.columns)]
    tables = [enrich(ccle, "expression", scores[i].nlargest(100).index, sets) for i in scores]
    assert sum(table["q_value"].min() <= 0.05 for table in tables) <= 1


def test_a_set_that_only_varies_together_is_not_enriched_and_a_loose_one_is():
    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(60, 400))).add_prefix("G").add_prefix("L", axis=0)
    values.iloc[:, :10] += 5 * rng.normal(size=(60, 1))
    panel = Panel(values.iloc[:, :1], "sensitive", {"rna": Layer(values)})
    sets = pd.DataFrame({"gene_set": np.arange(400) // 10, "gene": values.columns}).astype(str)
    table = enrich(panel, "rna", values.columns[:20], sets).set_index("gene_set")
    scores = rng.normal(size=(5000, 60)) @ stats.zscore(values)
    all_listed = (stats.rankdata(-scores, axis=1)[:, :10] <= 20).all(axis=1)
    assert table.loc["0", "p_value"] == pytest.approx(all_listed.mean(), rel=0.5)
    assert table.loc["1", "q_value"] < 0.001
