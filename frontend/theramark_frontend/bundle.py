"""A run as one ZIP: its tables, its report, and all that is needed to repeat it."""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from theramark.analyses.export import csv_bytes
from theramark.analyses.provenance import InputDigest, Provenance
from theramark.analyses.result import Result
from theramark_backend.labels import Label
from theramark_frontend.report import report_html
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
    label: Label, result: Result, provenance: Provenance, inputs: Sequence[tuple[InputDigest, Path]]
) -> Iterator[bytes]:
    """The ZIP in pieces. The report is made at once, so that a fault comes before the first."""
    files = {
        f"inputs/{number}/{digest.safe_filename}": path
        for number, (digest, path) in enumerate(inputs, start=1)
    }
    present = {digest.sha256 for digest, _ in inputs}
    readme = environment.get_template("bundle_readme.txt").render(
        name=label.subject,
        result=result,
        provenance=provenance,
        files=files,
        missing=[digest for digest in provenance.inputs if digest.sha256 not in present],
    )
    members: dict[str, Iterable[bytes]] = {
        "README.txt": [readme.encode()],
        "run.json": [provenance.model_dump_json(indent=2).encode()],
        "report.html": [report_html(label, result, provenance).encode()],
        **{f"{table}.csv": csv_bytes(result.tables.chunks(table)) for table in result.table_names},
        **{member: _contents(path) for member, path in files.items()},
    }
    return _zipped(members.items())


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
