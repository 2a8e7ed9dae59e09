"""A lab with a planted word in every private field, and a search of exports for those words.

All of its data are simulated.
"""

import base64
import gzip
import io
import re
import zipfile
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

WORDS = (
    *("user", "colleague", "panel", "secondpanel", "run", "group", "othergroup", "patient"),
    *("drug", "seconddrug", "layer", "secondlayer", "feature", "line", "tissue"),
    *("column", "value", "drugcolumn", "file", "secondfile", "entry", "otherentry", "set"),
)
_PLANTED = re.compile(f"unsent({'|'.join(sorted(WORDS, key=len, reverse=True))})".encode(), re.I)
GENES = ["EGFR", "BRAF", "KRAS", "TP53", "MYC", "PTEN"]
LINES = [f"SIM{number}" for number in range(32)]
DRUGS = ["erlotinib", "lapatinib"]


def screen_files(lines, seed, side=""):
    """The last four lines have no response. Words of the `side` tell two screens' apart."""
    rng = np.random.default_rng(seed)
    lines = pd.Index(lines, name="cell_line")
    rna = pd.DataFrame(rng.normal(size=(len(lines), 6)), lines, GENES)
    noisy = rna.values[:, :3] + rng.normal(0, 0.3, (len(lines), 3))
    response = pd.DataFrame(noisy, lines, [*DRUGS, f"unsent{side}drug"])
    # One line has only the drug that no run chooses, and that drug has a wild value.
    response.iloc[5, :2], response.iloc[6, 2] = np.nan, 1000
    rna.iloc[7, 5] = 1000
    features = [f"unsentfeature{side}{number}" for number in range(60)]
    unused = pd.DataFrame(rng.normal(size=(len(lines), 60)), lines, features)
    # Only the layer that no run chooses shows these two lines to be near-copies.
    unused.iloc[9] = unused.iloc[8] + rng.normal(0, 0.01, 60)
    numbers = np.arange(len(lines))
    samples = pd.DataFrame(
        {
            "tissue": np.where(numbers % 2, "lung", "skin"),
            # The first lines share patients, also with the other screen's.
            "patient": [f"unsentpatient{n // 2 if n < 4 else f'{side}-{n}'}" for n in numbers],
            "batch": numbers % 3,
            "unsentcolumn": [f"unsentvalue-{'abb'[number % 3]}" for number in numbers],
        },
        lines,
    )
    samples.loc[lines.str.startswith("unsent"), "tissue"] = "unsenttissue"
    drugs = pd.DataFrame({"targets": "EGFR", "unsentdrugcolumn": "unsentvalue"}, response.columns)
    tables = {
        "response": ("response", response[:-4]),
        "rna": ("layer", rna),
        f"unsent{side}layer": ("layer", unused),
        "samples": ("samples", samples),
        "drugs": ("drugs", drugs.rename_axis("drug")),
    }
    return [
        (role, f"unsent{side}file-{name}.csv", table.to_csv(), name)
        for name, (role, table) in tables.items()
    ]


def upload(client, files, **body):
    """A draft of files that are named apart from their file names."""
    draft = client.call("POST", "/drafts", body)
    for role, filename, content, _ in files:
        client.upload(draft, role, filename, content)
    for file, (*_, name) in zip(client.settled(draft)["files"], files, strict=True):
        client.call("PATCH", f"/drafts/{draft['id']}/files/{file['id']}", {"name": name})
    return draft


class PlantedLab:
    """An owner's panel and library, a panel of hers to test on, and a colleague's copy of that."""

    def __init__(self, lab):
        self.owner = owner = lab.user("unsentuser")
        lines = [*LINES[:28], "unsentline1", "unsentline2", *LINES[28:]]
        self.panel = self.add_panel(owner, "Own screen", screen_files(lines, 1))
        lines = [*(f"NEW{number}" for number in range(22)), *LINES[10:20]]
        self.second_files = screen_files(lines, 2, "second")
        self.second = self.add_panel(owner, "unsentpanel", self.second_files)
        sets = "Drivers\t\tEGFR\tBRAF\tKRAS\nunsentset\t\tTP53\tMYC\tPTEN\n"
        files = [
            ("gene_sets", "unsentfile.gmt", sets, "unsententry"),
            ("gene_sets", "unsentfile-2.gmt", sets.replace("Drivers", "More"), "unsentotherentry"),
            *screen_files([f"LIB{number}" for number in range(14)], 3)[1:4:2],
        ]
        owner.save(upload(owner, files, purpose="library"))
        self.entries = {entry["name"]: entry["id"] for entry in owner.call("GET", "/library")}
        for name, members in (("unsentgroup", LINES[:10]), ("unsentothergroup", LINES[:20:2])):
            owner.call(
                "POST", f"/panels/{self.panel['id']}/groups", {"name": name, "lines": members}
            )

    def add_panel(self, client, name, files):
        return client.save(upload(client, files), higher_is="sensitive", name=name)

    def run(self, kind, parameters, panel=None, **attachments):
        body = {"panel_id": (panel or self.panel)["id"], "kind": kind, "parameters": parameters}
        run = self.owner.call("POST", "/runs", body | {"attachments": attachments})
        run = self.owner.finished(run)
        assert (run["status"]["state"], run["failures"]) == ("done", {}), run["status"]
        return run


def words_in(response):
    """The planted words in a response and its file name, however deep they are packed."""
    assert response.status_code == 200, response.text
    places = [unquote(f"{response.url} {response.headers}").encode(), *_unpacked(response.content)]
    return {word.decode().lower() for text in places for word in _PLANTED.findall(text)}


def _unpacked(content):
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        for name in archive.namelist():
            yield name.encode()
            yield from _unpacked(archive.read(name))
    elif content.startswith(b"PAR1"):
        table = pq.read_table(io.BytesIO(content))
        yield repr([table.schema.metadata, table.to_pydict()]).encode()
    else:
        # Plotly's code is most of a report.
        yield re.sub(rb"<script>.*</script>", b"", content, count=1, flags=re.S)
        for packed in re.findall(rb'id="views">([^<]*)<', content):
            yield gzip.decompress(base64.b64decode(packed))
