import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.explorer.planted import view
from theramark.errors import InputError
from theramark.explorer import markers
from theramark.explorer.context import Context, Named
from theramark.explorer.pages import PAGES
from theramark.explorer.preparing import prepare_ahead
from theramark.methods import screening
from theramark.methods.models import limits
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.mixed import model
from theramark.methods.models.mixed.features import FoldFeatures
from theramark.methods.screening import screened
from theramark.panel import Layer, Panel

LINES = [f"L{number:03}" for number in range(120)]


def simulated():
    """Lower is more sensitive. G1 and its copy drive one drug, and a mutation of G2 another."""
    rng = np.random.default_rng(0)
    rna = pd.DataFrame(rng.normal(size=(120, 30)), LINES).add_prefix("G")
    rna["copy"], rna["follower"] = rna["G1"], rna["G1"] + rng.normal(size=120)
    # The feature limits leave this one out, though it follows a drug.
    rna["undetected"] = np.where(rna["G1"] > 0.3, 0.01 * rna["G1"], 0)
    calls = pd.DataFrame(rng.random((120, 5)) < 0.25, LINES).add_prefix("G").astype(float)
    response = pd.DataFrame(rng.normal(size=(120, 3)), LINES, ["level", "mutant", "noise"])
    response["level"] -= 1.5 * rna["G1"]
    response["mutant"] += 3 * calls["G2"]
    response = response.mask(rng.random(response.shape) < 0.15)
    response.loc["L050", "level"] = 500
    response["few"], response["flat"] = response["noise"].iloc[20:28], 1.0
    layers = {
        "rna": Layer(
            rna.mask(rng.random(rna.shape) < 0.05 * rna.columns.isin(["G3", "G5"])).iloc[12:], "rna"
        ),
        "calls": Layer(calls.iloc[4:-15], "mutation", "binary"),
    }
    samples = pd.DataFrame({"tissue": list("abc") * 40, "growth": rng.normal(size=120)}, LINES)
    return Panel(response, "resistant", layers, samples)


@pytest.fixture(scope="module")
def panel():
    return simulated()


@pytest.fixture(scope="module")
def run(panel):
    return theramark.predict(panel, progress=False)


@pytest.fixture
def set_ups(monkeypatch):
    """Counts the learners that are made. Each waits for `go`, and every panel counts as large."""
    made, learner = [], markers.MixedLearner

    def counted(*arguments):
        assert counted.go.wait(30)
        made.append(weakref.ref(new := learner(*arguments)))
        return new

    counted.made, counted.go = made, threading.Event()
    counted.go.set()
    monkeypatch.setattr(markers, "MixedLearner", counted)
    monkeypatch.setattr(markers, "_QUICK_SECONDS", 0)
    return counted


def drug_page(panel, drug, **choices):
    return PAGES["drug"](Context(panel), view(drug=drug, **choices))


@pytest.mark.parametrize("drug", ["level", "mutant", "noise"])
def test_the_markers_are_a_default_runs(panel, run, drug):
    expected = run["markers"].query("drug == @drug").drop(columns="tissue").reset_index(drop=True)
    assert len(expected) >= 5
    listed = drug_page(panel, drug).blocks["marker-list"].rows
    for rows in (theramark.drug_markers(panel, drug), listed):
        own = expected[rows.columns].astype({"credible_set": float})
        pd.testing.assert_frame_equal(rows, own, rtol=1e-6, atol=1e-9)


def test_a_later_drugs_products_are_those_of_the_standardised_blocks():
    rng = np.random.default_rng(0)
    levels = pd.DataFrame(1e3 + rng.normal(size=(40, 6))).rename(index=str, columns=str)
    calls = (levels > 1e3).astype(float).iloc[5:]
    levels.iloc[3], levels.iloc[:4, 1], levels.iloc[9, 2], levels["4"] = np.nan, np.nan, np.inf, 1.0
    layers = {"levels": Layer(levels), "calls": Layer(calls, "mutation", "binary")}
    inputs = Inputs.of(Panel(levels[["0"]].iloc[:-2], "sensitive", layers), list(layers))
    features, weights = FoldFeatures(inputs, rng.permutation(38), 30), rng.normal(size=30)
    plain = np.concatenate([values @ weights for _, values in features.training_blocks()])
    assert plain.size == 11
    np.testing.assert_allclose(features.products(weights), plain)


