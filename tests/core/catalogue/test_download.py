import gzip
import hashlib
import random
import socket
import ssl
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import httpx
import pytest

from tests.publisher import Quirk, path_of
from theramark.catalogue import download as downloading
from theramark.catalogue.datasets import DATASETS
from theramark.catalogue.download import download
from theramark.errors import InputError

(PINNED,) = DATASETS["depmap-crispr"].files
FILE = replace(PINNED, md5=None, is_exact=False)
PAGE = b"\n<!DOCTYPE html>\n<p>Verify that you are human"


def matrix(value, rows=200):
    body = (f"ACH-{number:06},{value},{number}\n" for number in range(rows))
    return (",BRAF (673),EGFR (1956)\n" + "".join(body)).encode()


BODY, CHANGED = matrix(1), matrix(2)


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(downloading, "PAUSES_SECONDS", (0, 0))
    # Loading the certificates takes longer than all of a test's requests.
    unloaded = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    monkeypatch.setattr(httpx, "Client", partial(httpx.Client, verify=unloaded))


@pytest.fixture
def get(publisher, tmp_path):
    """Downloads BODY, which has no checksum unless the file has, from a server with quirks."""
    publisher.bodies[path_of(FILE)] = BODY

    def get(*quirks, file=FILE, **options):
        publisher.misbehave(file, *quirks)
        return download(file, tmp_path / "kept", mirror=publisher.address, **options).read_bytes()

    return get


def pinned_to(body):
    return replace(PINNED, md5=hashlib.md5(body).hexdigest(), size=len(body))


def test_a_download_goes_on_after_each_break_and_follows_redirects(get, publisher):
    seen, moved = [], Quirk(status=302, body=b"", headers={"Location": path_of(FILE)})
    quirks = [Quirk(cut_at=100), moved, Quirk(cut_at=50), Quirk(status=503, body=PAGE)]
    assert get(*quirks, on_bytes=seen.append) == BODY
    assert publisher.ranges_asked(FILE) == [None, *["bytes=100-"] * 2, *["bytes=150-"] * 2]
    assert (seen == sorted(seen), seen[-1]) == (True, len(BODY))
    assert get() == BODY
    assert len(publisher.ranges_asked(FILE)) == 5


def test_a_later_call_goes_on_where_one_gave_up_and_an_error_page_costs_nothing(get, publisher):
    with pytest.raises(InputError, match=r"broke off after 100 bytes of 3.3 kB. Fetch it again"):
        get(Quirk(cut_at=100), *[Quirk(cut_at=0)] * 2)
    with pytest.raises(InputError, match="sent a web page"):
        get(Quirk(status=200, body=PAGE))
    assert get() == BODY
    assert publisher.ranges_asked(FILE)[-1] == "bytes=100-"


@pytest.mark.parametrize(
    "second",
    [
        Quirk(body=CHANGED),
        Quirk(body=CHANGED, ignores=("Range",)),
        Quirk(body=CHANGED, ignores=("If-Range",)),
        Quirk(body=CHANGED[:50], ignores=("If-Range",)),
        Quirk(body=matrix(2, 300), ignores=("If-Range",), headers={"ETag": None}),
    ],
)
def test_pieces_of_two_issues_are_never_joined(get, publisher, second):
    publisher.bodies[path_of(FILE)] = CHANGED
    assert get(Quirk(body=BODY, cut_at=100), second) == CHANGED


def test_without_a_tag_only_a_checksum_lets_a_download_go_on(get, publisher, tmp_path):
    untagged = partial(Quirk, headers={"ETag": None})
    assert get(untagged(body=CHANGED, cut_at=100)) == BODY
    assert publisher.ranges_asked(FILE) == [None, None]
    (tmp_path / "kept" / FILE.filename).unlink()
    assert get(untagged(body=CHANGED, cut_at=100), untagged(), file=pinned_to(BODY)) == BODY
    assert publisher.ranges_asked(FILE)[2:] == [None, "bytes=100-", None]


def test_a_server_that_compresses_unasked_is_not_asked_for_a_range(get, publisher):
    packed = partial(Quirk, body=gzip.compress(BODY), headers={"Content-Encoding": "gzip"})
    assert get(packed(cut_at=300), packed()) == BODY
    assert publisher.ranges_asked(FILE) == [None, None]


@pytest.mark.parametrize("seed", range(10))
def test_any_mix_of_breaks_and_changes_ends_in_one_whole_issue(get, monkeypatch, seed):
    monkeypatch.setattr(downloading, "PAUSES_SECONDS", [0] * 20)
    pick = random.Random(seed).choice
    ignores = [(), ("Range",), ("If-Range",)]
    quirks = [
        Quirk(body=pick([BODY, CHANGED]), cut_at=pick(range(1500)), ignores=pick(ignores))
        for _ in range(8)
    ]
    assert get(*quirks) in (BODY, CHANGED)


@pytest.mark.parametrize(
    ("quirk", "file", "message"),
    [
        (Quirk(status=404, body=PAGE), FILE, "answered 404 Not Found"),
        (Quirk(status=202, body=b""), FILE, "answered 202 Accepted with no data"),
        (Quirk(body=PAGE), PINNED, "sent a web page in place of the data"),
        (Quirk(body=b'{"error": "quota"}'), FILE, "sent a web page"),
        (Quirk(body=b""), FILE, "sent an empty file"),
        (Quirk(body=b"gene,ACH-000001\nBRAF (673),1\n"), PINNED, "sent a file with another layout"),
        (Quirk(body=BODY.replace(b"ACH-", b"PR-")), FILE, "sent a file with another layout"),
        (Quirk(cut_at=35, headers={"Content-Length": None}), FILE, "sent a file that is cut short"),
        (Quirk(body=matrix(1, 2)), pinned_to(BODY), "sent .* it has 54 bytes, not 3,314"),
        (Quirk(body=CHANGED), pinned_to(BODY), "sent .* damaged or changed: its MD5 is"),
        (Quirk(headers={"Content-Length": 10**10}), FILE, "sends over 2.1 GB"),
    ],
)
def test_what_is_not_the_file_is_named_and_not_kept(get, quirk, file, message):
    with pytest.raises(InputError, match=rf"{path_of(FILE)} \(CRISPRGeneEffect.csv\) {message}"):
        get(quirk, file=file)
    assert get() == BODY


def test_an_endless_answer_and_a_full_disk_are_refused(get, monkeypatch):
    monkeypatch.setattr(downloading, "SMALL_BYTES", 1000)
    with pytest.raises(InputError, match="sends over 1 kB"):
        get(Quirk(headers={"Content-Length": None}), file=replace(FILE, size=1))
    monkeypatch.setattr(downloading.shutil, "disk_usage", lambda _: SimpleNamespace(free=9))
    with pytest.raises(InputError, match=r"needs 3.3 kB on the disk, which has 9 bytes free"):
        get()


def test_a_mirror_may_state_the_checksum_of_its_own_issue(get, publisher):
    publisher.offer_file(PINNED, CHANGED)
    with pytest.raises(InputError, match="its MD5 is"):
        get(Quirk(body=BODY), file=PINNED)
    assert get(file=PINNED) == CHANGED


def test_a_server_that_never_answers_times_out(tmp_path, monkeypatch):
    monkeypatch.setattr(downloading, "TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match=f"could not be fetched from {address}: timed out"):
            download(FILE, tmp_path, mirror=address)


def test_no_two_files_share_a_name_or_a_place_on_a_mirror():
    files = {file.url: file for dataset in DATASETS.values() for file in dataset.files}.values()
    assert len({file.filename for file in files}) == len(set(map(path_of, files))) == len(files)
