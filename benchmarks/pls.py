"""One nested cross-validation of PLS within a permutation test, beside R's pls and ikpls.

All three run 10 outer and 10 inner folds with up to 10 components on one core, and score by
Spearman. The data are simulated. Our time is that of a whole `theramark.predict` run, divided by
its shuffles; the peers share nothing between shuffles, so they are timed on a few.
"""

import contextlib
import multiprocessing
import os
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from shuffle_time import SECONDS, mean_seconds, time_predict

from theramark.evaluation.splits import hold_out
from theramark.methods.models.pls.rotated import MOST_COMPONENTS
from theramark.runs.execute import one_blas_thread

SIZES = [(49, 88, 8192), (46, 6286, 8192), (480, 10_000, 4096)]
FACTORS = 8


def simulate(lines, features):
    """Features that share a few factors, as omics data do, and a response that follows one."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(lines, FACTORS)) / np.sqrt(np.arange(1, FACTORS + 1))
    x = 0.6 * factors @ rng.normal(size=(FACTORS, features)) + rng.normal(size=(lines, features))
    return x, factors[:, 0] + rng.normal(size=lines)


def in_own_process(work, *arguments):
    """A fresh process, so that its peak memory is this work's alone."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(work, *arguments).result()


def time_apart(*case):
    return in_own_process(time_predict, *case)


def time_r(name, x, y, seconds=SECONDS):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        np.column_stack([y, x]).tofile(path)
        script = Path(__file__).with_name(name)
        command = ["Rscript", script, path, *map(str, (*x.shape, seconds))]
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        return float(subprocess.check_output(command, env=one_thread))


def ikpls_fit(x, y, algorithm):
    from ikpls.numpy import PLS

    return PLS(algorithm, scale_X=False, scale_Y=False, copy=False).fit(x, y, MOST_COMPONENTS)


def inner_errors_by_refitting(x, y, inner, algorithm):
    return sum(
        squared_errors(y[out], ikpls_fit(x[~out], y[~out], algorithm).predict(x[out]))
        for out in (inner == fold for fold in np.unique(inner))
    )


def inner_errors_by_fast_cv(x, y, inner, algorithm):
    from ikpls.fast_cross_validation.numpy import PLS

    model = PLS(algorithm, scale_X=False, scale_Y=False)
    # It announces each cross-validation whatever `verbose` says.
    with contextlib.redirect_stdout(None):
        errors = model.cross_validate(
            x, y, MOST_COMPONENTS, inner, squared_errors, n_jobs=1, verbose=0
        )
    return sum(errors.values())


def squared_errors(y, predicted):
    return ((predicted[..., 0] - y.ravel()) ** 2).sum(axis=1)


def ikpls_nested(x, y, inner_errors, algorithm, rng):
    y, predicted = rng.permutation(y), np.empty(y.size)
    for held_out in np.array_split(rng.permutation(y.size), 10):
        fold = hold_out(np.arange(y.size), held_out, rng)
        training = x[fold.training]
        centre, scale = training.mean(axis=0), training.std(axis=0, ddof=1)
        training, response = (training - centre) / scale, y[fold.training]
        inner = np.repeat(np.arange(fold.bounds.size - 1), np.diff(fold.bounds))
        errors = inner_errors(training, response, inner, algorithm)
        components = 1 + int(np.argmax(np.append(np.diff(errors) > 0, True)))
        model = ikpls_fit(training, response, algorithm)
        held_out = (x[fold.held_out] - centre) / scale
        predicted[fold.held_out] = model.predict(held_out, components).ravel()
    return spearmanr(predicted, y).statistic


def time_ikpls(x, y):
    """The fastest of its NumPy configurations. Algorithm 2 forms X'X, so it is for few features."""
    algorithms = (1, 2) if x.shape[1] < 1000 else (1,)
    rng = np.random.default_rng(0)
    with one_blas_thread():
        return min(
            mean_seconds(partial(ikpls_nested, x, y, inner_errors, algorithm, rng), SECONDS / 2)
            for inner_errors in (inner_errors_by_refitting, inner_errors_by_fast_cv)
            for algorithm in algorithms
        )


def main():
    print("| Lines × features | Shuffles | R pls | ikpls | Theramark | × R | × ikpls | Memory |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for lines, features, shuffles in SIZES:
        x, y = simulate(lines, features)
        ours, memory = time_apart(x, y, "pls", shuffles)
        r, ikpls = time_r("pls.R", x, y), time_ikpls(x, y)
        print(
            f"| {lines} × {features:,} | {shuffles:,} | {1e3 * r:,.0f} ms | {1e3 * ikpls:,.0f} ms "
            f"| {1e3 * ours:.3f} ms | {r / ours:,.0f} | {ikpls / ours:,.0f} | {memory:.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    main()