def test_a_panel_that_was_prepared_ahead_is_checked_once(panel, monkeypatch):
    fresh, checks, check = replace(panel), [], screening._screen
    monkeypatch.setattr(screening, "_screen", lambda own: checks.append(own) or check(own))
    for _ in range(3):
        prepare_ahead(fresh)
    assert drug_page(fresh, "level").verdict == drug_page(panel, "level").verdict
    assert checks.count(fresh) == 1


def test_a_marker_leads_to_its_lines(panel):
    page = drug_page(panel, "mutant")
    assert page.sections[0].text.startswith(
        "One marker of mutant stands out. Lines with mutated G2 (calls) are more resistant, all"
    )
    assert page.notes[0].endswith(", and a marker.")
    link = page.blocks["marker-list"].links[0]
    assert link == "explore/pair?drug=mutant&layer=calls&feature=G2"
    assert link in page.blocks["top-markers"].figure.to_json().replace("\\u002f", "/")


def test_the_headline_tells_associations_from_markers(panel):
    page = drug_page(panel, "level")
    sets = page.blocks["marker-list"].rows.dropna()
    assert set(sets["feature"]) == {"G1", "copy"}
    assert page.blocks["layers"].rows["found"].sum() == 4
    assert "strongest of 4 associations" in page.notes[0]
    assert page.notes[0].endswith("and it or a feature like it is a marker.")
    assert "marker" not in " ".join(drug_page(panel, "noise").notes)


@pytest.mark.parametrize(
    ("drug", "credible_set", "end"),
    [
        ("mutant", np.nan, "but no single marker stands out."),
        ("mutant", 1, "but the clearest marker is G2 (rna)."),
        ("noise", 1, "Weighed together, they point to G2 (rna)."),
    ],
)
def test_the_headline_says_where_the_two_differ(panel, monkeypatch, drug, credible_set, end):
    rows = theramark.drug_markers(panel, "mutant").head(1)
    found = markers.Markers(rows.assign(layer="rna", credible_set=credible_set))
    monkeypatch.setattr("theramark.explorer.drug.markers_of", lambda *_: found)
    assert drug_page(panel, drug).caveats[0].endswith(end)


def test_the_markers_say_that_they_ignore_the_readers_covariates(panel):
    plain, page = drug_page(panel, "level"), drug_page(panel, "level", covariate="column:growth")
    assert "not adjusted" not in plain.sections[0].text
    assert "Markers are not adjusted for growth" in page.sections[0].text
    assert "marker" not in " ".join(page.notes)
    assert page.blocks["marker-list"].rows.equals(plain.blocks["marker-list"].rows)


def test_a_drug_without_a_model_gets_a_sentence(panel):
    section = drug_page(panel, "few").sections[0]
    assert section.text.startswith("Markers of few cannot be looked for. Too few lines")
    assert not section.blocks
    assert drug_page(panel, "flat").verdict == "No feature can be tested against flat."
    with pytest.raises(InputError, match="the same in every line"):
        theramark.drug_markers(panel, "flat")
    with pytest.raises(InputError, match="no layer"):
        theramark.drug_markers(replace(panel, layers={}), "level")


def test_a_panel_without_a_usable_feature_gets_a_sentence(panel):
    rare = pd.DataFrame({"G0": np.isin(LINES, LINES[60:62])}, LINES).astype(float)
    own = replace(panel, layers={"calls": Layer(rare, "mutation", "binary")})
    with pytest.raises(InputError, match="No feature is measured and varies enough"):
        theramark.drug_markers(own, "level")


def test_a_panel_too_large_for_the_model_keeps_its_associations(monkeypatch, set_ups):
    monkeypatch.setattr(model, "JOINT", replace(limits.JOINT, most_bytes=1000))
    page = drug_page(simulated(), "level")
    assert "too large to model at once" in page.sections[0].text
    assert len(page.blocks["pairs"].rows)
    assert not set_ups.made


def test_threads_and_drugs_share_one_set_up(panel, set_ups):
    own, drugs = screened(simulated()), ["level", "mutant", "noise"] * 2
    with ThreadPoolExecutor(6) as threads:
        found = list(threads.map(lambda drug: theramark.drug_markers(own, drug), drugs))
    assert len(set_ups.made) == 1
    for drug, rows in zip(drugs, found, strict=True):
        pd.testing.assert_frame_equal(rows, theramark.drug_markers(panel, drug))


