"""Public files as they were downloaded, against what pandas reads when told their layout."""

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from tests.core.readers.reading import assert_table, read_path, remarks
from theramark.errors import InputError

LAYERS = {
    "ccle/CCLE_RPPA_20181003.csv": ("protein", "log-ratio"),
    "ccle/CCLE_metabolomics_20190502.csv": ("other", "log"),
    "depmap/OmicsExpressionProteinCodingGenesTPMLogp1.csv": ("rna", "log"),
    "depmap/OmicsSomaticMutationsMatrixDamaging.csv": ("mutation", "binary"),
    "depmap/depmap_copynumber_706genes.csv.gz": ("copy-number", "linear"),
    "depmap/depmap_expression_706genes_zscore.csv.gz": ("rna", "z-score"),
    "panels/ccle24/rppa.csv": ("protein", "log-ratio"),
    "panels/ccle24/expression.csv": ("rna", "z-score"),
    "panels/ccle24/mutations.csv": ("mutation", "binary"),
    "panels/ctrp/rppa.csv": ("protein", "log-ratio"),
    "panels/ctrp/expression.csv": ("rna", "z-score"),
    "panels/ctrp/mutations.csv": ("mutation", "binary"),
}


def in_order(table):
    # One block of numbers, since pandas works through a column at a time on what it has parsed.
    table = pd.DataFrame(table.to_numpy(float), table.index, table.columns)
    return table.rename(index=str).sort_index().sort_index(axis="columns")


@pytest.mark.parametrize("name", LAYERS)
def test_layers(data, name):
    reading = read_path(data / name, "layer")
    options = reading.understanding.options
    assert (options.kind, options.scale, options.transform) == (*LAYERS[name], "none")
    expected = in_order(pd.read_csv(data / name, index_col=0).select_dtypes("number"))
    assert_table(reading, expected > 0 if options.scale == "binary" else expected)
    assert not reading.understanding.orientation_guessed


@pytest.mark.parametrize(
    "name",
    [
        "ctrp/CTRP_v20_AUC_vales_by_drug.tsv",
        "panels/ctrp/response.csv",
        "panels/ccle24/response.csv",
    ],
)
def test_responses(data, name):
    reading = read_path(data / name)
    separator = "\t" if name.endswith("tsv") else ","
    assert_table(reading, in_order(pd.read_csv(data / name, index_col=0, sep=separator)))
    assert not reading.understanding.warnings


def test_ccle_protein_changes(data):
    path = data / "ccle/ccle2012_mutation_protein_change.csv.gz"
    cells = pd.read_csv(path, index_col=0, dtype=object)
    codes, calls = pd.factorize(cells.to_numpy().ravel())
    meanings = np.array([*(call != "wt" and not _is_silent(call) for call in calls), np.nan])
    mutant = pd.DataFrame(meanings[codes].reshape(cells.shape), cells.index, cells.columns)
    reading = read_path(path, "layer")
    assert_table(reading, in_order(mutant.loc[:, mutant.mean() <= 0.9]))
    assert "Left out 5 features" in remarks(reading)


def _is_silent(cell):
    return all(c[2:3] == c[-1] and c[3:-1].isdigit() for c in cell.split("///"))


@pytest.mark.parametrize(
    ("column", "higher_is"), [("ActArea", "sensitive"), ("IC50 (uM)", "resistant")]
)
def test_ccle_published_summaries(data, column, higher_is):
    path = data / "ccle/CCLE_NP24.2009_Drug_data_2015.02.24.csv"
    rows = pd.read_csv(path)
    reading = read_path(path, value_column=column)
    expected = rows.pivot(index="CCLE Cell Line Name", columns="Compound", values=column)
    assert_table(reading, in_order(expected if column == "ActArea" else np.log10(expected)))
    assert reading.understanding.higher_is == higher_is
    capped = f"{(rows['IC50 (uM)'] == 8).sum():,} of 11,670"
    assert (capped in remarks(reading)) == (column != "ActArea")


def test_cbioportal_treatment(data):
    path = data / "formats/data_treatment_ic50.txt"
    cells = pd.read_csv(path, sep="\t", index_col=0).iloc[:, 3:].T
    reading = read_path(path)
    assert_table(reading, np.log10(in_order(cells.mask(cells == ">8", "8").astype(float))))
    assert f"Censored: {(cells == '>8').sum().sum()} of" in remarks(reading)


def test_cellminer(data):
    path = data / "formats/Protein__Lysate_Array_log2.xls"
    header, *rows = (
        CalamineWorkbook.from_path(path)
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()[10:]
    )
    cells = pd.DataFrame([row[9:] for row in rows], [row[0] for row in rows], header[9:])
    reading = read_path(path, "layer")
    assert_table(reading, in_order(cells.apply(pd.to_numeric, errors="coerce").T))
    assert reading.genes["MSN_4"] == ("MSN",)


def test_gct_1_3(data):
    path = data / "formats/test_p100.gct"
    cells = pd.read_csv(path, sep="\t", skiprows=[0, 1, *range(3, 22)], index_col=0)
    reading = read_path(path, "layer")
    assert_table(reading, in_order(cells.iloc[:, 11:].T))
    assert reading.genes[cells.index[0]] == ("DYRK1A",)


def test_the_cut_gct(data):
    with pytest.raises(InputError, match=r"18988 rows and 1037 columns.* 7 rows and 246 columns"):
        read_path(data / "formats/CCLE_Expression_Entrez_2012-09-29_toy.gct", "layer")


@pytest.mark.parametrize(
    "name", ["h.all.v7.0.symbols.gmt", "ReactomePathways.gmt", "progeny_top100.gmt"]
)
def test_gene_sets(data, name):
    path = data / "gene_sets" / name
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines()]
    expected = {(row[0].strip(), gene.strip()) for row in rows for gene in row[2:] if gene}
    assert set(read_path(path, "gene_sets").table.itertuples(index=False)) == expected
