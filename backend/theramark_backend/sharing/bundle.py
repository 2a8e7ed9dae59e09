"""A run as one ZIP: its tables, its report, and just what `theramark reproduce` needs."""

import io
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import file_digest
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy.orm import Session

from theramark.pages.export import csv_bytes
from theramark.pages.label import Label
from theramark.pages.templating import new_environment
from theramark.runs.analysis import excerpt_of
from theramark.runs.inputs import Excerpt
from theramark.runs.panel_file import save_panel
from theramark.runs.provenance import InputDigest, Provenance
from theramark.stored_models.file import save_model
from theramark_backend.accounts.access import Actor, visible
from theramark_backend.db.tables import LibraryEntry, Run
from theramark_backend.runs.inputs import attached_to, inputs_of, open_inputs
from theramark_backend.runs.results import open_result, parameters_of, provenance_of
from theramark_backend.services import Services
from theramark_backend.sharing.redaction import outgoing_record
from theramark_backend.storage.files import hash_in
from theramark_backend.uploads.manifest import InputFile, Recipe

_Write = Callable[[BinaryIO], object]
_PIECE = 1024**2
_TEMPLATES = new_environment(Path(__file__).parent)


@dataclass(frozen=True)
class RunData:
    """What repeats a run. So far, `record` lists only the inputs that are left out.

    `files` are the others: each with a digest that lacks its hash, and a function that writes it.
    """

    record: Provenance
    files: Sequence[tuple[InputDigest, _Write]]


@dataclass(frozen=True)
class Originals:
    """Some of a run's files as they were uploaded. `record` names all, with how they were read."""

    record: Provenance
    files: list[tuple[InputDigest, Path]]

    @property
    def missing(self) -> int:
        return len(self.record.inputs) - len(self.files)


def bundle_bytes(
    services: Services, session: Session, actor: Actor, run: Run, label: Label, with_originals: bool
) -> Iterator[bytes]:
    """The ZIP in pieces. The report is made at once, so that a fault comes before the first."""
    result, data = open_result(services.files, run), _run_data(services, session, actor, run)
    own = originals(services, session, actor, run) if with_originals else None
    uploads = {
        f"inputs/{number}/{digest.safe_filename}": path
        for number, (digest, path) in enumerate(own.files if own else (), start=1)
    }
    readme = _TEMPLATES.get_template("bundle_readme.txt").render(
        label=label, result=result, data=data, originals=own, uploads=uploads
    )
    members: dict[str, Iterable[bytes]] = {
        "README.txt": [readme.encode()],
        "report.html": [result.report_html(label, outgoing_record(run, result)).encode()],
        **{f"{table}.csv": csv_bytes(result.chunks(table)) for table in result.table_names},
        **{member: _contents(path) for member, path in uploads.items()},
    }
    if own and uploads and not own.missing:
        members["inputs/run.json"] = [own.record.model_dump_json(indent=2).encode()]
    return _zipped(chain(members.items(), _data_and_record(data)))


def originals(services: Services, session: Session, actor: Actor, run: Run) -> Originals:
    """Those that are the actor's own or public."""
    versions = [
        version
        for version in (run.version, run.other_version)
        if version and (version.panel.public or version.panel.user_id == actor.id)
    ]
    files = [file for version in versions for file in Recipe.of(version).files]
    files += [InputFile.model_validate(entry.file) for entry in _own_entries(session, actor, run)]
    model = attached_to(run).model_file if run.version in versions else None
    names = filter(None, [model, *(file.original for file in files)])
    by_hash = {hash_in(name): name for name in names}
    record = provenance_of(run)
    present = [digest for digest in record.inputs if digest.sha256 in by_hash]
    return Originals(record, [(d, services.files.path(by_hash[d.sha256])) for d in present])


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


def _run_data(services: Services, session: Session, actor: Actor, run: Run) -> RunData:
    """Just what the run read, under names that give nothing away.

    Seeing a run gives no right to what it took from someone's library. Such a file, or one that
    has been removed, is recorded by its hash alone.
    """
    inputs, record = inputs_of(services.files, run), provenance_of(run)
    entries = inputs.attached.entries
    withheld = [] if len(_own_entries(session, actor, run)) == len(entries) else entries
    roles = {entry.role for entry in withheld}
    record.inputs = [InputDigest.of(d.role, "", d.sha256) for d in record.inputs if d.role in roles]
    if "layer" in roles:
        # These were the lines to predict.
        return RunData(record, [])
    if withheld:
        inputs = replace(inputs, attached=inputs.attached.model_copy(update={"entries": []}))
    opened = open_inputs(services, run.kind, inputs)
    tables = open_result(services.files, run).tables
    excerpt = excerpt_of(opened.analysis, opened.panel, parameters_of(run), tables)
    record.parameters = excerpt.parameters.model_dump(mode="json")
    return RunData(record, list(_files_of(excerpt)))


def _own_entries(session: Session, actor: Actor, run: Run) -> list[LibraryEntry]:
    used = LibraryEntry.id.in_([entry.id for entry in attached_to(run).entries])
    return visible(session, actor, LibraryEntry, used)


def _files_of(excerpt: Excerpt) -> Iterator[tuple[InputDigest, _Write]]:
    attached, blank = excerpt.attached, partial(InputDigest.of, sha256="")
    yield blank("panel", "panel.zip"), partial(save_panel, excerpt.panel)
    for role, panel in attached.panels.items():
        yield blank("panel", f"{role}.zip", belongs_to=role), partial(save_panel, panel)
    if attached.stored_model:
        yield blank("stored_model", "model.zip"), partial(save_model, attached.stored_model)
    if attached.gene_sets:
        yield blank("gene_sets", "gene-sets.gmt"), partial(_save_gene_sets, attached.gene_sets)


def _save_gene_sets(sets: Mapping[str, Collection[str]], to: BinaryIO) -> None:
    to.writelines(("\t".join([name, "", *genes]) + "\n").encode() for name, genes in sets.items())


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
