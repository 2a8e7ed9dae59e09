from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.combination_screens import DOSES, as_file, block, independent, measured
from tests.core.upgrades.old_runs import stored
from theramark.analyses.curves import combination_tables
from theramark.analyses.curves.plates import well_link
from theramark.assembly.responses import summarise
from theramark.assembly.synergy import synergy_response
from theramark.errors import InputError
from theramark.measure import Measure
from theramark.pages.page import View
from theramark.plates import well_name
from theramark.runs.analysis import excerpt_of
from theramark.runs.execute import execute
from theramark.runs.panel_file import load_saved_panel, save_panel

PAIRS = {("A", "B"): 0.9, ("A", "Secret"): 0.0, ("C", "Secret"): 0.2}


@pytest.fixture(scope="module")
def wells():
    each = (
        block(independent(boost=boost), DOSES[1:6], drug=drug, partner=partner)
        for (drug, partner), boost in PAIRS.items()
    )
    return pd.concat(measured(truth, lines=3, replicates=2, noise=0.02) for truth in each)


def panel_of(wells, model="bliss", *, with_doses=False):
    doses = None
    if with_doses:
        alone = wells[(wells["dose"] > 0) & (wells["partner_dose"] == 0)]
        doses = alone.drop(columns=["partner", "partner_dose"])
    response = synergy_response(wells, model)[0] if model else summarise(doses)[0]
    measure = Measure(name={"bliss": "Bliss synergy", "zip": "ZIP synergy"}.get(model, ""))
    facts = {"doses": doses, "combinations": wells, "measure": measure, "dose_unit": "nM"}
    return theramark.Panel(response, "sensitive", **facts)


def run(panel, **choices):
    return theramark.curves(panel, progress=False, jobs=1, **choices)


@pytest.fixture(scope="module")
def result(wells):
    return run(panel_of(wells, "zip"))


def section(result, **view):
    page = result.page(View({name: [value] for name, value in view.items()}))
    return next(part for part in page.sections if part.name == "synergy"), page.blocks


def test_the_scores_are_the_response_and_the_means_of_their_dose_pairs(result):
    scores = result["synergy"]
    assert list(scores)[:7] == ["cell_line", "drug", "partner", "bliss", "hsa", "loewe", "zip"]
    assert scores["zip"].tolist() == pytest.approx(result.panel.response.stack().tolist())
    means = result["dose_pairs"].groupby(["cell_line", "drug", "partner"])["loewe"].mean()
    assert scores["loewe"].tolist() == pytest.approx(means.tolist())
    assert len(result["combination_wells"]) == 9 * 2 * 35


def test_a_run_without_single_drugs_has_a_verdict_and_methods_for_the_responses_model(result):
    best = result["synergy"].sort_values("zip").iloc[-1]
    notable = (result["synergy"]["zip"] >= 10).sum()
    assert result.verdict.startswith(f"ZIP synergy is 10 points or more in {notable} of 9")
    assert result.verdict.endswith(f"for A + B in {best['cell_line']} ({best['zip']:.1f}).")
    assert "3 pairs of drugs in 3 cell lines" in result.methods
    assert "jackknife" in result.methods


def test_the_page_draws_the_chosen_block_in_the_users_unit(result):
    part, blocks = section(result, pair="C + Secret", cell_line="SIM-0002", model="hsa")
    score = result["synergy"].query("drug == 'C' and cell_line == 'SIM-0002'")["hsa"].item()
    assert f"HSA synergy of C + Secret in SIM-0002 is {score:.1f} points (95% interval" in part.text
    surface = blocks["synergy-surface"].figure
    assert np.nanmean(surface.data[0].z) == pytest.approx(score)
    assert surface.layout.yaxis.ticktext == ("0", "31.6", "100", "316", "1,000", "3,162")
    assert surface.layout.yaxis.title.text == "C dose (nM)"
    ranking = blocks["synergy-ranking"].data["score"]
    assert ranking.is_monotonic_decreasing
    assert set(blocks["drugs-alone"].data["drug"]) == {"C", "Secret"}


def test_an_undefined_model_shows_its_reason_and_no_surface():
    result = run(panel_of(block(independent(), [1.0], DOSES)))
    part, blocks = section(result, model="loewe")
    assert part.text.startswith("Loewe is undefined for A + B in SIM-001. A alone has fewer than 3")
    assert "response-surface" in blocks
    assert "synergy-surface" not in blocks
    assert "Loewe for 1 and ZIP for 1" in result.page().notes[0]


