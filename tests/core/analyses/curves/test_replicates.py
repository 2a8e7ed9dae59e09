"""The test between two curves, and replicate agreement, on simulated replicates."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.core.analyses.curves.screens import DOSES, hill, screen
from theramark.errors import InputError
from theramark.methods.curves.replicates import compare_curves, intraclass_correlation, well_spread

HERE = Path(__file__).parent


def replicates(rng, ic50, count=3, control_error=0.05):
    """Each replicate is divided by its own noisy control."""
    viability = hill(DOSES, ic50) + rng.normal(0, 0.05, (count, len(DOSES)))
    viability /= rng.normal(1, control_error, (count, 1))
    design = {"replicate": np.arange(count).repeat(len(DOSES)), "dose": DOSES * count}
    return pd.DataFrame({**design, "viability": viability.ravel()})


def test_both_parts_agree_with_rs_split_plot_anova():
    first, second = (
        each for _, each in pd.read_csv(HERE / "split_plot_wells.csv").groupby("curve")
    )
    expected = pd.read_csv(HERE / "split_plot_answers.csv").iloc[0].tolist()
    test = compare_curves(first, second)
    assert [test.p_level, test.p_shape] == pytest.approx(expected, rel=1e-5)
    assert test.p_value == pytest.approx(
        stats.combine_pvalues(expected, "tippett").pvalue, rel=1e-5
    )
    assert test.difference == pytest.approx(first["viability"].mean() - second["viability"].mean())


def test_equal_curves_give_uniform_p_values_despite_noisy_controls_and_lost_wells():
    rng = np.random.default_rng(0)
    p = np.array(
        [
            compare_curves(
                replicates(rng, 0.3).sample(14, random_state=rng), replicates(rng, 0.3)
            ).p_value
            for _ in range(150)
        ]
    )
    assert stats.binomtest(int((p < 0.05).sum()), len(p), 0.05).pvalue > 0.01
    assert stats.kstest(p, "uniform").pvalue > 0.01


def test_a_threefold_shift_is_found_with_three_replicates():
    rng = np.random.default_rng(0)
    tests = [compare_curves(replicates(rng, 0.3), replicates(rng, 1.0)) for _ in range(20)]
    assert np.mean([test.p_value < 0.05 for test in tests]) >= 0.9


def test_there_is_no_test_without_replicates_shared_doses_or_noise():
    rng = np.random.default_rng(0)
    first, single = replicates(rng, 0.3), replicates(rng, 1.0, 1)
    with pytest.raises(InputError, match="Without replicates"):
        compare_curves(first, single)
    with pytest.raises(InputError, match="no dose in common"):
        compare_curves(first, first.assign(dose=3 * first["dose"]))
    copies = pd.concat([single, single.assign(replicate=1)])
    with pytest.raises(InputError, match="identical"):
        compare_curves(copies, copies.assign(viability=copies["viability"] / 2))


def test_intraclass_correlation_follows_from_the_one_way_f():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(20, 1)) + rng.normal(size=(20, 3))
    f = stats.f_oneway(*values).statistic
    series = pd.Series(values.ravel(), index=np.arange(20).repeat(3))
    assert intraclass_correlation(series) == pytest.approx((f - 1) / (f + 2))


def test_well_spread_is_the_sd_between_replicates():
    assert well_spread(screen(3))["viability"].tolist() == pytest.approx([0.01] * 4)
    assert well_spread(screen(1))["viability"].isna().all()
