"""Layers as pipelines and publishers write them."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.core.readers.reading import CLEAN, assert_table, read, remarks
from theramark.errors import InputError

VCF = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT A549 HeLa MCF7\n"
CSQ = '##INFO=<ID=CSQ,Description="Format: Allele|Consequence|SYMBOL|HGVSp|gnomADe_AF">\n'


def calls(folder, header, *records, **options):
    rows = [VCF, *(f"1 {at} . {record}\n" for at, record in enumerate(records))]
    text = "##fileformat=VCFv4.2\n" + header + "".join(rows).replace(" ", "\t")
    return (
        read(folder, text, "layer", min_mutated_lines=1, **options).table.fillna(-1).to_dict("list")
    )


def test_a_vcf_gives_each_allele_its_own_effect(tmp_path):
    found = calls(
        tmp_path,
        CSQ,
        "A T,G . PASS CSQ=T|missense_variant|BRAF|P1:p.Val600Glu|,G|synonymous_variant|BRAF|| "
        "GT:DP 0/1:9 0|2:9 ./.:0",
        "AT A,ATT . PASS CSQ=-|intron_variant|TP53||,TT|frameshift_variant|TP53|| GT 1/1 0/2 0/0",
        "A T . PASS CSQ=T|missense_variant|KRAS||0.3 GT 0/1 0/1 0/0",
        "A T . LowQual CSQ=T|missense_variant|TP53|| GT 0/0 0/0 0/1",
        mutation_level="protein-change",
    )
    assert found == {"BRAF_V600E": [1, 0, -1], "TP53_chr1:1AT>ATT": [0, 1, 0]}


def test_a_merged_vcf_has_no_reference_genotypes(tmp_path):
    record = "A T . . Func.refGene=splicing;Gene.refGene=RB1;ExonicFunc.refGene=. GT ./. 1/1 ./."
    assert calls(tmp_path, "", record) == {"RB1": [0, 1, 0]}


def test_a_vcf_without_genes_says_how_to_get_them(tmp_path):
    with pytest.raises(InputError, match="SnpEff, VEP or ANNOVAR"):
        calls(tmp_path, "", "A T . PASS DP=9 GT 0/1 0/0 0/0")


@pytest.mark.parametrize(
    "form",
    [
        "/data/run1/{}.sorted.bam",
        "star/{}_Aligned.sortedByCoord.out.bam",
        "out/{}/quant.sf",
        r"D:\raw\20240101_{}.raw",
        "{}_S1_L001_R1_001.fastq.gz",
    ],
)
def test_samples_named_after_files(tmp_path, form):
    lines = ["22Rv1", "A549", "NCI-H1975"]
    text = f"gene,{','.join(map(form.format, lines))}\nEGFR,1.5,2,-3\nTP53,4,5,6\n"
    assert list(read(tmp_path, text, "layer").table.index) == lines


def test_stars_counters_are_left_out_on_either_side(tmp_path):
    table = pd.DataFrame({"N_unmapped": [900, 50], "EGFR": [70, 300]}, ["A549", "MCF7"])
    for form in (table, table.T):
        reading = read(tmp_path, form.to_csv(), "layer")
        assert list(reading.table) == ["EGFR"]
        assert "a counter of reads" in remarks(reading)


def test_prisms_redone_screen_is_preferred_and_others_stay_apart(tmp_path):
    rows = [("B1", "HTS002", 0.9, True), ("B1", "MTS010", 0.5, True), ("B1", "MTS010", 0.1, False)]
    rows += [("B2", "HTS002", 0.7, True), ("B2", "MTS006", 0.6, True)]
    text = "broad_id,depmap_id,screen_id,auc,passed_str_profiling,name\n" + "".join(
        f"{drug},ACH-000001,{screen},{auc},{passed},{drug.lower()}\n"
        for drug, screen, auc, passed in rows
    )
    assert read(tmp_path, text).table.squeeze().to_dict() == {
        "b1": 0.5,
        "b2 (screen_id HTS002)": 0.7,
        "b2 (screen_id MTS006)": 0.6,
    }


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("protein.csv", [0, 2**20, 2**22], [np.nan, 20, 22]),
        ("protein.csv", [0, 20.5, 22], [np.nan, 20.5, 22]),
        ("rna.csv", [0, 63.5, 127.5], np.log2([1, 64.5, 128.5])),
        ("staining.csv", [0, 1, 2], [0, 1, 2]),
        ("mutations.csv", [0, 1, 2], [0, 1, 1]),
    ],
)
def test_what_zero_one_and_two_mean(tmp_path, name, cells, expected):
    table = pd.DataFrame({"EGFR": cells, "KRAS": cells[::-1]}, ["A549", "HeLa", "MCF7"])
    np.testing.assert_allclose(
        read(tmp_path, table.to_csv(), "layer", name).table["EGFR"], expected
    )


def test_small_linear_values_are_told_by_their_spread(tmp_path):
    rng = np.random.default_rng(0)
    values = (rng.uniform(1, 12, 40) * rng.lognormal(0, 0.3, (20, 40))).clip(max=39)
    table = pd.DataFrame(
        values, [f"ACH-{n:06}" for n in range(20)], [f"G{n:02}" for n in range(40)]
    )
    assert_table(read(tmp_path, table.to_csv(), "layer", "rna.csv"), np.log2(1 + table))


def test_na_among_mutations_is_missing_unless_the_user_says_otherwise(tmp_path):
    text = "line,BRAF,KRAS\nA549,NA,p.G12S\nA375,p.V600E,NA\n"
    reading = read(tmp_path, text, "layer")
    np.testing.assert_array_equal(reading.table, [[1, np.nan], [np.nan, 1]])
    assert "Does NA mean wild type" in remarks(reading)
    np.testing.assert_array_equal(
        read(tmp_path, text, "layer", missing_calls="wild-type").table, np.eye(2)
    )
    mixed = read(tmp_path, text.replace("V600E,NA", "V600E,"), "layer")
    np.testing.assert_array_equal(mixed.table, [[1, 0], [np.nan, 1]])


def test_tp53_in_nearly_every_line_and_a_gene_named_age_are_kept(tmp_path):
    table = pd.DataFrame(
        {"AGE": [0, 1] * 12, "TP53": [0] + [1] * 23}, [f"ACH-{n:06}" for n in range(24)]
    )
    assert_table(read(tmp_path, table.to_csv(), "layer"), table)


def zipped(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        for name, text in members.items():
            file.writestr(name, text)
    return archive.getvalue()


def test_a_zip_of_one_table_is_read_like_the_table(tmp_path):
    members = {"a/t.csv": CLEAN, "__MACOSX/a/._t.csv": "x", "README.txt": "Read me"}
    assert_table(read(tmp_path, zipped(members)))
    with pytest.raises(InputError, match=r'"a\.csv", "b\.csv", and must hold one'):
        read(tmp_path, zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "layer")


def test_a_zipped_gmt_with_weights(tmp_path):
    reading = read(tmp_path, zipped({"s.gmt": "set\t\tEGFR,1.0\tTP53,0.5\n"}), "gene_sets")
    assert reading.table["gene"].tolist() == ["EGFR", "TP53"]
