import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.combination_screens import DOSES, block, hill, independent, measured, with_itself
from tests.core.methods.synergy.plain import plain_scores
from theramark.methods.synergy.replicates import with_control_errors
from theramark.methods.synergy.scores import score_blocks

MODELS = ["bliss", "hsa", "loewe", "zip"]
INACTIVE = hill(bottom=1)
FULL = block(independent(boost=0.6))
A, B = FULL["dose"], FULL["partner_dose"]


def scores(wells):
    return score_blocks(wells).scores


def random_curve(rng):
    return hill(10 ** rng.uniform(-1.5, 0.5), 10 ** rng.uniform(-0.5, 0.7), rng.uniform(0, 0.6))


def random_blocks(surface_of):
    rng = np.random.default_rng(0)
    return pd.concat(
        block(surface_of(rng), np.geomspace(0.01, 10, rng.integers(5, 9)), DOSES, line=str(number))
        for number in range(30)
    )


def test_the_published_blocks_have_the_reference_scores(data):
    rows = pd.read_csv(data / "combinations" / "mathews_2blocks.csv")
    names = {"drug_row": "drug", "drug_col": "partner", "conc_r": "dose", "conc_c": "partner_dose"}
    wells = rows.rename(columns=names).assign(viability=rows["response"] / 100)
    found = scores(wells.assign(cell_line="TMD8", replicate=1)).set_index("drug")
    assert found.loc["ispinesib", ["bliss", "hsa"]].tolist() == pytest.approx([10.86, 20.20], 5e-4)
    assert found.loc["canertinib", ["bliss", "hsa"]].tolist() == pytest.approx(
        [-13.07, -41.42], 5e-4
    )
    # Alone, canertinib goes from 154% up to 187% and down to 47%.
    assert "canertinib alone follow no falling curve" in found.loc["canertinib", "loewe_reason"]


def test_noisy_blocks_score_as_with_scipy_a_cell_at_a_time():
    first, second = hill(0.3, 1, 0.1), hill(1, 1.5, 0.45)
    truth = block(independent(first, second, 0.5), np.geomspace(0.03, 10, 5))
    wells = measured(truth, lines=2, noise=0.01).drop(index=[20, 70])
    plain = [plain_scores(rows) for _, rows in wells.groupby("cell_line")]
    np.testing.assert_allclose(scores(wells)[MODELS], plain, atol=0.01)


def test_a_drug_with_itself_has_loewe_0():
    wells = random_blocks(lambda rng: with_itself(random_curve(rng), rng.uniform(0.3, 3)))
    np.testing.assert_allclose(scores(wells)["loewe"], 0, atol=0.01)


def test_independent_drugs_have_bliss_and_zip_0():
    wells = random_blocks(lambda rng: independent(random_curve(rng), random_curve(rng)))
    np.testing.assert_allclose(scores(wells)[["bliss", "zip"]], 0, atol=0.01)


def test_beside_an_inactive_drug_every_model_expects_the_other_alone():
    found = scores(block(independent(hill(), INACTIVE, boost=0.8))).iloc[0]
    assert found["hsa"] > 5
    assert found[["bliss", "loewe"]].tolist() == pytest.approx([found["hsa"]] * 2, abs=0.01)


def test_beyond_the_weaker_drugs_maximum_loewe_expects_the_stronger_alone():
    cells = score_blocks(block(independent(hill(), hill(bottom=0.6)))).surfaces.dropna()
    gain = cells["loewe_expected"] - 100 * (1 - hill()(cells["dose"]))
    is_beyond = hill()(cells["dose"]) < 0.6
    np.testing.assert_allclose(gain[is_beyond], 0, atol=0.01)
    assert (gain[~is_beyond] > 0.01).all()


