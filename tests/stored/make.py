"""Stores a small data folder, which every later version must open. All of its data are simulated.

    python -m tests.stored.make tests/stored/REVISION

It uses whichever Theramark Python imports, through the REST API alone. Once committed, a folder
is never made again.
"""

import gzip
import hashlib
import json
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np
import pandas as pd

CHAINS = {"sweeps": 40, "chains": 2, "max_lcs": 3}
# A kind that is not here runs with its defaults.
PARAMETERS = {
    "predict": {"repeats": 1, "folds": 3},
    "layers": {"repeats": 1, "folds": 3, "random_sets": 9},
    "signature": {"repeats": 1, "folds": 3, "most_markers": 4},
    "tissues": {"repeats": 1, "folds": 3, "draws": 2, "permutations": 20, "min_lines": 10},
    "lacrosse": CHAINS,
    "compare": {"folds": 3, **CHAINS},
}
LINES = pd.Index([f"SIM-{number:02}" for number in range(40)], name="cell_line")
DRUGS = [f"Simdrug-{letter}" for letter in "ABCD"]
GENES = [f"SIMG{number}" for number in range(8)]


def simulated_files():
    rng = np.random.default_rng(0)
    layer = pd.DataFrame(rng.normal(size=(len(LINES), len(GENES))), LINES, GENES).round(2)
    signal = np.outer(layer["SIMG0"] - layer["SIMG1"], [1, 1, -1, 0])
    response = pd.DataFrame(signal + 0.5 * rng.normal(size=signal.shape), LINES, DRUGS).round(2)
    response.iloc[3, 1] = np.nan
    samples = pd.DataFrame({"tissue": ["simulated lung", "simulated skin"] * 20}, LINES)
    drugs = pd.DataFrame({"drug": DRUGS, "targets": ["SIMG0", "SIMG0", "SIMG1", "SIMG7"]})
    wells = [
        (line, drug, dose, round(100 / (1 + dose / ic50) + rng.normal(0, 3), 1))
        for line, ic50 in zip(LINES[:4], (0.1, 0.5, 2, 40), strict=True)
        for drug in DRUGS[:2]
        for dose in (0.01, 0.1, 1, 10, 100) * 2
    ]
    doses = pd.DataFrame(wells, columns=["Cell line", "Drug", "Dose (µM)", "Viability"])
    # A second screen, which runs the other way and leaves ten of its lines untested.
    others = pd.DataFrame(
        rng.normal(size=layer.shape), LINES.str.replace("SIM", "NEW"), GENES
    ).round(2)
    resistance = (others["SIMG1"] - others["SIMG0"]).round(2)[:30]
    return {
        "response-2": pd.DataFrame(dict.fromkeys(DRUGS[:2], resistance)).to_csv(),
        "layer-2": others.to_csv(),
        "response": response.to_csv(),
        "layer": layer.to_csv(),
        "samples": samples.to_csv(),
        "drugs": drugs.to_csv(index=False),
        "doses": doses.to_csv(index=False),
        "gene_sets": "Simulated pathway\tsimulated\tSIMG0\tSIMG1\tSIMG2\n",
    }


class App:
    def __init__(self, address, token):
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=address, headers=headers, timeout=300, trust_env=False)
        self.files = simulated_files()
        self.schema = self.call("GET", "/openapi.json")

    def call(self, method, path, body=None, **options):
        response = self.http.request(method, f"/api{path}", json=body, **options)
        assert response.is_success, response.text
        return response.json()

    def finished(self, path):
        while (thing := self.call("GET", path))["status"]["state"] in ("queued", "running"):
            time.sleep(0.2)
        assert thing["status"]["state"] == "done", thing
        assert not thing.get("failures"), thing
        return thing

    def draft(self, *files, **body):
        path = f"/drafts/{self.call('POST', '/drafts', body)['id']}"
        for name in files:
            role, suffix = (
                name.removesuffix("-2").replace("doses", "response"),
                "gmt" if "sets" in name else "csv",
            )
            query = {"role": role, "filename": f"simulated-{name}.{suffix}"}
            self.call("PUT", f"{path}/files", params=query, content=self.files[name])
        self.finished(path)
        return path

    def run(self, panel, kind, attachments=None):
        body = {"panel_id": panel["id"], "kind": kind, "parameters": PARAMETERS.get(kind, {})}
        body |= {"attachments": attachments} if attachments else {}
        return self.finished(f"/runs/{self.call('POST', '/runs', body)['id']}")

    def kinds(self):
        body = self.schema["paths"]["/api/runs"]["post"]["requestBody"]
        return set(body["content"]["application/json"]["schema"]["discriminator"]["mapping"])


