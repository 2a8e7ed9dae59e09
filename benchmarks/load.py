"""A hundred people browse CTRP, logged in, while a run keeps every worker busy.

    python -m benchmarks.load [--earlier CHECKOUT] [--people N]

Run it from the project's root, on a quiet machine. THERAMARK_TEST_DATA is the folder of public
data. No drug, gene, line or view of a result is asked for twice, so no answer comes from a cache. A
time runs to the last byte of the page, without the browser's work.
"""

import argparse
import os
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle
from pathlib import Path

import httpx
import pandas as pd

from benchmarks.start import checkouts, environment_of
from tests.client import PASSWORD, QUICK, Client, public_files
from tests.deployments import Embedded

SECONDS = 60
# Each pause is drawn evenly between these: reading a page, and between keystrokes in the search.
THINKING, TYPING = (2.0, 8.0), (0.15, 0.4)
# How often each is chosen. A search is three keystrokes, each a request.
MIX = {"home": 1, "panel": 1, "search": 2, "drug": 3, "gene": 3, "pair": 3, "cell line": 2}
MIX |= {"overview": 1, "prediction": 1, "associations": 1}


class Site:
    """The panel with two finished runs, and addresses in it."""

    def __init__(self, owner, data):
        files = public_files(data, "ctrp", "expression", "mutations", "rppa")
        self.panel = owner.panel(files, "resistant")
        folder = data / "panels" / "ctrp"
        response = pd.read_csv(folder / "response.csv", index_col=0)
        drugs, lines = list(response.columns), list(response.index)
        genes = list(pd.read_csv(folder / "expression.csv", index_col=0, nrows=1).columns)
        rng, self.visits = random.Random(0), count()
        self.names = {
            page: [cycle(rng.sample(names, len(names))) for names in (drugs, genes, lines)]
            for page in MIX
        }
        self.runs = {
            "prediction": owner.result(self.panel, drugs=drugs[:12], layers=["rppa"], **QUICK),
            "associations": owner.result(self.panel, "associate", layers=["rppa"]),
        }

    def requests(self, page):
        drug, gene, line = map(next, self.names[page])
        # The server keeps results' views by their whole address.
        new_view = {"visit": next(self.visits)}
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
            **{name: [(f"/runs/{run['id']}", new_view)] for name, run in self.runs.items()},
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
    return {"page": page, "ms": ms, "failed": failed}


def browse(site, http, seed):
    rng, visits = random.Random(seed), []
    end = time.monotonic() + SECONDS
    time.sleep(rng.uniform(0, THINKING[1]))
    while time.monotonic() < end:
        (page,) = rng.choices(list(MIX), list(MIX.values()))
        for number, request in enumerate(site.requests(page)):
            time.sleep(rng.uniform(*TYPING) if number else 0)
            visits.append(timed(http, page, *request))
        time.sleep(rng.uniform(*THINKING))
    return visits


def measure(app, data, people):
    site = Site(app.client, data)
    browsers = [colleague(app, site, number) for number in range(people)]

    def open_each_page(http):
        for page in MIX:
            timed(http, page, *site.requests(page)[0])

    with ThreadPoolExecutor(people) as pool:
        # Each web process loads its kernels and checks the panel at its first questions.
        for _ in range(2):
            list(pool.map(open_each_page, browsers[:8]))
        # Its shuffles outlast the browsing.
        run = app.client.start(site.panel, model="pls", layers=["expression"], early_stop=False)
        app.client.wait(lambda: app.client.status(run)["state"] == "running")
        visits = pool.map(lambda number: browse(site, browsers[number], number), range(people))
        loaded = pd.DataFrame([visit for own in visits for visit in own])
    workers = app.client.call("GET", "/status")["workers"]
    assert all(worker["doing"] for worker in workers), "The run did not keep the workers busy."
    return loaded


def report(side, loaded):
    rows = {page: loaded["page"] == page for page in MIX}
    for name, chosen in (rows | {"**All but search**": ~rows["search"]}).items():
        own = loaded[chosen]
        times = " | ".join(f"{own['ms'].quantile(share):.0f}" for share in (0.5, 0.95))
        print(f"| {side} | {name} | {len(own)} | {own['failed'].sum()} | {times} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--people", type=int, default=100)
    given, data = parser.parse_args(), Path(os.environ["THERAMARK_TEST_DATA"])
    print(
        "| | Page | Requests | Errors | Median, ms | 95th percentile, ms |\n|---|---|" + "--:|" * 4
    )
    # An empty setting is the default.
    settings = {
        "THERAMARK_ACCOUNTS": "true",
        "THERAMARK_LAPSE_SECONDS": "",
        "THERAMARK_WEB_PROCESSES": "",
    }
    for side, checkout in checkouts(given.earlier).items():
        code = environment_of(checkout)["PYTHONPATH"]
        with (
            tempfile.TemporaryDirectory() as folder,
            Embedded(Path(folder), PYTHONPATH=code, **settings) as app,
        ):
            report(side, measure(app, data, given.people))


if __name__ == "__main__":
    main()
