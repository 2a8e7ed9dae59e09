"""From simulated plate files to the summaries of their curves, beside pandas and SciPy.

    PYTHONPATH=. python benchmarks/plates.py [--plates N] [--peer-plates N]

Each plate has 384 wells and a Gen5 file of its own. Theramark is timed as whole processes, once its
kernels are compiled. The peer is a lab's own script: it is told where the grid is, judges no plate,
and fits each curve with SciPy. It gets only the first plates, and its time is scaled up.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.curves import scipy_fit
from tests.plate_layouts import simulated_plates
from tests.plate_screens import gen5_text

SCRIPT = """import theramark
panel = theramark.read_panel("plates", plate_map=["map.csv", "lines.csv"])
theramark.curves(panel, progress=False)["summaries"].to_parquet("summaries.parquet")"""
COMMAND = "run curves --response plates --plate-map map.csv --plate-map lines.csv --out out"
WAYS = {
    "Python, to the summaries": [sys.executable, "-c", SCRIPT],
    "The command line, with every table and the report": ["theramark", *COMMAND.split()],
}


def write_screen(folder, plates):
    wells = simulated_plates("series along rows, 384 wells", plates)
    (folder / "plates").mkdir(parents=True)
    for name, own in wells.groupby("Plate"):
        (folder / f"plates/{name}.txt").write_text(gen5_text(own["Signal"]))
    wells[["Well", "Drug", "Dose (µM)"]][:384].to_csv(folder / "map.csv", index=False)
    wells[["Plate", "Cell line"]].drop_duplicates().to_csv(folder / "lines.csv", index=False)


def measured(command, folder):
    """CPU seconds, seconds by the clock, and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, time.perf_counter() - start, used.ru_maxrss / 1024


def with_peer(folder, plates):
    layout, areas = pd.read_csv(folder / "map.csv"), {}
    lines = pd.read_csv(folder / "lines.csv")[:plates]
    for plate, line in lines.itertuples(index=False):
        grid = pd.read_csv(folder / f"plates/{plate}.txt", sep="\t", skiprows=5, index_col=0)
        wells = layout.assign(signal=grid.iloc[:, :24].to_numpy().ravel())
        dead, full = wells.groupby("Drug")["signal"].mean()[["positive control", "DMSO"]]
        for drug, own in wells.dropna().sort_values("Dose (µM)").groupby("Drug"):
            x = np.log10(own["Dose (µM)"].to_numpy())
            viability = (own["signal"].to_numpy() - dead) / (full - dead)
            scipy_fit(x, viability)
            areas[line, drug] = np.trapezoid((1 - viability).clip(0, 1), x) / np.ptp(x)
    return pd.Series(areas)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plates", type=int, default=1000)
    parser.add_argument("--peer-plates", type=int, default=50)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        small, folder = Path(scratch, "small"), Path(scratch, "large")
        write_screen(small, 2)
        write_screen(folder, given.plates)
        start, share = time.process_time(), min(given.peer_plates / given.plates, 1)
        theirs = with_peer(folder, given.peer_plates)
        peer = (time.process_time() - start) / share
        print(f"pandas and SciPy: {peer:.0f} CPU s")
        for way, command in WAYS.items():
            measured(command, small)
            seconds, clock, memory = measured(command, folder)
            print(
                f"{way}: {seconds:.1f} CPU s, {clock:.1f} s, {memory:.0f} MB, "
                f"{peer / seconds:.0f} times as fast"
            )
        ours = pd.read_parquet(folder / "summaries.parquet").set_index(["cell_line", "drug"])
        gap = (ours["active_area"].loc[theirs.index] - theirs.to_numpy()).abs().max()
        print(f"{len(ours):,} curves; the active areas differ by at most {gap:.1g}")


if __name__ == "__main__":
    main()
