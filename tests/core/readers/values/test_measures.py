"""What a response's numbers are, and the logarithm on which they are analysed."""

import numpy as np
import pytest

from tests.core.readers.reading import read, remarks
from theramark.errors import InputError

VALUES = [0.25, 4, 1024]


def one_drug(heading, values=VALUES):
    rows = zip(["A549", "HeLa", "MCF7"], values, strict=True)
    return f"line,drug,{heading}\n" + "".join(f"{line},X,{value}\n" for line, value in rows)


@pytest.mark.parametrize(
    ("heading", "label", "higher_is", "is_logged"),
    [
        ("IC50 (nM)", "log10 IC50 (nM)", "resistant", True),
        ("IC50uM", "log10 IC50 (µM)", "resistant", True),
        ("gi50_ug/ml", "log10 GI50 (µg/mL)", "resistant", True),
        ("GR50", "log10 GR50", "resistant", True),
        ("Potency (µM)", "log10 Potency (µM)", None, True),
        ("LN_IC50", "ln IC50", "resistant", False),
        ("LogIC50", "log IC50", "resistant", False),
        ("LogAC50", "log AC50", "resistant", False),
        ("log10(EC50 [M])", "log10 EC50 (M)", "resistant", False),
        ("pIC50", "pIC50", "sensitive", False),
        ("-log10(GI50)", "−log10 GI50", "sensitive", False),
        ("AUC", "AUC", None, False),
        ("AAC", "AAC", "sensitive", False),
        ("IC50 z-score", "z-score", None, False),
        ("log2FC", "log2 fold change", "resistant", False),
    ],
)
def test_a_heading_gives_measure_unit_base_and_direction(
    tmp_path, heading, label, higher_is, is_logged
):
    reading = read(tmp_path, one_drug(heading))
    assert (reading.understanding.measure.label(), reading.understanding.higher_is) == (
        label,
        higher_is,
    )
    assert reading.table["X"].tolist() == pytest.approx(np.log10(VALUES) if is_logged else VALUES)


def test_negative_ic50s_are_logarithms_already(tmp_path):
    reading = read(tmp_path, one_drug("IC50", [-2.5, 0.5, 3]))
    assert reading.table["X"].tolist() == [-2.5, 0.5, 3]
    assert (reading.understanding.measure.log, reading.understanding.questions) == ("log", [])
    with pytest.raises(InputError, match="logarithms already"):
        read(tmp_path, one_drug("ln IC50"), transform="log10")


def test_an_impossible_concentration_is_named_and_changes_no_other(tmp_path):
    reading = read(tmp_path, one_drug("IC50", [-999, 10, 1000]))
    assert reading.table["X"].to_dict() == {"HeLa": 1, "MCF7": 3}
    assert "a concentration cannot be 0 or less): A549, X" in remarks(reading)


@pytest.mark.parametrize(
    "text",
    [
        "line,drug,IC50,unit\nA549,a,10,nM\nMCF7,a,100,nM\nA549,b,1,uM\nMCF7,b,1,nM",
        "line,a (nM),b (nM)\nA549,10,1000\nMCF7,100,1",
        "line,a IC50 (nM),b IC50 (µM)\nA549,10,1\nMCF7,100,0.001",
        "line,a,b\n,nM,µM\nA549,10,1\nMCF7,100,0.001",
        "IC50 values (nM)\nline,a,b\nA549,10,1000\nMCF7,100,1",
    ],
)
def test_concentrations_in_any_units_come_in_one(tmp_path, text):
    reading = read(tmp_path, text)
    assert list(reading.table) == ["a", "b"]
    assert reading.understanding.measure.unit == "nM"
    np.testing.assert_allclose(reading.table, [[1, 3], [2, 0]], atol=1e-12)


def test_a_matrix_that_says_nothing_is_logged_only_if_it_spans_decades(tmp_path):
    wide = "line,a\nA549,0.01\nHeLa,0.1\nK562,1\nMCF7,100"
    assert read(tmp_path, wide).table["a"].tolist() == [-2, -1, 0, 2]
    assert read(tmp_path, wide, transform="none").table["a"].tolist() == [0.01, 0.1, 1, 100]
    narrow = "line,a\nA549,5.5\nHeLa,6\nMCF7,8"
    assert read(tmp_path, narrow, name="ic50.csv").table["a"].tolist() == [5.5, 6, 8]
    told = read(tmp_path, narrow, measure="IC50 (µM)")
    assert told.understanding.measure.label() == "log10 IC50 (µM)"


def test_a_title_that_names_the_assay_gives_no_direction(tmp_path):
    text = "Viability at 72 h\nline,a,b\nA549,0.2,0.4\nMCF7,0.6,0.8"
    assert read(tmp_path, text).understanding.higher_is is None


@pytest.mark.parametrize("potency", ["IC50", "LC50", "CC50"])
def test_under_a_potency_evenly_numbered_columns_are_drugs_and_not_doses(tmp_path, potency):
    rows = "line,10,20,30,40\nA549,95,70,42,11\nMCF7,99,81,35,8\nHeLa,90,64,51,23\n"
    reading = read(tmp_path, f"{potency} (nM)\n{rows}")
    assert list(reading.table.columns) == ["10", "20", "30", "40"]
    assert reading.understanding.measure.label() == f"log10 {potency} (nM)"


@pytest.mark.parametrize("potency", ["IC50", "LC50"])
def test_a_row_with_the_mean_of_a_potency_is_no_cell_line(tmp_path, potency):
    reading = read(tmp_path, f"line,X,Y\nA549,1.5,3\nMCF7,2.5,5\nMean {potency},2,4\n")
    assert list(reading.table.index) == ["A549", "MCF7"]


@pytest.mark.parametrize("drug", ["CC-5013", "GR-5012"])
def test_a_drug_code_that_starts_like_a_potency_has_doses(tmp_path, drug):
    header = ",".join(f"{drug} {dose} µM" for dose in (0.1, 1, 10))
    reading = read(tmp_path, f"line,{header}\nA549,98,60,12\nMCF7,95,41,7\n")
    assert set(reading.table["drug"]) == {drug}
    assert set(reading.table["dose"]) == {0.1, 1, 10}