def test_learners_go_when_room_is_short_or_their_panel_goes(monkeypatch, set_ups):
    def alive():
        gc.collect()
        return [learner() is not None for learner in set_ups.made]

    panels = [simulated() for _ in range(3)]
    theramark.drug_markers(panels[0], "level")
    monkeypatch.setattr(markers._learners, "most_bytes", 2.5 * set_ups.made[0]().nbytes)
    for number, drug in ((1, "level"), (0, "noise"), (2, "level")):
        theramark.drug_markers(panels[number], drug)
    assert alive() == [True, False, True]
    panels.clear()
    assert not any(alive())


def test_a_page_that_is_asked_for_again_does_not_wait_for_a_slow_set_up(set_ups):
    context = Context(simulated(), asks_again=True)
    set_ups.go.clear()
    early = PAGES["drug"](context, view(drug="level"))
    assert early.sections[0].pending
    assert "marker" not in early.verdict
    assert len(early.blocks["pairs"].rows)
    set_ups.go.set()
    whole = drug_page(context.panel, "level")
    for drug in ("mutant", "level"):
        later = PAGES["drug"](context, view(drug=drug))
        assert not later.sections[0].pending
    assert later.verdict == whole.verdict
    assert len(set_ups.made) == 1


def stored_models(panel, run, gene):
    context = Context(panel, results=lambda: [(Named("run", "/runs/1"), run)])
    return PAGES["gene"](context, view(gene=gene)).blocks["models"]


def test_the_gene_page_lists_a_mixed_run_once_with_its_inclusion(panel, run):
    listing = stored_models(panel, run, "G2")
    rows, key = listing.rows, ["drug", "layer", "feature"]
    joint = run["coefficients"].query("layer == 'all' and feature == 'G2' and coefficient != 0")
    assert sorted(rows["coefficient"]) == sorted(joint["coefficient"])
    assert not rows.duplicated(key).any()
    assert set(rows["layer"]) == {"rna", "calls"}
    inclusion = run["markers"].query("feature == 'G2'").set_index(key)["inclusion"]
    assert rows.set_index(key)["inclusion"].dropna().to_dict() == inclusion.to_dict()
    assert rows[key].iloc[0].tolist() == ["mutant", "calls", "G2"]
    q = run["scores"].set_index(["drug", "layer"])["q_corrected"]
    assert rows["q"].iloc[0] == q["mutant", "all"]
    assert listing.links[0] == "/runs/1?drug=mutant&tissue=all&marker=G2+%28calls%29#markers"


def test_the_gene_page_lists_a_mixed_run_of_one_layer(panel):
    run = theramark.predict(panel, layers="calls", drugs="mutant", progress=False)
    rows = stored_models(panel, run, "G2").rows
    assert rows["layer"].tolist() == ["calls"]
    assert rows["inclusion"].item() == run["markers"]["inclusion"].max()


def test_only_a_drugs_own_compound_is_kept_from_its_markers():
    """Each drug follows its own compound in the screen most, and then another drug's."""
    rng = np.random.default_rng(0)
    names = ["erlotinib", "lapatinib", "paclitaxel", "topotecan", "nilotinib", "sorafenib"]
    theirs = pd.DataFrame(rng.normal(size=(120, 6)), LINES, names)
    ours = pd.DataFrame(rng.normal(0, 0.5, (120, 3)), LINES, [*names[:2], "TM-1"])
    ours += theirs[names[:3]].to_numpy() * [2, 2, 0] + theirs[[names[1], *names[:1] * 2]].to_numpy()
    screen = Layer(theirs, "drug-screen", higher_is="sensitive")
    panel = Panel(ours, "sensitive", {"screen": screen})
    of_run = theramark.predict(panel, folds=3, repeats=1, progress=False)["markers"]
    for drug, marker in zip(ours, ["lapatinib", "erlotinib", "erlotinib"], strict=True):
        found = theramark.drug_markers(panel, drug)
        assert found["feature"].iloc[0] == marker
        assert drug not in found["feature"].tolist()
        expected = of_run.loc[of_run["drug"] == drug, list(found)].reset_index(drop=True)
        pd.testing.assert_frame_equal(found, expected, check_dtype=False)
