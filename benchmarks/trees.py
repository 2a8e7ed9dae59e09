"""One nested cross-validation within a permutation test: the regression tree beside R's rpart, and
maximum correlation beside our PLS.

All run 10 outer folds on one core, with 10 inner folds where there is something to tune, and score
by Spearman. The data are simulated. Our time is that of a whole `theramark.predict` run, divided by
its shuffles; rpart shares nothing between shuffles, so it is timed on a few.
"""

from functools import partial

import numpy as np
from pls import SIZES, simulate, time_apart, time_r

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
    ("log-ratio", partial(simulate, 420, 214), 99),
]


def print_row(name, scale, data, shuffles, peer, theirs):
    ours, memory = time_apart(*data(), name, shuffles, scale, SECONDS)
    lines, features = data()[0].shape
    shape = f"{lines} × {features:,}{' binary' if scale == 'binary' else ''}"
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
        data = partial(simulate, lines, features)
        pls = time_apart(*data(), "pls", shuffles)[0]
        print_row("max-correlation", "log-ratio", data, shuffles, "Our PLS", pls)


if __name__ == "__main__":
    main()
