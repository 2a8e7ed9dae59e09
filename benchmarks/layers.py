"""How often the intervals of `layers` hold the truth, on simulated panels.

The truth is the mean difference over all simulated panels, so a coverage near 95% says that an
interval allows for having drawn other lines, both to train on and to test. Drugs share half their
noise. The first argument is the number of panels of each kind.
"""

import sys

import numpy as np
import pandas as pd

from theramark.methods.fold_scores import margin, spearman_within_folds, variance_explained
from theramark.methods.folds import nested_folds
from theramark.methods.held_out import predict_fold
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.inputs import Inputs
from theramark.panel import Layer, Panel
from theramark.runs.execute import one_blas_thread

DRUGS, FEATURES, REPEATS = 6, 20, 3
# Patients, lines of each, the weights of protein and of a mutation, and the mutations' model.
KINDS = {
    "No signal, PLS against a tree": (60, 1, 0, 0, "tree"),
    "No signal, 20 lines": (20, 1, 0, 0, "pls"),
    "No signal, two lines a patient": (30, 2, 0, 0, "pls"),
    "Weak protein": (60, 1, 0.5, 0, "pls"),
    "Strong protein and mutation, PLS against a tree": (100, 1, 1, 2, "tree"),
}


def differences(rng, patients, copies, protein, mutation, model):
    """For each score, protein's gain over mutations and its margin."""
    x = rng.normal(size=(patients, FEATURES)) + rng.normal(size=(patients, 1))
    mutated = 1.0 * (rng.random((patients, FEATURES)) < 0.3)
    signal = protein * x[:, :2].mean(axis=1) + mutation * mutated[:, 0]
    y = signal + (rng.normal(size=patients) + rng.normal(size=(DRUGS, patients))) / np.sqrt(2)
    of = np.repeat(np.arange(patients), copies)
    y = y[:, of] + 0.2 * rng.normal(size=(DRUGS, of.size))
    y[rng.random(y.shape) < 0.05] = np.nan
    index = [f"L{line:03}" for line in range(of.size)]
    layers = {
        "protein": Layer(pd.DataFrame(x[of], index).add_prefix("P")),
        "mutations": Layer(pd.DataFrame(mutated[of], index).add_prefix("M"), "mutation", "binary"),
    }
    panel = Panel(
        pd.DataFrame(y.T, index), "sensitive", layers, pd.DataFrame({"patient": of}, index)
    )
    repeats = [nested_folds(of, min(10, patients // 4), rng) for _ in range(REPEATS)]
    predicted = np.empty((2, REPEATS, *y.shape))
    for side, (layer, name) in enumerate(zip(layers, ("pls", model), strict=True)):
        inputs = Inputs.of(panel, [layer])
        for guesses, folds in zip(predicted[side], repeats, strict=True):
            for fold in folds:
                guesses[:, fold.held_out] = predict_fold(
                    MODELS[name], inputs, fold, y, lambda: None
                )
    for score in (spearman_within_folds, variance_explained):
        one, other = (score(y, side, repeats, of) for side in predicted)
        half = margin((one.shifts - other.shifts).mean(axis=0), patients, 0.05)
        yield (one.values - other.values).mean(), half


def main():
    panels = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    print(
        "| Simulated panels | Mean gain in Spearman | Covered | With no allowance | PVE covered |"
    )
    print("|---|---|---|---|---|")
    for name, kind in KINDS.items():
        rng = np.random.default_rng(0)
        with one_blas_thread():
            gains, halves = np.array([list(differences(rng, *kind)) for _ in range(panels)]).T
        off = np.abs(gains - gains.mean(axis=1, keepdims=True))
        covered, plain = (off <= halves).mean(axis=1), (off <= halves / np.sqrt(2)).mean(axis=1)
        shares = " | ".join(f"{share:.1%}" for share in (covered[0], plain[0], covered[1]))
        print(f"| {name} | {gains[0].mean():.3f} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
