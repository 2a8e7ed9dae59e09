"""Pathway activity: its numbers, the genes behind them, and what is refused."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.core.assembly.readings import read_text
from tests.pathway_data import GENES, SETS, simulated
from theramark import InputError, Layer, Panel, add_pathways, drug_associations, read_panel
from theramark.errors import AmbiguousFileError

DECOUPLER = Path(__file__).parent / "from_decoupler"
FIVE = ["EGFR", "KRAS", "BRAF", "MYC", "PTEN"]


def scored(levels, sets, genes=(), kind="rna", scale="log", of=None):
    layer = Layer(levels, kind, scale, genes=of or {name: (name,) for name in levels})
    panel = Panel(levels.iloc[:, :1], "sensitive", {"rna": layer})
    return add_pathways(panel, sets, source="rna", genes=genes).layers["pathways"]


def levels_of(features):
    return simulated(12)[1].iloc[:, : len(features)].set_axis(features, axis="columns")


def test_scores_are_those_of_decoupler():
    pathways = {"own": ("rna", DECOUPLER / "weights.csv")}
    layer = read_panel(layers={"rna": DECOUPLER / "levels.csv"}, pathways=pathways).layers["own"]
    expected = pd.read_csv(DECOUPLER / "scores.csv", index_col=0)
    assert list(layer.values) == list(expected)
    np.testing.assert_allclose(layer.values, expected, atol=1e-6)
    assert list(layer.pathways.left_out) == ["Small"]


@pytest.mark.parametrize("seed", range(3))
def test_gaps_are_passed_over_as_in_a_plain_loop(seed):
    rng, levels = np.random.default_rng(seed), simulated(seed=seed)[1]
    levels = levels.mask(rng.random(levels.shape) < rng.uniform(0, 0.7, (40, 1)))
    levels["GENE1"] = levels["GENE1"].head(5)
    sets = {n: dict(zip(genes, rng.normal(size=8), strict=True)) for n, genes in SETS.items()}
    found, centred = scored(levels, sets).values, levels - levels.mean()
    for name, weights in sets.items():
        weights = pd.Series(weights)[levels.count() >= 20]
        for line, own in centred.iterrows():
            had = weights[own.notna()]
            is_enough = had.abs().sum() >= weights.abs().sum() / 2
            expected = (had * own).sum() / had.abs().sum() if is_enough else np.nan
            assert found[name][line] == pytest.approx(expected, nan_ok=True)
    assert 0 < found.isna().mean(axis=None) < 0.5


def test_other_lines_add_only_a_constant():
    levels = simulated()[1]
    apart = scored(levels[:12], SETS).values - scored(levels, SETS).values[:12]
    assert apart.std().max() < 1e-12


def test_a_wild_value_does_not_reach_a_pathway():
    levels = simulated()[1]
    wild, gap = levels.copy(), levels.copy()
    wild.iloc[3, 2], gap.iloc[3, 2] = 9999, np.nan
    pd.testing.assert_frame_equal(scored(wild, SETS).values, scored(gap, SETS).values)


def test_features_share_their_genes_weight_and_an_antibody_counts_once():
    of = {gene: (gene,) for gene in FIVE} | {"EGFR_pY1068": ("EGFR",), "Akt": ("AKT1", "AKT2")}
    sets = {"All": [*FIVE, "AKT1", "AKT2"], "Four": [*FIVE[1:4], "AKT1", "AKT2"]}
    pathways = scored(levels_of(list(of)), sets, kind="protein", of=of).pathways
    assert pathways.sets["All"].weights == dict.fromkeys(of, 1) | {"EGFR": 0.5, "EGFR_pY1068": 0.5}
    assert pathways.left_out == {"Four": 4}


def test_sets_may_name_genes_by_id_former_symbol_or_in_another_case():
    levels = levels_of(["EGFR (1956)", "KRAS", "ERBB2", "MYC", "PTEN", "TP53"])
    table = pd.DataFrame(
        [("KRAS", "", "3845"), ("ERBB2", "NGL", "2064"), ("TP53", "", "7157"), ("P53X", "", "1")],
        columns=["symbol", "prev_symbol", "entrez_id"],
    )
    sets = {"Set": ["1956", "3845", "NGL", "ERBB2", "Myc", "PTEN", "P53X"]}
    panel = read_panel(layers={"rna": levels}, genes=table, pathways={"own": ("rna", sets)})
    weights = panel.layers["own"].pathways.sets["Set"].weights
    assert weights == dict.fromkeys(levels.columns[:5], 1)


def test_an_up_and_a_down_set_are_one_pathway():
    sets = {"RAS_UP": GENES[:4], "RAS_DN": GENES[3:7], "LONE_DN": GENES[8:16]}
    found = scored(simulated()[1], sets).pathways.sets
    assert list(found) == ["LONE_DN", "RAS"]
    assert found["RAS"].weights == dict.fromkeys(GENES[:3], 1) | dict.fromkeys(GENES[4:7], -1)


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight,padj\nA,EGFR,2,0.1\nA,KRAS,-1.5,0.1\nB,MYC,1,0.1\nB,KRAS,0,1\n",
        '"","gene","pathway","weight"\n"1","EGFR","A",2\n"2","KRAS","A",-1.5\n"3","MYC","B",1\n',
        "tf\tconfidence\ttarget\tmor\nA\tA\tEGFR\t2\nA\tB\tKRAS\t-1.5\nB\tA\tMYC\t1\n",
        "pathway;gene;weight\nA;EGFR;2\nA;KRAS;-1,5\nB;MYC;1\n",
        ",A,B\nEGFR,2,0\nKRAS,-1.5,0\nMYC,0,1\n",
        "A\tB\nEGFR\t2\tNA\nKRAS\t-1.5\tNA\nMYC\tNA\t1\n",
        "pathway,EGFR,KRAS,MYC\nA,2,-1.5,\nB,,,1\n",
    ],
)
def test_weights_are_read_long_or_wide(tmp_path, text):
    rows = read_text(tmp_path, "gene_sets", text).table.to_numpy().tolist()
    assert rows == [["A", "EGFR", 2], ["A", "KRAS", -1.5], ["B", "MYC", 1]]


def test_a_full_matrix_is_weights_only_if_the_user_says_so(tmp_path):
    text = "gene,A,B\nEGFR,2,1\nKRAS,-1.5,3\n"
    with pytest.raises(AmbiguousFileError, match="not like gene sets"):
        read_text(tmp_path, "gene_sets", text)
    assert len(read_text(tmp_path, "gene_sets", text, layout="wide").table) == 4
    with pytest.raises(InputError, match='row 3, column "weight": "high" is not a number'):
        read_text(tmp_path, "gene_sets", "pathway,gene,weight\nA,EGFR,1\nA,KRAS,high\n")


@pytest.mark.parametrize(
    ("layer", "why"),
    [
        ({"kind": "mutation", "scale": "binary"}, "holds mutation calls"),
        ({"kind": "copy-number"}, "holds copy numbers"),
        ({"scale": "linear"}, "no logarithms"),
    ],
)
def test_a_source_that_gives_no_activity_is_refused(layer, why):
    with pytest.raises(InputError, match=why):
        scored(levels_of(FIVE), {"Set": FIVE}, **layer)


def test_sets_of_other_names_ask_for_a_gene_table():
    with pytest.raises(InputError, match=r"No gene set has 5 genes.*add a gene table"):
        scored(levels_of(FIVE), {"Set": ["1956", "3845", "673", "4609", "5728"]})


def test_names_that_clash_or_name_nothing_are_refused():
    for pathways, why in [
        ({"rna": ("rna", SETS)}, "both named"),
        ({"own": ("protein", SETS)}, 'none of that name. The layers are: "rna"'),
        ({"own": "sets.gmt"}, "need a layer"),
    ]:
        with pytest.raises(InputError, match=why):
            read_panel(layers={"rna": levels_of(FIVE)}, pathways=pathways)


def test_signatures_that_have_lost_their_signs_are_warned_of(caplog):
    scored(levels_of(FIVE), {"PROGENY_PI3K": FIVE})
    assert "even reversed" in caplog.text


def test_mek_inhibitors_follow_mapk_activity(data):
    folder = data / "panels/ccle24"
    panel = read_panel(
        folder / "response.csv",
        higher_is="sensitive",
        layers={"rna": folder / "expression.csv"},
        pathways={"progeny": ("rna", data / "gene_sets/progeny_top100.gmt")},
    )
    table = drug_associations(replace(panel, layers={"own": panel.layers["progeny"]}), "PD-0325901")
    assert table.loc[table["effect"].idxmax(), "feature"] == "PROGENY_MAPK"
