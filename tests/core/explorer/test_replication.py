import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.explorer.planted import view
from theramark.explorer.context import Context, Named
from theramark.explorer.pages import PAGES
from theramark.explorer.replication import section
from theramark.explorer.replication.evidence import ALL, NEW, SAME
from theramark.panel import Layer, Panel

LINES = pd.Index([f"LINE-{number}" for number in range(300)])
FEATURE, OWN = np.random.default_rng(0).normal(size=(2, 300))
TISSUES = pd.DataFrame({"tissue": ["skin", "lung", "bone"] * 100}, LINES)
PAIR = {"drug": "lapatinib", "layer": "rppa", "feature": "HER2"}
NUMBERS = ["n", "effect", "low", "high"]


def screen(lines, seed, effect=1.0, drug="lapatinib", feature="HER2", kind="protein", **layer):
    """Simulated. Its layer has every line, as one from the library does."""
    noise = np.random.default_rng(seed).normal(size=300)
    response = pd.DataFrame({drug: effect * FEATURE + 0.6 * OWN + 0.8 * noise}, LINES)[lines]
    layers = {"rppa": Layer(pd.DataFrame({feature: FEATURE}, LINES), kind, **layer)}
    return Panel(response, "sensitive", layers, TISSUES)


FIRST, LATER = slice(100), slice(100, 300)
HERE = screen(FIRST, 1)


def replicated(*others, here=HERE, **options):
    named = dict(zip("ABCD", others, strict=False))
    return theramark.replication(here, *PAIR.values(), named, **options)


def page_of(*others, page="pair", asks_again=False, **query):
    named = [(Named(n, f"/panels/{n}"), other) for n, other in zip("ABCD", others, strict=False)]
    context = Context(HERE, other_panels=lambda: named, asks_again=asks_again)
    return PAGES[page](context, view(**(PAIR if page == "pair" else {"gene": "HER2"}), **query))


def text_of(page):
    return next(part.text for part in page.sections if part.name == "elsewhere")


@pytest.mark.parametrize(
    ("others", "words"),
    [
        ([screen(LATER, 2)], "In A, the association replicates on 200 new cell lines"),
        ([screen(LATER, 2, effect=0)], "was not shown on 200 new cell lines"),
        ([screen(LATER, 2, effect=-1)], "goes the other way on 200 new cell lines"),
        ([screen(FIRST, 2)], "measured again .*, but has not been tested on new lines"),
        ([screen(FIRST, 2, effect=0)], "was not confirmed on 100 of the same lines"),
        ([screen(FIRST, 2), screen(LATER, 3)], "In 2 other screens, .* replicates .*, and holds"),
        ([screen(FIRST, 2), screen(LATER, 3, effect=0)], "holds on .*, but was not shown on 200"),
        ([screen(FIRST, 1)], "No other screen adds measurements"),
        ([screen(slice(3), 2)], "cannot be tested in any other screen"),
        ([screen(LATER, 2, drug="gefitinib")], "No other screen has lapatinib"),
    ],
)
def test_the_sentence_tells_agreement_from_replication(others, words):
    assert pd.Series([replicated(*others).verdict]).str.contains(words).item()


def test_a_pair_that_was_not_found_here_is_not_said_to_replicate():
    idle = screen(FIRST, 1, effect=0)
    assert "nor in 2 screens together" in replicated(screen(LATER, 2, 0), here=idle).verdict
    found = replicated(screen(LATER, 2, 0.5), screen(LATER, 3, 0.5), here=idle)
    assert found.verdict.startswith("This panel alone does not show it, but in 2 other screens")


def test_a_copy_changes_no_pool_even_in_other_units():
    other = screen(slice(50, 300), 2)
    copies = [
        replace(panel, response=np.exp(-panel.response / 4), higher_is="resistant")
        for panel in (HERE, other)
    ]
    pd.testing.assert_frame_equal(replicated(other, *copies).pooled, replicated(other).pooled)


def test_of_a_screen_that_holds_this_one_only_the_rest_confirms():
    found = replicated(screen(slice(300), 1))
    assert found.pooled["n"].to_dict() == {ALL: 300, NEW: 200}
    pd.testing.assert_frame_equal(found.pooled, replicated(screen(LATER, 1)).pooled)


def test_lines_that_other_screens_share_narrow_the_interval_less_than_different_ones():
    def width(*others):
        return np.diff(np.arctanh(replicated(*others).pooled.loc[NEW, ["low", "high"]])).item()

    other = screen(slice(100, 200), 2)
    again = replace(other, response=other.response + 0.5 * OWN[:100, None])
    renamed = again.response.rename(index="other {}".format)
    layer = Layer(pd.DataFrame({"HER2": FEATURE[100:200]}, LINES[100:200]), "protein")
    layer = replace(layer, values=layer.values.rename(index="other {}".format))
    apart = Panel(renamed, "sensitive", {"rppa": layer}, TISSUES.rename(index="other {}".format))
    assert width(other, again) > 1.15 * width(other, apart)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("beyond", ["tissue", "raw"])
