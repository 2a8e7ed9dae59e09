"""Held-out predictions for drugs that were measured on nearly the same lines.

In a large screen each drug has gaps of its own, so no two could share a prepared fold. Here they
do, and each drug still learns only from the lines that it was measured on.
"""

from collections.abc import Callable, Sequence

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.fold_scores import measured_mean
from theramark.methods.folds import Fold, assign_folds, hold_out
from theramark.methods.models.base import DrugModel
from theramark.methods.models.inputs import Inputs

LEAST_MEASURED = 0.85
WEIGHING_FOLDS = 3


def near_cohorts(measured: BoolArray) -> list[tuple[IntArray, BoolArray]]:
    """Rows of `measured` (drugs by lines) in groups, with their lines, of which each has most."""
    counts = measured.sum(axis=1)
    lines, cohort_of, found = np.zeros_like(measured), np.empty(len(measured), np.int64), 0
    # Fullest first, so that a drug that joins a group has the fewest lines in it.
    for drug in np.argsort(-counts, kind="stable"):
        sizes = np.count_nonzero(lines[:found] | measured[drug], axis=1)
        fits = found and counts[drug] >= LEAST_MEASURED * sizes.min()
        cohort_of[drug] = cohort = int(sizes.argmin()) if fits else found
        lines[cohort] |= measured[drug]
        found = max(found, cohort + 1)
    return [(np.flatnonzero(cohort_of == i), lines[i]) for i in range(found)]


def predict_fold(
    model: DrugModel, inputs: Inputs, fold: Fold, responses: FloatArray, pulse: Callable[[], None]
) -> FloatArray:
    """Drugs by held-out lines. `responses` is drugs by lines, with NaN for gaps."""
    trained = responses[:, fold.training]
    mean = measured_mean(trained)
    predicted = np.repeat(mean, fold.held_out.size, axis=1)
    spread = np.fmax.reduce(trained, axis=1) - np.fmin.reduce(trained, axis=1)
    varies = spread > 1e-12 * np.abs(mean[:, 0])
    if varies.any() and fold.bounds.size > 2:
        known = np.ascontiguousarray(responses[varies])
        predicted[varies] = model.predict_around_gaps(inputs, fold, known, lambda _: pulse())
    return predicted


def inner_error(
    model: DrugModel, inputs: Inputs, fold: Fold, responses: FloatArray, pulse: Callable[[], None]
) -> FloatArray:
    """Each drug's RMS error in a cross-validation of the fold's training lines alone."""
    rng = fold.rng()
    parts = assign_folds(inputs.patients[fold.training], WEIGHING_FOLDS, rng)
    errors = []
    for part in range(parts.max() + 1):
        pulse()
        inner = hold_out(
            inputs.patients, fold.training[parts == part], rng, fold.training[parts != part]
        )
        predicted = predict_fold(model, inputs, inner, responses, pulse)
        errors.append(predicted - responses[:, inner.held_out])
    return np.sqrt(measured_mean(np.hstack(errors) ** 2)[:, 0])


def weighted_by_error(
    predictions: Sequence[FloatArray], errors: Sequence[FloatArray]
) -> FloatArray:
    """Late integration: the mean of several models' predictions, weighted by inverse error."""
    weights = 1 / np.maximum(errors, 1e-100)
    return np.asarray(np.einsum("md,mdl->dl", weights / weights.sum(axis=0), predictions))
