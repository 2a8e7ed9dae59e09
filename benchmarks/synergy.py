"""Scoring simulated blocks beside the `synergy` package, and the scores' bias and coverage.

    pip install --no-deps --target PEER synergy
    PYTHONPATH=.:PEER python benchmarks/synergy.py [--blocks N] [--simulations N]

A block is 8 x 8 with its wells of each drug alone, and gets all four models. The peer fits each
drug's curve once for both Loewe and ZIP, within the same bounds, and is handed ready arrays. Each
side runs in a fresh process, for its peak memory, after one block to warm up.
"""

import argparse
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from tests.combination_screens import block, hill, independent, measured, with_itself
from theramark.methods.synergy.models import MODELS, SLOPES
from theramark.methods.synergy.scores import score_blocks

NAMES = [model.name for model in MODELS.values()]
INACTIVE = hill(bottom=1)
# Each without an interaction, in the sense of the models listed.
NULLS = {
    "Independent drugs": (independent(), ["bliss", "zip"]),
    "Independent, both potent": (independent(hill(0.02, 2), hill(0.05, 2)), ["bliss", "zip"]),
    "A drug with itself": (with_itself(), ["loewe"]),
    "The same, half effective": (with_itself(hill(0.3, 2, 0.5)), ["loewe"]),
    "One drug inactive": (independent(hill(), INACTIVE), list(MODELS)),
    "Both inactive": (independent(INACTIVE, INACTIVE), ["bliss", "hsa", "zip"]),
}
NOISE = {"noise": 0.05, "control_noise": 0.04}


def screen(blocks):
    rng = np.random.default_rng(0)

    def curve():
        return hill(10 ** rng.uniform(-1.3, 0.3), rng.uniform(0.7, 2.5), rng.uniform(0, 0.4))

    surfaces = (independent(curve(), curve(), rng.uniform(-0.3, 0.7)) for _ in range(blocks))
    wells = pd.concat(block(each, line=f"SIM-{at:04}") for at, each in enumerate(surfaces))
    return wells.assign(viability=rng.normal(wells["viability"], 0.03))


def with_theramark(wells):
    score_blocks(wells[:64])
    start = time.process_time()
    scores = score_blocks(wells).scores[list(MODELS)].to_numpy()
    return scores, time.process_time() - start


def with_peer(wells):
    sys.path.remove(str(Path(__file__).resolve().parent))  # This script has the package's name.
    from synergy.combination import HSA, ZIP, Bliss, Loewe
    from synergy.single import Hill, LogLinear

    def alone(model, dose, other, viability):
        model.fit(dose[other == 0], viability[other == 0])
        return model

    def score(a, b, viability):
        bounds = {"E0_bounds": (0.999, 1.001), "Emax_bounds": (0, 2), "h_bounds": SLOPES}
        sides = {"drug1_model": (a, b), "drug2_model": (b, a)}
        wells = {name: alone(LogLinear(), *doses, viability) for name, doses in sides.items()}
        fits = {name: alone(Hill(**bounds), *doses, viability) for name, doses in sides.items()}
        models = Bliss(**wells), HSA(**wells), Loewe("delta_hsa", **fits), ZIP(**fits)
        return [100 * each.fit(a, b, viability)[a * b > 0].mean() for each in models]

    warnings.simplefilter("ignore")
    arrays = wells[["dose", "partner_dose", "viability"]].to_numpy().reshape(-1, 64, 3)
    score(*arrays[0].T)
    start, scores = time.process_time(), np.full((len(arrays), len(MODELS)), np.nan)
    for number, each in enumerate(arrays):
        try:
            scores[number] = score(*each.T)
        except (RuntimeError, ValueError):
            continue
    return scores, time.process_time() - start


def measure(scorer, blocks):
    with threadpool_limits(limits=1):
        return *scorer(screen(blocks)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def speed(blocks):
    found = []
    print(f"| {blocks:,} blocks of 8 x 8 | CPU seconds | Peak memory |\n|---|---|---|")
    for name, scorer in {
        "Theramark": with_theramark,
        f"synergy {version('synergy')}": with_peer,
    }.items():
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            scores, seconds, memory = process.submit(measure, scorer, blocks).result()
        found.append((scores, seconds))
        print(f"| {name} | {seconds:.2f} | {memory:.0f} MB |", flush=True)
    (ours, our_seconds), (theirs, their_seconds) = found
    print(f"| Speed-up | {their_seconds / our_seconds:.0f}× | |")
    print("\n| Model | Scored by both | Median difference | 99th percentile | Pearson r |")
    print("|---|---|---|---|---|")
    for name, own, other in zip(NAMES, ours.T, theirs.T, strict=True):
        both = np.isfinite(own + other)
        median, far = np.percentile(np.abs(own - other)[both], [50, 99])
        r = np.corrcoef(own[both], other[both])[0, 1]
        print(f"| {name} | {both.sum():,} | {median:.2f} | {far:.2f} | {r:.4f} |")


def calibration(simulations):
    print("\n| No interaction | Model | Mean score | SD | Coverage with 2, 3 and 6 replicates |")
    print("|---|---|---|---|---|")
    for seed, (name, (surface, models)) in enumerate(NULLS.items()):
        single, *repeated = (
            score_blocks(
                measured(block(surface), lines=simulations, replicates=n, seed=[seed, n], **NOISE),
                models,
            ).scores
            for n in (1, 2, 3, 6)
        )
        for model in models:
            covers = [(each[f"{model}_low"] * each[f"{model}_high"] <= 0) for each in repeated]
            print(
                f"| {name} | {MODELS[model].name} | {single[model].mean():.1f} | "
                f"{single[model].std():.1f} | {', '.join(f'{c.mean():.0%}' for c in covers)} |"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=1_000)
    parser.add_argument("--simulations", type=int, default=2_000)
    arguments = parser.parse_args()
    speed(arguments.blocks)
    calibration(arguments.simulations)
