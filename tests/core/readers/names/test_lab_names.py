"""Names as labs, pipelines and suppliers write them."""

import pandas as pd
import pytest

from tests.core.assembly.readings import read_text
from theramark.assembly.files import read_panel
from theramark.errors import InputError
from theramark.readers.layouts.naming import samples_of_files
from theramark.readers.names.drugs import find_rows
from theramark.readers.names.features import genes_from_names
from theramark.readers.names.lines import Directory
from theramark.readers.names.matching import LineMatcher

LINES = ["A549", "HT29", "MCF7"]


@pytest.mark.parametrize(
    ("line", "row", "status"),
    [
        ("P1_2", "P12", "ambiguous"),
        ("PDO1.1", "pdo-11", "ambiguous"),
        ("CRC-1-1", "CRC-11", "ambiguous"),
        ("MDA-231", "MDAMB231_BREAST", "ambiguous"),
        ("LNCaP", "LNCaP clone FGC", "ambiguous"),
        ("Hep3B", "Hep 3B2.1-7", "ambiguous"),
        ("P1_2", "P-1.2", "matched"),
        ("MV-4-11", "MV411", "matched"),
        ("769-P", "769P", "matched"),
        ("KMS-12-BM", "KMS12BM", "matched"),
        ("QQ1-2", "QQ12_LUNG", "matched"),
    ],
)
def test_a_name_that_may_be_another_lines_is_only_offered(line, row, status):
    for one, other in ((line, row), (row, line)):
        assert LineMatcher([one]).match([other])[0].status == status


def test_a_table_confirms_digits_that_run_together_only_by_listing_both():
    for synonyms, match in ((["P12"], "P12"), ([], None)):
        table = Directory(["P1_2"], {"P1_2": synonyms})
        assert LineMatcher(["P1_2"], [table]).match(["P12"])[0].match == match


@pytest.mark.parametrize(
    "form", ["{}_S{}", "GSM10{1}_{0}", "Sample_{}", "{}_RNA_S{}", "{}_DMSO", "{}...{}"]
)
def test_what_a_pipeline_adds_to_every_label_is_dropped(form):
    assert samples_of_files([form.format(line, at) for at, line in enumerate(LINES)]) == LINES


@pytest.mark.parametrize(
    "labels",
    [
        ["A549_KO", "MCF7_KO"],
        ["A549_S1", "A549_S2"],
        ["A549_DMSO", "MCF7_JQ1"],
        ["P1_S1", "P2_S2"],
        ["786.0", "A549"],
    ],
)
def test_an_affix_that_may_mean_something_stays(labels):
    assert samples_of_files(labels) == labels


def test_ids_that_were_saved_as_decimals_are_whole():
    assert samples_of_files(["905946.0", "683665.0"]) == ["905946", "683665"]


def test_a_sheet_with_several_samples_of_a_line_is_named_as_the_cause():
    samples = [f"S{number}" for number in range(1, 7)]
    with pytest.raises(InputError, match=r'several samples .* "S1".* "S4" to "A549"'):
        read_panel(
            pd.DataFrame({"Erlotinib": [0.1, 0.5, 0.7]}, index=LINES),
            higher_is="resistant",
            layers={"rna": pd.DataFrame({"EGFR": range(6), "KRAS": range(2, 8)}, samples) + 0.5},
            samples=pd.DataFrame({"sample": samples, "cell_line": LINES * 2}),
        )


@pytest.mark.parametrize(
    ("origins", "column"), [(("Human", "Mouse"), "disease"), (("Lung tumour", "other"), "origin")]
)
def test_an_origin_is_the_tissue_only_if_it_names_organs(tmp_path, origins, column):
    text = "cell line,origin,disease\nA549,{},NSCLC\nB16,{},melanoma\n".format(*origins)
    assert read_text(tmp_path, "samples", text).understanding.options.tissue_column == column


@pytest.mark.parametrize(
    ("headings", "cells", "targets"),
    [
        ("target", "EGFR/ERBB2", "EGFR;ERBB2"),
        ("target", '"EGFR, ERBB2, and ERBB4"', "EGFR;ERBB2;ERBB4"),
        ("target", "PI3K and mTOR", "PI3K;mTOR"),
        ("target", "CDK4/6", "CDK4;CDK6"),
        ("target", "\"['EGFR', 'ERBB2']\"", "EGFR;ERBB2"),
        ("target", "BCR/ABL", "BCR/ABL"),
        ("target", "Na+/K+ ATPase", "Na+/K+ ATPase"),
        ("Target 1,Target 2,Target 3", "EGFR,ERBB2,", "EGFR;ERBB2"),
    ],
)
def test_lists_of_targets_are_split(tmp_path, headings, cells, targets):
    table = read_text(tmp_path, "drugs", f"drug,{headings}\nLapatinib,{cells}\n").table
    assert table["targets"].tolist() == [targets]


@pytest.mark.parametrize(
    ("drug", "rows", "found"),
    [
        ("Lapatinib", ["Lapatinib (GW-572016) Ditosylate", "Erlotinib"], True),
        ("Erlotinib", ["Erlotinib HCl (OSI-744)"], True),
        ("QQ123", ["Newinib (QQ-123)"], True),
        ("Lapatinib (GW572016)", ["lapatinib"], True),
        ("Lapatinib", ["Lapatinib", "Lapatinib (GW572016)"], True),
        ("Lapatinib", ["Lapatinib (100 nM)", "Lapatinib (GW572016) + JQ1"], False),
        ("Inhibitor", ["Inhibitor (AB123)", "Inhibitor (AB124)"], False),
        ("Inhibitor (AB123)", ["Inhibitor (AB124)"], False),
    ],
)
def test_a_code_in_brackets_does_not_hide_a_drugs_row(drug, rows, found):
    assert find_rows([drug], dict.fromkeys(rows, ())) == ({drug: rows[0]} if found else {})


@pytest.mark.parametrize(
    ("feature", "kind", "genes"),
    [
        ("p-ERK", "protein", "MAPK1 MAPK3"),
        ("P-ERK1/2", "protein", "MAPK1 MAPK3"),
        ("pAKT (S473)", "protein", "AKT1 AKT2 AKT3"),
        ("phospho-STAT3", "protein", "STAT3"),
        ("p-p53", "protein", "TP53"),
        ("Cleaved PARP", "protein", "PARP1"),
        ("p-Cadherin", "protein", "CDH3"),
        ("PERK", "protein", "PERK"),
        ("KRAS;NRAS", "protein", "KRAS NRAS"),
        ("DDR1 /// MIR4640", "rna", "DDR1 MIR4640"),
        ("HLA.A", "rna", "HLA-A"),
        ("NKX2.1", "rna", "NKX2-1"),
        ("AC000123.1", "rna", ""),
        ("P00533;P01116", "protein", ""),
    ],
)
def test_the_genes_in_a_features_name(feature, kind, genes):
    assert " ".join(genes_from_names([feature], kind).get(feature, ())) == genes
