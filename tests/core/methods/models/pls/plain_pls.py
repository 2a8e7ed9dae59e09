"""Nested cross-validated PLS written the slow, obvious way."""

from itertools import pairwise

import numpy as np


def nipals_path(x, y, new, most=10):
    """Predictions for `new` with 1 to `most` components, by explicit deflation."""
    new, x = new - x.mean(axis=0), x - x.mean(axis=0)
    predicted, y = np.full(len(new), y.mean()), y - y.mean()
    negligible = 1e-11 * np.linalg.norm(x) * np.linalg.norm(y)
    path = []
    for _ in range(most):
        weight = x.T @ y
        if np.linalg.norm(weight) > negligible:
            score, new_score = x @ weight, new @ weight
            loading, slope = x.T @ score / (score @ score), y @ score / (score @ score)
            x, new = x - np.outer(score, loading), new - np.outer(new_score, loading)
            y, predicted = y - slope * score, predicted + slope * new_score
        path.append(predicted)
    return np.array(path)


def standardise(training, held_out):
    measured = np.isfinite(training).sum(axis=0) >= len(training) / 2
    training, held_out = training[:, measured], held_out[:, measured]
    varies = np.nanmax(training, axis=0) > np.nanmin(training, axis=0)
    training, held_out = training[:, varies], held_out[:, varies]
    mean = np.nanmean(training, axis=0)
    training, held_out = np.nan_to_num(training - mean), np.nan_to_num(held_out - mean)
    sd = training.std(axis=0, ddof=1)
    return training / sd, held_out / sd


def predict_fold(x, y, fold):
    """The held-out predictions and the number of components."""
    training, held_out = standardise(x[fold.training], x[fold.held_out])
    y = y[fold.training]
    errors = 0
    for low, high in pairwise(fold.bounds):
        rest = np.r_[:low, high : y.size]
        path = nipals_path(training[rest], y[rest], training[low:high])
        errors += ((path - y[low:high]) ** 2).sum(axis=1)
    components = 1
    while components < 10 and errors[components] < errors[components - 1] * (1 - 1e-9):
        components += 1
    return nipals_path(training, y, held_out)[components - 1], components
