"""Fetching the catalogue's datasets, beside pandas reading the same files. The data is simulated.

    python -m benchmarks.catalogue [--share 0.1] [DATASET ...]

A local server offers files of the published layouts, shapes and rough sizes, which need up to 6 GB
of disk. `theramark fetch` gets them one after another into one data
folder, each in a process of its own, so its figures include starting up, downloading, checking,
storing, and joining to every screen that came before. pandas only parses the largest file.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tests.publisher import local_publisher
from theramark.catalogue.datasets import DATASETS, MODELS

LINES, RUN = 2100, 100
# Lines, and genes or drugs.
SHAPES = {
    "prism-primary": (919, 6790),
    "prism-secondary": (480, 1450),
    "gdsc2": (840, 290),
    "depmap-crispr": (1178, 17_900),
    "depmap-expression": (1673, 19_200),
    "depmap-damaging": (1929, 19_100),
    "depmap-copy-number": (1929, 38_600),
}


def write_gene_matrix(key, ids, genes, path):
    """Rows are put together from runs of cells, or writing would take longer than reading."""
    import numpy as np

    rng, size = np.random.default_rng(0), 1000 * RUN
    values = {
        "depmap-crispr": rng.normal(-0.15, 0.4, size),
        "depmap-expression": rng.gamma(2, 1.5, size) * (rng.random(size) > 0.18),
        "depmap-damaging": rng.choice([0.0, 1.0, 2.0], size, p=[0.99, 0.008, 0.002]),
        "depmap-copy-number": rng.lognormal(0, 0.25, size),
    }[key]
    rows = values.reshape(-1, RUN).tolist()
    runs = np.array([",".join(map(repr, row)) for row in rows], dtype=object)
    with path.open("w") as file:
        print("", *(f"G{n} ({n})" for n in rng.permutation(genes // RUN * RUN)), sep=",", file=file)
        for name in ids:
            print(name, ",".join(rng.choice(runs, genes // RUN)), sep=",", file=file)


def write_files(key, share, folder):
    import numpy as np
    import pandas as pd

    from tests import published

    rng, paths = np.random.default_rng(0), [folder / f.filename for f in DATASETS[key].files]
    models = published.model_table([f"SIM-{number}L" for number in range(LINES)])
    if key == MODELS:
        models.to_csv(paths[0], index=False)
        return paths
    count, columns = SHAPES[key][0], round(share * SHAPES[key][1])
    lines = rng.permutation(models.index)[:count]
    if not DATASETS[key].is_screen:
        write_gene_matrix(key, models.loc[lines, "ModelID"], columns, paths[0])
        return paths
    names = [f"sim{number}inib" for number in range(columns)]
    targets = [f"G{number}" for number in rng.integers(1000, size=columns)]
    drugs = pd.DataFrame(
        {"targets": targets, "mechanism": [f"{t} inhibitor" for t in targets]}, names
    )
    response = pd.DataFrame(rng.beta(8, 2, (count, columns)), lines, names)
    if key == "prism-primary":
        response = np.log2(response + 0.2).round(12).mask(rng.random(response.shape) < 0.3)
        bodies = published.prism_primary(response, drugs, models)
    elif key == "prism-secondary":
        bodies = [published.prism_secondary(response, drugs, models)]
    else:
        bodies = published.gdsc(response.round(6), drugs, models, key.upper())
    for path, body in zip(paths, bodies, strict=True):
        path.write_bytes(body)
    return paths


def measured(*arguments, **environment):
    """The seconds, CPU seconds and peak megabytes of a Python process."""
    start, command = time.monotonic(), [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, arguments
    megabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.monotonic() - start, used.ru_utime + used.ru_stime, megabytes


def with_pandas(path):
    read = "excel({}, engine='calamine')" if path.suffix == ".xlsx" else "csv({}, index_col=0)"
    return measured("-c", "import sys, pandas; pandas.read_" + read.format("sys.argv[1]"), path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keys", nargs="*", default=list(SHAPES), help=f"Of {', '.join(SHAPES)}.")
    parser.add_argument("--share", type=float, default=1, help="Of the genes and drugs.")
    parser.add_argument("--data-dir", type=Path, help="Keep the fetched data here.")
    arguments = parser.parse_args()
    print("| Dataset | Size (MB) | s | CPU s | pandas | Peak (MB) | pandas |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch, local_publisher() as publisher:
        folder = Path(scratch)
        data = f"--data-dir={arguments.data_dir or folder / 'data'}"
        for key in (MODELS, *arguments.keys):
            # A process inherits its parent's peak memory, so files are written in another.
            with ProcessPoolExecutor(1, get_context("spawn")) as writer:
                paths = writer.submit(write_files, key, arguments.share, folder).result()
            publisher.offer({key: paths})
            seconds, cpu, peak = measured(
                "-m", "theramark_cli", "fetch", key, data, THERAMARK_CATALOGUE_URL=publisher.address
            )
            _, their_cpu, their_peak = with_pandas(paths[0])
            print(
                f"| {DATASETS[key].title} | {paths[0].stat().st_size / 1e6:,.1f} | {seconds:.0f} "
                f"| {cpu:.1f} | {their_cpu:.1f} | {peak:,.0f} | {their_peak:,.0f} |",
                flush=True,
            )
            for path in paths:
                path.unlink()


if __name__ == "__main__":
    main()
