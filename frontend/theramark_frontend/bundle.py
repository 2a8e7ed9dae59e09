"""A run as one ZIP: its tables, its report, and just what is needed to repeat it."""

import io
from collections.abc import Iterable, Iterator
from functools import partial
from hashlib import file_digest
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from zipfile import ZIP_DEFLATED, ZipFile

from theramark.pages.export import csv_bytes
from theramark.pages.label import Label
from theramark.runs.provenance import Provenance
from theramark.runs.result import Result
from theramark_backend.sharing.bundle_files import Originals, RunData
from theramark_frontend.templating import environment

_PIECE = 1024**2


class _Outbox(io.RawIOBase):
    """Holds what `ZipFile` has written until it is taken."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes, /) -> int:  # type: ignore[override]
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def bundle_bytes(
    label: Label,
    result: Result,
    provenance: Provenance,
    data: RunData,
    originals: Originals | None,
) -> Iterator[bytes]:
    """The ZIP in pieces. The report is made at once, so that a fault comes before the first."""
    uploads = {
        f"inputs/{number}/{digest.safe_filename}": path
        for number, (digest, path) in enumerate(originals.files if originals else (), start=1)
    }
    readme = environment.get_template("bundle_readme.txt").render(
        label=label, result=result, data=data, originals=originals, uploads=uploads
    )
    members: dict[str, Iterable[bytes]] = {
        "README.txt": [readme.encode()],
        "report.html": [result.report_html(label, provenance).encode()],
        **{f"{table}.csv": csv_bytes(result.chunks(table)) for table in result.table_names},
        **{member: _contents(path) for member, path in uploads.items()},
    }
    if originals and uploads and not originals.missing:
        members["inputs/run.json"] = [originals.record.model_dump_json(indent=2).encode()]
    return _zipped(chain(members.items(), _data_and_record(data)))


def _data_and_record(data: RunData) -> Iterator[tuple[str, Iterable[bytes]]]:
    """The record comes last, as it holds the others' hashes."""
    digests = []
    for blank, write in data.files:
        with TemporaryFile() as file:
            write(file)
            file.seek(0)
            sha256 = file_digest(file, "sha256").hexdigest()
            digests.append(blank.model_copy(update={"sha256": sha256}))
            file.seek(0)
            yield f"data/{blank.filename}", iter(partial(file.read, _PIECE), b"")
    record = data.record.model_copy(update={"inputs": digests + data.record.inputs})
    yield "run.json", [record.model_dump_json(indent=2).encode()]


def _contents(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from iter(partial(stream.read, _PIECE), b"")


def _zipped(members: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    outbox = _Outbox()
    with ZipFile(outbox, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, pieces in members:
            # A table's size is not known until it is written.
            with archive.open(name, "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield outbox.take()
    yield outbox.take()
