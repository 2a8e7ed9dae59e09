import pandas as pd
import pytest

from tests.core.assembly.readings import matrix, read_file, read_text, reading
from tests.core.readers.reading import read as read_upload
from tests.core.readers.reading import remarks
from theramark.assembly.assemble import assemble
from theramark.errors import InputError

CALL = {
    "Hugo_Symbol": "BRAF",
    "Tumor_Sample_Barcode": "A",
    "Variant_Classification": "Missense_Mutation",
    "HGVSp_Short": "p.V600E",
    "Chromosome": "7",
    "Start_Position": 100,
    "Reference_Allele": "A",
    "Tumor_Seq_Allele2": "T",
    "t_alt_count": 6,
    "t_ref_count": 24,
    "AFR_AF": 0.01,
    "IMPACT": "",
    "FILTER": "",
    "Hotspot": "",
}
OTHER = {"Hugo_Symbol": "KRAS", "Tumor_Sample_Barcode": "Z", "HGVSp_Short": "p.G12D"}


def read_calls(folder, *calls, **options):
    text = pd.DataFrame([CALL | call for call in calls]).to_csv(sep="\t", index=False)
    options = {"min_mutated_lines": 1} | options
    return read_text(folder, "layer", "#version 2.4\n" + text, name="calls.maf", **options)


def in_line(line, **call):
    return {"Tumor_Sample_Barcode": line, **call}


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ({"Variant_Classification": "Silent"}, "no effect on the protein"),
        ({"Variant_Classification": "3'UTR"}, "no effect on the protein"),
        ({"Variant_Classification": "Intron"}, "no effect on the protein"),
        ({"Variant_Classification": "splice_region_variant&intron_variant"}, "no effect"),
        ({"IMPACT": "LOW", "Variant_Classification": "", "HGVSp_Short": ""}, "no effect"),
        ({"HGVSp_Short": "p.V600=", "Variant_Classification": ""}, "no effect on the protein"),
        ({"HGVSp_Short": "p.Val600Val", "Variant_Classification": ""}, "no effect on the protein"),
        ({"FILTER": "panel_of_normals"}, "rejected by the caller's filter"),
        ({"FILTER": "germline;weak_evidence"}, "rejected by the caller's filter"),
        ({"FILTER": "PASS", "t_alt_count": 0}, "no read of the variant"),
        ({"AFR_AF": 0.011}, "a population frequency over 0.01"),
        ({"AFR_AF": "T:0.2"}, "a population frequency over 0.01"),
        ({"Hugo_Symbol": "HLA-A"}, "an HLA or MUC gene"),
        ({"Hugo_Symbol": "MUC16"}, "an HLA or MUC gene"),
    ],
)
def test_a_filtered_call_is_counted_and_its_line_is_wild_type(tmp_path, call, reason):
    read = read_calls(tmp_path, {}, in_line("B", **call), OTHER)
    assert read.table.to_dict("list") == {"BRAF": [1, 0, 0], "KRAS": [0, 0, 1]}
    assert f"Left out 1 call ({reason}" in remarks(read)


@pytest.mark.parametrize(
    ("call", "options"),
    [
        ({"t_alt_count": 3, "t_ref_count": 3}, {}),
        ({"t_alt_count": 3, "t_ref_count": 60}, {}),
        ({"FILTER": "weak_evidence"}, {}),
        ({"FILTER": "multiallelic"}, {}),
        ({"FILTER": "PASS", "t_alt_count": 0, "t_ref_count": 3}, {}),
        ({"t_ref_count": 23}, {"min_depth": 30}),
    ],
)
def test_a_doubtful_call_is_missing_and_never_wild_type(tmp_path, call, options):
    read = read_calls(tmp_path, {}, in_line("B", **call), OTHER, **options)
    assert read.table["BRAF"].fillna(-1).tolist() == [1, -1, 0]
    assert "counts as not known): row 4" in remarks(read)


