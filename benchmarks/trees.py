"""One nested cross-validation within a permutation test: the regression tree beside R's rpart, and
maximum correlation beside our PLS.

All run 10 outer folds on one core, with 10 inner folds where there is something to tune, and score
by Spearman. The data are simulated. Our time is a whole block of shuffles, set-up included, divided
by its size; rpart shares nothing between shuffles, so it is timed on a few.
"""

import multiprocessing
import resource
from functools import partial

import numpy as np
import pandas as pd
from pls import SIZES, mean_seconds, simulate, time_r

from theramark import Layer, Panel
from theramark.methods.cross_validation import CrossValidation
from theramark.methods.folds import nested_folds
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.inputs import Inputs
from theramark.methods.permutation import Shuffler, draw_null
from theramark.runs.execute import one_blas_thread

SECONDS = 2


def mutations(lines, features, median):
    """Genes mutated in 3 lines or more, and in a share `median` of them typically."""
    rng = np.random.default_rng(0)
    counts = np.clip(median * lines * rng.lognormal(0, 0.8, features), 3, lines - 3)
    burden = rng.lognormal(0, 0.8, (lines, 1))
    ranks = (rng.exponential(size=(lines, features)) / burden).argsort(axis=0).argsort(axis=0)
    x = (ranks < counts.round()).astype(float)
    return x, x[:, 0] + rng.normal(size=lines)


TREE_CASES = [
    ("binary", partial(mutations, 45, 1716, 0.15), 2048),
    ("binary", partial(mutations, 420, 1500, 0.03), 512),
    ("log-ratio", partial(simulate, 420, 214), 16),
]


def time_ours(name, scale, data, shuffles):
    """Seconds per shuffle, and the process's peak memory in MB."""
    x, y = data()
    values = pd.DataFrame(x).rename(index=str, columns=str)
    response = pd.DataFrame({"drug": y}, values.index)
    panel = Panel(response, "sensitive", {"layer": Layer(values, "other", scale)})
    inputs, rng = Inputs.of(panel, ["layer"]), np.random.default_rng(0)

    def block(shuffles):
        folds = nested_folds(inputs.patients, 10, rng)
        validation = CrossValidation([folds], partial(MODELS[name].prepare, inputs))
        shuffler = Shuffler(inputs.patients, inputs.tissues)
        draw_null(lambda count: validation.score(y, shuffler.draw(count, rng)), 0, shuffles, None)

    with one_blas_thread():
        block(1)  # Compiles the kernels.
        seconds = mean_seconds(partial(block, shuffles), SECONDS) / shuffles
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def time_apart(*case):
    """In a fresh process, so that its peak memory is this case's alone."""
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply(time_ours, case)


def print_row(name, scale, data, shuffles, peer, theirs):
    ours, memory = time_apart(name, scale, data, shuffles)
    lines, features = data()[0].shape
    shape = f"{lines} × {features:,}{' binary' * (scale == 'binary')}"
    print(
        f"| {MODELS[name].title} | {shape} | {shuffles:,} | {peer} | {1e3 * theirs:,.3f} ms "
        f"| {1e3 * ours:.3f} ms | {theirs / ours:,.1f} | {memory:.0f} MB |",
        flush=True,
    )


def main():
    print("| Model | Lines × features | Shuffles | Peer | Its time | Ours | × peer | Memory |")
    print("|---|---|--:|---|--:|--:|--:|--:|")
    for scale, data, shuffles in TREE_CASES:
        print_row("tree", scale, data, shuffles, "R rpart", time_r("trees.R", *data(), SECONDS))
    for lines, features, shuffles in SIZES:
        case = "log-ratio", partial(simulate, lines, features), shuffles
        print_row("max-correlation", *case, "Our PLS", time_apart("pls", *case)[0])


if __name__ == "__main__":
    main()
