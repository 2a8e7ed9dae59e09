"""Associations on a simulated panel with missing responses, beside SciPy, and their error rates.

    python -m benchmarks.associations [--lines N] [--features N] [--drugs N] [--part NAME]

Times are CPU seconds on one thread. The layer is memory-mapped, as in the app.
The SciPy loop is timed on 1,000 features and scaled.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks.associate_table import named, panel_of, seconds, simulate
from theramark.analyses.associate.analysis import Associate, layer_tables
from theramark.explorer.associations import drug_associations, gene_associations
from theramark.explorer.context import Context
from theramark.explorer.drug import drug_page
from theramark.explorer.gene import gene_page
from theramark.methods.association.scan import add_q_values, scan
from theramark.pages.page import View
from theramark.panel import Layer, Panel

LOOPED = 1000


def scipy_loop(panel, method):
    """Raw and beyond tissue, with the projection worked out once."""
    seen = panel.response["D0"].notna().to_numpy()
    tissues = pd.get_dummies(panel.tissues[seen]).to_numpy(float)
    means, test = np.linalg.pinv(tissues), getattr(stats, f"{method}r")
    scale = stats.rankdata if method == "spearman" else np.asarray
    y = scale(panel.response["D0"].to_numpy()[seen])
    y_left = y - tissues @ (means @ y)
    for row in panel.layers["rna"].values.to_numpy().T[:LOOPED]:
        x = scale(row[seen])
        test(x, y)
        stats.pearsonr(x - tissues @ (means @ x), y_left)


def questions(panel, folder):
    layer, context = panel.layers["rna"], Context(panel)
    print("| Question | Warm (ms) | Times a SciPy loop |\n|---|---|---|")
    for method in ("pearson", "spearman"):
        loop = seconds(lambda m=method: scipy_loop(panel, m), 2)
        loop *= max(layer.values.shape[1] / LOOPED, 1)
        own = seconds(lambda m=method: add_q_values(scan(panel, layer, ["D0"], method=m)), 5)
        print(f"| One drug, {method}, raw and beyond tissue | {own * 1e3:.0f} | {loop / own:.0f} |")
    for name, work in {
        "One drug, also beyond GLDS, ranked": lambda: drug_associations(panel, "D0"),
        "The whole drug page": lambda: drug_page(context, View({"drug": ["D0"]})),
        "One gene (3 features), all adjustments": lambda: gene_associations(panel, "GENE1"),
        "The whole gene page": lambda: gene_page(context, View({"gene": ["GENE1"]})),
    }.items():
        print(f"| {name} | {seconds(work, 5) * 1e3:.0f} | |")


def calibration(panel, folder):
    """How many times too often p is small when nothing is true: 200,000 pairs of 300 lines."""
    rng = np.random.default_rng(0)
    y, x = rng.normal(size=(300, 20)), rng.normal(size=(300, 10_000))
    features = {f"{k} mutants": 1.0 * (x.argsort(axis=0) < k) for k in (2, 3, 10)}
    print("| Response | Feature | Textbook, 1e-4 | Raw, 1e-2 | Raw, 1e-4 | Beyond tissue, 1e-4 |")
    print("|---|---|---|---|---|---|")
    for shape, response in {"normal": y, "skewed": np.exp(y), "capped": y.clip(max=-0.2)}.items():
        null = panel_of(response, {}, tissues=10)
        for name, values in {**features, "skewed": np.exp(1.5 * x)}.items():
            table = scan(null, Layer(named(values, "G")), list(null.response))
            levels = [("p_textbook", 4), ("p_value", 2), ("p_value", 4), ("p_beyond_tissue", 4)]
            excess = (f"{(table[p] < 10.0**-k).mean() * 10**k:.1f}" for p, k in levels)
            print(f"| {shape} | {name} | {' | '.join(excess)} |")


def false_markers(panel, folder):
    """The percentage of 1,000 drugs of noise that get a marker among 200 features, in 300 lines."""
    rng = np.random.default_rng(0)
    cases = {
        "10 alike": (30, np.ones(10)),
        "10, one with 4 times the SD": (30, np.array([4] + [1] * 9)),
        "100 of 3 lines, SDs from 0.2 to 4.5": (3, np.exp(np.linspace(-1.5, 1.5, 100))),
    }
    print("| Tissues | Pearson, raw | Beyond tissue | Spearman, raw | Beyond tissue |")
    print("|---|--:|--:|--:|--:|")
    for name, (size, sds) in cases.items():
        sd = np.repeat(sds, size)[:, None]
        y, x = (named(sd * rng.normal(size=(300, n)), "X") for n in (1000, 200))
        samples = pd.DataFrame({"tissue": (np.arange(300) // size).astype(str)}, y.index)
        null, shares = Panel(y, "sensitive", {"noise": Layer(x)}, samples), []
        for method in ("pearson", "spearman"):
            counts = layer_tables(null, "noise", list(y), method, lambda share: None)["counts"]
            shares += [f"{100 * (counts[c] > 0).mean():.1f}" for c in ("found_raw", "found")]
        print(f"| {name} | {' | '.join(shares)} |")


def main():
    parts = {"questions": questions, "calibration": calibration}
    parts["false-markers"] = false_markers
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"lines": 1000, "features": 60_000, "drugs": 500}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--part", choices=parts, action="append")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        Associate().warm_up()
        panel = simulate(Path(folder), options.lines, options.features, options.drugs)
        for part in options.part or parts:
            parts[part](panel, Path(folder))
            print(flush=True)


if __name__ == "__main__":
    main()
