"""The files from which `theramark reproduce` repeats a run."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from sqlalchemy.orm import Session

from theramark.runs.analysis import excerpt_of
from theramark.runs.excerpt import Excerpt
from theramark.runs.panel_file import save_panel
from theramark.runs.provenance import InputDigest, Provenance
from theramark.stored_models.file import save_model
from theramark_backend.accounts.access import Actor, visible
from theramark_backend.db.tables import LibraryEntry, Run
from theramark_backend.runs.inputs import attached_to, inputs_of, open_inputs
from theramark_backend.runs.marks import provenance_of
from theramark_backend.runs.results import open_result, parameters_of
from theramark_backend.services import Services
from theramark_backend.storage.files import hash_in
from theramark_backend.uploads.manifest import InputFile, Recipe
from theramark_backend.uploads.parse_cache import CachingReader

_Write = Callable[[BinaryIO], object]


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


def run_data(services: Services, session: Session, actor: Actor, run: Run) -> RunData:
    """Just what the run read, under names that give nothing away.

    Seeing a run gives no right to what it took from someone's library. Such a file, or one that
    has been removed, is recorded by its hash alone.
    """
    inputs, record = inputs_of(services.files, run), provenance_of(run)
    entries = inputs.attached.entries
    withheld = [] if len(_own_entries(session, actor, run)) == len(entries) else entries
    roles = {entry.role for entry in withheld}
    record.inputs = [_digest(d.role, sha256=d.sha256) for d in record.inputs if d.role in roles]
    if "layer" in roles:
        # These were the lines to predict.
        return RunData(record, [])
    if withheld:
        inputs = replace(inputs, attached=inputs.attached.model_copy(update={"entries": []}))
    opened = open_inputs(services, run.kind, inputs, CachingReader)
    tables = open_result(services.files, run).tables
    excerpt = excerpt_of(opened.analysis, opened.panel, parameters_of(run), tables)
    record.parameters = excerpt.parameters.model_dump(mode="json")
    return RunData(record, list(_files_of(excerpt)))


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


def _own_entries(session: Session, actor: Actor, run: Run) -> list[LibraryEntry]:
    used = LibraryEntry.id.in_([entry.id for entry in attached_to(run).entries])
    return visible(session, actor, LibraryEntry, used)


def _files_of(excerpt: Excerpt) -> Iterator[tuple[InputDigest, _Write]]:
    attached = excerpt.attached
    yield _digest("panel", "panel.zip"), partial(save_panel, excerpt.panel)
    if attached.target:
        yield _digest("panel", "target.zip", of_target=True), partial(save_panel, attached.target)
    if attached.stored_model:
        yield _digest("stored_model", "model.zip"), partial(save_model, attached.stored_model)
    if attached.gene_sets:
        yield _digest("gene_sets", "gene-sets.gmt"), partial(_save_gene_sets, attached.gene_sets)


def _digest(
    role: str, filename: str = "", sha256: str = "", of_target: bool = False
) -> InputDigest:
    return InputDigest(
        role=role, name=role, filename=filename, sha256=sha256, options={}, of_target=of_target
    )


def _save_gene_sets(sets: Mapping[str, Collection[str]], to: BinaryIO) -> None:
    to.writelines(("\t".join([name, "", *genes]) + "\n").encode() for name, genes in sets.items())
