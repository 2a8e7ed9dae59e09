"""Made-up files as benches, pipelines and public screens lay them out, with the right values."""

import numpy as np
import pandas as pd
import pytest

from tests.core.readers.reading import remarks
from tests.needs import require
from theramark import read_panel
from theramark.errors import AmbiguousFileError, InputError
from theramark.methods.curves.summaries import summarise_curves
from theramark.readers.read import read_source
from theramark.readers.source import ReadOptions, Source


@pytest.fixture(scope="module")
def cases(data):
    folder = data.parent / "cases"
    require(folder.is_dir(), "There is no folder of cases beside the public data")
    return folder


@pytest.fixture
def read(cases):
    return lambda name, role="response", **options: read_source(
        Source(role, cases / name, name, ReadOptions(**options))
    )


@pytest.fixture(scope="module")
def bench(cases):
    return read_panel(cases / "bench.xlsx")


def test_the_bench_workbook(bench):
    assert bench.response.shape == (42, 1)
    assert bench.response.loc["SK-BR-3", "TM-101"] == pytest.approx(0.599, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("replicates-in-names.xlsx", {}),
        ("lettered-replicates.xlsx", {}),
        ("positive-control.xlsx", {}),
        ("two-spellings.xlsx", {"spellings": "merge"}),
        ("unit-in-second-row.xlsx", {}),
        ("sheet-per-replicate.xlsx", {}),
        ("block-per-line.xlsx", {}),
        ("no-unit.xlsx", {"dose_unit": "nM"}),
    ],
)
def test_each_form_of_it_has_the_same_wells(read, bench, name, options):
    columns = ["cell_line", "dose", "viability"]
    wells, expected = (
        table[columns].sort_values(columns, ignore_index=True)
        for table in (read(name, **options).table, bench.doses)
    )
    pd.testing.assert_frame_equal(wells, expected)


def test_two_spellings_are_asked_about(read):
    with pytest.raises(AmbiguousFileError, match='"MCF-7" and "MCF7"'):
        read("two-spellings.xlsx")
    apart = read("two-spellings.xlsx", spellings="merge", different_lines="MCF7").table
    assert {"MCF7", "MCF-7", "BT-474"} <= set(apart["cell_line"]) - {"BT474"}
    assert apart["cell_line"].nunique() == 43


def test_a_mistyped_well_is_named_and_left_out(read, bench):
    reading = read("mistyped-well.xlsx")
    assert 'row 2, column "1000 nM" (SK-BR-3, 985)' in reading.understanding.questions[0].text
    found, right = (
        summarise_curves(wells.query("cell_line == 'SK-BR-3'"))["ic50"].item()
        for wells in (reading.table, bench.doses)
    )
    assert found == pytest.approx(right, rel=0.02)
    assert read("mistyped-well.xlsx", impossible_wells="keep").table["viability"].max() == 9.85


@pytest.mark.parametrize(
    ("name", "drugs", "line", "value"),
    [
        ("unknown-drug-heading.csv", ["alphatinib", "betatinib"], "A549", 0.2),
        ("ic50-nM.csv", ["Alphatinib"], "MCF7", -1),
        ("blank-drug-names.csv", ["990002", "Alphatinib", "Betatinib"], "MCF7", -1.72),
        ("prism-secondary.csv", ["alphatinib", "betatinib"], "ACH-900001", 0.94),
        ("prism-long.csv", [f"BRD-K9000000{n}-001-01-1" for n in range(4)], "ACH-900002", -0.51),
        ("rounded-auc.csv", ["Alphatinib"], "PC3", 0.99),
    ],
)
def test_summaries(read, name, drugs, line, value):
    reading = read(name)
    assert list(reading.table) == drugs
    assert reading.table.loc[line, drugs[0]] == pytest.approx(value)
    assert not reading.understanding.warnings


@pytest.mark.parametrize(
    ("name", "curves", "ic50"),
    [
        ("mean-sd-n.txt", 2, 0.01),
        ("numbered-doses.csv", 12, 0.1),
        ("drug-name-case.csv", 3, 0.03),
        ("nci60-doses.csv", 8, 0.1),
        ("gdsc-wells.csv", 3, 0.1),
    ],
)
def test_curves(read, name, curves, ic50):
    fits = summarise_curves(read(name).table)
    assert len(fits) == curves
    assert fits.loc["A549", "ic50"].iloc[0] == pytest.approx(ic50, rel=0.01)


