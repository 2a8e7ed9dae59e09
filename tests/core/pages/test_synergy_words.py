"""Synergy is a response like any other, but has words of its own, and is no sensitivity."""

import re
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.explorer.planted import view
from theramark.errors import InputError
from theramark.explorer.context import Context
from theramark.explorer.pages import PAGES
from theramark.explorer.replication.matching import same_drugs
from theramark.measure import Measure
from theramark.methods.association.general_sensitivity import general_sensitivity
from theramark.pages.curve_links import Curves, with_curve_links
from theramark.pages.page import Chart
from theramark.panel import Layer, Panel
from theramark.readers.layouts.doses.summary import SUMMARIES, measure_of
from theramark.readout import Readout
from theramark.screens.same_compound import same_compounds
from theramark.screens.screen import reference_screens

LINES = [f"L{number:02}" for number in range(30)]
BLISS, PAIR = Measure(name="Bliss synergy"), "A + B"
QUIET = {"jobs": 1, "progress": False}
ONCE = {"drugs": PAIR, "folds": 3, "repeats": 1, **QUIET}


def simulated_pairs():
    """A + B works best in lines with much MYC."""
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.normal(size=(30, 3)), LINES, ["MYC", "EGFR", "KRAS"])
    scores = pd.DataFrame(rng.normal(size=(30, 2)), LINES, [PAIR, "C + D"])
    scores[PAIR] += 8 * genes["MYC"]
    scores.loc["L00", "C + D"] = np.nan
    layer = Layer(genes, "rna", genes={gene: (gene,) for gene in genes})
    samples = pd.DataFrame({"tissue": ["lung", "skin"] * 15}, LINES)
    return Panel(scores, "sensitive", {"rna": layer}, samples, measure=BLISS)


PANEL = simulated_pairs()
HIGHEST = PANEL.response[PAIR].nlargest(8).index.tolist()


def texts_of(page):
    yield from (page.verdict, *page.notes)
    for section in page.sections:
        yield from (section.title, section.text, *section.links)
    for block in page.blocks.values():
        yield from (block.title, block.caption)
        if isinstance(block, Chart):
            yield block.figure.to_json(validate=False)
        else:
            yield from (f"{column.title} {column.help}" for column in block.columns.values())
            yield block.rows[list(block.columns)].to_csv(header=False)


def explored(name, **query):
    context = Context(PANEL, groups={"Mine": PANEL.layers["rna"].values.nlargest(8, "MYC").index})
    return lambda: (PAGES[name](context, view(**query)), "")


def run(analysis, *arguments, **options):
    def draw():
        result = analysis(PANEL, *arguments, **options)
        return result.page(), result.methods

    return draw


MYC = {"drug": PAIR, "layer": "rna", "feature": "MYC"}
CASES = {
    "overview": (explored("overview"), "A higher response means more synergistic", ["clustered"]),
    "drug": (explored("drug", drug=PAIR), "MYC RNA goes with more synergy for A + B", []),
    "pair": (explored("pair", **MYC), "most synergistic come", ["scatter", "bench", "lines"]),
    "line": (
        explored("line", cell_line=HIGHEST[0]),
        "Positive is more synergistic",
        ["standing", "responses"],
    ),
    "group": (explored("group", group="Mine"), "is more synergistic for A + B", ["boxes"]),
    "associate": (run(theramark.associate, **QUIET), "positive means more synergistic", []),
    "mixed": (
        run(theramark.predict, **ONCE),
        "(rna) are more synergistic",
        ["predictions", "marker", "lines"],
    ),
    "tree": (
        run(theramark.predict, model="tree", permutations=39, **ONCE),
        "predict synergy for A + B",
        ["predictions", "node-lines", "marker", "lines"],
    ),
}


