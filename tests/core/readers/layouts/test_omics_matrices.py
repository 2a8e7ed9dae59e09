"""Which of an omics matrix's rows and columns are samples, features, or neither."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.core.readers.reading import assert_table, read, read_path, remarks
from theramark.errors import AmbiguousFileError, InputError
from theramark.readers.read import read_source
from theramark.readers.source import Source

LINES = ["A375", "A549", "HCT116", "HT29", "K562", "MCF7"]
GENES = ["AKT1", "ATM", "AXL", "BRAF", "CDK4", "EGFR", "KRAS", "MYC", "PTEN", "RB1", "TP53", "VIM"]
# Genes by lines, as most files have them.
LOGS = pd.DataFrame(np.random.default_rng(0).uniform(4, 11, (12, 6)).round(2), GENES, LINES)
LINEAR, COUNTS = (2**LOGS).round(1), (2**LOGS).round().astype(int)


def layer(folder, *parts, name="data.csv", label="gene", **options):
    """The parts stand side by side. A dict gives further columns."""
    table = pd.concat([pd.DataFrame(part, GENES) for part in parts], axis=1)
    return read(
        folder, table.to_csv(index=bool(label), index_label=label), "layer", name, **options
    )


def headed(table, form):
    return table.rename(columns=form.format)


def lines_of(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "others",
    [
        {"baseMean": 7.5, "log2FoldChange": -0.5, "lfcSE": 0.2, "stat": 1.1, "padj": 0.05},
        {"# Peptides": 5, "Score": 99.5, "Coverage [%]": 30, "MW": 50.5, "start": 100},
        {"m/z": 180.06, "RT": 5.2},
        {"A549.Detection Pval": 0.01},
        {"anything": range(900, 912)},
    ],
)
def test_numbers_about_the_features_are_no_lines(tmp_path, others):
    reading = layer(tmp_path, LOGS[LINES[:3]], others, LOGS[LINES[3:]])
    assert_table(reading, LOGS.T)
    assert all(name in remarks(reading) for name in others)


def test_numbers_about_the_samples_do_not_set_the_scale(tmp_path):
    table = LOGS.T.assign(library_size=9_000_000, yield_ng=range(500, 506))
    table.insert(0, "Order", range(1, 7))
    reading = read(tmp_path, table.to_csv(index_label="cell_line"), "layer")
    assert_table(reading, table.drop(columns=["Order", "library_size"]))
    assert "no guide to their scale" in remarks(reading)


def test_mutations_beside_their_burden(tmp_path):
    calls = (LOGS.T > 8).astype(int)
    reading = read(tmp_path, calls.assign(TMB=np.linspace(1.5, 80, 6)).to_csv(), "layer")
    assert_table(reading, calls)
    assert reading.understanding.options.kind == "mutation"


@pytest.mark.parametrize(
    "headings",
    [["Length", "TPM", "NumReads"], ["unstranded", "fpkm_unstranded", "fpkm_uq_unstranded"]],
)
def test_one_samples_file_is_refused(tmp_path, headings):
    with pytest.raises(InputError, match="join the samples"):
        layer(tmp_path, LINEAR.iloc[:, :3].set_axis(headings, axis=1))


@pytest.mark.parametrize(
    "form", ["FPKM.{}", "{}_TPM", "{} (RPKM)", "kallisto/{}/abundance.h5", "/raw/{}.raw.dia"]
)
def test_samples_go_by_their_own_names(tmp_path, form):
    assert_table(layer(tmp_path, headed(LINEAR, form), name="rna.csv"), np.log2(1 + LINEAR).T)


def test_a_sample_sheets_numbers_go_unless_they_tell_samples_apart(tmp_path):
    numbered = LOGS.set_axis([f"{line}_S{at}.bam" for at, line in enumerate(LINES)], axis=1)
    assert_table(layer(tmp_path, numbered), LOGS.T)
    numbered.columns = [f"tumour_S{at}.bam" for at in range(6)]
    assert len(layer(tmp_path, numbered).table) == 6


def test_one_of_each_samples_quantities_is_read(tmp_path):
    parts = headed(COUNTS, "{}_count"), headed(LINEAR, "{}_TPM")
    assert_table(layer(tmp_path, *parts), np.log2(1 + LINEAR).T)
    reading = layer(tmp_path, *parts, measure="counts")
    assert_table(reading, np.log2(1 + COUNTS).T)


def test_samples_and_genes_that_are_named_like_annotations(tmp_path):
    assert len(layer(tmp_path, headed(COUNTS, "{}_low_dose")).table) == 6
    counts = COUNTS.rename({"AKT1": "AGE", "VIM": "PDC"}).T
    reading = read(tmp_path, counts.to_csv(index_label="cell_line"), "layer")
    assert_table(reading, np.log2(1 + counts).sort_index(axis=1))
    assert not reading.synonyms
    assert "AGE" not in read(tmp_path, counts.assign(AGE=range(50, 56)).to_csv(), "layer").table
    assert len(layer(tmp_path, COUNTS.set_axis(list("EFGHIJ"), axis=1)).table) == 6
    counted = "name,CD4 count,CD8 count,size\nOC1,4,5,0.3\nOC2,5,6,0.4\n"
    assert list(read(tmp_path, counted, "layer").table) == ["CD4 count", "CD8 count", "size"]


@pytest.mark.parametrize(
    ("sites", "first"),
    [
        ({"Antibody": [f"Ab{at:02}" for at in range(12)]}, "Ab00"),
        ({"Residue": "S", "Position": range(100, 112)}, "AKT1 (Position 100)"),
        ({"Site_ID": [f"S{at}" for at in range(100, 112)]}, "AKT1 (Site_ID S100)"),
    ],
)
def test_sites_of_one_gene_stay_apart(tmp_path, sites, first):
    reading = layer(tmp_path, {"Gene": np.repeat(GENES[:6], 2)} | sites, LOGS, label=None)
    np.testing.assert_allclose(reading.table, LOGS.T)
    assert reading.genes[first] == ("AKT1",)


def test_a_gene_without_a_symbol_goes_by_its_id(tmp_path):
    ids = [f"ENSG{at:011}" for at in range(12)]
    reading = layer(
        tmp_path, {"symbol": ["NA", "NA", *GENES[2:]], "gene_id": ids}, LOGS, label=None
    )
    np.testing.assert_allclose(reading.table[ids[:2]], LOGS.T[GENES[:2]])


@pytest.mark.parametrize(
    "parts",
    [
        (
            {"Gene names": GENES, "Positions within proteins": 12, "Intensity": 1e9},
            headed(LINEAR / 2, "Intensity {}___1"),
            headed(LINEAR, "Intensity {}"),
        ),
        ({"protein_ids": "P1", "gene_names": GENES}, headed(LINEAR, "lfq_intensity_{}")),
        (
            {"Accession": "P1", "Gene Symbol": GENES, "# PSMs": 7},
            headed(LINEAR / 2, "Abundance: F1: 126, Sample, {}"),
            headed(LINEAR, "Abundances (Normalized): F1: 126, Sample, {}"),
        ),
        ({"Index": GENES, "ProteinID": "P1", "MaxPepProb": 1, "ReferenceIntensity": 9.5}, LINEAR),
    ],
)
def test_proteomics_pipelines(tmp_path, parts):
    assert_table(layer(tmp_path, *parts, label=None), np.log2(LINEAR).T)


def test_dianns_report_of_precursors(tmp_path):
    rows = [
        (line, f"P{at}", gene, peptide, LINEAR[line][gene])
        for line in LINES
        for at, gene in enumerate(GENES)
        for peptide in ("AAK", "LLR")
    ]
    text = lines_of(("Run", "Protein.Group", "Genes", "Precursor.Id", "PG.MaxLFQ"), *rows)
    assert_table(read(tmp_path, text, "layer"), np.log2(LINEAR).T)


@pytest.mark.parametrize("gap", [0, "Filtered"])
def test_undetected_proteins_are_missing(tmp_path, gap):
    table = LOGS.astype(object).mask(LOGS < 5, gap)
    assert_table(layer(tmp_path, table, name="protein_log10.csv"), LOGS.mask(LOGS < 5).T)


@pytest.mark.parametrize(
    ("name", "kind", "scale"),
    [
        ("CRISPR_lines_RNAseq.csv", "rna", "log"),
        ("RNAseq_CNV.csv", "copy-number", "linear"),
        ("CCLE_gene_cn.csv", "copy-number", "log"),
    ],
)
def test_what_a_files_name_says_also_in_a_zip(tmp_path, name, kind, scale):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr(name, LOGS.to_csv())
    for content, called in ((LOGS.to_csv(), name), (archive.getvalue(), "download.zip")):
        options = read(tmp_path, content, "layer", called).understanding.options
        assert (options.kind, options.scale) == (kind, scale)


def test_a_few_small_abundances_are_asked_about(tmp_path):
    assert "Which are they" in remarks(read(tmp_path, LOGS[:4].to_csv(), "layer", "fpkm.csv"))


def test_a_geo_series_matrix(tmp_path):
    rows = [["!Series_title", '"A panel"'], [], ["!Sample_title", *map('"{}"'.format, LINES)]]
    rows += [["!Sample_type", *["RNA"] * 6], ["!series_matrix_table_begin"]]
    rows += [['"ID_REF"', *(f'"GSM{at}"' for at in range(6))], *LOGS.itertuples()]
    text = lines_of(*rows, ["!series_matrix_table_end"]).replace(",", "\t")
    assert_table(read(tmp_path, text, "layer"), LOGS.T)


@pytest.mark.parametrize(
    "header",
    [
        [["uniprot_id", "", *range(12)], ["symbol", "", *GENES], ["model_id", "model_name"]],
        [["", "Antibody Name", *GENES], ["", "Gene Name", *"ABCDEFGHIJKL"], ["Order", "Sample"]],
    ],
)
def test_proteins_named_in_several_rows(tmp_path, header):
    *upper, last = header
    body = [(at, *row) for at, row in enumerate(LOGS.T.itertuples())]
    assert_table(read(tmp_path, lines_of(*upper, last + [""] * 12, *body), "layer"), LOGS.T)


def test_rows_that_describe_the_samples(tmp_path):
    def text(*described):
        body = [(gene, *row, *(row + 1)) for gene, row in LOGS.iterrows()]
        return lines_of(["gene", *LINES * 2], described, *body)

    timed = read(tmp_path, text("Time", *[0] * 6, *[24] * 6), "layer").table
    np.testing.assert_allclose(timed["MYC (Time 24)"], LOGS.loc["MYC"] + 1)
    assert_table(read(tmp_path, text("batch", *[1] * 6, *[2] * 6), "layer"), LOGS.T + 0.5)
    grouped = text("Group", *["DMSO"] * 6, *["drug"] * 6)
    with pytest.raises(AmbiguousFileError, match='"Group"'):
        read(tmp_path, grouped, "layer")
    assert read(tmp_path, grouped, "layer", condition_columns="Group").table.shape == (6, 24)


def test_anndata_follows_the_rules_of_tables(tmp_path):
    import anndata

    values = pd.concat([LOGS.T, LOGS.T + 1]).assign(__no_feature=900.0)
    described = {"cell_line": LINES * 2, "treatment": ["DMSO"] * 6 + ["drug"] * 6}
    obs = pd.DataFrame(described, pd.Index(list("abcdefghijkl"), dtype=object), dtype=object)
    var = pd.DataFrame(index=values.columns.astype(object))
    with anndata.settings.override(allow_write_nullable_strings=True):
        anndata.AnnData(values.to_numpy(), obs, var).write_h5ad(tmp_path / "a.h5ad")
    table = read_path(tmp_path / "a.h5ad", "layer").table
    assert table.shape == (6, 24)
    assert table["MYC (drug)"].to_dict() == (LOGS.loc["MYC"] + 1).to_dict()


@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_footnote_with_commas(tmp_path, gap):
    text = f"{LOGS.to_csv()}{gap}Values are log2 TPM, see Methods, n = 3\n"
    assert_table(read(tmp_path, text, "layer"), LOGS.T)


def test_ic50s_as_papers_print_them(tmp_path):
    text = "line,JQ1,Nutlin\n,IC50 (µM),IC50 (µM)\nA549,~ 10,N.T.\nMCF7,100*,1\n"
    reading = read(tmp_path, text)
    np.testing.assert_allclose(reading.table, [[1, np.nan], [2, 0]])
    assert "read without it" in remarks(reading)
    spread = read(tmp_path, "line,JQ1,±,Nutlin,±\nA549,0.5,0.1,0.7,0.1\nMCF7,0.6,0.1,0.8,0.2\n")
    assert spread.table.to_dict("list") == {"JQ1": [0.5, 0.6], "Nutlin": [0.7, 0.8]}


@pytest.mark.parametrize(
    ("label", "name", "kind"),
    [
        ("rna", "CRISPR_clones_counts.csv", "rna"),
        ("protein", "expression_matrix.csv", "protein"),
        ("expression", "rppa.csv", "protein"),
    ],
)
def test_the_name_of_a_layer_tells_its_kind_before_its_file_does(tmp_path, label, name, kind):
    COUNTS.to_csv(path := tmp_path / name, index_label="gene")
    assert read_source(Source("layer", path, name, label=label)).understanding.options.kind == kind


@pytest.mark.parametrize(
    "headings", [("logFC", "t", "B"), ("gene_len", "n_exons", "N: Score"), ("FDR", "F", "LR")]
)
def test_statistics_of_genes_are_no_lines(tmp_path, headings):
    others = dict.fromkeys(headings, np.linspace(-5, 90, 12))
    assert_table(layer(tmp_path, LOGS, others), LOGS.T)


def test_one_unknown_column_does_not_bring_on_a_second_logarithm(tmp_path):
    reading = layer(tmp_path, LOGS, {"Wald": np.linspace(1, 90, 12)})
    assert reading.table.loc[LINES].to_numpy().tolist() == LOGS.T.to_numpy().tolist()
    assert 'no guide to their scale: "Wald"' in remarks(reading)


def test_more_counters_and_control_probes_are_no_genes(tmp_path):
    others = pd.DataFrame(9999, ["X__no_feature", "Unassigned_Ambiguity", "*", "POS_A"], LINES)
    table = pd.concat([COUNTS, others])
    table.insert(0, "Code Class", ["Endogenous"] * 15 + ["Positive"])
    assert list(read(tmp_path, table.to_csv(index_label="gene"), "layer").table) == GENES


def test_levels_of_either_sign_are_not_asked_about(tmp_path):
    assert not layer(tmp_path, COUNTS % 5 - 2).understanding.questions


def test_a_matrix_of_unknown_words_is_refused_by_its_word(tmp_path):
    with pytest.raises(InputError, match='such as "AMP"'):
        layer(tmp_path, dict.fromkeys(LINES, "AMP"))
