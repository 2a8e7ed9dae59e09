"""The mixed model's held-out variance explained beside other models', and its gain's interval.

Its defaults were chosen on the CTRP drugs at even places in sorted order, so this reports on the
others. THERAMARK_TEST_DATA names the folder of public data.
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.lacrosse_screens import panel_of
from theramark import Layer, Panel, compare, predict
from theramark.evaluation.cohort import select
from theramark.evaluation.prediction import cross_predict
from theramark.evaluation.scores import pve
from theramark.evaluation.train_test import TrainTest
from theramark.methods.models.catalogue import MODELS

USUAL = ["mixed", "lacrosse", "ridge", "elastic-net", "lasso", "pls", "tissue"]
NEW_LINES = 1500


def ccle(options):
    panel = panel_of("ccle24", "sensitive", "rppa", "mutations")
    result = predict(panel, fold_column="fold", progress=False)
    found = (result["scores"]["q_beyond_tissue"] <= 0.05).groupby(result["scores"]["layer"]).sum()
    return result["overall"].set_index("layer").drop(columns="tissue").assign(found=found)


def ctrp(options):
    """Five folds. A small panel's score is the mean over draws of its lines."""
    panel = panel_of("ctrp", "resistant", "rppa", "mutations")
    drugs, rng, columns = list(panel.response)[options.half :: 2], np.random.default_rng(0), {}
    for size in options.lines:
        scores = []
        for _ in range(1 if size >= len(panel.response) else options.draws):
            lines = rng.permutation(panel.response.index)[:size].tolist()
            chosen = rng.choice(drugs, options.drugs, replace=False).tolist()
            choices = {"models": options.models, "folds": 5, "repeats": 1, "progress": False}
            summary = compare(panel, drugs=chosen, cell_lines=lines, **choices)["summary"]
            scores.append(summary.set_index("model")["pve"])
        columns[f"{size} lines"] = pd.concat(scores, axis="columns").mean(axis="columns")
    table = pd.DataFrame(columns)
    return table.sort_values(table.columns[-1], ascending=False)


def simulated(lines, signal, drugs, seed):
    rng = np.random.default_rng(seed)
    tissues = rng.integers(8, size=lines)
    protein = (
        rng.normal(size=(lines, 100)) + rng.normal(size=(lines, 8)) @ rng.normal(size=(8, 100)) / 3
    )
    protein += 0.5 * rng.normal(size=(8, 100))[tissues]
    mutated = (rng.random((lines, 50)) < 0.1).astype(float)
    parts = {
        "none": 0,
        "many features": 0.04 * protein @ rng.normal(size=(100, drugs)),
        "one mutation": 2.5 * mutated[:, rng.integers(50, size=drugs)],
    }
    response = 0.4 * rng.normal(size=(8, drugs))[tissues] + rng.normal(size=(lines, drugs))
    index = pd.Index([f"L{line:04}" for line in range(lines)])

    def frame(values):
        return pd.DataFrame(values, index).add_prefix("x")

    layers = {"protein": Layer(frame(protein)), "mutations": Layer(frame(mutated), scale="binary")}
    samples = pd.DataFrame({"tissue": tissues.astype(str)}, index)
    return Panel(frame(response + parts[signal]), "sensitive", layers, samples, simulated=True)


def gain_coverage(lines, signal, seed):
    """The truth is what the final models gain on many new lines."""
    whole = simulated(lines + NEW_LINES, signal, 50, seed)
    own = np.arange(lines + NEW_LINES) < lines
    cohort = select(whole, list(whole.response), list(whole.layers))
    ours, baseline = (
        pve(cross_predict(MODELS["mixed"], each, TrainTest(1, 1, 0, own, ~own))).values
        for each in (cohort, cohort.reading([]))
    )
    scores = predict(whole.only(whole.response.index[own]), progress=False)["scores"]
    scores = scores[scores["layer"] == "all"].assign(truth=ours - baseline)
    return {
        "true gain": scores["truth"].mean(),
        "covered": scores["truth"].between(scores["gain_low"], scores["gain_high"]).mean(),
        "interval too high": (scores["gain_low"] > scores["truth"]).mean(),
        "interval above 0": (scores["gain_low"] > 0).mean(),
    }


def gain(options):
    rows = {
        (lines, signal): pd.DataFrame(gain_coverage(lines, signal, s) for s in range(4)).mean()
        for lines in (60, 300)
        for signal in ("none", "many features", "one mutation")
    }
    return pd.DataFrame(rows).T


def main():
    parts = {"ccle": ccle, "ctrp": ctrp, "gain": gain}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--models", nargs="*", default=USUAL, help="none for all")
    parser.add_argument("--lines", nargs="+", type=int, default=[40, 100, 719])
    parser.add_argument("--drugs", type=int, default=30, help="drawn for each set of lines")
    parser.add_argument("--draws", type=int, default=4)
    parser.add_argument("--half", type=int, default=1, help="0 for the drugs that chose defaults")
    options = parser.parse_args()
    for name in options.parts:
        print(f"\n{name}\n{parts[name](options).round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
