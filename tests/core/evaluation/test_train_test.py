from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from theramark import Panel
from theramark.evaluation.cohort import select
from theramark.evaluation.shuffles import FREE, unrefitted_tests
from theramark.evaluation.train_test import SizeMatched, TrainTest, predicted_elsewhere
from theramark.methods.progress import ignore_progress


def cohort_with(response, patients=None):
    frame = pd.DataFrame({"D": response}).rename(index="L{:02}".format)
    named = frame.index if patients is None else patients.astype(str)
    samples = pd.DataFrame({"patient": named}, frame.index)
    return select(Panel(frame, "sensitive", samples=samples), ["D"], [])


def test_a_test_without_refitting_gives_spearmans_own_p():
    rng = np.random.default_rng(0)
    response = rng.normal(size=80)
    cohort, predicted = cohort_with(response), 0.2 * response + rng.normal(size=80)
    held = predicted_elsewhere(cohort, pd.DataFrame({"D": predicted}, cohort.line_names), seed=0)
    (tally,) = unrefitted_tests(held, FREE, 20_000, None, ignore_progress)
    expected = stats.spearmanr(predicted, response, alternative="greater").pvalue
    assert tally.p_value == pytest.approx(expected, rel=0.15)


def test_draws_are_uniform_over_a_drugs_own_lines_and_keep_patients_together():
    lines = np.arange(80)
    measured, test = lines % 10 > 1, lines < 25
    cohort = cohort_with(np.where(measured, lines, np.nan), lines // 2)
    scheme = SizeMatched(1, 1000, 0, lines >= 30, test)
    cohort = scheme.admit(cohort)
    folds = scheme.of(cohort).folds
    drawn = cohort.lines[np.concatenate([fold.training for fold in folds])]
    shares, allowed = np.bincount(drawn, minlength=80) / 1000, measured & (lines >= 30)
    assert not shares[~allowed].any()
    assert shares[allowed] == pytest.approx(19 / 40, abs=0.06)
    for fold in folds[:20]:
        inner = [set(cohort.patients[part]) for part in np.split(fold.training, fold.bounds[1:-1])]
        assert all(inner)
        assert sum(map(len, inner)) == len(set(cohort.patients[fold.training])) == 10


def test_a_drug_needs_enough_lines_on_both_sides():
    lines = np.arange(30)
    cohort, scheme = cohort_with(lines * 1.0), TrainTest(1, 1, 0, lines >= 15, lines < 15, "those")
    assert scheme.admit(cohort).drugs == ["D"]
    assert replace(scheme, training=lines >= 21).admit(cohort).left_out["D"].endswith(", in those")
    assert replace(scheme, test=lines < 9).admit(cohort).left_out["D"].endswith("the layer")
