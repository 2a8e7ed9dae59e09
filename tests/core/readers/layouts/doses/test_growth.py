"""GR values from day-zero counts, from doubling times, and as a file has them."""

import numpy as np
import pandas as pd
import pytest

from tests.core.analyses.curves.growing import (
    DOSES,
    DOUBLING_HOURS,
    assert_true_gr,
    counts,
    load,
    true_gr,
)
from tests.plate_screens import BACKGROUND, screen
from theramark import read_panel
from theramark.errors import InputError
from theramark.readers.layouts.doses.durations import doubling_hours

GR_FIRST = ["gr_aoc", "gr50", "gr_max", "active_area"]


def as_share(wells):
    controls = wells[wells["Drug"] == "DMSO"].set_index("Cell line")["Count"]
    return wells["Count"] / wells["Cell line"].map(controls)


def in_percent(wells):
    return wells.assign(Count=100 * as_share(wells)).rename(columns={"Count": "Viability (%)"})


def as_inhibition(wells):
    return wells.drop(columns="Count").assign(**{"% inhibition": 100 - 100 * as_share(wells)})


def at_time_zero(wells):
    is_start = wells["Drug"] == "Day 0"
    return wells.assign(Drug=wells["Drug"].mask(is_start, "DMSO"), Time=np.where(is_start, 0, 72))


def with_raw_columns(wells):
    treated = wells.drop(columns="Count").assign(Viability=as_share(wells), T0=1_000)
    return treated.assign(Control=wells["Count"] / as_share(wells)).query("Drug == 'Simdrug'")


def doses_across(wells):
    heading = wells["Drug"].mask(wells["Drug"] == "Simdrug", wells["Dose (µM)"].map("{} µM".format))
    return (
        wells.assign(at=heading)
        .pivot(index="Cell line", columns="at", values="Count")
        .reset_index()
    )


def on_plates_of_one_name(wells):
    places = [f"A{n + 1}" for n in wells.groupby("Cell line").cumcount()]
    return at_time_zero(wells).assign(Plate=wells["Cell line"].str[-1], Well=places)


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame,
        in_percent,
        as_inhibition,
        at_time_zero,
        with_raw_columns,
        doses_across,
        on_plates_of_one_name,
    ],
)
def test_day_zero_counts_give_gr_values_and_the_response(form):
    panel, understood = load(form(counts()))
    assert_true_gr(panel)
    assert (panel.measure.name, panel.higher_is) == ("GR AOC", "sensitive")
    assert understood.choices["summary"][:4] == GR_FIRST
    assert any("grows fast looks sensitive" in note for note in understood.notes)


def test_raw_day_zero_counts_among_percentages_are_not_used():
    wells = in_percent(counts())
    wells.loc[wells["Drug"] == "Day 0", "Viability (%)"] = 1_000
    panel, understood = load(wells)
    assert "gr" not in panel.doses
    assert "not on the scale" in understood.warnings[0]


def two_runs(**labels):
    """The second was seeded three times as densely. Each label is (day zero, end) by run."""
    runs = [counts(), counts(seeded=3_000)]
    for heading, by_run in labels.items():
        for wells, (start, end) in zip(runs, by_run, strict=True):
            wells[heading] = np.where(wells["Drug"] == "Day 0", start, end)
    return pd.concat(runs, ignore_index=True)


@pytest.mark.parametrize(
    "labels",
    [
        {"Batch": [("1", "1"), ("2", "2")], "Replicate": [("NA", "1"), ("NA", "1")]},
        {"Plate": [("T0_rep1", "end_rep1"), ("T0_rep2", "end_rep2")]},
    ],
)
def test_each_run_has_its_own_day_zero_wells(labels):
    assert_true_gr(load(two_runs(**labels))[0])


@pytest.mark.parametrize(
    "labels",
    [
        {"Plate": [("P1", "P2"), ("P3", "P4")]},
        {"Date": [("2026-01-01", "2026-01-04"), ("2026-01-04", "2026-01-07")]},
    ],
)
def test_day_zero_wells_that_differ_and_match_no_run_are_asked_about(labels):
    panel, understood = load(two_runs(**labels))
    assert ("gr" in panel.doses, panel.measure.name) == (False, "active area")
    assert understood.questions[0].answers[0].option == "day_zero_wells"
    pooled = load(two_runs(**labels), day_zero_wells="pooled")[0].doses.query(
        "cell_line == 'SIM-001'"
    )
    assert sorted(set(pooled["doublings"].round(6))) == pytest.approx([3, 3 + np.log2(3)])


def test_a_run_without_day_zero_wells_does_not_borrow_anothers():
    wells = two_runs(Run=[("a", "a"), ("b", "b")]).query("not (Run == 'b' and Drug == 'Day 0')")
    panel, understood = load(wells)
    assert panel.doses.groupby("replicate")["gr"].count().tolist() == [18, 0]
    assert len(understood.questions) == 1


def test_lines_that_did_not_grow_have_no_gr_and_slow_ones_are_named():
    panel, understood = load(counts({**DOUBLING_HOURS, "SIM-004": 100.0, "SIM-005": 900.0}))
    assert panel.response["Simdrug"].isna().tolist() == [False] * 4 + [True]
    assert '"SIM-005" did not grow' in understood.warnings[0]
    assert '"SIM-004" doubled less than once' in understood.warnings[1]
    assert panel.only(["SIM-005"]).doses["viability"].notna().all()


