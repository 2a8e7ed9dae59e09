"""What `mechanism` finds in a simulated reference and in PRISM, and how its page says it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.analyses.mechanism.screens import LINES, PANEL, REFERENCE, RESPONSES, run
from tests.core.analyses.openings import assert_opens_calmly
from theramark import InputError, Panel
from theramark.analyses.kinds import KINDS
from theramark.explorer.context import Context, Named
from theramark.explorer.drug import drug_page
from theramark.pages.page import View
from theramark.runs.analysis import excerpt_of
from theramark.runs.inputs import Attachments

CRISPR = REFERENCE.layers["crispr"]


@pytest.fixture(scope="module")
def result():
    return run()


def page_of(result, drug, **view):
    return result.page(View({name: [value] for name, value in {"drug": drug, **view}.items()}))


@pytest.mark.parametrize(
    ("drug", "words"),
    [
        ("", "a likeness was found for 3 of 7 drugs, and 1 only follows general sensitivity."),
        ("new", "a knockout of EGFR and like gefitinib (1010), and the best fit is the target"),
        ("undrugged", "undrugged acts most like a knockout of MDM2."),
        ("toxic", "toxic follows general sensitivity (r = 1.00)"),
        ("noise", "noise was not shown to act like any drug or knockout."),
        ("rare", "too few cell lines are shared to tell what rare acts like: 12."),
        ("flat", "the response to flat is the same in all lines"),
    ],
)
def test_verdicts(result, drug, words):
    page = page_of(result, drug)
    assert words in page.verdict
    assert_opens_calmly(page)


def test_only_what_was_planted_passes(result):
    for table, name in (("neighbours", "targets"), ("targets", "target")):
        found = result[table].query("q_value <= 0.05").groupby("drug")[name].agg(set).to_dict()
        egfr = {"EGFR"} | ({"EGFR inhibitor", "kinase inhibitor"} if name == "target" else set())
        assert found == {"new": egfr, "OSI-774": egfr, "undrugged": {"MDM2"}}


def test_replicates_count_once_and_combinations_and_the_own_compound_not_at_all(result):
    egfr = result["targets"].query("target == 'EGFR'").set_index("drug")
    assert egfr.loc[["new", "OSI-774"], "compounds"].tolist() == [3, 2]
    assert "erlotinib" not in egfr.loc["OSI-774", "evidence"]
    own = result["neighbours"].query("own_compound != ''")
    assert set(own["drug"]) == {"OSI-774"}
    assert set(own["reference_drug"]) == {"erlotinib", "erlotinib:dabrafenib (2:1 mol/mol)"}
    assert "this very compound, as erlotinib" in page_of(result, "OSI-774").notes[-1]


def test_a_drugs_answer_does_not_depend_on_other_drugs_or_on_directions(result):
    turned = replace(REFERENCE, response=-REFERENCE.response, higher_is="sensitive")
    alone = run(Panel(-RESPONSES[["new"]], "resistant"), turned)
    for table in ("neighbours", "targets", "leading"):
        pd.testing.assert_frame_equal(alone[table], result.tables.read(table, drug="new"))


def test_the_scatter_holds_the_values_as_given(result):
    for neighbour, values in (("afatinib", REFERENCE.response), ("KRAS", CRISPR.values)):
        blocks = page_of(result, "new", neighbour=neighbour).blocks
        drawn, expected = blocks["scatter"].data.set_index("cell_line"), values[neighbour].dropna()
        assert drawn["value"].to_dict() == expected.to_dict()
        assert drawn["observed"].to_dict() == RESPONSES["new"][expected.index].to_dict()
        row = result.tables.read("leading", drug="new", reference_drug=neighbour).iloc[0]
        assert row["n"] == len(expected)
        assert row["pearson"] == pytest.approx(-expected.corr(RESPONSES["new"]))
    assert "General sensitivity" in page_of(result, "toxic").blocks["scatter"].title


def test_the_map_puts_the_drug_among_those_of_its_target(result):
    places = page_of(result, "new").blocks["map-1"].data
    nearest = places.assign(far=np.hypot(places["x"], places["y"])).nsmallest(5, "far")
    assert set(nearest["targets"]) == {"EGFR"}


def test_knockouts_may_be_the_panels_own_layer_or_the_references_response():
    by_id = replace(CRISPR, values=CRISPR.values.rename(columns={"MDM2": "4193"}))
    own = run(
        replace(PANEL, layers={"crispr": replace(by_id, genes={"4193": ("MDM2",)})}),
        None,
        drugs="undrugged",
    )
    response = run(
        reference=Panel(CRISPR.values, "resistant", treatment="knockout"), drugs="undrugged"
    )
    for result in (own, response):
        assert result["targets"].loc[0, "target"] == "MDM2"
        assert "general sensitivity cannot be told apart" in result.page().caveats[0]
    np.testing.assert_allclose(*(r["neighbours"]["similarity"] for r in (own, response)), atol=1e-5)


def test_a_patient_counts_once_whichever_screen_knows_it():
    patients = pd.DataFrame({"patient": [f"P{number // 4}" for number in range(80)]}, LINES)
    for panels in (
        (replace(PANEL, samples=patients), REFERENCE),
        (PANEL, replace(REFERENCE, samples=patients)),
    ):
        assert run(*panels, drugs="noise")["findings"]["n"].item() == 20


def test_a_reference_of_nothing_but_the_drug_itself_gives_no_mechanism():
    itself = Panel(REFERENCE.response[["erlotinib"]], "resistant", drugs=REFERENCE.drugs)
    result = run(reference=itself, drugs="OSI-774")
    assert result.verdict.endswith("was not shown to act like any other drug.")
    assert result["targets"].empty


def with_cells(value, lines, drugs=slice(None)):
    response = REFERENCE.response.copy()
    response.loc[lines, drugs] = value
    return replace(REFERENCE, response=response)


@pytest.mark.parametrize(
    ("value", "place"),
    [
        (100 * REFERENCE.response.loc[LINES[3]], [LINES[3]]),
        (-999.0, [LINES[3]]),
        (-999.0, [LINES[70]]),
        (1e4, [LINES[3], "afatinib"]),
    ],
    ids=["line times 100", "line of -999", "untested line", "cell"],
)
def test_what_is_wild_in_the_reference_counts_as_not_measured(value, place):
    panel = Panel(RESPONSES[["new"]][:60], "sensitive")
    wild, blank = (run(panel, with_cells(each, *place)) for each in (value, np.nan))
    assert wild.verdict.endswith("the best fit is the target EGFR.")
    for table in ("findings", "neighbours", "targets", "screens"):
        pd.testing.assert_frame_equal(wild[table], blank[table], rtol=1e-3, atol=1e-5)


def test_a_screen_of_a_few_drugs_leaves_the_knockouts_similarities_alone():
    few = replace(REFERENCE, response=REFERENCE.response.iloc[:, :10])
    knockouts = Panel(CRISPR.values, "resistant", treatment="knockout")
    both, alone = (
        run(reference=each, drugs="new")["neighbours"].query("treatment == 'knockout'")
        for each in (few, knockouts)
    )
    np.testing.assert_allclose(both["similarity"], alone["similarity"], atol=1e-5)


def test_the_findings_name_the_single_compound_that_the_verdict_names():
    close = -RESPONSES["new"] + np.random.default_rng(1).normal(0, 0.2, 80)
    response = REFERENCE.response[["afatinib"]].assign(
        **{"erlotinib:dabrafenib (2:1 mol/mol)": close}
    )
    result = run(reference=Panel(response, "resistant"), drugs="new")
    combination, single = result["neighbours"].itertuples()
    assert ":" in combination.reference_drug
    assert result.verdict.endswith("acts most like afatinib.")
    found = result["findings"].iloc[0]
    assert (found["nearest"], found["similarity"]) == ("afatinib", single.similarity)


def test_refusals_give_the_cause_and_the_way_out():
    with pytest.raises(InputError, match=r"nothing to compare with\. Choose a reference"):
        run(reference=None)
    by_id = Panel(RESPONSES.rename(lambda line: f"ACH-000{line[3:]}"), "sensitive")
    with pytest.raises(InputError, match=r"different kinds of id\. Add a cell-line table"):
        run(by_id)


def test_the_methods_and_the_form_say_what_was_compared(result):
    assert "23 drugs (reference) in 80 cell lines and 20 knockouts" in result.methods
    analysis = KINDS["mechanism"].given(Attachments(reference=REFERENCE))
    (scope,) = analysis.scope(PANEL, analysis.parameters(drugs=["rare"]))
    assert (scope.lines, scope.drugs) == (12, ["rare"])
    assert "15 are needed" in scope.notes[0]


def test_an_excerpt_repeats_the_run_without_the_references_other_values():
    rna = {"rna": replace(CRISPR, kind="rna", higher_is=None)}
    reference = replace(REFERENCE, layers={**REFERENCE.layers, **rna})
    first = run(PANEL, reference, drugs="OSI-774", cell_lines=list(LINES[:50]))
    excerpt = excerpt_of(first.analysis, PANEL, first.parameters, first.tables)
    kept = excerpt.attached.reference
    assert (list(kept.layers), list(excerpt.panel.response)) == (["crispr"], ["OSI-774"])
    assert kept.response.loc[LINES[50:]].isna().all(axis=None)
    again = run(excerpt.panel, kept, **dict(excerpt.parameters))
    for table in first.table_names:
        pd.testing.assert_frame_equal(again[table], first[table], check_exact=True)


def test_the_explorer_quotes_the_latest_run_of_the_drug_or_offers_one(result):
    view = View({"drug": ["new"]})
    (offer,) = drug_page(Context(PANEL), view).sections
    assert list(offer.links.values()) == ["new/mechanism"]
    assert not drug_page(Context(PANEL, may_run=False), view).sections[0].links
    runs = [(Named("Other", "/runs/2"), run(drugs="rare")), (Named("All", "/runs/1"), result)]
    (quoted,) = drug_page(Context(PANEL, results=lambda: runs), view).sections
    assert quoted.text.endswith("the best fit is the target EGFR.")
    assert quoted.blocks[1].links[0] == "/runs/1?drug=new&neighbour=EGFR#scatter"


def test_prisms_drugs_act_like_knockouts_of_their_targets(data):
    folder = data / "panels" / "prism11"
    layers = {"crispr": folder / "crispr_gene_effect.csv"}
    panel = theramark.read_panel(folder / "response.csv", higher_is="resistant", layers=layers)
    result = run(panel, None, drugs=["dabrafenib", "AMG-232"])
    first = result["neighbours"].query("q_value <= 0.05").groupby("drug")["reference_drug"].first()
    assert first.to_dict() == {"dabrafenib": "BRAF", "AMG-232": "MDM2"}


def test_a_neighbour_among_ten_of_prisms_drugs_is_found_in_sixty_lines(data):
    values = pd.read_csv(data / "panels" / "prism11" / "response.csv", index_col=0)
    drug = values.pop("AMG-232").dropna()
    draws = pd.DataFrame({f"draw {seed}": drug.sample(60, random_state=seed) for seed in range(8)})
    found = run(Panel(draws, "resistant"), Panel(values, "resistant"))["findings"]
    assert (found["nearest"] == "CGM097").sum() >= 6
