import pytest

from tests.core.readers.reading import read, remarks
from theramark.errors import InputError

HEAD = (
    '##INFO=<ID=SpliceAI,Number=.,Description="Format: ALLELE|SYMBOL|DS_AG">\n'
    '##INFO=<ID=CSQ,Number=.,Description="From VEP. Format: Allele|Consequence|SYMBOL">\n'
)
MISSENSE = "ANN=T|missense_variant|MODERATE|KRAS"


def read_vcf(folder, cells, info=MISSENSE, *, change="C>T", keys="GT", names="A B C", **options):
    header = f"#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {names}\n"
    record = f"12 5 . {change.replace('>', ' ')} . . {info} {keys} {cells}\n"
    text = HEAD + (header + record).replace(" ", "\t")
    return read(folder, text, "layer", "calls.vcf", min_mutated_lines=1, **options)


def kras(reading):
    return reading.table["KRAS"].fillna(-1).tolist()


def vep(silent, harmful):
    return f"CSQ={silent}|intron_variant|KRAS,{harmful}|frameshift_variant|KRAS"


def annovar(*blocks):
    return "".join(f"Gene.refGene=KRAS\\x3bLYRM5;{block};ALLELE_END;" for block in blocks)


@pytest.mark.parametrize(
    ("change", "info"),
    [
        ("C>CC,CCC", vep("C", "CC")),
        ("TTT>T,TT", vep("-", "T")),
        ("CT>*,C", vep("*", "-")),
        ("CT>CA,CG", "SpliceAI=CA|KRAS|0;" + vep("CA", "CG")),
        ("C>CC,CCC", "ANN=CC|intron_variant|MODIFIER|KRAS,CCC|frameshift_variant|HIGH|KRAS"),
        ("C>A,T", annovar("Func.refGene=intronic", "ExonicFunc.refGene=stopgain")),
        ("C>A,T", annovar(*(f"Func.refGene=splicing;AF_popmax={af}" for af in (0.3, ".")))),
        ("C>A,T", f"gnomAD_AF=0.4,0;{MISSENSE},A|missense_variant|MODERATE|KRAS"),
    ],
)
def test_each_allele_has_its_own_annotation(tmp_path, change, info):
    assert kras(read_vcf(tmp_path, "0/1 0/2 0/0", info, change=change)) == [0, 1, 0]


def test_an_annotation_of_no_known_allele_leaves_the_carriers_unknown(tmp_path):
    info = f"{MISSENSE},G|stop_gained|HIGH|KRAS"
    assert kras(read_vcf(tmp_path, "0/1 0/2 0/0", info, change="C>A,T")) == [-1, 1, 0]


@pytest.mark.parametrize(
    ("keys", "cells", "expected"),
    [
        ("GT:AD", "0/1:20,20 0/1:99,1 0/1:2,2", [1, -1, -1]),
        ("GT:DP:AD", "0/1:40:20 0/1:100:1 0/0:40:0", [1, -1, 0]),
        ("GT:AD:DP", "0/1 0/0:0,0:0 0/0:30,0:30", [1, -1, 0]),
        ("GT:FT", "0/1:PASS 0/1:germline 0/1:LowDP", [1, 0, -1]),
        ("GT", "0/1 ./. ./.", [1, 0, 0]),
        ("GT", "0/1 ./. 0/0", [1, -1, 0]),
    ],
)
def test_a_genotype_is_judged_by_its_own_fields(tmp_path, keys, cells, expected):
    assert kras(read_vcf(tmp_path, cells, keys=keys)) == expected


def test_more_gaps_than_references_are_asked_about(tmp_path):
    cells, names = "0/1 ./. ./. 0/0", "A B C D"
    asked = read_vcf(tmp_path, cells, names=names)
    assert kras(asked) == [1, -1, -1, 0]
    assert "mean wild type here?" in remarks(asked)
    assert kras(read_vcf(tmp_path, cells, names=names, missing_calls="wild-type")) == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("697 5637 A549 MCF7", {"697": 1, "5637": 0, "A549": 0, "MCF7": 0}),
        ("A549_1 A549_2 MCF7_1 MCF7_2", {"A549": 1, "MCF7": 0}),
    ],
)
def test_samples_are_named_as_lines(tmp_path, names, expected):
    assert read_vcf(tmp_path, "0/1 0/0 0/0 0/0", names=names).table["KRAS"].to_dict() == expected


@pytest.mark.parametrize(
    ("cells", "keys", "cause"),
    [("0/0 0/0 0/0", "GT", "no line has an allele"), ("40 40 9", "DP", "does not start with GT")],
)
def test_a_vcf_without_carriers_says_why(tmp_path, cells, keys, cause):
    with pytest.raises(InputError, match=cause):
        read_vcf(tmp_path, cells, keys=keys)
