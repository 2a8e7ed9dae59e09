"""A stored model applied to 2,000 simulated cell lines, beside the bare matrix product.

Run with `python benchmarks/apply.py`.
"""

import time

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import theramark
from theramark.stored_models.aligning import align

NEW_LINES, TRAINING_LINES = 2000, 200
# Drugs, features and model.
CASES = [
    (24, 214, "mixed"),
    (24, 20_000, "mixed"),
    (24, 214, "pls"),
    (481, 600, "pls"),
    (24, 20_000, "pls"),
    (24, 214, "forest"),
]


def panels(drugs, features):
    rng = np.random.default_rng(0)
    lines = pd.Index([f"SIM-{i}" for i in range(TRAINING_LINES + NEW_LINES)])
    values = pd.DataFrame(rng.normal(size=(len(lines), features)), lines).add_prefix("G")
    response = pd.DataFrame(rng.normal(size=(len(lines), drugs)), lines).add_prefix("D")
    response = response.add(values.iloc[:, :20].sum(axis="columns"), axis="index")
    samples = pd.DataFrame({"tissue": rng.choice(list("abcdefgh"), len(lines))}, lines)
    return [
        theramark.Panel(part, "sensitive", {"layer": theramark.Layer(values)}, samples)
        for part in (response[:TRAINING_LINES], response.iloc[TRAINING_LINES:, :0])
    ]


def best_of_three(work):
    times = []
    for _ in range(3):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def measure(drugs, features, name):
    training, new = panels(drugs, features)
    quick = {"folds": 3, "repeats": 1, "permutations": 1, "progress": False}
    model = theramark.predict(training, model=name, **quick).stored_model()
    values, weights = np.ones((NEW_LINES, features)), np.ones((features, drugs))
    with threadpool_limits(limits=1):
        product = best_of_three(lambda: values @ weights)
        predictions = best_of_three(lambda: align(model, new).predictions())
        whole = best_of_three(lambda: theramark.apply(new, stored_model=model, progress=False))
    times = " | ".join(f"{1000 * seconds:,.0f} ms" for seconds in (product, predictions, whole))
    print(f"| {name} | {drugs} × {features:,} | {times} |", flush=True)


if __name__ == "__main__":
    print("| Model | Drugs × features | Bare product | Predictions | The whole `apply` run |")
    print("|---|---|--:|--:|--:|")
    for case in CASES:
        measure(*case)
