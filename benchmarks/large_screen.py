"""First views of a simulated panel of the size of PRISM's primary screen with DepMap's layers.

Run it from the project's root: `python -m benchmarks.large_screen`. It needs 2 GB of disk.
"""

import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
from fastapi.testclient import TestClient

from theramark.panel import Layer, Panel
from theramark.runs.execute import one_blas_thread
from theramark_backend.db.tables import PanelRecord
from theramark_backend.explorer import warm_up
from theramark_backend.panels import add_version, close_panels
from theramark_backend.settings import Settings
from theramark_backend.storage.panel_files import StoredPanel
from theramark_backend.uploads.manifest import Recipe
from theramark_cli.services import open_services
from theramark_frontend.app import create_app

LINES, SCREENED, DRUGS = 2100, 919, 6790
PAGES = {
    "Panel": "",
    "Overview": "/explore/overview",
    "Drug": "/explore/drug?drug=sim7inib",
    "Line": "/explore/line?cell_line=ACH-000007",
    "Gene": "/explore/gene?gene=G7",
    "Pair": "/explore/pair?drug=sim7inib&layer=expression&feature=G7",
}


def simulated():
    """Each of three batches of drugs has its own lines, and a few more values are missing."""
    rng, ids = np.random.default_rng(0), pd.Index([f"ACH-{n:06}" for n in range(LINES)])
    values = rng.normal(size=(SCREENED, 1)) * rng.uniform(0, 0.5, DRUGS)
    values += rng.normal(size=(SCREENED, 8)) @ rng.normal(0, 0.15, (8, DRUGS))
    values += rng.normal(size=values.shape)
    values[578:, :4686] = values[:60, 4686:6000] = values[rng.random(values.shape) < 0.02] = np.nan
    names = [f"sim{n}inib" for n in rng.permutation(DRUGS)]

    def layer(count, genes, draw, *described, **more):
        lines, features = ids[rng.permutation(LINES)[:count]], [f"G{n}" for n in range(genes)]
        table = pd.DataFrame(draw((genes, count)).T, lines, features, copy=False)
        return Layer(table, *described, genes={name: (name,) for name in features}, **more)

    def mutations(shape):
        return (rng.random(shape) < 0.01).astype(float)

    layers = {
        "crispr": layer(1178, 17_900, rng.standard_normal, "dependency", higher_is="resistant"),
        "expression": layer(1673, 19_200, rng.standard_exponential, "rna", "log"),
        "damaging": layer(1929, 19_100, mutations, "mutation", "binary"),
        "copy number": layer(1929, 38_600, rng.standard_normal, "copy-number"),
    }
    samples = {"tissue": rng.integers(28, size=LINES), "synonyms": np.arange(LINES)}
    samples = "SIM" + pd.DataFrame(samples, ids).astype("str")
    drugs = "G" + pd.DataFrame({"targets": rng.integers(1000, size=DRUGS)}, names).astype("str")
    return Panel(pd.DataFrame(values, ids[:SCREENED], names), "resistant", layers, samples, drugs)


def stored(services):
    contents = StoredPanel.of(services.files, simulated())
    with services.writing() as session:
        record = PanelRecord(name="Simulated screen", public=True)
        return add_version(session, record, contents, "resistant", Recipe()).panel_id


def client_of(services):
    headers = {"Authorization": f"Bearer {services.local_token.secret}"}
    return TestClient(create_app(services), "http://127.0.0.1", headers=headers)


def cpu_seconds(http, address):
    """Until the page is sent. The work that it leaves in the background counts for no page."""
    start = time.process_time()
    http.get(address).raise_for_status()
    seconds = time.process_time() - start
    for thread in threading.enumerate():
        if "markers_of" in thread.name:
            thread.join()
    return seconds


def main():
    with tempfile.TemporaryDirectory() as folder, one_blas_thread():
        services = open_services(Settings(data_dir=Path(folder)))
        panel, http = stored(services), client_of(services)
        warm_up()
        print("| Page | In this order | As the first page |\n|---|--:|--:|")
        addresses = {name: f"/panels/{panel}{page}" for name, page in PAGES.items()}
        in_order = {name: cpu_seconds(http, address) for name, address in addresses.items()}
        for name, address in addresses.items():
            close_panels()
            first = cpu_seconds(http, address)
            print(f"| {name} | {in_order[name]:.1f} s | {first:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
