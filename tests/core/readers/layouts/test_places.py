"""Annotation tables and gene sets, and files that are given in the wrong place."""

import io
import zipfile

import pytest

from tests.core.assembly.readings import read_text
from tests.core.readers.reading import CLEAN, assert_table, read
from theramark.errors import AmbiguousFileError, InputError


def tabbed(text):
    return text.replace(",", "\t").replace(" / ", "\n") + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "ONE,na,EGFR,KRAS / TWO,na,MYC,PDC",
        "ONE,TWO / na,na / EGFR,MYC / KRAS,PDC",
        "gs_name,gene_symbol,entrez / ONE,EGFR,1 / ONE,KRAS,2 / TWO,MYC,3 / TWO,PDC,4",
    ],
)
def test_gene_sets_are_read_from_rows_columns_or_pairs(tmp_path, text):
    table = read(tmp_path, tabbed(text), "gene_sets").table
    sets = table.groupby("gene_set")["gene"].agg(list).to_dict()
    assert sets == {"ONE": ["EGFR", "KRAS"], "TWO": ["MYC", "PDC"]}


@pytest.mark.parametrize(
    "text",
    ["x,A549,MCF7 / EGFR,5,70 / KRAS,3,12", "ModelID,lineage,sex / ACH-000001,Lung,Male"],
)
def test_another_table_is_no_gene_sets(tmp_path, text):
    with pytest.raises(InputError, match="looks like a table, and not like gene sets"):
        read(tmp_path, tabbed(text), "gene_sets")


@pytest.mark.parametrize(
    ("more", "cells"), [("gene,mutation", "KRAS,G12D"), ("drug,response", "x,1")]
)
def test_a_table_of_lines_may_describe_each(tmp_path, more, cells):
    text = f"cell_line,tissue,{more}\nA549,lung,{cells}\nMCF7,breast,{cells}\n"
    assert read_text(tmp_path, "samples", text).table["tissue"].tolist() == ["lung", "breast"]


def test_a_platform_names_its_probes_by_id(tmp_path):
    text = tabbed("ID,Gene Symbol,ENTREZ_GENE_ID / 1007_s_at,DDR1,780 / 1053_at,RFC2,5982")
    genes = read_text(tmp_path, "features", text).table["genes"]
    assert genes.to_dict() == {"1007_s_at": "DDR1", "1053_at": "RFC2"}


@pytest.mark.parametrize(("own", "kind"), [("ENSG00000146648", "ensembl"), ("1956", "entrez")])
def test_a_gene_id_is_known_by_its_form(tmp_path, own, kind):
    table = read_text(tmp_path, "genes", f"gene_id,gene_name\n{own},EGFR\n").table
    assert table.to_numpy().tolist() == [["EGFR", own, kind]]


def test_counts_beside_former_symbols_can_be_kept_as_a_layer(tmp_path):
    text = "symbol,prev_symbol,A549,MCF7\nEGFR,ERBB,5,70\nKRAS,KRAS2,30,12\n"
    with pytest.raises(AmbiguousFileError) as asked:
        read(tmp_path, text, "layer")
    answer = asked.value.question.answers[-1]
    assert read(tmp_path, text, "layer", **{answer.option: answer.value}).table.shape == (2, 2)


def test_protein_groups_are_no_response(tmp_path):
    text = tabbed("Protein IDs,Intensity A,Intensity B / P1,500,700 / P2,300,120")
    with pytest.raises(AmbiguousFileError, match="belongs as a layer"):
        read(tmp_path, text)


def test_a_commented_header_may_name_a_line_by_a_number(tmp_path):
    text = "#gene,697,A549\nEGFR,1.5,2.5\nKRAS,3.5,4.5\n"
    assert list(read(tmp_path, text, "layer").table.index) == ["697", "A549"]


def test_a_zip_may_start_its_paths_with_a_dot(tmp_path):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("./data.csv", CLEAN)
        archive.writestr("./.DS_Store", "x")
    assert_table(read(tmp_path, content.getvalue()))
