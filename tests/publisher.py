"""A local stand-in for the catalogue's publishers, laid out as a mirror."""

import hashlib
import io
import re
import threading
from collections import defaultdict, deque
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from theramark.catalogue.datasets import DATASETS


def path_of(file):
    return urlsplit(file.url).path


@dataclass
class Quirk:
    """How one answer departs from a sound server's."""

    status: int | None = None
    body: bytes | None = None
    # The connection is closed after this many bytes, once `until` is set if there is one.
    cut_at: int | None = None
    until: threading.Event | None = None
    ignores: tuple[str, ...] = ()
    # None leaves a header out.
    headers: dict = field(default_factory=dict)


class Publisher:
    """`bodies` has each path's bytes or file, and `quirks` those of its next answers."""

    def __init__(self, address):
        self.address = address
        self.clear()

    def clear(self):
        self.bodies, self.quirks, self.requests = {}, defaultdict(deque), []

    def offer(self, datasets):
        """By a dataset's key, the bodies of its files."""
        for key, bodies in datasets.items():
            for file, body in zip(DATASETS[key].files, bodies, strict=True):
                self.offer_file(file, body)

    def offer_file(self, file, body):
        with _opened(body) as stream:
            digest = hashlib.file_digest(stream, "md5").hexdigest()
        self.bodies[path_of(file)] = body
        self.bodies[f"{path_of(file)}.md5"] = f"{digest}  {file.filename}\n".encode()

    def misbehave(self, file, *quirks):
        self.quirks[path_of(file)].extend(quirks)

    def ranges_asked(self, file):
        """For each request of the file, its Range header or None."""
        return [asked for path, asked in self.requests if path == path_of(file)]


@contextmanager
def fetched(client, publisher, datasets):
    """Has a running app fetch `datasets`, such as `published.screen(...)`, and gives them as the
    API does, by key. They are removed afterwards, since tests share their app.
    """
    publisher.offer(datasets)
    try:
        for key in datasets:
            assert (dataset := client.fetch(key))["is_here"], dataset["status"]
        yield {key: client.call("GET", f"/catalogue/{key}") for key in datasets}
    finally:
        for key in datasets:
            client.call("DELETE", f"/catalogue/{key}?confirm=yes")


@contextmanager
def local_publisher():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.publisher = Publisher(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield server.publisher
        finally:
            server.shutdown()


def _opened(body):
    return body.open("rb") if isinstance(body, Path) else io.BytesIO(body)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        publisher = self.server.publisher
        publisher.requests.append((self.path, self.headers["Range"]))
        quirks = publisher.quirks[self.path]
        quirk = quirks.popleft() if quirks else Quirk()
        body = publisher.bodies.get(self.path) if quirk.body is None else quirk.body
        if body is None:
            quirk, body = Quirk(status=404), b"<html>Not found"
        with _opened(body) as stream, suppress(ConnectionError):
            tag = f'"{hash(body)}"'
            left = self._send_headers(quirk, stream, tag)
            left = left if quirk.cut_at is None else min(left, quirk.cut_at)
            while left and (chunk := stream.read(min(left, 1 << 20))):
                left -= self.wfile.write(chunk)
            if quirk.until:
                quirk.until.wait(60)

    def _send_headers(self, quirk, stream, tag):
        """Gives the length of the body, with the stream at its start."""
        size, start, status, headers = stream.seek(0, io.SEEK_END), 0, 200, {"ETag": tag}
        asked = re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        is_same = "If-Range" in quirk.ignores or self.headers.get("If-Range", tag) == tag
        if asked and is_same and "Range" not in quirk.ignores and not quirk.status:
            start = min(int(asked[1]), size)
            status = 206 if start < size else 416
            headers["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
        self.send_response(quirk.status or status)
        for name, value in (headers | {"Content-Length": size - start} | quirk.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        return size - stream.seek(start)

    def log_message(self, *_):
        pass
