"""What kind of file this is, from its first bytes, and what gzip and zip files hold."""

import gzip
import re
import shutil
import zipfile
import zlib
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Literal, cast

from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.source import Source
from theramark.wording import listed, natural_order

Container = Literal["gzip", "zip", "xls", "parquet", "hdf5", "text"]
_SIGNATURES: dict[bytes, Container] = {
    b"\x1f\x8b": "gzip",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "xls",
    b"PAR1\x15": "parquet",
    b"\x89HDF": "hdf5",
}
_LITTER = re.compile(r"(^|/)(__MACOSX/|\.[^./]|~\$|thumbs\.db|desktop\.ini)", re.I)
_NO_TABLE = re.compile(r"(^|/)(readme|licen[cs]e)|\.(pdf|html?|md|png|jpe?g|docx?|pptx?)$", re.I)
# A gzipped table in a zip is as deep as downloads go.
_MOST_WRAPPINGS = 2


def container_of(source: Source) -> Container:
    """Once the file's size is known to be permitted. An unpacked "zip" is a workbook."""
    try:
        limits.check_bytes(source.filename, source.path.stat().st_size)
        with source.path.open("rb") as file:
            start = file.read(8)
    except OSError as error:
        raise InputError(f"{source.filename} cannot be opened: {error.strerror}.") from error
    return next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), "text")


@contextmanager
def unpacked(source: Source) -> Iterator[Source]:
    """The source itself, or the one file in it. That file's name joins the source's label.

    A response may be a zip of many files, which is left for `members`.
    """
    with TemporaryDirectory() as folder:
        for depth in range(_MOST_WRAPPINGS):
            source = _unwrapped(source, Path(folder) / str(depth))
        yield source


def is_archive(source: Source) -> bool:
    """Whether the file is a zip, and no workbook."""
    if container_of(source) != "zip":
        return False
    with _archive(source) as archive:
        return not _is_workbook(archive)


def members(source: Source) -> closing[Generator[Source, None, None]]:
    """Each table of an archive, unpacked and under its own name. It lasts until the next is taken.

    The limit on a file's size holds for all of them together.
    """
    return closing(_members(source))


def _members(source: Source) -> Generator[Source, None, None]:
    size = 0
    with _archive(source) as archive, TemporaryDirectory() as folder:
        for at, (name, entry) in enumerate(_tables(archive).items()):
            with _intact(source, "zip"), archive.open(entry) as stream:
                copy = _copied(replace(source, filename=name), stream, Path(folder) / str(at))
            # Only the outermost zip may hold many.
            with unpacked(replace(copy, role="layer")) as member:
                size += _full_size(member)
                limits.check_bytes(source.filename, size, decompressed=True)
                yield replace(member, role=source.role)
            copy.path.unlink()


def documents_in(source: Source) -> list[str]:
    """The files of an archive that `members` passes over, such as a README."""
    with _archive(source) as archive:
        return [entry.filename for entry in _files(archive) if _NO_TABLE.search(entry.filename)]


def pack(files: Sequence[tuple[str, Path]], to: Path) -> None:
    """Write named files as one zip, which is the same whenever the files are.

    A zip among them gives its own files. Of two with one name, the second becomes "name (2)".
    """
    with ExitStack() as stack:
        parts: list[tuple[str, Source, tuple[zipfile.ZipFile, zipfile.ZipInfo] | None]] = []
        size = 0
        for name, path in files:
            source = Source("response", path, name)
            if is_archive(source):
                archive = stack.enter_context(_archive(source))
                parts += [(entry.filename, source, (archive, entry)) for entry in _files(archive)]
                size += _size_of(archive)
            else:
                parts.append((name, source, None))
                size += path.stat().st_size
        limits.check_files("The upload", len(parts))
        limits.check_bytes("The upload", size, decompressed=True)
        parts.sort(key=lambda part: part[0])
        packed = stack.enter_context(zipfile.ZipFile(to, "w"))
        for name, (_, source, inner) in zip(_distinct([p[0] for p in parts]), parts, strict=True):
            entry = zipfile.ZipInfo(name)
            entry.compress_type, entry.create_system = zipfile.ZIP_DEFLATED, 0
            with (
                _intact(source, "zip"),
                inner[0].open(inner[1]) if inner else source.path.open("rb") as stream,
                packed.open(entry, "w", force_zip64=size > zipfile.ZIP64_LIMIT / 2) as file,
            ):
                shutil.copyfileobj(stream, file)


