"""Importing a large CSV matrix, beside pandas.read_csv. The data is simulated.

    python benchmarks/imports.py [--large]

Each read runs in a process of its own, so that its peak memory is its own. The time is the best
of up to three reads. `--large` adds a matrix at the limit of 200 million cells, which needs
1.4 GB of disk.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

# Cell lines, features, orientation, decimals. The first two show how the time grows.
CASES = [
    (1_000, 2_000, "lines-in-columns", 4),
    (1_000, 20_000, "lines-in-columns", 4),
    (1_000, 20_000, "lines-in-rows", 15),
    (1_000, 20_000, "lines-in-columns", 15),
]
LARGE_CASE = (2_000, 100_000, "lines-in-rows", 3)
RUN = 100


def write_matrix(path, n_lines, n_features, orientation, decimals):
    rng = np.random.default_rng(0)
    lines = [f"ACH-{number:06}" for number in rng.permutation(n_lines)]
    features = [f"G{number} ({number})" for number in rng.permutation(n_features)]
    down, across = (lines, features) if orientation == "lines-in-rows" else (features, lines)
    values = np.array(
        [f"{value:.{decimals}f}" for value in rng.gamma(2, 1.5, 100_000)], dtype=object
    )
    values[rng.random(len(values)) < 0.01] = ""
    # Rows are put together from runs of cells, or writing would take longer than reading.
    runs = np.array([",".join(run) for run in values.reshape(-1, RUN)], dtype=object)
    with path.open("w") as file:
        print("", *across, sep=",", file=file)
        for name in down:
            print(name, ",".join(rng.choice(runs, len(across) // RUN)), sep=",", file=file)


def measure(reader, path):
    import pandas as pd

    from theramark.readers.read import read_source
    from theramark.readers.source import Source

    def read():
        if reader == "pandas":
            return pd.read_csv(path, index_col=0)
        return read_source(Source("layer", path, "expression.csv")).table

    times = []
    while len(times) < 3 and sum(times) < 7:
        start = time.process_time()
        size = read().size
        times.append(time.process_time() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(json.dumps([min(times), megabytes, size]))


def run(reader, path, cells):
    command = [sys.executable, __file__, "--measure", reader, str(path)]
    seconds, megabytes, size = json.loads(subprocess.check_output(command))
    assert size == cells
    return seconds, megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        measure(arguments.measure[0], Path(arguments.measure[1]))
        return
    print(
        "| Lines x features | Orientation | File (MB) | Theramark (CPU s) | pandas (CPU s) "
        "| Ratio | Theramark peak (MB) | pandas peak (MB) |"
    )
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "matrix.csv"
        for case in CASES + [LARGE_CASE] * arguments.large:
            n_lines, n_features, orientation, _ = case
            write_matrix(path, *case)
            ours, our_peak = run("theramark", path, n_lines * n_features)
            # pandas needs several times the matrix in memory, so it sits out the largest.
            theirs, their_peak = (
                (np.nan, np.nan)
                if case == LARGE_CASE
                else run("pandas", path, n_lines * n_features)
            )
            row = (
                f"| {n_lines:,} x {n_features:,} | {orientation} | {path.stat().st_size / 1e6:.0f} "
                f"| {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} | {our_peak:.0f} "
                f"| {their_peak:.0f} |"
            )
            print(row.replace("nan", "-"), flush=True)


if __name__ == "__main__":
    main()
