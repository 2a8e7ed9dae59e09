"""A whole `associate` run, with its table written, beside bare matrix products.

    python -m benchmarks.associate_table [--earlier CHECKOUT] [--shape LINES FEATURES DRUGS]

The panel is simulated, with missing responses. Times are CPU seconds on one thread. The layer is
memory-mapped, as in the app, and its pages count towards peak memory.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import theramark
from benchmarks.start import checkouts, environment_of
from theramark.panel import Layer, Panel


def named(values, prefix):
    lines = [f"L{i:05}" for i in range(len(values))]
    return pd.DataFrame(values, lines, [f"{prefix}{i}" for i in range(values.shape[1])], copy=False)


def panel_of(response, layers, tissues):
    response = named(response, "D")
    tissue = [f"T{i % tissues}" for i in np.random.default_rng(1).permutation(len(response))]
    return Panel(response, "sensitive", layers, pd.DataFrame({"tissue": tissue}, response.index))


def simulate(folder, lines, features, drugs):
    rng = np.random.default_rng(0)
    matrix = np.lib.format.open_memmap(folder / "layer.npy", "w+", shape=(features, lines))
    rng.standard_normal(out=matrix)
    response = rng.normal(size=(lines, drugs)) + 0.6 * rng.normal(size=(lines, 1))
    response[rng.random(response.shape) < 0.15] = np.nan
    values = named(np.load(folder / "layer.npy", mmap_mode="r").T, "G")
    genes = {name: (f"GENE{i // 3}",) for i, name in enumerate(values.columns)}
    return panel_of(response, {"rna": Layer(values, "rna", genes=genes)}, tissues=25)


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def bare_products(panel):
    """The three that one pairwise-complete correlation needs, with no squaring and no output."""
    x, y = panel.layers["rna"].values.to_numpy().T, panel.response.fillna(0).to_numpy()
    for start in range(0, len(x), 4096):
        for _ in range(3):
            x[start : start + 4096] @ y


def time_table(*shape):
    def run(panel):
        theramark.associate(panel, jobs=1, progress=False)

    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        # Loads the kernels.
        run(simulate(Path(folder), 50, 50, 2))
        panel = simulate(Path(folder), *shape)
        own, bare = seconds(lambda: run(panel)), seconds(lambda: bare_products(panel), 2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak /= 1e9 if sys.platform == "darwin" else 1e9 / 1024
    print(f"{own:.1f} | {bare:.1f} | {own / bare:.1f} | {peak:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--shape", type=int, nargs=3, default=[1000, 60_000, 500])
    parser.add_argument("--alone", action="store_true", help="time the run in this process")
    given = parser.parse_args()
    if given.alone:
        time_table(*given.shape)
        return
    print("| | The run, s | The products, s | Ratio | Memory, GB |\n|---|--:|--:|--:|--:|")
    command = [sys.executable, "-m", __spec__.name, "--alone", "--shape", *map(str, given.shape)]
    for side, checkout in checkouts(given.earlier).items():
        row = subprocess.check_output(command, env=environment_of(checkout), text=True)
        print(f"| {side} | {row}", end="", flush=True)


if __name__ == "__main__":
    main()
