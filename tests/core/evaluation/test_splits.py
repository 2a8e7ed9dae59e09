from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.analyses.predict.simulated import planted
from tests.core.evaluation.plain import cohort_of, nested_folds
from theramark import InputError
from theramark.evaluation.splits import GivenFolds, PatientFolds
from theramark.runs.analysis import seeded_rng

patient_lists = st.lists(st.integers(0, 25), min_size=12, max_size=50).filter(
    lambda patients: len(set(patients)) >= 10
)


def as_lists(folds):
    return [(f.training.tolist(), f.bounds.tolist(), f.held_out.tolist()) for f in folds]


def given_folds(values, **samples):
    cohort = cohort_of(*planted(len(values)), fold=values, **samples)
    return cohort, GivenFolds.by_column(cohort.panel, "fold", 1, 0)


@given(patient_lists, st.integers(3, 20))
def test_a_patient_stays_in_one_outer_and_one_inner_fold(patients, count):
    patients = np.array(patients)
    folds = PatientFolds(count, 1, 0).of(cohort_of(*planted(patients.size), patient=patients)).folds
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(patients.size))
    for fold in folds:
        parts = [fold.held_out, *(fold.training[a:b] for a, b in pairwise(fold.bounds))]
        assert sum(map(len, parts)) == patients.size
        assert all(map(len, parts))
        assert sum(len(set(patients[part])) for part in parts) == len(set(patients))
        assert len(set(patients[fold.held_out])) >= 2


@given(patient_lists, st.integers(3, 5))
def test_folds_drawn_together_are_those_drawn_one_by_one(patients, count):
    cohort = cohort_of(*planted(len(patients)), patient=patients)
    streams = [seeded_rng(7, "folds", repeat) for repeat in "01"]
    plain = [fold for rng in streams for fold in nested_folds(cohort.patients, count, rng)]
    assert as_lists(PatientFolds(count, 2, 7).of(cohort).folds) == as_lists(plain)


def test_drawn_folds_given_back_as_a_column_are_the_same_folds():
    drawn = PatientFolds(4, 1, 0).of(cohort_of(*planted()))
    cohort, scheme = given_folds(1 + drawn.held_out.argmax(axis=0))
    assert as_lists(scheme.of(cohort).folds) == as_lists(drawn.folds)


@pytest.mark.parametrize(
    ("values", "names", "numbers"),
    [
        ([10.0, 2.0, 0.0], ["0", "2", "10"], [0, 2, 10]),
        (["b ", "a", "10"], ["10", "a", "b"], [1, 2, 3]),
        ([0.5, -1, 3], ["-1", "0.5", "3"], [1, 2, 3]),
    ],
)
def test_folds_keep_their_names_and_whole_numbers(values, names, numbers):
    _, scheme = given_folds(values * 8)
    assert (scheme.names, scheme.numbers.tolist()) == (names, numbers)


def test_lines_without_a_fold_and_drugs_within_one_fold_are_left_out():
    x, y = planted(drugs=2)
    y[20:, 1] = np.nan
    cohort = cohort_of(x, y, fold=["a"] * 18 + ["b"] * 22 + [None, " "] * 4)
    admitted = GivenFolds.by_column(cohort.panel, "fold", 1, 0).admit(cohort)
    assert (admitted.drugs, admitted.lines.size) == (["d0"], 40)
    assert "under 5 patients to train on" in admitted.left_out["d1"]


@pytest.mark.parametrize(
    ("column", "message"), [("Folds", 'Use one of "fold"'), ("fold", "1 distinct value")]
)
def test_a_column_that_gives_no_folds_is_refused(column, message):
    with pytest.raises(InputError, match=message):
        GivenFolds.by_column(cohort_of(*planted(), fold=[1] * 48).panel, column, 1, 0)
