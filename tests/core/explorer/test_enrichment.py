import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.core.explorer.planted import view
from theramark.errors import InputError
from theramark.explorer.context import Context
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
    layers = {"other": Layer(values.iloc[:, :1]), "rppa": Layer(values, genes=ANTIBODIES)}
    return Panel(pd.DataFrame({"drug": [1.0, 2]}, ["a", "b"]), "sensitive", layers)


PANEL = antibody_panel()


def page(gene_sets=MEMBERS, **query):
    return enrichment_page(Context(PANEL, gene_sets={"Sets": lambda: gene_sets}), view(**query))


@given(st.sets(st.sampled_from(GENES), min_size=1))
def test_enrichment_equals_scipy_against_the_measured_genes(markers):
    table = enrich(PANEL, "rppa", markers, MEMBERS).set_index("gene_set")
    assert table["measured"].to_dict() == {"first": 8, "last": 15, "akt": 3}
    for name, row in table.iterrows():
        both = len(markers & {gene.upper() for gene in SETS[name]})
        outside = len(markers) - both
        counts = [[both, outside], [row["measured"] - both, 41 - row["measured"] - outside]]
        assert row["p_value"] == pytest.approx(stats.fisher_exact(counts, "greater").pvalue)
    np.testing.assert_allclose(table["q_value"], stats.false_discovery_control(table["p_value"]))


def test_a_gene_counts_once_and_so_do_the_genes_of_one_antibody():
    table = enrich(PANEL, "rppa", ["Akt, pS473", "AKT1", "p-G1", "anti-G1", "G1"], MEMBERS)
    assert table["overlap"].sum() == 2
    assert set(table["genes"]) == {"AKT1/AKT2/AKT3", "G1", ""}


@pytest.mark.parametrize(
    "text", ["G1\r\nG2\n\nG3 ", "g1, g2;g3,", '"G1"\t"G2"\t"G3"', "G1 G2 G3", "p-G1,anti-G2\nG3"]
)
def test_a_list_reads_the_same_however_it_is_typed(text):
    expected = enrich(PANEL, "rppa", ["G1", "G2", "G3"], MEMBERS)
    pd.testing.assert_frame_equal(page(markers=text).blocks["sets"].rows, expected)


def test_the_page_names_the_set_and_what_it_did_not_recognise():
    found = page(markers="G0,G1,G2,G3,G4,G40,no such gene")
    assert found.verdict == "These markers are enriched in 1 of 3 gene sets, most clearly first."
    assert found.notes[0] == 'Not recognised in rppa, so left out: "G40", "no such gene".'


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
