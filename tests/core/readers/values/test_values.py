"""Repeats, censoring, mutation calls, dates and scales."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.readers.reading import assert_table, read, remarks
from theramark.errors import AmbiguousFileError, InputError
from theramark.readers.text.numbers import NumberStyle, parse_cells, parse_number

GDSC = """DATASET,NLME_RESULT_ID,NLME_CURVE_ID,COSMIC_ID,CELL_LINE_NAME,SANGER_MODEL_ID,TCGA_DESC,\
DRUG_ID,DRUG_NAME,PUTATIVE_TARGET,PATHWAY_NAME,COMPANY_ID,WEBRELEASE,MIN_CONC,MAX_CONC,LN_IC50,\
AUC,RMSE,Z_SCORE
GDSC2,1,11,901,697,SIDM00001,ALL,1,Alphanib,"A, B",Other,9,Y,0.001,10,-1.5,0.51,0.1,0.4
GDSC2,1,12,902,A549,SIDM00002,LUAD,1,Alphanib,"A, B",Other,9,Y,0.001,10,3.5,0.92,0.1,0.2
GDSC2,1,13,901,697,SIDM00001,ALL,2,Alphanib,"A, B",Other,9,Y,0.002,2,0.25,0.73,0.1,0.1
GDSC2,1,14,902,A549,SIDM00002,LUAD,3,Betanib,C,Other,9,Y,0.001,10,1.25,0.84,0.1,-0.3
"""


def matrix(values):
    lines = [f"ACH-{n:06}" for n in range(len(values))]
    return pd.DataFrame(values, lines, [f"G{n:03}" for n in range(values.shape[1])])


@given(
    st.lists(st.text("0123456789.,-+eE NAinf%", max_size=7), min_size=1, max_size=20),
    st.sampled_from([NumberStyle(), NumberStyle("point"), NumberStyle("comma", False)]),
)
def test_the_fast_parser_equals_the_plain_one(texts, style):
    plain = [parse_number(text.strip(), style) for text in texts]
    values, others = parse_cells(pa.array(texts), style)
    np.testing.assert_array_equal(values, np.array(plain, dtype=float))
    assert list(others) == [at for at, value in enumerate(plain) if value is None]


def test_areas_above_one_are_kept_as_they_are(tmp_path):
    table = read(tmp_path, "cell_line,ctrp,prism\nA549,15.2,1.4\nMCF7,9.1,0.6\n").table
    assert table.loc["A549"].tolist() == [15.2, 1.4]


def test_censored_values_are_counted_and_area_suggested(tmp_path):
    reading = read(tmp_path, "cell_line,a,b\nA549,>8,Inf\nHeLa,> 8,2.5\nMCF7,<0.01,7\n")
    assert reading.table.to_numpy().tolist() == [[8, 7], [8, 2.5], [0.01, 7]]
    (warning,) = reading.understanding.warnings
    assert "4 of 6 values" in warning
    assert "area under the curve" in warning


def test_a_pile_at_the_top_dose_is_counted(tmp_path):
    values = np.random.default_rng(0).lognormal(1.5, 1, (40, 3))
    (warning,) = read(tmp_path, matrix(values.clip(max=8)).to_csv()).understanding.warnings
    assert f"{(values >= 8).sum()} of 120 values" in warning
    assert not read(tmp_path, matrix(values).to_csv()).understanding.warnings
    assert not read(tmp_path, matrix(values.round().clip(max=3)).to_csv()).understanding.warnings


@pytest.mark.parametrize("header", ["cell_line,a", "cell_line,drug,value"])
def test_repeats_are_averaged_whatever_their_order(tmp_path, header):
    drug = "a," if "drug" in header else ""
    rows = [f"A549,{drug}{value}" for value in (0.1, 0.2, 0.3, "NA")]
    results = set()
    for order in list(itertools.permutations(rows))[::3]:
        reading = read(tmp_path, "\n".join([header, *order, f"MCF7,{drug}5"]))
        results.add(reading.table.loc["A549", "a"])
    assert list(results) == [pytest.approx(0.2)]
    assert "averaged" in remarks(reading)


def test_a_gene_that_occurs_twice_is_averaged(tmp_path):
    reading = read(tmp_path, "cell_line,TP53,EGFR,TP53\nA549,1.5,-2,2.5\nMCF7,,1,4\n", "layer")
    assert reading.table.to_dict("list") == {"EGFR": [-2, 1], "TP53": [2, 4]}


def test_replicate_columns_are_one_compound(tmp_path):
    text = "cell_line,Rep 1,Rep 2\nA549,1.5,2.5\nMCF7,3,\n"
    assert read(tmp_path, text, name="XY-1.csv").table.to_dict("list") == {"XY-1": [2, 3]}


def test_measures_of_one_compound_are_not_drugs(tmp_path):
    text = "cell line,IC50 (uM),AUC\nA549,1.5,0.5\nMCF7,3,0.75\n"
    assert read(tmp_path, text, drug_name="X").table.to_dict("list") == {"X": [0.5, 0.75]}
    assert read(tmp_path, text, value_column="IC50 (uM)").understanding.higher_is == "resistant"


def test_several_plausible_value_columns_are_asked_about(tmp_path):
    text = "cell_line,drug,day3,day6\nA549,a,1.5,2.5\nMCF7,a,3.5,4.5\n"
    with pytest.raises(AmbiguousFileError) as refusal:
        read(tmp_path, text)
    assert refusal.value.choices == {"value_column": ["day3", "day6"]}
    assert read(tmp_path, text, value_column="day6").table["a"].tolist() == [2.5, 4.5]


def test_gdsc_keeps_one_drug_name_under_two_ids_apart(tmp_path):
    reading = read(tmp_path, GDSC)
    areas = {"Alphanib (1)": [0.51, 0.92], "Alphanib (2)": [0.73, None], "Betanib": [None, 0.84]}
    assert_table(reading, pd.DataFrame(areas, ["697", "A549"]))
    assert reading.understanding.higher_is == "resistant"
    ic50 = read(tmp_path, GDSC, value_column="LN_IC50")
    assert ic50.table.loc["697", "Alphanib (1)"] == -1.5
    assert "1 of 4 IC50s lie above the top dose" in remarks(ic50)


def test_symbols_turned_into_dates_are_flagged_and_never_merged(tmp_path):
    text = "gene,A549,MCF7\n2-Sep,1.5,2\n1-Mar,3,4\n1-Mar,5,6\nSEPT9,7,8\nMARCH5,1,1\nDEC1,1,2\n"
    reading = read(tmp_path, text, "layer")
    assert list(reading.table.columns) == ["2-Sep", "DEC1", "MARCH5", "SEPT9"]
    assert '"1-Mar", "2-Sep". ' in reading.understanding.warnings[0]
    assert '(a date that may stand for two genes): "1-Mar"' in remarks(reading)


@pytest.mark.parametrize(
    "cells",
    [
        ("0", "1", "2", "0"),
        ("wt", "p.V600E", "p.G12D///p.G13D", "WT"),
        ("WT", "V600E", "G12D,G13D", "p.A61A"),
        ("FALSE", "TRUE", "TRUE", "FALSE"),
        ("", "p.V600E", "Missense_Mutation", ""),
        ("", "1", "1", ""),
    ],
)
def test_mutation_codes_are_calls_and_an_unprofiled_line_is_not_wild_type(tmp_path, cells):
    text = 'cell_line,BRAF,KRAS\nA549,"{}","{}"\nHeLa,NA,NA\nMCF7,"{}","{}"\n'.format(*cells)
    reading = read(tmp_path, text, "layer")
    assert_table(reading, pd.DataFrame({"BRAF": [0, 1], "KRAS": [1, 0]}, ["A549", "MCF7"]))
    options = reading.understanding.options
    assert (options.kind, options.scale, options.transform) == ("mutation", "binary", "none")


def test_a_missing_call_stays_missing_and_any_repeat_counts(tmp_path):
    text = "cell_line,BRAF,KRAS\nA549,wt,NA\nA549,p.V600E,NP\nMCF7,wt,wt\n"
    np.testing.assert_array_equal(read(tmp_path, text, "layer").table, [[1, np.nan], [0, 0]])


def test_an_unknown_word_among_calls_is_refused(tmp_path):
    text = "cell_line,BRAF\nA549,wt\nHeLa,p.V600E\nMCF7,maybe\n"
    with pytest.raises(InputError, match='row 4, column "BRAF": "maybe"'):
        read(tmp_path, text, "layer")


def test_calls_in_nearly_every_line_are_filtered_with_counts(tmp_path):
    calls = np.ones((20, 2), dtype=int)
    calls[0, 0] = calls[:8, 1] = 0
    reading = read(tmp_path, matrix(calls).to_csv(), "layer")
    assert list(reading.table.columns) == ["G001"]
    assert 'Left out 1 feature (mutant in over 90% of lines): "G000"' in remarks(reading)


RNG = np.random.default_rng(1)
COUNTS = RNG.poisson(RNG.lognormal(3, 2.5, 60) * RNG.lognormal(0, 0.5, (30, 60)))
TPM = COUNTS * 0.37
LOG_TPM = np.log2(1 + TPM)
CORRECTED = LOG_TPM + RNG.normal(0, 0.5, LOG_TPM.shape)
Z_SCORES = (CORRECTED - CORRECTED.mean(0)) / CORRECTED.std(0)
LOG_CPM = np.log2(1 + 1e6 * COUNTS / COUNTS.sum(1, keepdims=True))
RATIOS = RNG.lognormal(0, 0.5, (30, 60))
COPIES = RNG.choice([0, 1, 2, 2, 2, 2, 3, 4], (30, 60))
BETAS = RNG.random((30, 60))
SCALES = {
    "counts": (COUNTS, "data.csv", ("rna", "counts", "log2(1+CPM)"), LOG_CPM),
    "TPM": (TPM, "data.csv", ("rna", "linear", "log2(1+x)"), LOG_TPM),
    "log TPM": (LOG_TPM, "data.csv", ("rna", "log", "none"), LOG_TPM),
    "log TPM named TPM": (LOG_TPM, "tpm.csv", ("rna", "log", "none"), LOG_TPM),
    "z-scores": (Z_SCORES, "rna.csv", ("rna", "z-score", "none"), Z_SCORES),
    "batch-corrected": (CORRECTED, "RNAseq_counts.csv", ("rna", "log-ratio", "none"), CORRECTED),
    "linear RPPA": (RATIOS, "rppa.csv", ("protein", "linear", "log2"), np.log2(RATIOS)),
    "log RPPA": (np.log2(RATIOS), "rppa.csv", ("protein", "log-ratio", "none"), np.log2(RATIOS)),
    "copies": (COPIES, "copy_number.csv", ("copy-number", "linear", "none"), COPIES),
    "proportions": (BETAS, "methylation.csv", ("other", "linear", "none"), BETAS),
}


@pytest.mark.parametrize("case", SCALES)
def test_each_scale_gets_its_transform_and_no_second_log(tmp_path, case):
    values, name, settled, expected = SCALES[case]
    reading = read(tmp_path, matrix(values).to_csv(), "layer", name)
    options = reading.understanding.options
    assert (options.kind, options.scale, options.transform) == settled
    assert_table(reading, matrix(expected))


def test_one_mistyped_cell_brings_no_second_log(tmp_path):
    values = LOG_TPM.copy()
    values[0, 0] = 512.3
    assert_table(read(tmp_path, matrix(values).to_csv(), "layer"), matrix(values))


def test_the_users_scale_and_transform_come_first(tmp_path):
    assert_table(read(tmp_path, matrix(TPM).to_csv(), "layer", transform="none"), matrix(TPM))
    reading = read(tmp_path, matrix(LOG_TPM).to_csv(), "layer", scale="linear")
    assert_table(reading, matrix(np.log2(1 + LOG_TPM)))


@pytest.mark.parametrize("options", [{"transform": "log2"}, {"kind": "mutation"}])
def test_a_choice_that_the_values_rule_out_names_one_of_them(tmp_path, options):
    with pytest.raises(InputError, match=r'"TP53" is .* in "MCF7"'):
        read(tmp_path, "cell_line,TP53\nA549,1.5\nMCF7,-2\n", "layer", **options)


def test_genes_come_from_the_files_gene_column(tmp_path):
    text = "probe,Gene Symbol,A549,MCF7\np1,AKT1 /// AKT2,1.5,2\np2,---,3,4\np3,TP53,5,6\n"
    assert read(tmp_path, text, "layer").genes == {"p1": ("AKT1", "AKT2"), "p3": ("TP53",)}
