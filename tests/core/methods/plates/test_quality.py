"""Edge effects, drift, replicates and outlying controls, against planted truths."""

import numpy as np
import pandas as pd
import pytest

from tests.plate_layouts import LAYOUTS, simulated_plates
from theramark.assembly.files import load_panel
from theramark.methods.plates.position import position_effects
from theramark.methods.plates.quality import assess, worst_first

EFFECTS = ["edge_effect", "row_drift", "column_drift"]
FLAGS = [f"has_{name}" for name in EFFECTS]


def judged(cases, **options):
    """Several sets of plates in one reading. The result has their keys in `case`."""
    named = [
        wells.assign(**{c: f"{key}/" + wells[c] for c in ("Plate", "Cell line")})
        for key, wells in cases.items()
    ]
    panel = load_panel(pd.concat(named, ignore_index=True), options={"response": options})
    plates = assess(panel.assembly.panel.plates).plates
    return plates.assign(case=plates["plate"].str.split("/").str[0])


def test_no_layout_is_taken_for_an_effect():
    plates = judged({name: simulated_plates(name, 20, repeats=2, noise=0.02) for name in LAYOUTS})
    assert set(plates["status"]) == {"good"}
    assert (plates.groupby("case")[EFFECTS].mean().abs().max() < 4).all()
    told = plates.set_index("case")[EFFECTS].notna().groupby("case").any()
    assert told.loc["series along rows"].tolist() == [True, True, False]
    assert told.loc["series down columns"].tolist() == [True, False, True]
    assert told.loc["inner wells only"].tolist() == [False, True, False]
    assert told.loc["scattered"].all()


def test_each_planted_effect_is_found_and_no_other():
    sizes = dict(zip(EFFECTS, (-0.2, 0.3, -0.3), strict=True))
    plates = judged({e: simulated_plates("scattered", 6, **{e: size}) for e, size in sizes.items()})
    for effect, own in plates.groupby("case"):
        assert own[effect].mean() == pytest.approx(100 * sizes[effect], abs=3)
        assert own[FLAGS].mean().tolist() == [name == effect for name in EFFECTS]
        assert set(own["status"]) <= {"check", "weak"}
    assert (
        "Wells on the edge read less" in plates.set_index("case")["findings"]["edge_effect"].iloc[0]
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_effects_are_those_of_plain_least_squares(seed):
    rng = np.random.default_rng(seed)
    row, column = np.divmod(np.arange(384), 24)
    is_edge = np.isin(row, [0, 15]) | np.isin(column, [0, 23])
    terms, alike = np.column_stack([is_edge, row / 15, column / 23]), rng.integers(4, size=384)
    relative = terms @ rng.normal(0, 0.2, 3) + alike / 10 + rng.normal(0, 0.03, 384)
    wells = pd.DataFrame({"plate_row": row, "plate_column": column, "relative": relative})
    found = position_effects(wells.assign(alike=alike, culture=0, size=384), 1)
    expected = np.linalg.lstsq(np.hstack([terms, np.eye(4)[alike]]), relative, rcond=None)[0]
    np.testing.assert_allclose(found.loc[0, EFFECTS].astype(float), expected[:3], atol=1e-3)


def test_a_misdosed_or_swapped_plate_stands_out_though_its_z_prime_is_good():
    swapped = simulated_plates("series along rows", 6, repeats=3)
    first, other = (swapped["Plate"] == plate for plate in ("P1", "P4"))
    swapped.loc[first, "Signal"] = swapped.loc[other, "Signal"].to_numpy()
    cases = {
        "swapped": swapped,
        "three": simulated_plates("series along rows", 3, repeats=3, misdosed=10),
        "two": simulated_plates("series along rows", 2, repeats=2, misdosed=10),
        "alone": simulated_plates("series along rows", 1),
    }
    plates = judged(cases).set_index("plate")
    odd = ["swapped/P1", "three/P1", "two/P1", "two/P2"]
    assert plates.index[plates["disagrees"]].tolist() == odd
    assert (plates["z_prime"] > 0.5).all()
    assert set(worst_first(plates).index[:4]) == set(odd)
    assert np.isnan(plates.loc["alone/P1", "replicate_gap"])

    without = judged({"two": cases["two"]}, left_out="two/P1")
    assert without["status"].tolist() == ["left out", "good"]
    assert without["replicate_gap"][0] == pytest.approx(
        plates.loc["two/P1", "replicate_gap"], abs=1
    )


def test_a_control_that_is_somewhat_off_is_named_and_kept():
    wells = simulated_plates("vehicle on both sides", 10, noise=0.02)
    wells.loc[(wells["Plate"] == "P10") & (wells["Well"] == "C12"), "Signal"] *= 0.65
    plates = judged({"": wells})
    assert plates["outlying_wells"].tolist() == [""] * 9 + ["C12"]
    assert plates.iloc[-1][["status", "vehicle_wells"]].tolist() == ["check", 16]