def test_order_units_and_which_drug_comes_first_change_no_score():
    wells = measured(FULL, lines=3, replicates=2)
    turned = wells.assign(dose=1000 * wells["partner_dose"], partner_dose=wells["dose"])
    columns = [*MODELS, *(f"{model}_low" for model in MODELS)]
    expected = scores(wells)
    np.testing.assert_allclose(scores(turned)[columns], expected[columns], atol=0.01)
    shuffled = scores(wells.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(shuffled, expected, check_exact=True)


def test_a_dose_that_is_rounded_in_two_ways_is_one_dose():
    rounded = FULL.assign(dose=A.where(B > 0, A.round(3)))
    assert scores(rounded)["bliss"].item() == pytest.approx(scores(FULL)["bliss"].item())


def test_a_lost_well_of_one_drug_costs_its_row_only_where_no_curve_bridges_it():
    found = scores(FULL.assign(viability=FULL["viability"].mask(A.eq(DOSES[3]) & B.eq(0))))
    assert found[[f"{model}_dose_pairs" for model in MODELS]].iloc[0].tolist() == [42, 42, 49, 49]
    without_row = scores(FULL[A.ne(DOSES[3])])
    assert found["bliss"].item() == pytest.approx(without_row["bliss"].item())


BETWEEN = FULL.assign(dose=A.where(B == 0, 1.5 * A))


@pytest.mark.parametrize(
    ("wells", "undefined", "reason"),
    [
        (FULL[A.isin([0, DOSES[3]])], ["loewe", "zip"], "A alone has fewer than 3 doses"),
        (FULL[(A == B) | (A * B == 0)], ["zip"], "Most rows or columns"),
        (BETWEEN, ["bliss", "hsa"], "not also tested alone"),
        (FULL[A > 0], MODELS, "No well has B alone"),
        (FULL[A * B == 0], MODELS, "No well has both"),
        (FULL[(B > 0) | (A < 0.2 / 1.5)], MODELS, "tested alone"),
        (block(independent(INACTIVE, INACTIVE, 0.9)), ["loewe"], "Neither drug alone"),
        (block(independent(hill(), hill(bottom=1.5))), ["loewe"], "Viability rises with B"),
    ],
)
def test_an_undefined_model_gives_a_reason_and_no_number(wells, undefined, reason):
    found = score_blocks(measured(wells, replicates=2, noise=0.001))
    row = found.scores.iloc[0]
    for model in MODELS:
        numbers = row[[model, f"{model}_low", f"{model}_high"]]
        if model in undefined:
            assert numbers.isna().all()
            assert found.surfaces[[model, f"{model}_expected"]].isna().all(axis=None)
            assert reason in row[f"{model}_reason"]
        else:
            assert numbers.notna().all()
            assert row[f"{model}_reason"] == ""


def test_the_interval_of_a_score_that_is_a_plain_mean_is_students():
    wells = measured(FULL, replicates=4, control_noise=0.05)
    mixed = wells["dose"] * wells["partner_dose"] > 0
    wells["viability"] = wells["viability"].where(mixed, np.tile(FULL["viability"], 4))
    each = scores(wells.assign(cell_line=wells["replicate"].astype("str")))["bliss"]
    expected = stats.t.interval(0.95, 3, each.mean(), each.sem())
    assert scores(wells)[["bliss_low", "bliss_high"]].iloc[0].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("replicates", [2, 4])
def test_intervals_cover_the_truth_when_controls_are_noisy_and_wells_are_lost(replicates):
    wells = measured(FULL, lines=300, replicates=replicates, control_noise=0.05)
    found, truth = scores(wells.sample(frac=0.99, random_state=0)), scores(FULL).iloc[0]
    for model in MODELS:
        has_one = found.dropna(subset=f"{model}_low")
        covered = (has_one[f"{model}_low"] < truth[model]) & (
            truth[model] < has_one[f"{model}_high"]
        )
        assert len(has_one) > 290
        assert 0.91 < covered.mean() < 0.99
        assert found[model].mean() == pytest.approx(truth[model], abs=0.5)


def test_replicates_on_one_plate_count_as_one():
    wells = measured(FULL, replicates=6)
    plate = (wells["replicate"] - 1) // 2
    on_plates = scores(wells.assign(plate="P" + plate.astype("str")))
    pd.testing.assert_frame_equal(on_plates, scores(wells.assign(replicate=plate)))
    assert on_plates["replicates"].item() == 3
    assert scores(wells.assign(plate="P1"))["replicates"].item() == 6


def test_there_is_no_interval_unless_the_drugs_alone_have_replicates_too():
    wells = measured(FULL, replicates=3)
    found = scores(wells[(wells["dose"] > 0) | (wells["replicate"] == 1)])
    assert found[MODELS].notna().all(axis=None)
    assert found.filter(like="_low").isna().all(axis=None)


def test_hsas_interval_allows_for_the_bias_of_the_larger_of_two_noisy_values():
    wells = measured(block(independent(INACTIVE, INACTIVE)), lines=300, replicates=6)
    found = score_blocks(wells, ["hsa"]).scores
    assert found["hsa"].mean() < -1
    assert (found["hsa_high"] > 0).mean() > 0.9


def test_replicates_on_one_plate_get_the_error_of_their_one_control():
    rng = np.random.default_rng(0)
    wells = measured(block(independent(INACTIVE, INACTIVE)), lines=300, replicates=6)
    wells["plate"] = wells["cell_line"]
    controls = wells.groupby("plate").head(4).assign(kind="control", left_out="")
    controls["viability"] = rng.normal(1, 0.05, len(controls))
    wells["viability"] /= wells["plate"].map(controls.groupby("plate")["viability"].mean())

    def coverage(rows):
        found = score_blocks(rows, ["bliss"]).scores
        return (found["bliss_low"] * found["bliss_high"] < 0).mean()

    assert coverage(wells) < 0.8
    assert coverage(with_control_errors(wells, controls)) > 0.9