def test_a_block_that_no_model_can_score_still_has_a_page(wells):
    lone = wells[wells["dose"] * wells["partner_dose"] > 0]
    result = run(replace(panel_of(wells), combinations=lone))
    assert result.verdict.startswith("No model of synergy is defined")
    assert "No well has A alone" in section(result)[0].text


def test_cells_lead_to_their_wells_and_names_stay_text():
    wells = block(independent(), drug="<b>A</b>", partner="%{x}").assign(plate="P 1")
    wells["well"] = [well_name(*divmod(at, 8)) for at in range(64)]
    _, blocks = section(run(panel_of(wells)))
    figure = blocks["response-surface"].figure
    assert figure.data[0].customdata[2][1] == well_link("P 1", well_name(1, 2))
    assert figure.data[0].hovertext[2][1].startswith("&lt;b&gt;A&lt;/b&gt; 31.6 nM<br>&#37;{x} 10")
    assert len(set(blocks["synergy-wells"].links)) == 63


@pytest.mark.parametrize("model", ["bliss", None])
@pytest.mark.parametrize("drugs", [["A + B"], ["a", "b"]])
def test_a_bundle_holds_the_chosen_pair_alone_and_repeats_the_run(wells, model, drugs):
    panel = panel_of(wells, model, with_doses=True)
    result = run(panel, drugs=drugs)
    assert set(result["synergy"]["partner"]) == {"B"}
    assert set(result["summaries"]["drug"]) == {"A"}
    scope = result.analysis.scope(panel, result.parameters)[0]
    assert (scope.lines, scope.drugs) == (3, ["A", "B"])
    part = excerpt_of(result.analysis, panel, result.parameters, result.tables)
    held = [part.panel.response, part.panel.drugs, *part.panel.wells.values()]
    assert not any("Secret" in table.to_csv() for table in held)
    again = execute(result.analysis, part.panel, part.parameters, progress=False, jobs=1)
    for table in ("synergy", "dose_pairs", "summaries"):
        pd.testing.assert_frame_equal(again.tables.read(table), result.tables.read(table))


def test_one_drug_of_a_pair_brings_no_partner(wells):
    assert run(panel_of(wells, with_doses=True), drugs="A")["synergy"].empty
    with pytest.raises(InputError, match="Choose a pair, or both of its drugs"):
        run(panel_of(wells), drugs="A")


def test_how_pairs_are_cut_into_units_changes_nothing(result, monkeypatch):
    monkeypatch.setattr(combination_tables, "_SECONDS_PER_UNIT", 1e-6)
    assert len(result.analysis.plan(result.panel, result.parameters)) == 3
    cut = run(result.panel)["synergy"].sort_values(["cell_line", "drug", "partner"])
    pd.testing.assert_frame_equal(cut.reset_index(drop=True), result["synergy"], check_exact=True)


def test_a_run_from_before_combinations_opens_without_them():
    result = stored("0002", "curves")
    assert "synergy" not in [part.name for part in result.page().sections]
    assert result["synergy"].empty


def test_raw_counts_on_plates_lead_to_scores_wells_and_a_bundle_that_repeats_them(wells, tmp_path):
    rows = wells[wells["cell_line"] == "SIM-0001"]
    vehicle = rows[rows["dose"] + rows["partner_dose"] == 0]
    rows = pd.concat([rows, vehicle.assign(viability=1.02), vehicle.assign(viability=0.98)])
    plate = rows.groupby(["drug", "partner"]).ngroup().to_numpy()
    place = rows.groupby(plate).cumcount().to_numpy()
    table = as_file(rows).assign(Plate=[f"P{number}" for number in plate])
    table["Well"] = [well_name(*divmod(at, 12)) for at in place]
    table["Signal"] = (50_000 * table.pop("Viability")).round()
    panel = theramark.read_panel(table, options={"response": {"summary": "bliss"}})
    result = run(panel, drugs="A + B")
    truth = synergy_response(rows, "bliss")[0].loc["SIM-0001", "A + B"]
    assert result["synergy"]["bliss"].item() == pytest.approx(truth, abs=0.5)
    link = section(result)[1]["synergy-surface"].figure.data[0].customdata[1][1]
    assert link == well_link("P0", well_name(0, 7))
    part = excerpt_of(result.analysis, panel, result.parameters, result.tables)
    with (tmp_path / "panel.zip").open("wb") as file:
        save_panel(part.panel, file)
    saved = load_saved_panel(tmp_path / "panel.zip")
    assert "Secret" not in saved.plates.to_csv()
    again = execute(result.analysis, saved, part.parameters, progress=False, jobs=1)
    for name in ("synergy", "combination_wells", "plates"):
        pd.testing.assert_frame_equal(again[name], result[name])
