"""A failed plate never enters a response unnoticed, and a good one is not lost."""

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.readers.test_plate_wells import EC50S, load
from tests.plate_screens import BACKGROUND, plate_map, read_plate, screen
from theramark.errors import AmbiguousFileError
from theramark.methods.plates.quality import assess
from theramark.plates import separation


def at(wells, plate, *names):
    """The rows of these wells or contents."""
    return (wells["Plate"] == plate) & (wells["Well"].isin(names) | wells["Drug"].isin(names))


def statuses(panel):
    return assess(panel.plates).plates["status"].tolist()


def assert_true_viabilities(panel, drug="Simdrug-B"):
    doses = panel.doses[panel.doses["drug"] == drug]
    np.testing.assert_allclose(doses["viability"], 1 / (1 + doses["dose"]), atol=0.04)


@pytest.mark.parametrize("lacks", [[], ["blank", "positive control"]])
def test_a_plate_without_cells_fails_but_a_faint_one_does_not(lacks):
    empty = read_plate(plate_map(), "SIM-098", EC50S, plate="Q1", vehicle=0)
    faint = read_plate(plate_map(), "SIM-099", EC50S, plate="Q2", vehicle=3_000)
    wells = pd.concat([screen(3), empty, faint], ignore_index=True)
    panel, warnings = load(wells[~wells["Drug"].isin(lacks)])
    assert statuses(panel) == ["good", "good", "good", "failed", "good"]
    assert "SIM-098" not in panel.response.index
    assert "on 1 plate: Q1" in warnings


def test_one_missed_control_costs_only_that_well_and_can_be_put_back():
    wells = screen(2, noise=0.005)
    wells.loc[at(wells, "P1", "D12"), "Signal"] = BACKGROUND
    wells.loc[at(wells, "P2", "B1"), "Signal"] = 50_000
    panel, warnings = load(wells)
    assert "2 control wells far from the others on the plate: P1:D12 (500) and P2:B1" in warnings
    assert statuses(panel) == ["check", "check"]
    assert_true_viabilities(panel)
    assert statuses(load(wells, kept_plates="P1:D12")[0]) == ["failed", "check"]


def test_half_of_the_vehicle_wells_are_no_outliers():
    wells = screen(2)
    wells.loc[at(wells, "P1", "A12", "B12", "C12"), "Signal"] = BACKGROUND
    assert statuses(load(wells)[0]) == ["failed", "good"]


def test_one_vehicle_well_can_fail_a_plate_but_not_pass_it():
    wells = screen(2).query("Drug != 'DMSO' or Well == 'A12'").copy()
    wells.loc[at(wells, "P2", "A12"), "Signal"] = BACKGROUND
    assert statuses(load(wells)[0]) == ["not judged", "failed"]


def test_two_drugs_own_vehicles_may_differ():
    wells = read_plate(plate_map(), "SIM-001", EC50S, noise=0.01)
    is_vehicle, row = wells["Drug"] == "DMSO", wells["Well"].str[0].map(ord) - ord("A")
    own = (row % 2).map(dict(enumerate(EC50S)))
    wells.loc[is_vehicle, "Dose (µM)"], wells["Drug"] = 0, wells["Drug"].mask(is_vehicle, own)
    wells.loc[wells["Drug"] == "Simdrug-B", "Signal"] *= 0.5
    panel, warnings = load(wells)
    assert (statuses(panel), warnings) == (["good"], "")
    assert_true_viabilities(panel)


def test_vehicles_that_differ_only_in_name_are_judged_together():
    wells = screen(2, noise=0.005)
    lower = at(wells, "P1", "E12", "F12", "G12", "H12")
    wells.loc[lower, "Signal"] *= 0.6
    wells.loc[lower, "Drug"] = "vehicle"
    assert statuses(load(wells)[0]) == ["weak", "good"]


