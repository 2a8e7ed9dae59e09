"""One nested cross-validation of the penalised models within a permutation test: ridge beside our
PLS, and the others beside R's glmnet, scikit-learn, skglm and adelie.

All run 10 outer and 10 inner folds on one core, on shuffled responses of simulated data. Our time
is that of a whole `theramark.predict` run, divided by its shuffles. The peers share nothing between
folds, so their time is ten times that of one outer fold, with 100 penalties and their own default
tolerance. adelie needs NumPy 1: give `--adelie` a Python that has it.
"""

import argparse
import os
import resource
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from pls import SIZES, in_own_process, simulate
from shuffle_time import mean_seconds, time_predict

from theramark import Layer, Panel
from theramark.evaluation.splits import hold_out
from theramark.methods.models.base import JointModel
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.inputs import Inputs
from theramark.methods.progress import ignore_progress
from theramark.runs.execute import one_blas_thread

SECONDS = 1
# Model, lines, features and shuffles: enough that the real response is a small part of the run.
PATHS = [
    ("lasso", 49, 88, 199),
    ("lasso", 46, 6286, 99),
    ("elastic-net", 49, 88, 39),
    ("elastic-net", 46, 6286, 19),
]
# Model, lines, features and drugs.
LARGE = [
    ("ridge", 700, 20_000, 1),
    ("lasso", 400, 2000, 1),
    ("lasso", 700, 20_000, 1),
    ("elastic-net", 400, 2000, 1),
    ("elastic-net", 700, 20_000, 1),
    ("group-lasso", 400, 2000, 24),
    ("group-lasso", 700, 20_000, 24),
]
# Eleven paths, as one outer fold needs. It takes the arguments of penalised.R.
ADELIE = """
import sys, time
import adelie, numpy as np
data = np.fromfile(sys.argv[1]).reshape(int(sys.argv[2]), -1)
rng, start, runs = np.random.default_rng(0), time.process_time(), 0
data = data[len(data) // 10 :]
while time.process_time() - start < float(sys.argv[4]):
    x, y = (data[:, 1:] - data[:, 1:].mean(0)) / data[:, 1:].std(0), rng.permutation(data[:, 0])
    for fold in range(11):
        kept = np.arange(y.size) % 10 != fold
        glm = adelie.glm.gaussian(y[kept])
        fit = adelie.grpnet(np.asfortranarray(x[kept]), glm, early_exit=False, progress_bar=False)
        fit.betas @ x[~kept].T
    runs += 1
print((time.process_time() - start) / runs)
"""


def inputs_of(x):
    lines = pd.Index([f"L{i:04}" for i in range(len(x))])
    layer = Layer(pd.DataFrame(x, lines).add_prefix("F"), "other")
    response = pd.DataFrame({"drug": np.arange(len(x), dtype=float)}, lines)
    return Inputs.of(Panel(response, "sensitive", {"layer": layer}), ["layer"])


def apart(work, *arguments):
    return in_own_process(measured, work, *arguments)


def measured(work, *arguments):
    """The result of `work`, and the peak memory in MB."""
    with one_blas_thread():
        for name in ("pls", "elastic-net"):
            time_fit(name, 30, 5, 1)  # Loads the kernels.
        return work(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def time_shuffles(name, lines, features, shuffles):
    return time_predict(*simulate(lines, features), name, shuffles, seconds=SECONDS)[0]


def time_fit(name, lines, features, drugs):
    """One outer fold, on responses that are not shuffled."""
    x, y = simulate(lines, features)
    inputs, rng = inputs_of(x), np.random.default_rng(0)
    responses = y + rng.normal(size=(drugs, lines))
    fold, start = hold_out(inputs.patients, np.arange(lines // 10), rng), time.process_time()
    if isinstance(model := MODELS[name], JointModel):
        model.fit(inputs, fold, responses, ignore_progress)
    else:
        next(model.predict_once(inputs, [fold], responses, ignore_progress))
    return time.process_time() - start


def time_program(command, x, y, alphas):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data")
        np.column_stack([y, x]).tofile(path)
        numbers = map(str, (*x.shape, SECONDS, *alphas))
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        return 10 * float(subprocess.check_output([*command, path, *numbers], env=one_thread))


def scikit_learn_path(x, y, penalties):
    from sklearn.linear_model import lasso_path

    return lasso_path(x, y, alphas=penalties)[1]


def skglm_path(x, y, penalties):
    from skglm import Lasso

    return Lasso(fit_intercept=False).path(x, y, penalties)[1]


def time_lasso(path, x, y):
    """Ten times the eleven paths of one outer fold."""
    x, y, rng = x[len(x) // 10 :], y[len(x) // 10 :], np.random.default_rng(0)
    x = (x - x.mean(axis=0)) / x.std(axis=0)

    def outer_fold():
        shuffled = rng.permutation(y) - y.mean()
        penalties = np.abs(shuffled @ x).max() / len(x) * np.geomspace(1, 0.01, 100)
        for fold in range(11):
            kept = np.arange(len(x)) % 10 != fold
            centred = np.asfortranarray(x[kept] - x[kept].mean(axis=0))
            x[~kept] @ path(centred, shuffled[kept] - shuffled[kept].mean(), penalties)

    with one_blas_thread(), warnings.catch_warnings(action="ignore"):
        path(np.asfortranarray(x[:, :20]), y, np.array([0.2, 0.1]))  # Imports and compiles.
        return 10 * mean_seconds(outer_fold, SECONDS)


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*names):
    print()
    row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adelie", metavar="PYTHON")
    adelie = parser.parse_args().adelie

    header("Lines × features", "Shuffles", "PLS", "Ridge", "× PLS", "Memory")
    for size in SIZES:
        (pls, _), (ridge, memory) = (apart(time_shuffles, name, *size) for name in ("pls", "ridge"))
        times = f"{1e3 * pls:.3f} ms", f"{1e3 * ridge:.3f} ms", f"{pls / ridge:.2f}"
        row(f"{size[0]} × {size[1]:,}", f"{size[2]:,}", *times, f"{memory:.0f} MB")

    solvers = "R glmnet", "scikit-learn", "skglm", "adelie", "Theramark"
    header("Model", "Lines × features", "Shuffles", *solvers, "× R")
    for name, lines, features, shuffles in PATHS:
        ours, _ = apart(time_shuffles, name, lines, features, shuffles)
        x, y = simulate(lines, features)
        r = time_program(["Rscript", Path(__file__).with_suffix(".R")], x, y, MODELS[name].alphas)
        peers = [None] * 3
        if name == "lasso":
            peers = [time_lasso(path, x, y) for path in (scikit_learn_path, skglm_path)]
            peers.append(adelie and time_program([adelie, "-c", ADELIE], x, y, []))
        times = [f"{1e3 * seconds:,.0f} ms" if seconds else "" for seconds in (r, *peers, ours)]
        row(name, f"{lines} × {features:,}", str(shuffles), *times, f"{r / ours:.1f}")

    header("Model", "Lines × features", "Drugs", "One outer fold", "Memory")
    for name, lines, features, drugs in LARGE:
        seconds, memory = apart(time_fit, name, lines, features, drugs)
        row(name, f"{lines} × {features:,}", str(drugs), f"{seconds:.2f} s", f"{memory:.0f} MB")


if __name__ == "__main__":
    main()