def _distinct(names: Sequence[str]) -> list[str]:
    """Names that differ, and that lead nowhere outside the archive."""
    cut = (name.replace("\\", "/").split("/") for name in names)
    names = ["/".join(p for p in parts if p not in ("", ".", "..")) or "file" for parts in cut]
    taken, seen = set(names), Counter[str]()
    distinct = []
    for name in names:
        seen[name] += 1
        new, path = name, PurePosixPath(name)
        while seen[name] > 1 and new in taken:
            new = str(path.with_stem(f"{path.stem} ({seen[name]})"))
            seen[name] += new in taken
        taken.add(new)
        distinct.append(new)
    return distinct


@contextmanager
def _intact(source: Source, container: Container) -> Iterator[None]:
    try:
        yield
    # zipfile raises RuntimeError for a password, and for a method of compression that it lacks.
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, RuntimeError) as error:
        raise InputError(
            f"{source.filename} is a damaged or incomplete {container} file, or has a password. "
            "Download or save it again."
        ) from error


def _archive(source: Source) -> zipfile.ZipFile:
    with _intact(source, "zip"):
        return zipfile.ZipFile(source.path)


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def _size_of(archive: zipfile.ZipFile) -> int:
    return sum(entry.file_size for entry in archive.infolist())


def _full_size(source: Source) -> int:
    if container_of(source) != "zip":
        return source.path.stat().st_size
    with _archive(source) as archive:
        return _size_of(archive)


def _files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [e for e in archive.infolist() if not e.is_dir() and not _LITTER.search(e.filename)]


def _tables(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """In the order of their names, with plate 2 before plate 10."""
    entries = [entry for entry in _files(archive) if not _NO_TABLE.search(entry.filename)]
    entries.sort(key=lambda entry: natural_order(re.sub(r"\.\w+$", "", entry.filename)))
    return dict(zip(_distinct([entry.filename for entry in entries]), entries, strict=True))


def _unwrapped(source: Source, to: Path) -> Source:
    container = container_of(source)
    with _intact(source, container):
        if container == "gzip":
            with gzip.open(source.path) as stream:
                return _copied(source, cast(IO[bytes], stream), to)
        if container == "zip":
            with _archive(source) as archive:
                limits.check_bytes(source.filename, _size_of(archive), decompressed=True)
                if not _is_workbook(archive) and (entry := _only_table(source, archive)):
                    label = f"{source.label} {entry.filename}"
                    with archive.open(entry) as stream:
                        return _copied(replace(source, label=label), stream, to)
    return source


def _only_table(source: Source, archive: zipfile.ZipFile) -> zipfile.ZipInfo | None:
    """None for a response of many files."""
    limits.check_files(source.filename, len(_files(archive)))
    tables = _tables(archive)
    if len(tables) == 1:
        return next(iter(tables.values()))
    # Without its own index, a workbook or another program's document is a zip of XML files.
    is_document = any(name.endswith(".xml") for name in tables)
    if tables and source.role == "response" and not is_document:
        return None
    files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    raise InputError(
        f"{source.filename} is a zip archive of {listed(tables or files)}, and must hold one "
        "table. Unpack it and use the table that you need, or save it as .xlsx or CSV."
    )


def _copied(source: Source, stream: IO[bytes], to: Path) -> Source:
    with to.open("wb") as file:
        while chunk := stream.read(1 << 22):
            limits.check_bytes(source.filename, file.tell() + len(chunk), decompressed=True)
            file.write(chunk)
    return replace(source, path=to)
