"""The running app, through HTTP, on simulated data: scaling with workers, and waiting times.

    python -m benchmarks.app [--earlier CHECKOUT] [--scaling]

Run it from the project's root, on a quiet machine.
"""

import argparse
import io
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.start import checkouts, environment_of
from tests.deployments import Embedded

RNG = np.random.default_rng(0)
PAPER = {"model": "paper", "permutations": 8192, "early_stop": False}
# From opening a panel to choosing a gene in its search box.
FINDING_SECONDS = 4


def simulated(lines, columns, prefix):
    values = RNG.normal(size=(lines, columns)).round(4)
    index = pd.Index([f"SIM-{line}" for line in range(lines)], name="cell_line")
    return pd.DataFrame(values, index, [f"{prefix}{column}" for column in range(columns)])


def parquet(frame):
    stream = io.BytesIO()
    frame.to_parquet(stream)
    return stream.getvalue()


def seconds_with(workers, files):
    with (
        tempfile.TemporaryDirectory() as folder,
        Embedded(Path(folder), THERAMARK_WORKERS=str(workers)) as app,
    ):
        panel = app.client.panel(files, "sensitive")
        # Lets every worker load its kernels.
        app.client.result(panel, permutations=512, early_stop=False)
        time.sleep(5)
        run = app.client.start(panel, **PAPER)
        # Seldom, since asking takes a core from the workers. The server times the run.
        while (status := app.client.status(run))["state"] in ("queued", "running"):
            time.sleep(5)
        return status["seconds_spent"]


def scaling():
    tables = {"response": simulated(49, 27, "Drug"), "layer": simulated(49, 88, "Protein")}
    files = [(role, f"{role}.csv", table.to_csv()) for role, table in tables.items()]
    one, two = (seconds_with(workers, files) for workers in (1, 2))
    print(f"| 27 drugs, 49 × 88: one worker, two workers | {one:.1f} s, {two:.1f} s |")
    print(f"| Two workers against one | {one / two:.2f}× |", flush=True)


def milliseconds(app, path, **query):
    start = time.perf_counter()
    app.http.get(path, params=query).raise_for_status()
    return 1000 * (time.perf_counter() - start)


def typical(times):
    return f"{np.median(times):.0f} ({max(times):.0f})"


def large_tables():
    response = simulated(1000, 500, "Drug")
    response = response.mask(RNG.random(response.shape) < 0.1)
    layer = simulated(1000, 60_000, "GENE")
    tissues = pd.DataFrame({"tissue": [f"T{n % 20}" for n in range(1000)]}, response.index)
    return response, layer, tissues


def whole_page(app, path, **query):
    """In milliseconds. A page that comes without a slow section asks again, as in a browser."""
    start = time.perf_counter()
    while "data-poll" in app.http.get(path, params=query).raise_for_status().text:
        time.sleep(0.5)
    return 1000 * (time.perf_counter() - start)


def imported(app, response, layer, tissues):
    """The panel's address, and the times of the first page meanwhile."""
    client, times = app.client, []
    draft = client.draft(
        [("response", "auc.csv", response.to_csv()), ("samples", "lines.csv", tissues.to_csv())]
    )
    client.upload(draft, "layer", "rna.parquet", parquet(layer))
    while client.call("GET", f"/drafts/{draft['id']}")["preview"] is None:
        times.append(milliseconds(app, "/"))
        time.sleep(0.2)
    return f"/panels/{client.save(draft, higher_is='sensitive')['id']}", times


def waiting(folder, code, tables):
    with Embedded(folder, PYTHONPATH=code) as app:
        panel, times = imported(app, *tables)
        rows = {"The first page, while the panel is imported": typical(times)}
        # Compiles the kernels.
        whole_page(app, f"{panel}/explore/drug", drug="Drug0")
    gene, drug = f"{panel}/explore/gene", f"{panel}/explore/drug"
    with Embedded(folder, PYTHONPATH=code) as app:
        rows["A link to a gene, just after a start"] = f"{whole_page(app, gene, gene='GENE0'):.0f}"
    with Embedded(folder, PYTHONPATH=code) as app:
        for address in (panel, f"/api{panel}/search"):
            app.http.get(address).raise_for_status()
        time.sleep(FINDING_SECONDS)
        rows["The first gene, from the panel's page"] = f"{whole_page(app, gene, gene='GENE0'):.0f}"
        rows["Later genes"] = typical(
            [whole_page(app, gene, gene=f"GENE{n}") for n in range(1, 21)]
        )
        rows["The first drug"] = f"{whole_page(app, drug, drug='Drug0'):.0f}"
        rows["Later drugs"] = typical(
            [whole_page(app, drug, drug=f"Drug{n}") for n in range(1, 21)]
        )
        typed = [name[:end] for name in ("gene4711", "drug12", "sim-99") for end in range(1, 7)]
        rows["Typeahead"] = typical([milliseconds(app, f"/api{panel}/search", q=q) for q in typed])
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--scaling", action="store_true", help="time one worker against two")
    given, tables, sides = parser.parse_args(), large_tables(), {}
    if given.scaling:
        scaling()
    for side, checkout in checkouts(given.earlier).items():
        with tempfile.TemporaryDirectory() as folder:
            sides[side] = waiting(Path(folder), environment_of(checkout)["PYTHONPATH"], tables)
    print(f"| Milliseconds: median (slowest) | {' | '.join(sides)} |\n|---|" + "--:|" * len(sides))
    for row in sides["Now"]:
        print(f"| {row} | {' | '.join(rows[row] for rows in sides.values())} |")


if __name__ == "__main__":
    main()