def fill(app):
    """Returns the API's addresses of what was made, and the share links."""
    naming = {"name": "Simulated screen", "higher_is": "sensitive"}
    panel = app.call("POST", f"{app.draft('response', 'layer', 'samples')}/save", naming)
    at = f"/panels/{panel['id']}"
    first = app.run(panel, "predict")
    app.call("POST", f"{app.draft('drugs', panel_id=panel['id'])}/save", {})
    app.call("POST", f"{at}/groups", {"name": "Every third", "lines": list(LINES[::3])})
    app.call("POST", f"{app.draft('gene_sets', purpose='library')}/save", {})
    app.call("POST", f"{app.draft('doses')}/save", {"name": "Simulated doses"})
    naming = {"name": "Simulated second screen", "higher_is": "resistant"}
    second = app.call("POST", f"{app.draft('response-2', 'layer-2')}/save", naming)
    attachments = {
        "apply": {"stored_model": {"run_id": first["id"]}, "lines_panel_id": second["id"]},
        "transfer": {"target_panel_id": second["id"]},
        "layers": {"gene_set_ids": [app.call("GET", "/library")[0]["id"]]},
    }
    for kind in sorted(app.kinds() - {"predict", "curves"}):
        app.run(panel, kind, attachments.get(kind))
    runs = [app.finished(f"/runs/{run['id']}") for run in app.call("GET", "/runs")]
    assert app.kinds() == {run["kind"] for run in runs}
    view = {"view": {"drug": [DRUGS[0]]}}
    if "downloads" in app.schema["components"]["schemas"]["NewShare"]["properties"]:
        view["downloads"] = True
    shares = [
        app.call("POST", f"/runs/{first['id']}/shares", view),
        app.call("POST", f"{at}/explore/drug/shares", view),
    ]
    things = ["/panels", f"{at}?version=1", f"{at}/groups", "/library", "/runs"]
    return [*things, app.draft("response", "layer")], [httpx.URL(s["url"]).path for s in shares]


def record(app, things, links, folder):
    def content(address):
        return app.http.get(address).raise_for_status().content

    answers = {path: app.call("GET", path) for path in things}
    tables = [
        f"/api/runs/{run['id']}/tables/{table}.csv"
        for run in answers["/runs"]
        for table in run["tables"]
    ]
    tables += [f"{links[0]}/tables/scores.csv", f"{links[1]}/data/pairs.csv"]
    uploads = [
        f"/api/panels/{panel['id']}/files/{file['id']}"
        for panel in answers["/panels"]
        for file in panel["files"]
    ]
    recorded = {
        "answers": answers,
        "links": links,
        "uploads": {address: hashlib.sha256(content(address)).hexdigest() for address in uploads},
        "tables": {address: content(address).decode() for address in tables},
    }
    (folder / "recorded.json.gz").write_bytes(gzip.compress(json.dumps(recorded).encode(), mtime=0))


def keep_only_what_is_stored(data):
    with closing(sqlite3.connect(data / "theramark.sqlite")) as database:
        database.execute("VACUUM")
    for path in data.iterdir():
        if path.is_file() and path.name != "theramark.sqlite":
            path.unlink()
    for path in data.rglob("*"):
        places = (data.resolve().parent, Path(sys.prefix))
        assert path.is_dir() or not any(bytes(place) in path.read_bytes() for place in places), path


def main(folder):
    folder.mkdir()
    serve = ["serve", "--no-browser", "--port=0", f"--data-dir={folder / 'data'}"]
    command = [sys.executable, "-m", "theramark_cli", *serve]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = re.search(r"(http://[\d.:]+)/\?token=([\w-]+)", server.stdout.readline())
            app = App(*printed.groups())
            record(app, *fill(app), folder)
        finally:
            server.terminate()
    keep_only_what_is_stored(folder / "data")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
