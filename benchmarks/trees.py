"""One nested cross-validation within a permutation test: the regression tree beside R's rpart, and
maximum correlation beside our PLS.

    python benchmarks/trees.py [--earlier CHECKOUT] [--parts binary continuous max-correlation]

All run 10 outer folds on one core, with 10 inner folds where there is something to tune, and score
by Spearman. The data are simulated. Our time is that of a whole `theramark.predict` run, divided by
its shuffles; rpart shares nothing between shuffles, so it is timed on a few.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from pls import SIZES, simulate, time_apart, time_r
from shuffle_time import time_predict_in

from theramark.methods.models.catalogue import MODELS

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
    ("continuous", partial(simulate, 420, 214), 99),
]
PARTS = ["binary", "continuous", "max-correlation"]


def print_row(name, kind, data, shuffles, peer, theirs, earlier):
    case = *data(), name, shuffles, "binary" if kind == "binary" else "log-ratio", SECONDS
    ours, memory = time_apart(*case)
    before = f"{1e3 * time_predict_in(earlier, *case)[0]:.3f} ms" if earlier else ""
    lines, features = data()[0].shape
    print(
        f"| {MODELS[name].title} | {lines} × {features:,} {kind} | {shuffles:,} | {peer} "
        f"| {1e3 * theirs:,.3f} ms | {before} | {1e3 * ours:.3f} ms | {theirs / ours:,.1f} "
        f"| {memory:.0f} MB |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    print(
        "| Model | Lines × features | Shuffles | Peer | Its time | Earlier | Now | Ratio | Memory |"
    )
    print("|---|---|--:|---|--:|--:|--:|--:|--:|")
    for kind, data, shuffles in TREE_CASES:
        if kind in given.parts:
            rpart = time_r("trees.R", *data(), SECONDS)
            print_row("tree", kind, data, shuffles, "R rpart", rpart, given.earlier)
    for lines, features, shuffles in SIZES if "max-correlation" in given.parts else ():
        data = partial(simulate, lines, features)
        pls = time_apart(*data(), "pls", shuffles)[0]
        print_row("max-correlation", "continuous", data, shuffles, "Our PLS", pls, given.earlier)


if __name__ == "__main__":
    main()
