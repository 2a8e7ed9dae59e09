"""Downloads a published file. After any break it goes on from the bytes that it has."""

import re
import shutil
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from pydantic import BaseModel, ValidationError

from theramark.catalogue.checks import fault_of, is_page
from theramark.catalogue.published import PublishedFile
from theramark.errors import InputError
from theramark.readers.limits import MAX_FILE_BYTES
from theramark.wording import size_text

# Is told how many bytes have arrived, and may raise to stop the download.
OnBytes = Callable[[int], None]

TIMEOUT_SECONDS = 30
# The pauses between tries in a row that bring no further byte.
PAUSES_SECONDS = (1, 3, 10)
# A file may have grown this many times since it was listed, and a small one to any small size.
_GROWTH, SMALL_BYTES = 5, 50_000_000
_BUSY = (408, 429, 500, 502, 503, 504)
_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")
_WAY_OUT = "Try again later, or download the file in your browser and add it yourself."


class _BreakError(Exception):
    """Another try may succeed."""


class _Edition(BaseModel):
    """Which issue of a file the saved bytes are from, as the server described it."""

    url: str
    size: int | None = None
    # Its ETag or date, by which a server tells whether it has changed.
    validator: str | None = None
    is_checked: bool = False


def download(
    file: PublishedFile,
    folder: Path,
    *,
    mirror: str | None = None,
    on_bytes: OnBytes = lambda _: None,
) -> Path:
    """The checked file, in a folder of its own that keeps whatever has arrived.

    A `mirror` takes the place of the publisher's host. It may hold another issue of a file, with
    that issue's MD5 at the same address plus ".md5".
    """
    # Ranges count the bytes as they are sent, so they must not be compressed on the way.
    headers = {"Accept-Encoding": "identity"}
    with httpx.Client(timeout=TIMEOUT_SECONDS, follow_redirects=True, headers=headers) as client:
        try:
            if mirror:
                file = _on_mirror(client, file, mirror)
            return _Download(client, file, folder, on_bytes).run()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise InputError(
                f"{file.filename} could not be fetched from {mirror or file.url}: {error}. "
                + _WAY_OUT
            ) from error


def _on_mirror(client: httpx.Client, file: PublishedFile, mirror: str) -> PublishedFile:
    url = mirror.rstrip("/") + urlsplit(file.url).path
    with client.stream("GET", f"{url}.md5") as response:
        stated = next(response.iter_bytes(32), b"") if response.status_code == 200 else b""
    if re.fullmatch(rb"[0-9a-fA-F]{32}", stated):
        return replace(file, url=url, md5=stated.decode().lower(), is_exact=False)
    return replace(file, url=url)


