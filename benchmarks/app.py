"""The running app, through HTTP, on simulated data: scaling with workers, and waiting times.

Run it from the project's root, on a quiet machine: `python -m benchmarks.app`.
"""

import io
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import theramark
from tests.deployments import Embedded
from theramark.explorer.markers import warm_up
from theramark.methods.screening import screened
from theramark.runs.execute import one_blas_thread

RNG = np.random.default_rng(0)
PAPER = {"model": "paper", "permutations": 8192, "early_stop": False}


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


def report(what, times):
    print(
        f"| {what}: median, slowest | {np.median(times):.0f} ms, {max(times):.0f} ms |", flush=True
    )


def large_tables():
    response = simulated(1000, 500, "Drug")
    response = response.mask(RNG.random(response.shape) < 0.1)
    layer = simulated(1000, 60_000, "GENE")
    tissues = pd.DataFrame({"tissue": [f"T{n % 20}" for n in range(1000)]}, response.index)
    return response, layer, tissues


def markers_alone(response, layer, tissues):
    """In this process, and in CPU time. The copy lays the values out as the app stores them."""
    layers = {"rna": theramark.Layer(layer.copy(), "rna")}
    panel, times = screened(theramark.Panel(response, "sensitive", layers, tissues)), []
    warm_up()
    for number in range(11):
        with one_blas_thread():
            start = time.process_time()
            theramark.drug_markers(panel, f"Drug{number}")
            times.append(1000 * (time.process_time() - start))
    print(f"| The markers of a panel's first drug | {times[0]:.0f} ms |")
    report("The markers of a later drug", times[1:])


def first_drug_page(app, panel):
    """The page comes without its markers, and asks for them as a browser does."""
    address, start = f"{panel}/explore/drug?drug=Drug0", time.perf_counter()
    page = app.http.get(address).raise_for_status().text
    shown = time.perf_counter() - start
    while "data-poll" in page:
        time.sleep(0.5)
        page = app.http.get(address).raise_for_status().text
    whole = time.perf_counter() - start
    print(f"| A panel's first drug page: shown, with markers | {shown:.1f} s, {whole:.1f} s |")


def waiting(response, layer, tissues):
    with tempfile.TemporaryDirectory() as folder, Embedded(Path(folder)) as app:
        client = app.client
        draft = client.draft(
            [("response", "auc.csv", response.to_csv()), ("samples", "lines.csv", tissues.to_csv())]
        )
        client.upload(draft, "layer", "rna.parquet", parquet(layer))
        times = []
        while client.call("GET", f"/drafts/{draft['id']}")["preview"] is None:
            times.append(milliseconds(app, "/"))
            time.sleep(0.2)
        report("The first page, while 1,000 × 60,000 is imported", times)

        panel = f"/panels/{client.save(draft, higher_is='sensitive')['id']}"
        app.http.get(f"/api{panel}/search").raise_for_status()
        app.http.get(f"{panel}/explore/gene?gene=GENE0").raise_for_status()
        first_drug_page(app, panel)
        typed = [name[:end] for name in ("gene4711", "drug12", "sim-99") for end in range(1, 7)]
        report("Typeahead", [milliseconds(app, f"/api{panel}/search", q=text) for text in typed])
        for page, prefix in (("drug", "Drug"), ("gene", "GENE")):
            names = [{page: f"{prefix}{number}"} for number in range(1, 11)]
            times = [milliseconds(app, f"{panel}/explore/{page}", **name) for name in names]
            report(f"A whole {page} page", times)


if __name__ == "__main__":
    print("| Measure | Result |\n|---|--:|")
    scaling()
    tables = large_tables()
    markers_alone(*tables)
    waiting(*tables)
