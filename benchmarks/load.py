"""Twenty people browse CTRP, logged in, while a run keeps every worker busy.

Run it from the project's root, on a quiet machine: `python -m benchmarks.load [DATA]`. DATA, or
THERAMARK_TEST_DATA, is the folder of public data. The peer is the same requests, one after
another, on the idle server. A time runs to the last byte of the page, without the browser's work.
"""

import os
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pandas as pd

from tests.client import PASSWORD, QUICK, Client, public_files
from tests.deployments import Embedded

PEOPLE, SECONDS = 20, 60
# Each pause is drawn evenly between these: reading a page, and between keystrokes in the search.
THINKING, TYPING = (2.0, 8.0), (0.15, 0.4)
# How often each is chosen. A search is three keystrokes, each a request.
MIX = {"home": 1, "panel": 1, "search": 2, "drug": 3, "gene": 3, "pair": 3, "cell line": 2}
MIX |= {"overview": 1, "prediction": 1, "associations": 1}
TARGET_MS = 500


class Site:
    """The panel with two finished runs, and addresses in it."""

    def __init__(self, owner, data):
        files = public_files(data, "ctrp", "expression", "mutations", "rppa")
        self.panel = owner.panel(files, "resistant")
        folder = data / "panels" / "ctrp"
        response = pd.read_csv(folder / "response.csv", index_col=0)
        self.drugs, self.lines = list(response.columns), list(response.index)
        self.genes = list(pd.read_csv(folder / "expression.csv", index_col=0, nrows=1).columns)
        self.runs = {
            "prediction": owner.result(self.panel, drugs=self.drugs[:12], layers=["rppa"], **QUICK),
            "associations": owner.result(self.panel, "associate", layers=["rppa"]),
        }

    def requests(self, page, rng):
        drug, gene, line = map(rng.choice, (self.drugs, self.genes, self.lines))
        panel = f"/panels/{self.panel['id']}"
        pair = {"drug": drug, "layer": "expression", "feature": gene}
        return {
            "home": [("/", {})],
            "panel": [(panel, {})],
            "search": [(f"/api{panel}/search", {"q": gene[:end]}) for end in (1, 2, 3)],
            "drug": [(f"{panel}/explore/drug", {"drug": drug})],
            "gene": [(f"{panel}/explore/gene", {"gene": gene})],
            "pair": [(f"{panel}/explore/pair", pair)],
            "cell line": [(f"{panel}/explore/line", {"cell_line": line})],
            "overview": [(f"{panel}/explore/overview", {})],
            **{name: [(f"/runs/{run['id']}", {})] for name, run in self.runs.items()},
        }[page]


def colleague(app, site, number):
    name = f"colleague{number}"
    token = app.client.call("POST", "/users", {"name": name})["url"].rpartition("/")[2]
    app.client.call("POST", f"/panels/{site.panel['id']}/grants", {"name": name})
    http = httpx.Client(base_url=app.url, timeout=30, trust_env=False)
    # Joining logs in. The connection is closed before the server's five idle seconds are over.
    Client(http, None).call("POST", "/join", {"token": token, "password": PASSWORD})
    http.close()
    limits = httpx.Limits(keepalive_expiry=3)
    return httpx.Client(
        base_url=app.url, cookies=http.cookies, limits=limits, timeout=30, trust_env=False
    )


def timed(http, page, path, query):
    start = time.perf_counter()
    try:
        failed = http.get(path, params=query).status_code != 200
    except httpx.TransportError:
        failed = True
    ms = 1000 * (time.perf_counter() - start)
    return {"page": page, "path": path, "query": query, "ms": ms, "failed": failed}


def browse(site, http, seed):
    rng, visits = random.Random(seed), []
    end = time.monotonic() + SECONDS
    time.sleep(rng.uniform(0, THINKING[1]))
    while time.monotonic() < end:
        (page,) = rng.choices(list(MIX), list(MIX.values()))
        for number, request in enumerate(site.requests(page, rng)):
            time.sleep(rng.uniform(*TYPING) if number else 0)
            visits.append(timed(http, page, *request))
        time.sleep(rng.uniform(*THINKING))
    return visits


def measure(app, data):
    site = Site(app.client, data)
    people = [colleague(app, site, number) for number in range(PEOPLE)]
    for page in MIX:
        # The first question after a start loads, or compiles, the kernels.
        timed(people[0], page, *site.requests(page, random.Random(-1))[0])
    # Its shuffles outlast the browsing.
    run = app.client.start(site.panel, model="paper", layers=["expression"], early_stop=False)
    app.client.wait(lambda: app.client.status(run)["state"] == "running")
    with ThreadPoolExecutor(PEOPLE) as pool:
        visits = pool.map(lambda number: browse(site, people[number], number), range(PEOPLE))
        loaded = pd.DataFrame([visit for own in visits for visit in own])
    workers = app.client.call("GET", "/status")["workers"]
    assert all(worker["doing"] for worker in workers), "The run did not keep the workers busy."
    app.client.call("POST", f"/runs/{run['id']}/cancel")
    time.sleep(3)
    again = loaded[["page", "path", "query"]].itertuples(index=False)
    return loaded, pd.DataFrame([timed(people[0], *visit) for visit in again]), len(workers)


def report(loaded, idle, workers):
    print(
        f"{PEOPLE} people for {SECONDS} s, pausing {THINKING[0]:g} to {THINKING[1]:g} s on a page, "
        f"with {workers} busy workers on {os.cpu_count()} cores.\n\n"
        f"| Page | Requests | Errors | Under {TARGET_MS} ms | Median, ms | 95th percentile, ms "
        "| Alone: median, ms | Alone: 95th, ms | Ratio of medians |\n|---|" + "--:|" * 8
    )
    rows = {page: loaded["page"] == page for page in MIX}
    for name, chosen in (rows | {"**All but search**": ~rows["search"]}).items():
        busy, alone = loaded[chosen], idle[chosen]
        errors = busy["failed"].sum() + alone["failed"].sum()
        times = [part["ms"].quantile(q) for part in (busy, alone) for q in (0.5, 0.95)]
        print(
            f"| {name} | {len(busy)} | {errors} | {(busy['ms'] < TARGET_MS).mean():.1%} | "
            f"{' | '.join(f'{ms:.0f}' for ms in times)} | {times[0] / times[2]:.1f}× |"
        )


if __name__ == "__main__":
    data = Path(sys.argv[1] if sys.argv[1:] else os.environ["THERAMARK_TEST_DATA"])
    with (
        tempfile.TemporaryDirectory() as folder,
        Embedded(Path(folder), THERAMARK_ACCOUNTS="true", THERAMARK_LAPSE_SECONDS="30") as app,
    ):
        report(*measure(app, data))
