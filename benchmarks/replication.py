"""Does it replicate? The pooled interval's coverage on simulated screens, and the section's time.

python -m benchmarks.replication [coverage] [speed]
"""

import sys
import time

import numpy as np
import pandas as pd

from theramark import Layer, Panel, replication
from theramark.explorer.context import Context, Named
from theramark.explorer.pages import PAGES
from theramark.explorer.replication.evidence import ALL
from theramark.pages.page import View

DRAWS = 200
LINES = pd.Index([f"LINE-{number}" for number in range(1000)])
SAMPLES = pd.DataFrame({"tissue": [f"tissue {number % 10}" for number in range(1000)]}, LINES)
# Screens, lines in each, the mean and the SD between screens of Fisher's z, and mutant lines.
SETTINGS = [
    (2, 300, 0.3, 0, None),
    (5, 300, 0.3, 0, None),
    (2, 300, 0.3, 0.1, None),
    (5, 300, 0.3, 0.1, None),
    (3, 300, 0.3, 0.2, None),
    (5, 60, 0, 0, None),
    (3, 300, 0.3, 0.1, 0.1),
    (3, 300, 0, 0, 0.03),
]


def overlapping(rng, screens, lines, mean, spread, mutant):
    """Each has three quarters of the same lines. Of what the feature leaves, 70% is the line's."""
    size = lines * 4 // 3
    x, own = rng.normal(size=(2, size))
    values = x if mutant is None else (rng.permutation(size) < mutant * size).astype(float)
    x = x if mutant is None else (values - values.mean()) / values.std()
    tissue = rng.normal(size=10)[np.arange(size) % 10]
    layers = {"layer": Layer(pd.DataFrame({"feature": values}, LINES[:size]))}
    for r in np.tanh(rng.normal(mean, spread, screens)):
        rest = np.sqrt(0.7) * own + np.sqrt(0.3) * rng.normal(size=size)
        response = pd.DataFrame({"drug": tissue + r * x + np.sqrt(1 - r * r) * rest}, LINES[:size])
        yield Panel(response.sample(lines, random_state=rng), "sensitive", layers, SAMPLES)


def as_if_independent(screens):
    """The usual fixed-effect interval."""
    z, weights = np.arctanh(screens["effect"]), screens["n"] - 12
    return np.tanh(np.average(z, weights=weights) + np.array([-1.96, 1.96]) / weights.sum() ** 0.5)


def coverage():
    print("| Screens | Lines | Mean z | SD between | Mutant | Covered | As if independent |")
    for number, setting in enumerate(SETTINGS):
        rng, covered = np.random.default_rng(number), []
        for _ in range(DRAWS):
            here, *others = overlapping(rng, *setting)
            named = {str(place): other for place, other in enumerate(others)}
            found = replication(here, "drug", "layer", "feature", named)
            intervals = found.pooled.loc[ALL, ["low", "high"]], as_if_independent(found.screens)
            covered.append([low <= np.tanh(setting[2]) <= high for low, high in intervals])
        shares = (f"{share:.1%}" for share in np.mean(covered, axis=0))
        print("", *setting, *shares, "", sep=" | ", flush=True)


def speed():
    rng = np.random.default_rng(0)
    genes = [f"G{number}" for number in range(18_000)]
    rna = Layer(pd.DataFrame(rng.normal(size=(18_000, 1000)).T, LINES, genes, copy=False), "rna")

    def screen(lines, drugs, layers):
        names = [f"drug-{number}" for number in range(drugs)]
        values = pd.DataFrame(
            rng.normal(size=(lines, drugs)), rng.permutation(LINES)[:lines], names
        )
        return Panel(values, "sensitive", layers, SAMPLES)

    here = screen(400, 24, {"rna": rna})
    others = [screen(900, 6800, {"rna": rna}) for _ in range(3)]
    others += [screen(300, 100, {}) for _ in range(27)]
    named = [(Named(f"Screen {n}", f"/panels/{n}"), other) for n, other in enumerate(others)]
    beside = Context(here, other_panels=lambda: named)
    for name, context, number in [
        ("The first page, with no other screen", Context(here), 0),
        ("Another pair, with no other screen", Context(here), 1),
        ("The first page with 30 others", beside, 2),
        ("Another pair with 30 others", beside, 3),
    ]:
        view = View({"drug": [f"drug-{number}"], "layer": ["rna"], "feature": [genes[number]]})
        start = time.process_time()
        PAGES["pair"](context, view)
        print(f"| {name} | {time.process_time() - start:.2f} CPU seconds |", flush=True)


if __name__ == "__main__":
    for part in (coverage, speed):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
