"""`choose_lines` on a simulated screen whose lines have real names."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import theramark
from theramark import InputError, Layer, Panel
from theramark.methods.association.scan import scan
from theramark.methods.line_choice import power as simulation
from theramark_cli.main import main

NAMED = ["A375_SKIN", "MDAMB231_BREAST", "TT_THYROID", "TT_OESOPHAGUS", "U87MG_BRAIN", "HELA"]
LINES = pd.Index([*NAMED, *(f"SIM{number:03}" for number in range(114))], name="cell_line")
TISSUES = np.array(["skin", "lung", "bone"])[np.arange(120) % 3]
# The lines fall into four groups by their responses, across the tissues.
GROUPS = pd.Series(np.arange(120) % 4, LINES)
QUIET = {"jobs": 1, "progress": False}


@cache
def screen():
    rng = np.random.default_rng(0)
    response = rng.normal(size=(4, 60))[GROUPS] + rng.normal(0, 0.5, (120, 60))
    rna = pd.DataFrame(rng.normal(size=(120, 30)), LINES).add_prefix("G")
    rna = rna.rename(columns={"G0": "EGFR", "G1": "BRAF"})
    rna["EGFR"] += 5 * (TISSUES == "lung")
    rna.loc["HELA", "EGFR"] = np.nan
    # Most skin lines carry BRAF, few lung lines, and no bone line. KRAS is lung itself.
    share = pd.Series(TISSUES).map({"skin": 0.8, "lung": 0.2, "bone": 0}).to_numpy()
    calls = pd.DataFrame({"BRAF": rng.random(120) < share, "KRAS": TISSUES == "lung"}, LINES)
    knockouts = pd.DataFrame({"MDM2 (4193)": rng.normal(size=120)}, LINES)
    layers = {
        "rna": Layer(rna, "rna"),
        "mutations": Layer(1.0 * calls, "mutation", "binary"),
        "crispr": Layer(knockouts, "dependency", higher_is="resistant"),
    }
    samples = pd.DataFrame(
        {"tissue": TISSUES, "patient": np.arange(120) // 6 * 3 + np.arange(120) % 3}, LINES
    )
    samples["patient"] = samples["patient"].astype("str")
    samples.loc["HELA", "synonyms"] = "ACH-001086"
    response = pd.DataFrame(response, LINES).add_prefix("drug")
    return Panel(response, "resistant", layers, samples, simulated=True)


@pytest.fixture(autouse=True)
def few_screens(monkeypatch):
    monkeypatch.setattr(simulation, "SCREENS", 20)


def choose(panel=None, **options):
    return theramark.choose_lines(panel or screen(), **options, **QUIET)


def patients_of(result):
    return screen().patients[result["chosen"]["cell_line"]]


def test_the_first_lines_are_one_of_each_group_whatever_the_order_of_the_files():
    result = choose(count=12)
    lines = result["chosen"]["cell_line"].tolist()
    assert sorted(GROUPS[lines[:4]]) == [0, 1, 2, 3]
    assert patients_of(result).is_unique
    turned = replace(screen(), response=-screen().response.iloc[::-1, ::-1], higher_is="sensitive")
    assert choose(turned, count=6, seed=1)["chosen"]["cell_line"].tolist() == lines[:6]
    assert "12 lines of 3 tissues to span the variation in the responses to 60" in result.verdict
    assert list(result.page().blocks)[:4] == ["chosen", "map", "power-by-effect", "power-by-lines"]


def test_every_name_is_found_in_the_labs_spelling_or_listed_with_its_reason():
    pasted = 'A-375, mda-mb-231\r\n"ach-001086";TT\tU87_BRAIN \n\nML-1 [Human, thyroid],a375'
    result = choose(available=pasted, include="sim 007")
    chosen = result["chosen"].set_index("your_name")["cell_line"].to_dict()
    assert chosen == {
        "sim 007": "SIM007",
        "A-375": "A375_SKIN",
        "mda-mb-231": "MDAMB231_BREAST",
        "ach-001086": "HELA",
    }
    page = result.page()
    problems = page.blocks["left-out"].rows.set_index("name")["problem"]
    assert list(problems.index) == ["TT", "U87_BRAIN", "ML-1 [Human, thyroid]"]
    assert "TT_OESOPHAGUS or TT_THYROID" in problems["TT"]
    assert "Of the 30 lines asked for, there are 4. 3 of your 8 names" in " ".join(page.caveats)


def test_carriers_are_balanced_within_tissues():
    result = choose(marker="mutations: BRAF", count=16)
    sizes = pd.crosstab(result["chosen"]["tissue"], result["chosen"]["group"])
    assert (sizes["carrier"] == sizes["non-carrier"]).all()
    assert sizes.to_numpy().sum() == 16
    assert patients_of(result).is_unique
    assert "8 carriers and 8 non-carriers" in result.page().notes[1]
    assert "Welch's t-test with tissue as a covariate" in result.methods


def test_levels_give_both_ends_of_a_tissue_and_keep_the_included_lines():
    # The first two share a patient, and HELA has no value.
    result = choose(marker="egfr", count=15, include=["SIM000", "SIM003", "HeLa"])
    chosen = result["chosen"].set_index("cell_line")
    assert len(chosen) == 15
    assert chosen.loc[["SIM003", "HELA"], "why"].str.contains("cannot count it").all()
    assert patients_of(result).duplicated().sum() == 1
    values = screen().layers["rna"].values["EGFR"]
    percentiles = values.groupby(TISSUES).rank(pct=True)
    free = chosen.drop(["SIM000", "SIM003", "HELA"])
    assert (percentiles[free.index[free["group"] == "high"]] > 0.6).all()
    assert (percentiles[free.index[free["group"] == "low"]] < 0.4).all()
    assert "no value of EGFR" in result["names"].set_index("name")["problem"]["HeLa"]


def test_a_knockout_is_found_by_its_gene_and_worded_by_its_direction():
    chosen = choose(marker="MDM2", count=8)["chosen"]
    means = chosen.groupby("group")["value"].mean()
    assert means["dependent"] < 0 < means["less dependent"]


def test_lines_of_no_known_tissue_cannot_test_a_marker():
    samples = screen().samples.assign(tissue=screen().tissues.mask(screen().tissues == "lung"))
    result = choose(replace(screen(), samples=samples), marker="EGFR", available=LINES[:30])
    assert set(result["chosen"]["tissue"]) == {"skin", "bone"}
    assert result["names"]["problem"].str.contains("tissue is not known").sum() == 10


@pytest.mark.parametrize(
    ("marker", "layer", "effect"), [("BRAF", "mutations", 1.25), ("EGFR", "rna", 0.3)]
)
def test_the_stated_power_is_how_often_a_planted_marker_is_found(
    monkeypatch, marker, layer, effect
):
    monkeypatch.setattr(simulation, "SCREENS", 1000)
    result, rng = choose(marker=marker, layers=layer, count=24), np.random.default_rng(1)
    values = screen().layers[layer].values[marker].dropna()
    if layer == "rna":
        scores = values.clip(*np.percentile(values, [1, 99]))
        spread = (scores - scores.groupby(screen().tissues).transform("mean")).std()
        values = scores / spread / np.sqrt(1 - effect**2)
    signal = effect * values[result["chosen"]["cell_line"]]
    response = pd.DataFrame(rng.normal(size=(24, 1000)), signal.index).add(signal, axis=0)
    planted = replace(screen(), response=response.add_prefix("drug"), higher_is="sensitive")
    drugs = list(planted.response.columns)
    p = scan(planted, planted.layers[layer], drugs, [marker], method="spearman")["p_beyond_tissue"]
    power = result["power"].set_index(["choice", "lines", "effect"])
    stated, features = power.loc["chosen", 24, effect], screen().layers[layer].values.shape[1]
    assert 0.3 < stated["power"] < 0.95
    assert (p <= 0.05).mean() == pytest.approx(stated["power"], abs=0.06)
    assert (p <= 0.05 / features).mean() == pytest.approx(stated["power_corrected"], abs=0.06)
    assert stated["power"] > power.loc[("random", 24, effect), "power"] + 0.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"marker": "BRAF"}, 'one of "mutations: BRAF", "rna: BRAF"'),
        ({"marker": "NRAS"}, "no feature or gene of"),
        ({"marker": "KRAS"}, "cannot be told from tissue"),
        ({"available": "one, two"}, "only 0 of the lines.*one: No line of this name"),
        ({"include": LINES[6:9], "count": 2}, "3 lines must be included"),
    ],
)
def test_what_cannot_be_chosen_is_refused_with_a_way_out(options, message):
    with pytest.raises(InputError, match=message):
        choose(**options)


def test_the_command_takes_layers_alone_and_a_file_of_lines(tmp_path):
    screen().layers["rna"].values.to_csv(tmp_path / "rna.csv")
    names = tmp_path / "ours.txt"
    words = ["run", "choose-lines", f"--available-file={names}", "--available=SIM-001,SIM-002"]
    run = partial(CliRunner().invoke, main, catch_exceptions=False)
    words += [f"--reference-layer=rna={tmp_path / 'rna.csv'}", f"--out={tmp_path / 'out'}"]
    names.write_text(" \n")
    assert "ours.txt holds no names" in run(words).output
    names.write_text("A-375\nMDA-MB-231\n", encoding="utf-16")
    assert "Screen these 4 lines to span the variation in rna." in run(words).output
    chosen = pd.read_csv(tmp_path / "out" / "chosen.csv")
    assert set(chosen["cell_line"]) == {"A375_SKIN", "MDAMB231_BREAST", "SIM001", "SIM002"}


def test_lines_that_the_screen_knows_by_ids_get_their_everyday_names():
    ids = pd.Series([f"ACH-{number:06}" for number in range(114)], LINES[6:])
    samples = pd.DataFrame({"synonyms": ids.index}, ids)
    response = screen().response.loc[ids.index].rename(index=ids)
    result = choose(Panel(response, "resistant", samples=samples), count=5)
    chosen = result["chosen"]
    assert ids[chosen["name"]].tolist() == chosen["cell_line"].tolist()
    listing, chart = (section.blocks[0] for section in result.page().sections[:2])
    first, *_, last = listing.columns
    assert (first, last) == ("name", "cell_line")
    drawn = chart.figure.to_json()
    assert all(f"{name}" in drawn for name in chosen["name"])
    assert "name" not in choose(count=5).page().sections[0].blocks[0].columns