def test_day_zero_counts_of_only_some_lines_are_offered():
    panel, understood = load(counts().drop(index=0))
    assert (panel.measure.name, understood.choices["summary"][:4]) == ("active area", GR_FIRST)


def timed(heading="Doubling time (h)", written=float, **columns):
    wells = counts(day_zero=False)
    return wells.assign(**{heading: wells["Cell line"].map(DOUBLING_HOURS).map(written)}, **columns)


@pytest.mark.parametrize(
    ("wells", "options"),
    [
        (timed(), {"assay_hours": 72}),
        (timed("division_time", treatment_duration=72), {}),
        (timed("Doubling time (days)", lambda hours: hours / 24, Time="72 h"), {}),
        (timed("Doubling time", "~{:g} hrs".format, Days=3), {}),
    ],
)
def test_doubling_times_give_gr_values_that_are_offered(wells, options):
    panel, understood = load(wells, **options)
    assert_true_gr(panel)
    assert (panel.measure.name, understood.choices["summary"][:4]) == ("active area", GR_FIRST)


def test_a_duration_that_may_be_days_is_asked_for():
    panel, understood = load(timed(Time=3))
    assert "gr" not in panel.doses
    assert understood.questions[0].answers[2].in_words() == 'assay_hours="72" (72 hours)'
    assert_true_gr(load(timed(Time=3), assay_hours="72")[0])


def test_doubling_times_that_may_be_days_are_not_used():
    panel, understood = load(timed("Doubling time", lambda hours: hours / 3), assay_hours=72)
    assert "gr" not in panel.doses
    assert "hours or days" in understood.warnings[0]


LINES = pd.DataFrame({"Cell line": ["sim001", "sim002", "sim003"], "Doubling time": [18, 30, 48]})


def test_a_cell_line_table_gives_doubling_times_to_each_time_of_a_file():
    times = [counts(hours=h, day_zero=False).assign(Time=f"{h} h") for h in (48, 96)]
    panel, understood = load(pd.concat(times, ignore_index=True), LINES, summary="gr_max")
    assert_true_gr(panel)
    assert (panel.response.shape, panel.higher_is) == ((3, 2), "resistant")
    assert understood.choices["summary"][:4] == GR_FIRST
    assert "hours" not in panel.doses


def test_a_cell_line_tables_doubling_times_need_the_hours():
    wells = counts(day_zero=False)
    assert "how many hours" in load(wells, LINES)[1].questions[0].text
    with pytest.raises(InputError, match="assay_hours"):
        load(wells, LINES, summary="gr_aoc")


def gr_file():
    return pd.DataFrame(
        {"line": "SIM-001", "drug": "Simdrug", "dose (µM)": DOSES, "GR value": true_gr(DOSES)}
    )


def test_a_file_of_gr_values_has_no_viability():
    panel, understood = load(gr_file())
    assert_true_gr(panel)
    assert panel.doses["viability"].isna().all()
    assert understood.choices["summary"] == GR_FIRST[:3]


def test_gr_values_beside_viabilities_are_kept():
    panel = load(gr_file().assign(Viability=1 / (1 + DOSES)))[0]
    assert_true_gr(panel)
    np.testing.assert_allclose(panel.doses["viability"], 1 / (1 + DOSES))


def test_nci60s_growth_percent_is_no_gr_value(data):
    assert "gr" not in load(data.parent / "cases" / "nci60-doses.csv")[0].doses


@pytest.mark.parametrize(
    ("wells", "summary", "cause"),
    [
        (counts(day_zero=False), "gr50", "how fast the cells grew.*summary: active_area, dss"),
        (counts({"SIM-001": 900.0}), "gr_aoc", "no line's untreated cells grew"),
        (counts(), "bliss", "no well has two drugs"),
        (gr_file(), "dss", "GR values and no viabilities"),
    ],
)
def test_a_summary_that_the_file_cannot_give_is_refused(wells, summary, cause):
    with pytest.raises(InputError, match=cause):
        load(wells, summary=summary, viability_scale=None if "GR value" in wells else "counts")


@pytest.mark.parametrize("growth", ["day-zero plates", "doubling times"])
def test_a_plate_map_tells_the_growth(growth):
    wells = screen(2, noise=0, vehicle=40_000)
    if growth == "doubling times":
        wells = wells.assign(**{"Doubling time (h)": 24, "Time (h)": 72})
    else:
        starts = wells.assign(Plate=wells["Plate"] + " start", Signal=5_000 + BACKGROUND)
        starts = starts.assign(Drug="Day 0", **{"Dose (µM)": np.nan})
        wells = pd.concat([wells, starts], ignore_index=True)
    readings, held = wells[["Plate", "Well", "Signal"]], wells.drop(columns="Signal")
    np.testing.assert_allclose(read_panel(readings, plate_map=held).doses["doublings"], 3)


def test_a_doubling_time_that_cannot_be_read_is_named():
    hours, warning = doubling_hours(["~36 h", "60-84 hours", ""], "Doubling time")
    np.testing.assert_equal(hours, [36, np.nan, np.nan])
    assert warning.startswith('The doubling times "60-84 hours" in')
