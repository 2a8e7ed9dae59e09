import pandas as pd
import pytest

from tests.core.assembly.readings import read_file, read_text
from theramark.errors import AmbiguousFileError, InputError

CLEAN = "cell_line,tissue,age,ER\n697,blood,12,-\nNA,lung,NA,+\n1E4,skin,61.5,\n"


def test_names_stay_as_typed_numbers_become_floats_and_text_stays_text(tmp_path):
    table = read_text(tmp_path, "samples", CLEAN).table
    assert list(table.index) == ["1E4", "697", "NA"]
    assert table["age"].fillna(0).tolist() == [61.5, 12, 0]
    assert table["ER"].fillna("missing").tolist() == ["missing", "-", "+"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Cell Line;Tissue;age;ER\n697;blood;12;-\nNA;lung;#N/A;+\n1E4;skin;61,5;\n", "cp1252"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", " , "), "utf-8-sig"),
        (CLEAN.replace("cell_line", ""), "utf-8"),
        (CLEAN.replace("cell_line,", ""), "utf-8"),
        ("Our lines,,,\n,,,\n" + CLEAN + ",,,\n", "utf-8"),
        (CLEAN + "697,blood,12,-\n", "utf-8"),
        (",cell_line,tissue,age,ER\n0,697,blood,12,-\n1,NA,lung,,+\n2,1E4,skin,61.5,\n", "utf-8"),
        ("Lineage,age,Name,ER\nskin,61.5,1E4,\nblood,12,697,-\nlung,,NA,+\n", "utf-8"),
        ("cell_line,697,NA,1E4\ntissue,blood,lung,skin\nage,12,,61.5\nER,-,+,\n", "utf-8"),
    ],
)
def test_a_resaved_samples_table_reads_the_same(tmp_path, text, encoding):
    clean = read_text(tmp_path, "samples", CLEAN).table
    resaved = read_text(tmp_path, "samples", text, encoding=encoding).table
    pd.testing.assert_frame_equal(resaved, clean)


def test_rows_that_disagree_leave_the_cell_empty_in_any_order(tmp_path):
    rows = ["A,lung,1,x", "A,skin,,X", "B,lung,2,y"]
    for ordered in (rows, rows[::-1]):
        read = read_text(tmp_path, "samples", "\n".join(["line,tissue,age,batch", *ordered]))
        assert read.table.loc["A"].fillna("none").tolist() == ["none", 1, "X"]
        assert 'more than one tissue for "A"' in read.understanding.warnings[0]


def test_unknown_patients_are_not_one_patient(tmp_path):
    table = read_text(tmp_path, "samples", "line,Donor\nA,unknown\nB,n/a\nC,-\nD,007\n").table
    assert table["patient"].dropna().to_dict() == {"D": "007"}


def test_a_sample_column_that_names_nothing_stays_a_covariate(tmp_path):
    text = "line,sample\nA,primary\nB,primary\nC,primary\nD,metastasis\n"
    assert list(read_text(tmp_path, "samples", text).table) == ["sample"]


def test_the_tissue_column_can_be_chosen_or_switched_off(tmp_path):
    text = "line,tissue,group\nA,lung,x\n"
    chosen = read_text(tmp_path, "samples", text, tissue_column="group").table
    assert chosen.loc["A"].to_dict() == {"tissue": "x", "tissue (file)": "lung"}
    assert "tissue" not in read_text(tmp_path, "samples", text, tissue_column="(none)").table
    with pytest.raises(InputError, match=r'no column "organ"\. Choose one of "line"'):
        read_text(tmp_path, "samples", text, tissue_column="organ")


def test_the_options_that_were_understood_read_the_file_the_same_way(tmp_path):
    first = read_text(tmp_path, "samples", CLEAN)
    again = read_text(tmp_path, "samples", CLEAN, **first.understanding.options.model_dump())
    pd.testing.assert_frame_equal(first.table, again.table)


def test_a_drug_on_several_rows_has_all_its_targets(tmp_path):
    text = 'DRUG_ID,DRUG_NAME,TARGET\n1,a,"EGFR, ERBB2"\n2,a,ERBB4;EGFR\n3,NA,\n'
    targets = read_text(tmp_path, "drugs", text).table["targets"]
    assert targets.fillna("").to_dict() == {"NA": "", "a": "EGFR;ERBB2;ERBB4"}


def test_a_features_table_without_genes_asks_for_the_column(tmp_path):
    with pytest.raises(AmbiguousFileError) as error:
        read_text(tmp_path, "features", "antibody,binds\nHER2,ERBB2\n")
    assert error.value.choices == {"gene_column": ["antibody", "binds"]}


ANNOTATIONS = "ccle/Cell_lines_annotations_20181226.txt"
CLINICAL = "formats/cellline_ccle_broad__data_clinical_sample.txt"
PROFILING = "ccle/CCLE_NP24.2009_profiling_2012.02.20.csv"
ANTIBODIES = "ccle/CCLE_RPPA_Ab_info_20181226.csv"


@pytest.mark.parametrize(
    ("file", "role", "rows", "name", "column", "value"),
    [
        ("depmap/Model.csv", "samples", 2132, "ACH-000219", "tissue", "Skin"),
        ("depmap/Model.csv", "samples", 2132, "ACH-000001", "Age", 60),
        (ANNOTATIONS, "samples", 1461, "DMS53_LUNG", "synonyms", "DMS 53|ACH-000698"),
        (CLINICAL, "samples", 1020, "22RV1_PROSTATE", "tissue", "Prostate"),
        ("panels/ccle24/samples.csv", "samples", 420, "22RV1_PROSTATE", "fold", 10),
        ("panels/ctrp/samples.csv", "samples", 719, "2313287_STOMACH", "tissue", "stomach"),
        (PROFILING, "drugs", 24, "Lapatinib", "targets", "EGFR;HER2"),
        (PROFILING, "drugs", 24, "Panobinostat", "targets", "HDAC"),
        ("ctrp/CTRPv2.0._INFORMER_SET.xlsx", "drugs", 545, "ML006", "targets", "S1PR3"),
        ("panels/ccle24/drugs.csv", "drugs", 24, "17-AAG", "targets", "HSP90"),
        ("panels/ctrp/drugs.csv", "drugs", 545, "1S,3R-RSL-3", "targets", "GPX4"),
        (ANTIBODIES, "features", 214, "Akt_pS473", "genes", "AKT1;AKT2;AKT3"),
    ],
)
def test_public_tables_load_unedited(data, file, role, rows, name, column, value):
    table = read_file(data / file, role).table
    assert (len(table), table.loc[name, column]) == (rows, value)


def test_ctrp_column_definitions_open_as_a_table(data):
    table = read_file(data / "ctrp/CTRPv2.0._COLUMNS.xlsx", "drugs").table
    assert "free parameters" in table.loc["fit_num_param", "COLUMN_DESCRIPTION"]