def test_each_row_is_what_its_link_shows(method, beyond):
    other = screen(slice(50, 300), 2, drug="GW572016", feature="Her2_Caution")
    response = -other.response
    response.iloc[7] = 9999
    samples = TISSUES.assign(patient=["one" if 60 < row < 70 else "" for row in range(300)])
    other = replace(other, response=response, higher_is="resistant", samples=samples)
    listing = page_of(other, method=method, beyond=beyond).blocks["matches"]
    for panel, link, (_, row) in zip(
        [HERE, other], listing.links, listing.rows.iterrows(), strict=True
    ):
        query = dict(part.split("=") for part in link.partition("?")[2].split("&"))
        tests = PAGES["pair"](Context(panel), view(**query)).blocks["tests"].rows
        shown = tests.iloc[int("beyond" not in query)][[*NUMBERS, "p_value"]]
        assert row[[*NUMBERS, "p"]].tolist() == pytest.approx(shown.tolist())
    assert listing.links[1].startswith("/panels/A/explore/pair?drug=GW572016")
    assert listing.rows["low"].min() > 0.4


@pytest.mark.parametrize("unlike", [{"feature": "HER2_pY1248"}, {"kind": "rna"}])
def test_a_screen_without_the_feature_takes_our_values(unlike):
    other = screen(slice(50, 300), 2, **unlike)
    found, with_own = replicated(other), replicated(screen(slice(50, 300), 2))
    assert found.screens["borrowed"].tolist() == [False, True]
    assert found.screens.loc[1, ["feature", "shared"]].tolist() == ["HER2", 50]
    pd.testing.assert_frame_equal(found.pooled, with_own.pooled)


def test_a_point_with_our_values_leads_to_its_lines():
    other = replace(screen(FIRST, 2), layers={}, samples=pd.DataFrame())
    page = page_of(other)
    assert page.blocks["matches"].links[1].startswith("/panels/A/")
    assert page.blocks["matches"].rows["adjusted"].all()
    assert page.blocks["forest"].figure.data[1].customdata[1].endswith("=A+lapatinib#elsewhere")
    assert "screen-lines" not in page.blocks
    lines = page_of(other, screen="A lapatinib").blocks["screen-lines"].data
    assert lines["observed"].tolist() == other.response["lapatinib"].tolist()


@pytest.mark.parametrize(("kind", "name"), [("dependency", "HER2"), ("drug-screen", "HKI-272")])
def test_a_layer_that_is_a_screen_counts_in_its_own_direction(kind, name):
    ours = "HER2" if kind == "dependency" else "neratinib"
    here = screen(FIRST, 1, feature=ours, kind=kind, higher_is="resistant")
    other = screen(LATER, 2, effect=-1, feature=name, kind=kind, higher_is="sensitive")
    found = theramark.replication(here, "lapatinib", "rppa", ours, {"A": other})
    assert "replicates on 200" in found.verdict
    assert not found.screens["borrowed"].any()


def test_lines_under_other_names_are_not_new():
    def keyed(panel, **samples):
        ids = {line: f"ACH-{number:06}" for number, line in enumerate(LINES)}
        layer = panel.layers["rppa"]
        layers = {"rppa": replace(layer, values=layer.values.rename(index=ids))}
        table = TISSUES.assign(**samples).rename(index=ids)
        return Panel(panel.response.rename(index=ids), "sensitive", layers, table)

    other = screen(FIRST, 2)
    listed = replicated(keyed(other, synonyms=LINES.str.replace("-", "").str.lower()))
    assert listed.pooled.index.tolist() == [ALL, SAME]
    unlisted = replicated(keyed(other))
    assert unlisted.pooled["screens"].to_dict() == {ALL: 1}
    assert "other kinds of id" in unlisted.screens["remark"].iloc[1]


def test_lines_of_our_patients_are_not_new():
    samples = TISSUES.assign(patient=[f"P{row % 100}" for row in range(300)])
    here, other = (replace(p, samples=samples) for p in (HERE, screen(slice(100, 200), 2)))
    assert replicated(other, here=here).pooled.index.tolist() == [ALL, SAME]


def test_it_says_where_the_test_differs():
    bare = replace(screen(LATER, 2), samples=pd.DataFrame())
    assert text_of(page_of(bare)).endswith("Tissue could not be allowed for in A.")
    assert "Tissue" not in text_of(page_of(bare, beyond="raw"))


def test_a_panel_of_one_tissue_is_not_confirmed_by_tissue_elsewhere():
    here = replace(HERE, samples=TISSUES.assign(tissue="skin"))
    by_feature = TISSUES.assign(tissue=pd.qcut(FEATURE, 3, labels=list("abc")).astype("str"))
    other = replace(screen(LATER, 2, effect=0), samples=by_feature)
    levels = other.tissues.map({"a": 0, "b": 2, "c": 4})
    other = replace(other, response=other.response.add(levels, axis="index"))
    context = Context(here, other_panels=lambda: [(Named("A", "/panels/A"), other)])
    assert "was not shown on 200 new" in text_of(PAGES["pair"](context, view(**PAIR)))


def test_the_page_does_not_wait_for_slow_screens_and_the_gene_page_agrees(monkeypatch):
    other, may_go_on = screen(LATER, 2), threading.Event()
    monkeypatch.setattr(section, "prepare", lambda *_: may_go_on.wait())
    monkeypatch.setattr(section, "_PATIENCE_SECONDS", 0)
    assert page_of(other, asks_again=True).sections[1].pending
    may_go_on.set()
    monkeypatch.setattr(section, "_PATIENCE_SECONDS", 60)
    later = page_of(other, asks_again=True)
    assert text_of(later) == text_of(page_of(other, page="gene")) == replicated(other).verdict