def test_a_plate_whose_series_are_mirrored_fails():
    wells = screen(3)
    mirrored = at(wells, "P2", *EC50S)
    wells.loc[mirrored, "Signal"] = wells["Signal"][mirrored].to_numpy()[::-1]
    panel, warnings = load(wells)
    assert statuses(panel) == ["good", "failed", "good"]
    assert "The doses seem to run the other way on 1 plate: P2" in warnings
    kept = theramark.curves(load(wells, kept_plates="P2")[0], progress=False)["summaries"]
    assert kept["cell_line"][kept["flags"].str.contains("rising")].tolist() == ["SIM-002"] * 2


def test_controls_in_each_other_s_places_are_named_as_the_cause():
    wells = screen(2).replace({"DMSO": "blank", "blank": "DMSO", "positive control": "DMSO"})
    with pytest.raises(AmbiguousFileError, match="Check that the controls"):
        load(wells)


def test_one_line_of_a_plate_fails_alone():
    layout = plate_map()
    upper = layout["Well"].str[0] <= "D"
    halves = [
        read_plate(layout[rows], line, EC50S, plate="P1", vehicle=vehicle)
        for rows, line, vehicle in ((upper, "SIM-001", 50_000), (~upper, "SIM-002", 0))
    ]
    panel, warnings = load(pd.concat(halves, ignore_index=True))
    assert (statuses(panel), panel.response.index.tolist()) == (["good", "failed"], ["SIM-001"])
    assert "P1 (SIM-002, " in warnings


def test_spoilt_blanks_and_a_forgotten_positive_control_are_not_subtracted():
    wells = screen(3, noise=0.005)
    wells.loc[at(wells, "P1", "blank"), "Signal"] = 30_000
    panel, warnings = load(wells)
    assert 'The blanks of "P1" read far more' in warnings
    assert_true_viabilities(panel)

    wells = wells[wells["Drug"] != "blank"].copy()
    wells.loc[at(wells, "P2", "positive control"), "Signal"] += 49_900
    panel = load(wells, kept_plates="P2")[0]
    assert statuses(panel) == ["good", "failed but kept", "good"]
    assert_true_viabilities(panel)


@pytest.mark.parametrize(("cells", "status"), [(10_000, "good"), (0, "failed")])
def test_a_day_zero_plate_is_judged_too(cells, status):
    layout = plate_map().query("Drug in ['DMSO', 'blank']")
    start = read_plate(layout, "SIM-001", EC50S, plate="Start", vehicle=cells)
    panel = load(pd.concat([screen(1), start.replace("DMSO", "day zero")], ignore_index=True))[0]
    assert statuses(panel) == ["good", status]
    assert ("doublings" in panel.doses) == (status == "good")


def test_plates_may_have_colons_and_commas_in_their_names():
    names = {"P1": "Run 3, 10:30", "P2": "Box:A1", "P3": "a,b, c"}
    wells = screen(4).replace({"Plate": names})
    panel = load(wells, left_out="Run 3, 10:30:B2,Box:A1,a,b, c")[0]
    counts = panel.plates.query("left_out != ''").groupby("plate").size()
    assert counts.to_dict() == {"Run 3, 10:30": 1, "Box:A1": 96, "a,b, c": 96}


def test_when_every_plate_fails_the_way_on_is_offered():
    with pytest.raises(AmbiguousFileError, match="every plate fails") as refusal:
        load(screen(2, vehicle=0).assign(Signal=lambda w: w["Signal"] + w.index % 7))
    assert sorted(refusal.value.question.answers[0].value) == ["P1", "P2"]


def test_vehicle_wells_have_a_viability_of_their_own():
    wells = load(screen(1))[0].plates
    vehicle, blank = (wells[wells["kind"] == kind] for kind in ("control", "blank"))
    above = vehicle["value"] - blank["value"].mean()
    np.testing.assert_allclose(vehicle["viability"], above / above.mean())
    assert separation(wells)["vehicle_wells"].item() == 8


def test_a_repeated_well_is_named_as_it_keeps_plates_from_being_judged():
    panel, warnings = load(pd.concat([screen(2), screen(1).iloc[[5]]], ignore_index=True))
    assert panel.plates is None
    assert "is not judged, as row 194 repeats a well" in warnings