def test_a_combination_gives_each_drugs_own_curve(cases):
    both, alone = (
        read_panel(cases / name).response
        for name in ("combination.csv", "combination-first-drug-alone.csv")
    )
    assert list(both) == ["Alphatinib", "Betatinib"]
    assert both["Alphatinib"].equals(alone["Alphatinib"])
    assert both.loc["A549", "Alphatinib"] == pytest.approx(0.053, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("plate-bare.csv", "looks like a plate"),
        ("plate-with-labels.txt", "looks like a plate"),
        ("plate-with-preamble.csv", "looks like a plate"),
        ("../data/plates/endpoint_singleplate.txt", "looks like a plate"),
        ("../data/plates/PE_Envision_luminescence_example01.csv", "looks like a plate"),
        ("../data/plates/MD_SMP_luminescence_endpoint_example03.txt", "looks like a plate"),
    ],
)
def test_what_is_not_analysed_is_recognised(read, name, message):
    with pytest.raises(InputError, match=message):
        read(name)


@pytest.mark.parametrize(
    ("name", "role", "belongs"),
    [
        ("../data/ccle/CCLE_RPPA_20181003.csv", "response", "layer"),
        ("../data/panels/ccle24/mutations.csv", "response", "layer"),
        ("../data/panels/ccle24/response.csv", "layer", "response"),
        ("../data/depmap/Model.csv", "layer", "samples"),
        ("../data/depmap/Model.csv", "response", "samples"),
        ("../data/ccle/CCLE_RPPA_Ab_info_20181226.csv", "layer", "features"),
        ("../data/gene_sets/ReactomePathways.gmt", "layer", "gene_sets"),
        ("../data/names/ensembl_grch38.csv.gz", "samples", "genes"),
        ("prism-compounds.csv", "samples", "drugs"),
        ("calls.vcf", "response", "layer"),
        ("bench.xlsx", "layer", "response"),
    ],
)
def test_a_file_in_the_wrong_place_says_where_it_belongs(read, name, role, belongs):
    with pytest.raises(AmbiguousFileError, match=r"looks like|a screen of drugs") as refusal:
        read(name, role)
    assert [answer.role for answer in refusal.value.question.answers if answer.role] == [belongs]


@pytest.mark.parametrize(
    ("name", "features", "line", "egfr"),
    [
        ("depmap-profiles.csv", ["BRAF (673)", "EGFR (1956)"], "ACH-900001", 2),
        ("depmap-custom.csv", ["BRAF", "EGFR", "KRAS", "TP53"], "ACH-900001", 7.5),
        ("passports-rna.csv", ["BRAF", "EGFR", "KRAS", "TP53"], "SIDM90001", np.log2(268.63)),
        ("protein-groups.txt", ["BRAF", "EGFR", "KRAS", "TP53"], "MCF7", np.log2(330003356)),
        ("protein-zeros.tsv", ["BRAF", "EGFR", "KRAS"], "HEPG2", np.nan),
        ("calls.vcf", ["BRAF", "EGFR", "KRAS", "TP53"], "MCF7", 1),
        ("silent-changes.csv", ["BRAF", "EGFR"], "A549", 1),
        ("failed-filter.maf", ["BRAF", "EGFR"], "MCF7", 0),
        ("annovar.txt", ["BRAF", "EGFR"], "A549", 1),
    ],
)
def test_layers(read, name, features, line, egfr):
    table = read(name, "layer").table
    assert (len(table), list(table)) == (12, features)
    assert table.loc[line, features[1]] == pytest.approx(egfr, nan_ok=True)


def test_counters_are_no_genes_and_no_part_of_the_total(read, cases):
    counts = pd.read_csv(cases / "counter-rows.tsv", sep="\t", index_col=0).iloc[:-2]
    reading = read("counter-rows.tsv", "layer")
    expected = np.log2(1 + 1e6 * counts / counts.sum()).T.sort_index()
    pd.testing.assert_frame_equal(reading.table, expected, check_names=False)
    assert "rows 26 and 27" in remarks(reading)


def test_footnotes_are_no_lines(read):
    assert read("samples-footnotes.csv", "samples").table["tissue"].count() == 12
    assert len(read("samples-footnotes.csv", "samples").table) == 12
