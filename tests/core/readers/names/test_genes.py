import pandas as pd
import pytest

from theramark.panel import Layer
from theramark.readers.names.features import PROTEIN_GENES, genes_from_names, with_known_proteins


@pytest.mark.parametrize(
    ("feature", "kind", "genes"),
    [
        ("BRAF (673)", "rna", ("BRAF",)),
        ("H3-3A (3020)", "other", ("H3-3A",)),
        ("BRAF..673.", "rna", ("BRAF",)),
        ("BRAF|673", "rna", ("BRAF",)),
        ("TSPAN6 (ENSG00000000003)", "rna", ("TSPAN6",)),
        ("C12orf5", "rna", ("C12orf5",)),
        ("NKX2-1", "rna", ("NKX2-1",)),
        ("NA", "rna", ("NA",)),
        ("BRAF_V600E", "mutation", ("BRAF",)),
        ("AR_541_542QQ>Q", "mutation", ("AR",)),
        ("AKT_pS473", "protein", ("AKT1", "AKT2", "AKT3")),
        ("AKT1_pS473", "other", ("AKT1",)),
        ("HER2_pY1248_Caution", "protein", ("ERBB2",)),
        ("B-Raf_Caution", "protein", ("BRAF",)),
        ("Bcl-2", "protein", ("BCL2",)),
        ("Fibronectin", "protein", ("FN1",)),
        ("Shc_pY317", "protein", ("SHC1",)),
        ("PAI-1", "protein", ("SERPINE1",)),
        ("Tubulin", "protein", None),
        ("ENSG00000157764.12", "rna", None),
        ("NM_004333", "rna", None),
        ("1007_s_at", "rna", None),
        ("2-Sep", "rna", None),
        ("2-Sep (4735)", "rna", None),
    ],
)
def test_a_feature_is_found_by_gene(feature, kind, genes):
    assert genes_from_names([feature], kind).get(feature) == genes


def test_metabolites_are_not_genes():
    assert genes_from_names(["AMP", "citrate", "adenine"], "other") == {}


def test_the_built_in_proteins_lead_to_approved_symbols_and_hide_none(data):
    approved = set(pd.read_csv(data / "names/hgnc_aliases.csv.gz")["Approved.Symbol"])
    assert {gene for genes in PROTEIN_GENES.values() for gene in genes} <= approved
    assert approved.isdisjoint(PROTEIN_GENES)


def test_a_stored_layer_gets_the_genes_that_were_guessed_wrongly_or_not_at_all():
    stored = {"PAI-1": ("PAI1",), "Akt": ("AKT1",), "JNK2": ("OURS",)}
    layer = Layer(pd.DataFrame(columns=[*stored, "Paxillin", "What"]), "protein", genes=stored)
    renewed = with_known_proteins(layer).genes
    assert renewed == stored | {"PAI-1": ("SERPINE1",), "Paxillin": ("PXN",)}
