"""Wells with a place on a plate: their controls, their quality, and leaving them out."""

import numpy as np
import pandas as pd
import pytest

from tests.plate_screens import plate_map, read_plate, screen
from theramark.assembly.files import load_panel
from theramark.errors import InputError
from theramark.plates import separation

EC50S = {"Simdrug-A": 0.1, "Simdrug-B": 1.0}


def load(wells, **options):
    loaded = load_panel(wells, options={"response": options})
    return loaded.assembly.panel, " ".join(loaded.warnings())


def with_plate(noise):
    plate = read_plate(plate_map(), "SIM-099", EC50S, plate="Noisy", noise=noise)
    return pd.concat([screen(), plate], ignore_index=True)


def test_breezes_plates_have_the_reference_quality(data):
    panel, warnings = load(data / "plates" / "Raw_Data_Demo_FULL.xlsx")
    expected = pd.read_csv(data.parent / "reference" / "zprime_breeze_demo.csv")
    found = separation(panel.plates).droplevel("cell_line")
    found = found.loc[expected["screen"] + " " + expected["plate"].astype(str)]
    ours = found[["dead_wells", "vehicle_wells", "z_prime", "robust_z_prime", "ssmd"]]
    theirs = expected[["n_pos", "n_neg", "zprime_sample_sd", "robust_zprime", "ssmd"]]
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert (len(panel.plates), panel.response.shape, warnings) == (6144, (8, 132), "")


def test_each_line_on_a_plate_has_its_own_controls():
    layout = plate_map()
    upper = layout["Well"].str[0] <= "D"
    halves = [
        read_plate(layout[rows], line, EC50S, plate="P1", vehicle=vehicle, noise=0)
        for rows, line, vehicle in ((upper, "SIM-001", 80_000), (~upper, "SIM-002", 20_000))
    ]
    doses = load(pd.concat(halves, ignore_index=True))[0].doses
    truth = 1 / (1 + doses["dose"] / doses["drug"].map(EC50S))
    np.testing.assert_allclose(doses["viability"], truth, atol=1e-4)


@pytest.mark.parametrize(("left", "is_zero"), [(3_000, True), (20_000, False)])
def test_without_blanks_positive_controls_are_the_zero_if_they_kill(left, is_zero):
    wells = read_plate(plate_map(), "SIM-001", EC50S, noise=0).query("Drug != 'blank'")
    wells.loc[wells["Drug"] == "positive control", "Signal"] = left
    treated = load(wells)[0].plates.query("kind == 'treated'")
    zero = left * is_zero
    np.testing.assert_allclose(treated["viability"], (treated["value"] - zero) / (50_500 - zero))


def test_every_point_names_the_well_that_gave_it():
    panel = load(screen())[0]
    found = panel.doses.merge(panel.plates, on=["plate", "well"], validate="1:1")
    assert len(found) == len(panel.doses) == 6 * 80
    for column in ("cell_line", "drug", "dose", "viability"):
        assert found[f"{column}_x"].equals(found[f"{column}_y"])


def test_a_failed_plate_is_left_out_and_can_be_kept():
    panel, warnings = load(with_plate(noise=0.9))
    assert "SIM-099" not in panel.response.index
    assert "Z' is below 0 on 1 plate: Noisy" in warnings
    assert set(panel.plates.query("plate == 'Noisy'")["left_out"]) == {"its plate failed"}
    assert "SIM-099" in load(with_plate(noise=0.9), kept_plates=["Noisy"])[0].response.index


def test_a_weak_plate_is_kept_and_asked_about():
    panel, warnings = load(with_plate(noise=0.25))
    assert "SIM-099" in panel.response.index
    assert "Z' is below 0.5 on 1 plate: Noisy" in warnings
    assert "SIM-099" not in load(with_plate(noise=0.25), least_z_prime=0.5)[0].response.index


def test_a_plate_that_was_turned_round_fails():
    wells = with_plate(noise=0.01)
    turned = wells["Plate"] == "Noisy"
    wells.loc[turned, "Signal"] = wells.loc[turned, "Signal"].to_numpy()[::-1]
    assert "SIM-099" not in load(wells)[0].response.index


def test_a_well_that_is_left_out_keeps_its_value_and_counts_nowhere():
    wells = screen()
    wells.loc[(wells["Plate"] == "P1") & (wells["Well"] == "A12"), "Signal"] = 900
    panel, warnings = load(wells, left_out="P1:a12,P2")
    without = load(wells[(wells["Signal"] != 900) & (wells["Plate"] != "P2")])[0]
    pd.testing.assert_frame_equal(panel.response, without.response)
    assert panel.plates.set_index(["plate", "well"]).loc[("P1", "A12"), "value"] == 900
    assert (len(separation(panel.plates)), warnings) == (6, "")


def test_leaving_out_an_unknown_well_is_refused():
    with pytest.raises(InputError, match=r'no "P1:Z9", "P77" to leave out'):
        load(screen(), left_out="P1:Z9,P77")


@pytest.mark.parametrize("form", ["letters", "numbers", "position"])
def test_rows_and_columns_or_positions_name_the_same_wells(form):
    wells = screen(2)
    row, column = wells["Well"].str[0].map(ord) - 64, wells["Well"].str[1:].astype(int)
    places = {
        "letters": {"Row": wells["Well"].str[0], "Column": column},
        "numbers": {"Row": row, "Col": column},
        "position": {"Position": 12 * (row - 1) + column},
    }
    found = load(wells.drop(columns="Well").assign(**places[form]))[0]
    pd.testing.assert_frame_equal(found.plates, load(wells)[0].plates)