@pytest.mark.parametrize(
    "call",
    [
        {"t_alt_count": "", "t_ref_count": "NA", "AFR_AF": "."},
        {"Variant_Classification": "missense_variant&splice_region_variant"},
        {"Variant_Classification": "nonsynonymous SNV"},
        {"t_alt_count": 2, "t_ref_count": 1, "FILTER": "PASS"},
        {"Variant_Classification": "5'Flank", "HGVSp_Short": "", "Hotspot": "True"},
        {"Variant_Classification": "Splice_Site", "HGVSp_Short": "p.T125="},
        {"Variant_Classification": "Splice_Site", "HGVSp_Short": ""},
        {"Variant_Classification": "Splice_Region", "IMPACT": "HIGH"},
        {"IMPACT": "low"},
        {"FILTER": "KEEP"},
        {"FILTER": "Passed", "t_alt_count": 2},
        {"HGVSp_Short": "see text"},
        {"Variant_Classification": "Activates downstream signalling"},
        {"Variant_Classification": "Splice_Site", "HGVSp_Short": "None"},
        {"Hugo_Symbol": "LYRM5;BRAF"},
        {"Hugo_Symbol": "BRAF(NM_1:exon2:c.9+1G>A,NM_2:exon3:c.9+1G>A)"},
    ],
)
def test_a_call_that_no_filter_speaks_against_is_kept(tmp_path, call):
    assert read_calls(tmp_path, call, OTHER).table.loc["A", "BRAF"] == 1


def test_a_filter_can_be_loosened(tmp_path):
    assert read_calls(tmp_path, {"t_ref_count": 1}, OTHER, min_depth=0).table.loc["A", "BRAF"] == 1


@pytest.mark.parametrize(
    ("level", "mutants"),
    [
        ("gene", {"BRAF": [1, 1, 1]}),
        ("protein-change", {"BRAF_V600E": [1, 1, 0], "BRAF_V600K": [0, 0, 1]}),
        ("base", {"BRAF_chr7:100A>T": [1, 0, 0], "BRAF_chr7:101A>T": [0, 1, 1]}),
    ],
)
def test_each_level_has_its_own_features(tmp_path, level, mutants):
    calls = [
        in_line("B", Start_Position=101),
        in_line("C", Start_Position=101, HGVSp_Short="V600K"),
    ]
    read = read_calls(tmp_path, {}, {}, *calls, OTHER, mutation_level=level)
    assert read.table.filter(like="BRAF").drop("Z").to_dict("list") == mutants
    assert {read.genes[feature] for feature in mutants} == {("BRAF",)}


def test_a_call_in_nearly_every_line_does_not_hide_its_gene(tmp_path):
    lines = [f"L{n:02}" for n in range(20)]
    artefact = [in_line(line, Hugo_Symbol="TTN", Start_Position=5) for line in lines[:19]]
    real = [in_line(line, Hugo_Symbol="TTN") for line in lines[17:]]
    rare = [in_line(line, Hugo_Symbol="KRAS") for line in lines[:2]]
    read = read_calls(tmp_path, *artefact, *real, *rare, min_mutated_lines=None)
    assert read.table.to_dict("list") == {"TTN": [0] * 17 + [1] * 3}
    assert "Left out 19 calls (the same change in over 94% of lines)" in remarks(read)
    assert '(mutant in fewer than 3 lines): "KRAS"' in remarks(read)


def test_of_genes_mutated_in_every_line_only_drivers_are_kept(tmp_path):
    lines = [f"L{n:02}" for n in range(20)]
    calls = [in_line(n, Hugo_Symbol="TTN", Start_Position=at) for at, n in enumerate(lines)]
    read = read_calls(tmp_path, *calls, *map(in_line, lines[1:]))
    assert read.table.to_dict("list") == {"BRAF": [0] + [1] * 19}
    assert '(mutant in over 94% of lines): "TTN"' in remarks(read)


def test_a_line_absent_from_a_maf_is_missing_and_not_wild_type(tmp_path):
    layers = {"maf": read_calls(tmp_path, {}, OTHER)}
    response = reading("response", matrix("AMZ"))
    panel = assemble(response=response, higher_is="sensitive", layers=layers).panel
    assert list(panel.lines_in("maf")) == ["A", "Z"]


def test_a_plain_list_of_mutations_may_name_wild_type_lines(tmp_path):
    text = "cell_line,gene,mutation\nA,BRAF,p.V600E\nB,BRAF,wt\n"
    read = read_text(tmp_path, "layer", text, min_mutated_lines=1)
    assert read.table["BRAF"].to_dict() == {"A": 1, "B": 0}
    with pytest.raises(InputError, match="the base level needs the columns Chromosome"):
        read_text(tmp_path, "layer", text, mutation_level="base")


