"""How often the intervals of `layers` hold the truth, and how often noise makes a headline.

The truth is the mean over all simulated panels of a kind, so a coverage near 95% says that an
interval allows for having drawn other lines, both to train on and to test. Drugs share half their
noise. The first argument is the number of panels of each kind.
"""

import sys

import numpy as np
import pandas as pd

import theramark
from theramark import Layer, Panel
from theramark.analyses.layers.tables import ALL_LINES, SCORE
from theramark.evaluation.cohort import select
from theramark.evaluation.prediction import cross_predict
from theramark.evaluation.scores import pve, spearman_within_folds, with_interval
from theramark.evaluation.splits import PatientFolds
from theramark.methods.models.catalogue import MODELS

DRUGS, FEATURES, NOISE_LAYERS = 6, 20, 8
QUICK = {"by_tissue": False, "integration": False, "jobs": 1, "progress": False}
# Patients, lines of each, the weights of protein and of a mutation, and the mutations' model.
KINDS = {
    "No signal, PLS against a tree": (60, 1, 0, 0, "tree"),
    "No signal, 12 lines": (12, 1, 0, 0, "pls"),
    "No signal, 16 lines": (16, 1, 0, 0, "pls"),
    "No signal, 25 lines": (25, 1, 0, 0, "pls"),
    "No signal, two lines a patient": (30, 2, 0, 0, "pls"),
    "Weak protein": (60, 1, 0.5, 0, "pls"),
    "Strong protein, 12 lines": (12, 1, 1, 0, "pls"),
    "Strong protein, 20 lines": (20, 1, 1, 0, "pls"),
    "Strong protein and mutation, PLS against a tree": (100, 1, 1, 2, "tree"),
}
# Of one drug: lines, tissues, and the weight of one layer.
HEADLINES = {
    "Noise, 60 lines in 3 tissues": (60, 3, 0),
    "Noise, 20 lines": (20, 1, 0),
    "Noise, 10 lines": (10, 1, 0),
    "One layer with signal, 60 lines": (60, 1, 1.5),
}


def frame(values):
    return pd.DataFrame(values).rename(index=str, columns=str)


def responses(rng, signal, drugs):
    shared, own = rng.normal(size=(len(signal), 1)), rng.normal(size=(len(signal), drugs))
    return signal[:, None] + (shared + own) / np.sqrt(2)


def intervals(rng, patients, copies, protein, mutation, model):
    """Value, low and high of the differences in both scores, and of one drug's score."""
    x = rng.normal(size=(patients, FEATURES)) + rng.normal(size=(patients, 1))
    mutated = 1.0 * (rng.random((patients, FEATURES)) < 0.3)
    of = np.repeat(np.arange(patients), copies)
    y = responses(rng, protein * x[:, :2].mean(axis=1) + mutation * mutated[:, 0], DRUGS)[of]
    y += 0.2 * rng.normal(size=y.shape)
    y[rng.random(y.shape) < 0.05] = np.nan
    layers = {"a": Layer(frame(x[of])), "b": Layer(frame(mutated[of]), "mutation", "binary")}
    panel = Panel(frame(y), "sensitive", layers, frame({"patient": of}))
    cohort, scheme = select(panel, list(panel.response), ["a", "b"]), PatientFolds(10, 3, 0)
    first = cross_predict(MODELS["pls"], cohort.reading(["a"]), scheme)
    second = cross_predict(MODELS[model], cohort.reading(["b"]), scheme)
    ranks = spearman_within_folds(first)
    gains = (ranks - spearman_within_folds(second)).mean(), (pve(first) - pve(second)).mean()
    rows = [[gain.values, *gain.interval()] for gain in gains]
    return [np.array(row)[:, 0] for row in [*rows, [*with_interval(SCORE, ranks).values()]]]


def claims_a_layer(rng, lines, tissues, weight):
    x = rng.normal(size=(NOISE_LAYERS, lines, FEATURES))
    tissue = np.arange(lines) % tissues
    y = responses(rng, weight * x[0, :, :2].sum(axis=1) / np.sqrt(2) + tissue, drugs=1)
    layers = {f"layer{number}": Layer(frame(values)) for number, values in enumerate(x)}
    panel = Panel(frame(y), "sensitive", layers, frame({"tissue": tissue.astype(str)}))
    scores = theramark.layers(panel, **QUICK).tables.read(
        "summary", tissue=ALL_LINES, layer=[*layers]
    )
    return (scores[f"{SCORE}_low"] > 0).any()


def main():
    panels = range(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
    print("| Simulated panels | Mean gain | Gain covered | Gain in PVE | One drug's score |")
    print("|---|---|---|---|---|")
    for name, kind in KINDS.items():
        rng = np.random.default_rng(0)
        values, low, high = np.array([intervals(rng, *kind) for _ in panels]).T
        truth = values.mean(axis=1, keepdims=True)
        covered = ((low <= truth) & (truth <= high)).mean(axis=1)
        shares = " | ".join(f"{share:.1%}" for share in covered)
        print(f"| {name} | {truth[0, 0]:.2f} | {shares} |", flush=True)
    print(f"\n| {NOISE_LAYERS} layers | A layer is said to predict |\n|---|---|")
    for name, kind in HEADLINES.items():
        rng = np.random.default_rng(0)
        print(
            f"| {name} | {np.mean([claims_a_layer(rng, *kind) for _ in panels]):.1%} |", flush=True
        )


if __name__ == "__main__":
    main()