@pytest.mark.parametrize(("draw", "expected", "traced"), CASES.values(), ids=CASES)
def test_a_page_speaks_of_synergy_and_leads_to_its_blocks(draw, expected, traced):
    page, methods = draw()
    text = " ".join([*texts_of(page), methods])
    assert expected in text
    assert not re.findall(r"(?i).{0,40}(?:sensitiv|resistan).{0,20}", text)

    before = list(texts_of(page))
    linked = with_curve_links(page, {"response": Curves("/curves", BLISS)}).blocks
    assert list(texts_of(page)) == before
    assert [name for name, block in linked.items() if block.measured] == traced
    for name in traced:
        for link, value in links_and_values(linked[name]):
            query = parse_qs(urlsplit(link).query)
            assert link.endswith("#synergy")
            (pair,), (line,) = query["pair"], query["cell_line"]
            assert PANEL.response.loc[line, pair] == pytest.approx(value(pair), abs=1e-4)


def links_and_values(block):
    """Each link, with a function of the pair that gives the response which it stands on."""
    mean, sd = PANEL.response.mean(), PANEL.response.std()

    def plain(value):
        return lambda _: value

    def from_sds(z):
        return lambda pair: mean[pair] + z * sd[pair]

    if not isinstance(block, Chart):
        values = block.rows[list(block.columns)[block.value_place]]
        return zip(block.value_links, map(plain, values), strict=True)
    trace = next(trace for trace in block.figure.data if trace.customdata is not None)
    if block.name in ("clustered", "standing"):
        values = map(from_sds, np.ravel(trace.z if block.name == "clustered" else trace.x))
    else:
        values = map(plain, trace.y)
    return [pair for pair in zip(np.ravel(trace.customdata), values, strict=True) if pair[0]]


def test_both_drugs_of_a_pair_are_barred_in_a_reference():
    values = np.random.default_rng(1).normal(size=(30, 4))
    reference = Panel(pd.DataFrame(values, LINES, ["A", "B", "B + E", "F"]), "resistant")
    (screen,) = reference_screens(PANEL, reference)
    assert same_compounds(PANEL, [PAIR], screen)["reference_drug"].tolist() == ["A", "B", "B + E"]


def test_synergy_is_compared_only_with_synergy():
    viability = replace(PANEL, measure=Measure(name="viability"), higher_is="resistant")
    turned = replace(PANEL, response=PANEL.response.rename(columns={PAIR: "B + A"}))
    assert same_drugs(PANEL, turned)[PAIR] == ["B + A"]
    assert same_drugs(PANEL, viability)[PAIR] == same_drugs(viability, PANEL)[PAIR] == []
    with pytest.raises(InputError, match="only be tested on synergy"):
        theramark.transfer(PANEL, target=viability, **QUIET)
    with pytest.raises(InputError, match="says nothing of what either drug acts like"):
        theramark.mechanism(PANEL, reference=viability, **QUIET)
    with pytest.raises(InputError, match="The reference holds Bliss synergy"):
        theramark.mechanism(viability, reference=PANEL, **QUIET)


def test_synergy_shows_no_general_sensitivity():
    scores = pd.DataFrame(np.random.default_rng(2).normal(size=(30, 14)), LINES)
    many = replace(PANEL, response=scores.add_suffix(" + B"))
    assert general_sensitivity(replace(many, measure=Measure())).levels.notna().all(axis=None)
    assert general_sensitivity(many).levels.isna().all(axis=None)
    with pytest.raises(InputError, match="no general sensitivity"):
        theramark.predict(many, covariates="general sensitivity", **QUIET)


@pytest.mark.parametrize(
    ("summary", "heading", "value", "direction"),
    [
        ("gr50", "GR50 (nM)", "100 nM", "resistant"),
        ("gr_aoc", "GR AOC", "−1", "sensitive"),
        ("gr_max", "GRmax", "−1", "resistant"),
        ("dss", "DSS", "−1", "sensitive"),
        ("zip", "ZIP synergy (percentage points)", "−1 percentage points", "synergistic"),
    ],
)
def test_the_newer_summaries_are_worded_and_are_no_viability(summary, heading, value, direction):
    readout = Readout.of(measure_of(summary, "nM"), SUMMARIES[summary].higher_is)
    assert readout.heading("Measured") == f"Measured, {heading}"
    assert (readout.text(-1), readout.direction) == (value, f"higher is more {direction}")
    assert not readout.may_be_viability