def test_depmap_columns_are_understood(tmp_path):
    text = (
        "ModelID,HugoSymbol,ProteinChange,VepImpact,AF,DP,GnomadeAF\n"
        "A,BRAF,p.V600E,MODERATE,0.5,40,\nB,BRAF,p.V600K,MODERATE,0.1,40,\n"
        "C,BRAF,p.A1V,MODERATE,0.5,40,0.3\n"
    )
    read = read_text(tmp_path, "layer", text, min_mutated_lines=1)
    assert read.table["BRAF"].tolist() == [1, 1, 0]


def test_a_gene_that_excel_made_a_date_is_flagged_and_not_guessed(tmp_path):
    read = read_calls(tmp_path, {"Hugo_Symbol": "2-Sep"}, OTHER)
    assert "2-Sep" in read.understanding.warnings[0]
    assert list(read.table) == ["2-Sep", "KRAS"]
    assert "2-Sep" not in read.genes


def test_nothing_left_says_which_filter_took_it(tmp_path):
    with pytest.raises(InputError, match=r"2 features \(mutant in fewer than 3 lines"):
        read_calls(tmp_path, {}, OTHER, min_mutated_lines=None)


def test_a_bad_read_count_is_named_by_place(tmp_path):
    with pytest.raises(InputError, match='row 4, column "t_alt_count": "many"'):
        read_calls(tmp_path, OTHER, {"t_alt_count": "many"})


def test_the_ccle_maf_equals_a_plain_calculation(data):
    (path,) = (data / "formats").glob("*.maf")
    maf = pd.read_csv(path, sep="\t")
    lines = maf["Tumor_Sample_Barcode"]
    kept = maf[
        maf["Variant_Classification"].str.contains("sense|Frame_|Splice_Site|Stop_Codon")
        & ~maf["Hugo_Symbol"].str.match(r"HLA-|MUC\d")
        & (lines.groupby(maf["Genome_Change"]).transform("nunique") <= 47)
    ]
    mutant = pd.crosstab(kept["Tumor_Sample_Barcode"], kept["Hugo_Symbol"]).clip(upper=1)
    expected = mutant.loc[:, mutant.sum().between(3, 47)].astype(float)
    table = read_file(path, "layer").table
    pd.testing.assert_frame_equal(table, expected, check_names=False)
    assert table.loc["MDAMB231_BREAST", "TP53"] == table.loc["MCF7_BREAST", "PIK3CA"] == 1


@pytest.mark.parametrize(
    ("columns", "mutant", "other", "value"),
    [
        ("mutation", "V600E", "not detected", 0),
        ("mutation", "Val600Glu", "none", 0),
        ("mutation", "V600E", "NP", -1),
        ("mutation,cDNA", "V600E,c.1799T>A", "-,c.9+1G>A", 1),
        ("mutation,cDNA", "V600E,c.1799T>A", "p.?,c.9+900G>A", 0),
        ("mutation,mutated", "V600E,1", "V600E,0", 0),
        ("mutation,mutated", "V600E,1", "V600E,NA", -1),
        ("mutation,GT", "V600E,0/1", "V600E,0|0", 0),
        ("mutation,GT", "V600E,1/1", "V600E,./.", -1),
        ("mutation,genotype", "V600E,KO", "V600E,WT", 1),
        ("mutation,status", "V600E,Somatic", "V600E,LOH", 0),
        ("mutation,status", "V600E,Somatic", "V600E,NA", 1),
        ("mutation,effect", "V600E,positive", "V600K,negative", 1),
        ("Mutation Type", "Missense", "WT", 0),
        ("ref,alt,Variant type,class", "A,T,SNV,missense", "A,G,SNV,synonymous", 0),
        ("mutation,AF", "V600E,0.5", "V600K,0.05", -1),
        ("mutation,AF,gnomADe_AF", "V600E,0.0002,0", "V600K,0.4,0.4", 0),
        ("mutation,AF,AF_popmax", "V600E,.,.", "V600K,0.005,0.02", 0),
    ],
)
def test_a_row_of_a_list_is_what_its_cells_say(tmp_path, columns, mutant, other, value):
    text = f"sample,gene,{columns}\nA,BRAF,{mutant}\nB,BRAF,{other}\n"
    table = read_upload(tmp_path, text, "layer", min_mutated_lines=1).table
    assert table["BRAF"].fillna(-1).to_dict() == {"A": 1, "B": value}


