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


@pytest.fixture
def recorded(folder):
    return json.loads(gzip.decompress((folder / "recorded.json.gz").read_bytes()))


@pytest.fixture
def copy(folder, tmp_path):
    return Settings(data_dir=shutil.copytree(folder / "data", tmp_path / "copy"))


def assert_contains(now, then, place):
    """Equal, except that fields may have been added."""
    if isinstance(then, dict):
        for key in then:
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
    """Opens each path that the pages lead to, with no query and with one. Returns the paths."""
    waiting, seen = list(starts), set()
    while waiting:
        address = urlsplit(waiting.pop(0))
        shape = (address.path, bool(address.query))
        # A figure's data would only draw its page again.
        if shape in seen or address.scheme or "/data/" in address.path:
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


def test_a_backup_at_the_old_revision_is_restored(copy, recorded, tmp_path, postgres):
    database = (copy.data_dir / "theramark.sqlite").read_bytes()
    theramark(copy, "backup", tmp_path / "old.zip")
    assert (copy.data_dir / "theramark.sqlite").read_bytes() == database
    server = Settings(data_dir=tmp_path / "server", database_url=postgres.new_database())
    theramark(server, "restore", tmp_path / "old.zip")
    theramark(server, "review", "--keep-all")
    with opened(server) as (_, client):
        assert_as_recorded(client, recorded)
