"""Genes join through gene tables, and drugs that go by id through drug tables."""

import pandas as pd
import pytest

from tests.core.assembly.readings import matrix, read_file, read_text, reading
from theramark.assembly.assemble import assemble
from theramark.errors import InputError
from theramark.readers.names.features import former_symbols, genes_by_name, match_features

HGNC = """\
hgnc_id\tsymbol\tstatus\talias_symbol\tprev_symbol\tentrez_id\tensembl_gene_id
HGNC:1\tERBB2\tApproved\t"NEU|HER2"\tNGL\t2064\tENSG00000141736
HGNC:2\tNEU1\tApproved\t\tNEU\t4758\tENSG00000204386
HGNC:3\tKMT2D\tApproved\tMLL4\tMLL2\t8085\tENSG00000167548
HGNC:4\tKMT2B\tApproved\t"MLL2|MLL4"\t\t9757\tENSG00000272333
HGNC:5\tMET\tApproved\t\t\t4233\tENSG00000105976
HGNC:6\tSLTM\tApproved\tMET\t\t79811\tENSG00000137776
HGNC:7\tZHX2\tApproved\tRAF\t\t22882\tENSG00000178764
HGNC:8\tGONE\tEntry Withdrawn\t\tOLD\t\t
"""


@pytest.fixture
def hgnc(tmp_path):
    return read_text(tmp_path, "genes", HGNC)


def build(features, tables, kind="rna", drugs=("d",), **rest):
    layer = reading("layer", matrix("A", features), kind=kind)
    response = reading("response", matrix("A", drugs))
    return assemble(
        response=response, higher_is="sensitive", layers={"x": layer}, genes=tables, **rest
    )


def genes_of(features, tables, **rest):
    genes = build(features, tables, **rest).panel.layers["x"].genes
    return [";".join(genes.get(feature, ())) for feature in features]


@pytest.mark.parametrize(
    ("features", "genes"),
    [
        (["ENSG00000141736.14", "ENSG00000105976", "ENSG00000999999"], ["ERBB2", "MET", ""]),
        (["2064", "4233", "79811"], ["ERBB2", "MET", "SLTM"]),
        (["2063", "2064", "2065"], ["", "", ""]),
        (["NGL", "MLL2", "NEU", "OLD"], ["ERBB2", "KMT2D", "NEU1", "OLD"]),
        (["MET", "MET (79811)", "MLL4", "MLL4 (9757)"], ["MET", "MET", "MLL4", "KMT2B"]),
        (["HER2", "ERBB2"], ["HER2", "ERBB2"]),
    ],
)
def test_a_gene_is_joined_only_where_it_is_certain(hgnc, features, genes):
    assert genes_of(features, [hgnc]) == genes


def test_the_notes_count_what_was_joined_and_a_missing_table_is_named(hgnc):
    features = ["ENSG00000141736", "ENSG00000105976", "ENSG00000999999", "MLL2", "MLL4"]
    assembly = build(features, [hgnc])
    notes = " ".join(assembly.notes)
    assert "Of 5 features in x, the gene table joined 2 by id and 1 by a former symbol" in notes
    assert 'several genes, and are left as they are: "MLL4"' in notes
    assert (assembly.need_gene_table, build(features, []).need_gene_table) == ([], ["x"])


@pytest.mark.parametrize("kind", ["rna", "other"])
def test_a_model_finds_its_features_under_other_ids(hgnc, kind):
    ours, theirs = (
        build(features, [hgnc], kind).panel.layers["x"]
        for features in (["ERBB2", "MET"], ["ENSG00000105976.3", "ENSG00000141736.9"])
    )
    shared = match_features(genes_by_name(ours), theirs, kind)
    assert shared == {"ERBB2": "ENSG00000141736.9", "MET": "ENSG00000105976.3"}


def test_targets_follow_their_genes_but_a_family_is_no_alias(hgnc):
    table = reading("drugs", pd.DataFrame({"targets": ["MLL2;RAF;HER2", None]}, ["d", "e"]))
    layer = reading("layer", matrix("A", ["HER2"]), kind="rna")
    parts = {"layers": {"x": layer}, "drugs": [table], "genes": [hgnc]}
    response = reading("response", matrix("A", "de"))
    panel = assemble(response=response, higher_is="sensitive", **parts).panel
    assert panel.targets == {"d": ("KMT2D", "RAF", "ERBB2"), "e": ()}


def test_a_gene_set_may_still_use_the_symbol_that_the_layer_has(hgnc):
    layer = build(["MLL2", "MET", "ENSG00000141736"], [hgnc]).panel.layers["x"]
    assert former_symbols(layer) == {"MLL2": ("MLL2",)}


def test_another_table_is_refused(tmp_path):
    with pytest.raises(InputError, match="is no gene table"):
        read_text(tmp_path, "genes", "drug,targets\nlapatinib,ERBB2\n")


def test_public_tables_of_ids_and_of_aliases_combine(data):
    names = ("ensembl_grch38.csv.gz", "hgnc_aliases.csv.gz")
    tables = [read_file(data / "names" / name, "genes") for name in names]
    features = ["ENSG00000141736.13", "MARCH1", "SEPT2", "C11orf30"]
    assert genes_of(features, tables) == ["ERBB2", "MARCHF1", "SEPT2", "EMSY"]


def test_drugs_that_go_by_id_take_their_names_targets_and_mechanisms():
    columns = {
        "ids": ["BRD:BRD-K1|BRD:BRD-K2", "BRD-K3", "BRD-K4|X", "X"],
        "targets": ["EGFR", "BRAF", "KRAS", None],
        "mechanism": ["EGFR inhibitor", "RAF inhibitor", None, None],
    }
    table = reading("drugs", pd.DataFrame(columns, ["alpha", "beta", "gamma", "delta"]))
    ids = ["BRD-K1", "BRD:BRD-K2", "BRD:BRD-K3", "BRD-K4 (48 h)", "X"]
    rows = [("A", drug, "1", dose, 0.5) for drug in ids for dose in (0.1, 1, 10)]
    doses = pd.DataFrame(rows, columns=["cell_line", "drug", "replicate", "dose", "viability"])
    response = reading("response", doses, layout="doses")
    panel = assemble(response=response, higher_is="sensitive", layers={}, drugs=[table]).panel
    assert panel.targets == {
        "X": (),
        "alpha (BRD-K1)": ("EGFR",),
        "alpha (BRD-K2)": ("EGFR",),
        "beta": ("BRAF",),
        "gamma (48 h)": ("KRAS",),
    }
    assert panel.drugs.loc["beta", "mechanism"] == "RAF inhibitor"
    assert set(panel.doses["drug"]) == set(panel.response)
