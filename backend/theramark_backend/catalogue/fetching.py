"""What a worker does for a fetch: downloads and reads the files, then adds all of them at once."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import Timeout

from theramark.catalogue.datasets import DATASETS
from theramark.catalogue.drug_table import write_drug_table
from theramark.catalogue.published import Dataset, PublishedFile
from theramark.errors import InputError
from theramark.runs.analysis import Progress
from theramark_backend.accounts.users import adopt_unowned
from theramark_backend.catalogue.holdings import Holdings, lock_holdings
from theramark_backend.catalogue.public_panels import PublicPanels
from theramark_backend.db.tables import LibraryEntry, PanelVersion, UnitRecord
from theramark_backend.jobs import ledger
from theramark_backend.runs.request import fit_curves
from theramark_backend.services import Services
from theramark_backend.storage.files import FileStore, in_use
from theramark_backend.uploads.importing import preview_file
from theramark_backend.uploads.manifest import InputFile
from theramark_backend.uploads.parse_cache import CachingReader

# Of a fetch's progress. The rest is reading the files and joining them.
DOWNLOAD_SHARE = 0.8


def fetch_dataset(services: Services, claimed: UnitRecord, progress: Progress) -> ledger.Output:
    with services.reading() as session:
        missing = Holdings.of(session).to_fetch(DATASETS[claimed.key])
    fetched = _download_all(services, missing, progress)
    try:
        while (versions := _add(services, claimed, fetched, progress)) is None:
            progress(DOWNLOAD_SHARE)
    except InputError as error:
        _discard_downloads(services.files, missing)
        raise InputError(
            f"{DATASETS[claimed.key].title} was not added. Its publisher may have changed its "
            f"layout: download it in your browser, and add it yourself. {error}"
        ) from error
    _discard_downloads(services.files, missing)
    for version in versions:
        fit_curves(services, version.panel.user_id, version)
    return ledger.Output(outcome={})


def _download_all(
    services: Services, datasets: Sequence[Dataset], progress: Progress
) -> dict[str, list[InputFile]]:
    # Its HTTP client is slow to load, and every process would.
    from theramark.catalogue.download import download

    total, done = sum(dataset.size for dataset in datasets), 0
    fetched: dict[str, list[InputFile]] = {dataset.key: [] for dataset in datasets}

    def report(file: PublishedFile, arrived: int) -> None:
        progress(DOWNLOAD_SHARE * (done + min(arrived, file.size)) / total)

    mirror = services.settings.catalogue_url
    for dataset in datasets:
        for file in dataset.files:
            on_bytes = partial(report, file)
            with _download_folder(services.files, file, partial(on_bytes, 0)) as folder:
                path = download(file, folder, mirror=mirror, on_bytes=on_bytes)
                on_bytes(file.size)
                fetched[dataset.key] += _stored(services.files, file, path)
            done += file.size
    return fetched


@contextmanager
def _download_folder(
    files: FileStore, file: PublishedFile, while_waiting: Callable[[], None]
) -> Iterator[Path]:
    """Two fetches may need one file, and then take turns."""
    folder = files.download_folder(file.filename)
    lock = in_use(folder)
    while not lock.is_locked:
        while_waiting()
        with suppress(Timeout):
            lock.acquire(timeout=0.5)
    try:
        yield folder / "file"
    finally:
        lock.release()


def _stored(files: FileStore, file: PublishedFile, path: Path) -> Iterator[InputFile]:
    """The download stays until it is imported, so a worker that is killed loses none of it."""
    with files.scratch() as twin:
        try:
            os.link(path, twin)
        except OSError:
            shutil.copyfile(path, twin)
        original = files.adopt(twin, ".original")
    yield InputFile(
        role=file.role,
        name=file.name,
        filename=file.filename,
        original=original,
        size=path.stat().st_size,
        options=file.options,
    )
    if file.drug_columns:
        table = files.put(partial(write_drug_table, path, file.drug_columns), ".original")
        size, filename = files.path(table).stat().st_size, f"{path.stem}_drugs.csv"
        yield InputFile(role="drugs", name="drugs", filename=filename, original=table, size=size)


def _add(
    services: Services,
    claimed: UnitRecord,
    fetched: Mapping[str, Sequence[InputFile]],
    progress: Progress,
) -> list[PanelVersion] | None:
    """The public panels' new versions. None if another fetch or a removal came between."""
    with services.reading() as session:
        held = Holdings.of(session)
    new = {key: files for key, files in fetched.items() if not held.has(key)}
    reader = CachingReader(services)
    entries = [
        _entry(services.files, reader, key, files[0])
        for key, files in new.items()
        if not DATASETS[key].is_screen
    ]
    panels = PublicPanels(services.files, reader, held, entries)
    panels.build(
        {key: files for key, files in new.items() if DATASETS[key].is_screen},
        lambda share: progress(0.9 + 0.1 * share),
    )
    with services.writing() as session:
        now_held = lock_holdings(session)
        if not ledger.still_holds(session, claimed):
            return []
        if now_held.marker != held.marker:
            return None
        session.add_all(entries)
        versions = panels.save(session, now_held)
        adopt_unowned(session)
    return versions


def _entry(files: FileStore, reader: CachingReader, key: str, file: InputFile) -> LibraryEntry:
    preview = preview_file(reader.read(file.source(files)))
    return LibraryEntry(
        dataset=key,
        name=file.name,
        file=file.model_dump(mode="json"),
        preview=preview.model_dump(mode="json"),
    )


def _discard_downloads(files: FileStore, datasets: Sequence[Dataset]) -> None:
    for dataset in datasets:
        for file in dataset.files:
            files.discard_download(files.download_folder(file.filename))
