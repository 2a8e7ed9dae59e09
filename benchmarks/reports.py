"""How long the one-file report of a large result takes, beside an earlier checkout.

    python -m benchmarks.reports [--earlier CHECKOUT] [--runs NAME ...]

Each checkout makes the same runs on the same simulated data, and only their reports are timed.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import theramark
from benchmarks.mixed_speed import simulated_screen
from benchmarks.start import checkouts, environment_of
from theramark_frontend.report import report_html

ROOT = Path(__file__).resolve().parents[1]
LINES, FEATURES, MUTATIONS, DRUGS = 500, 200, 100, 500
QUICK = {"repeats": 1, "folds": 3, "progress": False}


@cache
def screen():
    panel = simulated_screen(LINES, FEATURES, DRUGS, MUTATIONS)
    targets = [f"G{drug % 100}" for drug in range(DRUGS)]
    return replace(panel, drugs=pd.DataFrame({"targets": targets}, panel.response.columns))


def wells():
    """32,000 curves of eight doses."""
    rng = np.random.default_rng(0)
    names = {
        "cell_line": [f"L{n}" for n in range(200)],
        "drug": [f"Drug{n}" for n in range(160)],
    }
    names["dose_uM"] = 10 / 3.0 ** np.arange(8)
    rows = pd.MultiIndex.from_product(names.values(), names=names).to_frame(index=False)
    ec50 = np.repeat(rng.lognormal(-1, 1.5, len(rows) // 8), 8)
    return rows.assign(viability=1 / (1 + rows["dose_uM"] / ec50) + rng.normal(0, 0.05, len(rows)))


RUNS = {
    "predict": lambda: theramark.predict(screen(), most_variable=250, permutations=19, **QUICK),
    "predict-pls": lambda: theramark.predict(
        screen(), model="pls", layers="rna", permutations=19, **QUICK
    ),
    "predict-wide": lambda: theramark.predict(
        simulated_screen(200, 20_000, 286), model="pls", permutations=19, **QUICK
    ),
    "associate": lambda: theramark.associate(screen(), progress=False),
    "layers": lambda: theramark.layers(screen(), model="pls", by_tissue=False, **QUICK),
    "compare": lambda: theramark.compare(
        screen(), models=["pls", "tissue"], folds=3, progress=False
    ),
    "transfer": lambda: theramark.transfer(
        screen().only(screen().response.index[:300]),
        target=screen(),
        model="pls",
        layers="rna",
        permutations=99,
        progress=False,
    ),
    "lacrosse": lambda: theramark.lacrosse(screen(), sweeps=40, chains=2, progress=False),
    "curves": lambda: theramark.curves(theramark.read_panel(wells()), progress=False),
}


def time_report(run):
    result = RUNS[run]()
    start, cpu_start = time.perf_counter(), time.process_time()
    html = report_html("Simulated", result)
    return {
        "elapsed": time.perf_counter() - start,
        "cpu": time.process_time() - cpu_start,
        "views": int(re.search(r"This file holds (\d+) view", html)[1]),
        "megabytes": len(html) / 1e6,
    }


def cells(run, checkout):
    command = [sys.executable, "-m", "benchmarks.reports", "--alone", run]
    printed = subprocess.check_output(command, env=environment_of(checkout), cwd=ROOT)
    return "{elapsed:.1f} ({cpu:.1f}) | {views} | {megabytes:.1f}".format(**json.loads(printed))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    parser.add_argument("--alone", choices=RUNS, help="time this run here, and print JSON")
    given = parser.parse_args()
    if given.alone:
        print(json.dumps(time_report(given.alone)))
        return
    sides = checkouts(given.earlier)
    print("| Run |" + "".join(f" {side}, s (CPU s) | Views | MB |" for side in sides))
    print("|---|" + "--:|--:|--:|" * len(sides))
    for run in given.runs:
        print(f"| {run} | {' | '.join(cells(run, at) for at in sides.values())} |", flush=True)


if __name__ == "__main__":
    main()