class _Download:
    def __init__(
        self, client: httpx.Client, file: PublishedFile, folder: Path, on_bytes: OnBytes
    ) -> None:
        self.client, self.file, self.on_bytes = client, file, on_bytes
        self.path, self.record = folder / file.filename, folder / "edition.json"
        self.was_resumed = False
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self.edition = _Edition.model_validate_json(self.record.read_bytes())
        except (FileNotFoundError, ValidationError):
            self.edition = _Edition(url="")
        if self.edition.url != file.url or not self.path.exists():
            self._start_over()

    def run(self) -> Path:
        if self.edition.is_checked:
            return self.path
        fault = self._fault_once_complete()
        if fault and self.was_resumed:
            # The pieces may be of two issues, or a crash may have damaged the first.
            self._start_over()
            fault = self._fault_once_complete()
        if fault:
            self._start_over()
            raise self._refusal(f"sent {fault}")
        self._note(self.edition.model_copy(update={"is_checked": True}))
        return self.path

    @property
    def arrived(self) -> int:
        return self.path.stat().st_size

    def _fault_once_complete(self) -> str | None:
        pauses, furthest = iter(PAUSES_SECONDS), self.arrived
        while True:
            try:
                self._transfer()
                return fault_of(self.path, self.file)
            except (httpx.TransportError, _BreakError) as error:
                if self.arrived > furthest:
                    pauses, furthest = iter(PAUSES_SECONDS), self.arrived
                if (pause := next(pauses, None)) is None:
                    raise self._given_up(error) from error
            self.on_bytes(self.arrived)
            time.sleep(pause)

    def _transfer(self) -> None:
        edition = self.edition
        # Without a validator, only the checksum can show that two pieces are of one file.
        if self.arrived and not (edition.validator or self.file.md5):
            self._start_over()
        self.was_resumed = self.arrived > 0
        if self.was_resumed and self.arrived == edition.size:
            return
        headers = {"Range": f"bytes={self.arrived}-"} if self.was_resumed else {}
        if headers and edition.validator:
            headers["If-Range"] = edition.validator
        with self.client.stream("GET", self.file.url, headers=headers) as response:
            chunks = response.iter_bytes()
            start = next(chunks, b"")
            self._accept(response, start)
            self._save(chain([start], chunks))

    def _accept(self, response: httpx.Response, start: bytes) -> None:
        """Settle what the body is: the whole file, or the rest of the saved bytes."""
        status = f"answered {response.status_code} {response.reason_phrase}".strip()
        if response.status_code in _BUSY:
            raise _BreakError(f"it {status}")
        if response.status_code == httpx.codes.OK:
            # Before the saved bytes go, which an outage's page should not cost.
            if is_page(start):
                raise self._refusal("sent a web page in place of the data")
            self._start_over()
            self._note(_edition_of(self.file.url, response))
        elif response.status_code == httpx.codes.ACCEPTED:
            raise self._refusal(f"{status} with no data, as a site does that admits only browsers")
        elif response.status_code not in (206, 416) or not self.was_resumed:
            raise self._refusal(status)
        elif not self._continues(response):
            self._start_over()
            raise _BreakError("the file changed during the download")

    def _continues(self, response: httpx.Response) -> bool:
        """Some servers ignore If-Range, and send the rest of another issue."""
        part = _RANGE.fullmatch(response.headers.get("content-range", ""))
        if (
            not part
            or int(part[1]) != self.arrived
            or self.edition.size not in (None, int(part[2]))
        ):
            return False
        self.edition.size = int(part[2])
        return _edition_of(self.file.url, response).validator in (None, self.edition.validator)

    def _save(self, chunks: Iterable[bytes]) -> None:
        size = self.edition.size or 0
        self._require_plausible(size)
        self._require_room(size - self.arrived)
        with self.path.open("ab") as saved:
            for chunk in chunks:
                self._require_plausible(saved.tell() + len(chunk))
                saved.write(chunk)
                saved.flush()
                self.on_bytes(saved.tell())
        if self.arrived < size:
            raise _BreakError("the connection was closed")

    def _require_plausible(self, size: int) -> None:
        most = min(max(_GROWTH * self.file.size, SMALL_BYTES), MAX_FILE_BYTES)
        if size > most:
            raise self._refusal(f"sends over {size_text(most)}, which cannot be the expected file")

    def _require_room(self, size: int) -> None:
        if (free := shutil.disk_usage(self.path.parent).free) < size:
            raise InputError(
                f"{self.file.filename} needs {size_text(size)} on the disk, which has "
                f"{size_text(free)} free. Free some space, and fetch it again."
            )

    def _start_over(self) -> None:
        # A new file, as the old one may have been linked into the store.
        self.path.unlink(missing_ok=True)
        self._note(_Edition(url=self.file.url))
        self.path.touch()
        self.was_resumed = False

    def _note(self, edition: _Edition) -> None:
        self.edition = edition
        self.record.write_text(edition.model_dump_json())

    def _refusal(self, did: str) -> InputError:
        name = f" ({self.file.saved_as})" if self.file.saved_as else ""
        return InputError(f"{self.file.url}{name} {did}. {_WAY_OUT}")

    def _given_up(self, error: Exception) -> InputError:
        why = str(error).rstrip(".") or type(error).__name__
        if not self.arrived:
            return self._refusal(f"could not be fetched: {why}")
        of = f" of {size_text(self.edition.size)}" if self.edition.size else ""
        return InputError(
            f"{self.file.filename}: the download from {self.file.url} broke off after "
            f"{size_text(self.arrived)}{of}. Fetch it again to go on from there."
        )


def _edition_of(url: str, response: httpx.Response) -> _Edition:
    headers = response.headers
    if headers.get("content-encoding", "identity") != "identity":
        # Its length and tag are those of the compressed bytes.
        return _Edition(url=url)
    tag, length = headers.get("etag", "W/"), headers.get("content-length", "")
    validator = headers.get("last-modified") if tag.startswith("W/") else tag
    return _Edition(url=url, size=int(length) if length.isdecimal() else None, validator=validator)
