"""The REST API as a script would use it."""

import io
from functools import cache

import numpy as np
import pandas as pd

from theramark.assembly.demo import simulated_panel

QUICK = {"repeats": 1, "folds": 5}
ADMIN, PASSWORD = "admin@example.org", "a test's own password"
_simulated_panel = cache(simulated_panel)


def simulated_files():
    """The simulated panel as CSV files: role, file name and contents."""
    panel = _simulated_panel()
    tables = {
        "response": ("response", panel.response),
        "protein": ("layer", panel.layers["protein"].values),
        "samples": ("samples", panel.samples),
        "drugs": ("drugs", panel.drugs),
    }
    return [(role, f"{name}.csv", table.to_csv()) for name, (role, table) in tables.items()]


def small_files(drug="drugA"):
    """A simulated panel that is quick to read and to analyse."""
    x, noise = np.random.default_rng(0).normal(size=(2, 24, 3))
    lines = pd.Index([f"LINE{number}" for number in range(24)], name="cell_line")
    response = pd.DataFrame(x + 0.3 * noise, lines, [drug, "drugB", "drugC"])
    layer = pd.DataFrame(x, lines, ["EGFR", "BRAF", "KRAS"])
    return [("response", "response.csv", response.to_csv()), ("layer", "rna.csv", layer.to_csv())]


class Client:
    """`wait` is given a condition, and returns its answer once the workers have made it true."""

    def __init__(self, http, wait):
        self.http, self.wait = http, wait

    def call(self, method, path, body=None, **options):
        response = self.http.request(method, f"/api{path}", json=body, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def refusal(self, method, path, body=None, status=422, **options):
        response = self.http.request(method, f"/api{path}", json=body, **options)
        assert response.status_code == status, response.text
        return response.json()["detail"]

    def log_in(self, name, password=PASSWORD):
        """As a browser does: the first page that it opens leaves the CSRF token in a cookie."""
        self.call("POST", "/login", {"name": name, "password": password})
        self.call("GET", "/account")
        self.http.headers["X-CSRFToken"] = self.http.cookies["theramark_csrf"]
        return self

    def new_token(self):
        return self.call("POST", "/account/tokens", {"name": "Tests"})["token"]

    def upload(self, draft, role, filename, content, **query):
        query = {"role": role, "filename": filename, **query}
        return self.call("PUT", f"/drafts/{draft['id']}/files", params=query, content=content)

    def draft(self, files=(), **body):
        draft = self.call("POST", "/drafts", body)
        for file in files:
            self.upload(draft, *file)
        return self.settled(draft)

    def settled(self, draft):
        return self._finished(f"/drafts/{draft['id']}")

    def save(self, draft, **body):
        return self.call("POST", f"/drafts/{self.settled(draft)['id']}/save", body)

    def panel(self, files=None, higher_is=None, **body):
        draft = self.draft(files or simulated_files())
        return self.save(draft, higher_is=higher_is or _simulated_panel().higher_is, **body)

    def fetch(self, key):
        self.call("POST", f"/catalogue/{key}")
        return self._finished(f"/catalogue/{key}")

    def start(self, panel, kind="predict", **parameters):
        body = {"panel_id": panel["id"], "kind": kind, "parameters": parameters}
        return self.call("POST", "/runs", body)

    def status(self, run):
        return self.call("GET", f"/runs/{run['id']}")["status"]

    def finished(self, run):
        return self._finished(f"/runs/{run['id']}")

    def result(self, panel, kind="predict", **parameters):
        run = self.finished(self.start(panel, kind, **parameters))
        assert run["status"]["state"] == "done", run
        return run

    def csv(self, run, table):
        response = self.http.get(f"/api/runs/{run['id']}/tables/{table}.csv")
        assert response.is_success, response.text
        return response.content

    def table(self, run, table):
        return pd.read_csv(io.BytesIO(self.csv(run, table)), engine="pyarrow")

    def _finished(self, path):
        def finished():
            thing = self.call("GET", path)
            busy = thing["status"] and thing["status"]["state"] in ("queued", "running")
            return None if busy else thing

        return self.wait(finished)


def public_files(data, panel, *layers):
    """One of the public panels, as `Client.panel` takes it."""
    roles = {name: name for name in ("response", "samples", "drugs")} | dict.fromkeys(
        layers, "layer"
    )
    folder = data / "panels" / panel
    return [
        (role, f"{name}.csv", (folder / f"{name}.csv").read_bytes()) for name, role in roles.items()
    ]
