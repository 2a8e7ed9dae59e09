"""The whole design of Fig 5 of Rydenfelt et al. (2019), on simulated data of its shape.

A sample of the drugs is timed on one core and scaled to all of them. Every drug has its own gaps,
so all but a unit's fixed cost grows with the drugs. The sample pays that cost once for a few drugs
and not for a full unit, so the scaled time errs on the long side.
"""

import argparse
import resource
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.analyses.predict.analysis import Predict
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.tissues.analysis import Tissues
from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.evaluation.cohort import select
from theramark.evaluation.train_test import SizeMatched
from theramark.methods.models.pls.model import PLS
from theramark.methods.models.pls.rotated import PlsFold
from theramark.panel import Layer, Panel
from theramark.runs.execute import execute

DRUGS, LINES, GENES = 481, 561, 600
# In the proportions of CTRP's eight largest tissues. The other lines are in tissues of 14.
LARGEST = [105, 101, 34, 32, 30, 27, 27, 25]
TESTED = [f"tissue {number:02}" for number in range(len(LARGEST))]


def simulated_panel(drugs):
    """Two drugs in three follow the genes. As in CTRP, most miss 7% of lines, a few half."""
    rng = np.random.default_rng(0)
    rest = len(LARGEST) + np.arange(LINES - sum(LARGEST)) // 14
    tissues = np.concatenate([np.repeat(np.arange(len(LARGEST)), LARGEST), rest])
    factors = rng.normal(size=(LINES, 20)) + rng.normal(size=(tissues.max() + 1, 20))[tissues]
    loadings = rng.normal(size=(20, GENES)) / np.arange(1, 21)[:, None] ** 0.5
    genes = factors @ loadings + 2 * rng.normal(size=(LINES, GENES))
    signal = factors @ rng.normal(size=(20, drugs)) / 40**0.5
    response = 0.7 * signal * (np.arange(drugs) % 3 > 0) + rng.normal(size=(LINES, drugs))
    ranks = (np.arange(drugs) + 0.5) / drugs
    measured = np.interp(ranks, [0, 0.1, 0.25, 0.5, 0.75, 1], [0.1, 0.44, 0.77, 0.92, 0.94, 0.98])
    response[rng.random(response.shape) > measured] = np.nan
    index = pd.Index([f"L{line:03}" for line in range(LINES)])
    return Panel(
        pd.DataFrame(response, index).add_prefix("D"),
        "sensitive",
        {"rna": Layer(pd.DataFrame(genes, index).add_prefix("G"), "rna", "z-score")},
        pd.DataFrame({"tissue": [f"tissue {number:02}" for number in tissues]}, index),
        simulated=True,
    )


def cpu_seconds(function, *arguments, **options):
    began = time.process_time()
    function(*arguments, **options)
    return time.process_time() - began


def parts(shuffles, draws, early_stop):
    shared = {"repeats": 1, "permutations": shuffles, "early_stop": early_stop}
    return {
        "Pan-cancer, both nulls (`predict`)": (Predict(), PredictParameters(model="pls", **shared)),
        "Eight tissues: within, all others and size-matched (`tissues`)": (
            Tissues(),
            TissuesParameters(tissues=TESTED, draws=draws, **shared),
        ),
    }


def print_draw_speeds():
    panel = simulated_panel(1)
    cohort = select(replace(panel, response=panel.response.fillna(0)), ["D0"], ["rna"])
    inputs = cohort.inputs
    response = inputs.features[0].matrix[0]
    print("\n| Lines drawn | One draw, rotated as for shuffles | One draw, direct | Ratio |")
    print("|--:|--:|--:|--:|")
    for size in (30, 100):
        test = np.arange(LINES) < size
        folds = SizeMatched(1, 256, 0, ~test, test).of(cohort).folds
        slow = cpu_seconds(
            list, (PlsFold.prepare(inputs, f).predict(response[None]) for f in folds)
        )
        fast = cpu_seconds(list, PLS.predict_once(inputs, folds, response[None], lambda _: None))
        print(f"| {size} | {slow / 0.256:.2f} ms | {fast / 0.256:.2f} ms | {slow / fast:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--drugs", type=int, default=9, help=f"how many of {DRUGS} are timed")
    drugs = parser.parse_args().drugs
    for analysis, parameters in parts(2, 2, early_stop=True).values():
        execute(analysis, simulated_panel(1), parameters, jobs=1, progress=False)
    panel = simulated_panel(drugs)
    print(f"Simulated: {LINES} lines, {GENES} genes, 1,024 shuffles, 1,024 draws.\n")
    print(f"| Part | Repeats | Early stopping | CPU time, {drugs} drugs | Scaled to {DRUGS} |")
    print("|---|--:|---|--:|--:|")
    for early_stop in (True, False):
        seconds = {
            title: cpu_seconds(execute, analysis, panel, parameters, jobs=1, progress=False)
            for title, (analysis, parameters) in parts(1024, 1024, early_stop).items()
        }
        for title, taken in (seconds | {"**Whole design**": sum(seconds.values())}).items():
            stopping, minutes = "yes" if early_stop else "no", taken * DRUGS / drugs / 60
            print(f"| {title} | 1 | {stopping} | {taken:.1f} s | {minutes:.0f} min |", flush=True)
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
    print_draw_speeds()


if __name__ == "__main__":
    main()