def test_a_blank_is_wild_type_where_each_line_has_a_row_for_each_gene(tmp_path):
    text = "sample,gene,mutation\nA,BRAF,V600E\nA,KRAS,\nB,BRAF,NA\nB,KRAS,G12D\n"
    table = read_upload(tmp_path, text, "layer", min_mutated_lines=1).table
    assert table.fillna(-1).to_dict("list") == {"BRAF": [1, -1], "KRAS": [0, 1]}


def test_a_hotspot_tested_in_every_line_is_not_in_every_line(tmp_path):
    rows = "".join(f"L{n:02},ESR1,Y537S,{int(n < 3)}\n" for n in range(20))
    table = read_upload(tmp_path, "sample,gene,mutation,mutated\n" + rows, "layer").table
    assert table["ESR1"].tolist() == [1] * 3 + [0] * 17


def test_copy_numbers_with_an_effect_are_no_calls(tmp_path):
    text = "sample,gene,copy_number,effect\nA,MYC,2.5,gain\nB,MYC,0.5,deletion\n"
    assert read_upload(tmp_path, text, "layer", transform="none").table["MYC"].tolist() == [
        2.5,
        0.5,
    ]


@pytest.mark.parametrize(
    ("mutant", "wild"),
    [
        ("Y", "N"),
        ("MUT;", ""),
        ("Multi_Hit", "Splice_Region"),
        ("stop_gained", "not detected"),
        ("nonsynonymous SNV", "synonymous SNV"),
        ("Val600Glu", "p.Pro72Pro"),
        ("p.P72P;p.R175H", "p.(=)"),
        ("Silent;Missense_Mutation", "Silent;3'UTR"),
    ],
)
def test_a_matrix_may_word_its_calls(tmp_path, mutant, wild):
    text = f"gene,A549,MCF7\nBRAF,{mutant},{wild}\nKRAS,{wild},{mutant}\n"
    table = read_upload(tmp_path, text, "layer").table
    assert table.to_dict("list") == {"BRAF": [1, 0], "KRAS": [0, 1]}


def test_parquet_may_list_consequences(tmp_path):
    terms = [["intron_variant", "splice_donor_variant"], ["intron_variant"]]
    calls = pd.DataFrame({"sample": ["A", "B"], "gene": "BRAF", "consequence": terms})
    table = read_upload(tmp_path, calls.to_parquet(), "layer", min_mutated_lines=1).table
    assert table["BRAF"].tolist() == [1, 0]


def read_list(folder, rows):
    return read_upload(folder, "Cell line,Gene,Alteration\n" + rows, "layer", min_mutated_lines=1)


@pytest.mark.parametrize(
    ("words", "value"),
    [
        (["wt/wt", "WT*", "wt (exons 2-4)", "none detected", "Reference"], 0),
        (["not done", "pending", "Amplification"], -1),
        (["G12D/wt", "wt (G12D)", "ITD", "exon 19 del", "splice site", "Homozygous deletion"], 1),
    ],
)
def test_words_in_place_of_a_change_are_a_call_only_if_they_name_one(tmp_path, words, value):
    rows = "".join(f"B{at},KRAS,{word}\n" for at, word in enumerate(words))
    read = read_list(tmp_path, "A,KRAS,G12D\n" + rows)
    assert read.table["KRAS"].fillna(-1).tolist() == [1] + [value] * len(words)


@pytest.mark.parametrize(
    "rows",
    [
        "A,KRAS,G12D\n,TP53,R175H\nB,KRAS,G13D\n,TP53,R273H\nC,,\n",
        "A,KRAS,G12D\nC,,\nB,,G13D\nA,TP53,R175H\nB,,R273H\n",
        "A,KRAS,G12D\n,TP53,R175H\nB,KRAS,G13D\n,,Q61H\n,TP53,R273H\nC,,\n",
    ],
)
def test_a_line_or_gene_written_once_holds_for_the_calls_below(tmp_path, rows):
    read = read_list(tmp_path, rows)
    assert read.table.to_dict("list") == {"KRAS": [1, 1, 0], "TP53": [1, 1, 0]}
    assert "empty cells below" in remarks(read)
