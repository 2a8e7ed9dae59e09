"""What earlier versions stored opens whole. `tests/stored/make.py` adds a folder."""

import gzip
import hashlib
import html
import io
import json
import re
import shutil
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import pandas as pd
import pytest

from tests.in_process import age_and_tidy, opened, theramark
from theramark_backend.settings import Settings

FOLDERS = sorted(path.parent for path in (Path(__file__).parents[1] / "stored").glob("*/data"))
pytestmark = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
# Words of each run's verdict and of its methods paragraph. Both folders have the same data.
TOLD = {
    "predict": ("predict sensitivity to 3 of 4 drugs beyond tissue", "from resampling patients"),
    "curves": ("8 of 8 curves fall to half viability", "over the curve's own doses"),
    "associate": ("Associations were found for 3 of 4 drugs beyond tissue", "over twice as large"),
    "apply": ("NEW-36 to be most sensitive to Simdrug-B", "trained on 40 cell lines"),
    "lacrosse": ("One latent characteristic ties", "2 Markov chains of 40 sweeps"),
    "compare": ("tissue alone", "3 folds"),
    "layers": ("better than tissue alone", "3 folds and 1 repeat"),
    "signature": ("explain 84% of the variance", "3 folds and 1 repeat"),
    "tissues": ("Too few shuffles to tell", "20 shuffles"),
    "transfer": ("predicts 2 of 2 drugs", "19,999 shuffles"),
}


@pytest.fixture
def recorded(folder):
    recorded = json.loads(gzip.decompress((folder / "recorded.json.gz").read_bytes()))
    # The one answer that changes: the model that these kinds recommended is now called "paper".
    for run in recorded["answers"]["/runs"]:
        if run["kind"] in ("predict", "transfer") and run["parameters"]["model"] == "recommended":
            run["parameters"]["model"] = run["provenance"]["parameters"]["model"] = "paper"
    return recorded


@pytest.fixture
def copy(folder, tmp_path):
    return Settings(data_dir=shutil.copytree(folder / "data", tmp_path / "copy"))


# Fields that the API no longer has. The changelog gives the upgrade step of each.
REMOVED = {"fetch_ccle"}


def assert_contains(now, then, place):
    """Equal, except that fields may have been added."""
    if isinstance(then, dict):
        for key in then.keys() - REMOVED:
            assert_contains(now[key], then[key], f"{place} {key}")
    elif isinstance(then, list) and place.endswith(" tables"):
        assert set(then) <= set(now), place
    elif isinstance(then, list):
        for one_now, one_then in zip(now, then, strict=True):
            assert_contains(one_now, one_then, place)
    else:
        assert now == then, place


def assert_as_recorded(client, recorded):
    for path, then in recorded["answers"].items():
        assert_contains(client.call("GET", path), then, path)
    for address, digest in recorded["uploads"].items():
        assert hashlib.sha256(client.http.get(address).content).hexdigest() == digest
    for address, text in recorded["tables"].items():
        response = client.http.get(address)
        assert response.status_code == 200, address
        now, then = (pd.read_csv(io.BytesIO(csv)) for csv in (response.content, text.encode()))
        pd.testing.assert_frame_equal(now[then.columns], then, check_exact=True, obj=address)


def follow_links(http, starts):
    """Opens each page that the pages lead to, with no query and with one. Returns the paths.

    A report or a bundle is opened once: its views are the page's, and the originals only add to it.
    """
    waiting, seen = list(starts), set()
    while waiting:
        address = urlsplit(waiting.pop(0))
        if address.path.endswith("/bundle.zip"):
            address = address._replace(query="originals=true")
        shape = (address.path, bool(address.query) and not address.path.endswith("/report.html"))
        # A figure's data would only draw its page again, and the next test reads every table.
        if shape in seen or address.scheme or re.search("/data/|/tables/", address.path):
            continue
        # Of the figures' files, those of a link's volcano, which an earlier release may have drawn.
        if "/figures/" in address.path and not re.match("/s/.*/one.*volcano.svg", address.path):
            continue
        seen.add(shape)
        response = http.get(address.geturl())
        assert response.status_code == 200, (address.geturl(), response.text[-2000:])
        if response.headers["content-type"].startswith("text/html"):
            markup = re.sub(r"<script.*?</script>", "", response.text, flags=re.S)
            for link in re.findall(r'<a [^>]*?href="([^"]+)"', markup):
                waiting.append(urljoin(response.url.raw_path.decode(), html.unescape(link)))
    return {path for path, _ in seen}


def test_every_page_link_and_table_is_as_it_was(copy, recorded, brief_reports):
    with opened(copy) as (services, client):
        age_and_tidy(services)
        assert_as_recorded(client, recorded)
        paths = follow_links(client.http, ["/", *recorded["links"]])
        runs = {f"/runs/{run['id']}" for run in recorded["answers"]["/runs"]}
        (draft,) = [path for path in recorded["answers"] if path.startswith("/drafts/")]
        assert {draft, "/library", *runs} <= paths

        panel = client.call("POST", f"{draft}/save", {"higher_is": "sensitive"})
        assert client.save(client.draft(panel_id=panel["id"]))["version"] == 2
        assert client.result(panel, "associate")["failures"] == {}


def test_each_run_gives_its_verdict_and_its_methods_and_no_file_changes(copy, recorded):
    def files():
        return {path: path.read_bytes() for path in (copy.data_dir / "files").rglob("*.parquet")}

    before = files()
    with opened(copy) as (_, client):
        for run in recorded["answers"]["/runs"]:
            verdict, methods = TOLD[run["kind"]]
            assert verdict in client.call("GET", f"/runs/{run['id']}/page")["verdict"]
            page = html.unescape(client.http.get(f"/runs/{run['id']}").text)
            assert methods in page, run["kind"]
            for table in client.call("GET", f"/runs/{run['id']}")["tables"]:
                has_rows = len(client.csv(run, table).splitlines()) > 1
                assert (f"/tables/{table}.csv" in page) == has_rows
            if run["kind"] == "predict":
                assert "RNA had to reach an SD of 0.5" in page
    assert files() == before


def test_a_backup_at_the_old_revision_is_restored(copy, recorded, tmp_path, postgres):
    database = (copy.data_dir / "theramark.sqlite").read_bytes()
    theramark(copy, "backup", tmp_path / "old.zip")
    assert (copy.data_dir / "theramark.sqlite").read_bytes() == database
    server = Settings(data_dir=tmp_path / "server", database_url=postgres.new_database())
    theramark(server, "restore", tmp_path / "old.zip")
    theramark(server, "review", "--keep-all")
    with opened(server) as (_, client):
        assert_as_recorded(client, recorded)
