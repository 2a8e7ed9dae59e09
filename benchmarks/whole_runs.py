"""Whole `predict` runs, from the panel in memory to the finished tables.

The first is the design of Rydenfelt et al. (2019) on simulated data. The others read the public
panels under THERAMARK_TEST_DATA. Kernels are compiled before the clock starts.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pls import simulate

from theramark.analyses.predict.analysis import Predict
from theramark.analyses.predict.parameters import PredictParameters
from theramark.panel import Layer, Panel
from theramark.runs.execute import execute

LAYERS = {
    "rppa": ("protein", "log-ratio"),
    "expression": ("rna", "z-score"),
    "mutations": ("mutation", "binary"),
}


def simulated_panel(lines=49, features=88, drugs=27):
    """Every third drug follows the features."""
    x, signal = simulate(lines, features)
    y = np.random.default_rng(1).normal(size=(lines, drugs))
    y[:, ::3] = signal[:, None] + 0.5 * y[:, ::3]
    response, values = (pd.DataFrame(m).rename(index=str, columns=str) for m in (y, x))
    return Panel(response, "sensitive", {"protein": Layer(values, "protein")}, simulated=True)


def public_panel(name, higher_is, layers):
    folder = Path(os.environ["THERAMARK_TEST_DATA"], "panels", name)

    def read(table):
        return pd.read_csv(folder / f"{table}.csv", index_col=0)

    read_layers = {layer: Layer(read(layer).astype(float), *LAYERS[layer]) for layer in layers}
    return Panel(read("response"), higher_is, read_layers, read("samples"), read("drugs"))


def paper(options):
    parameters = PredictParameters(model="pls", repeats=10, permutations=8192, early_stop=False)
    return "Simulated 49 × 88, 8,192 shuffles, no early stop", simulated_panel(), parameters


def ccle(options):
    panel = public_panel("ccle24", "sensitive", ["rppa"])
    return "CCLE, rppa, default settings", panel, PredictParameters(model="pls", repeats=10)


def ctrp(options):
    panel = public_panel("ctrp", "resistant", options.layers)
    panel = replace(panel, response=panel.response.iloc[:, :: options.every])
    title = f"CTRP by tissue, {' + '.join(options.layers)}, 1,024 shuffles, early stop"
    return (
        title,
        panel,
        PredictParameters(model="pls", by_tissue=True, permutations=1024, repeats=options.repeats),
    )


RUNS = {"paper": paper, "ccle": ccle, "ctrp": ctrp}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--jobs", nargs="+", type=int, default=[1], help="thread counts to time")
    parser.add_argument("--layers", nargs="+", choices=LAYERS, default=["rppa"], help="for CTRP")
    parser.add_argument("--every", type=int, default=1, help="take every nth CTRP drug")
    parser.add_argument("--repeats", type=int, default=10, help="for CTRP")
    options = parser.parse_args()
    for lines in (20, 200):  # Few and many lines use different kernels.
        quick = PredictParameters(model="pls", repeats=1, permutations=1)
        execute(Predict(), simulated_panel(lines, drugs=1), quick, progress=False)
    print("| Run | Drugs | Models | Repeats | Jobs | Estimate | CPU time | Elapsed |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in options.runs:
        title, panel, parameters = RUNS[name](options)
        estimate = sum(unit.seconds for unit in Predict().plan(panel, parameters))
        for jobs in options.jobs:
            cpu, wall = time.process_time(), time.perf_counter()
            result = execute(Predict(), panel, parameters, jobs=jobs, progress=False)
            cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
            print(
                f"| {title} | {panel.response.shape[1]} | {len(result['scores']):,} "
                f"| {parameters.repeats} | {jobs} | {estimate:.0f} s "
                f"| {cpu:.0f} s | {wall:.0f} s |",
                flush=True,
            )


if __name__ == "__main__":
    main()
