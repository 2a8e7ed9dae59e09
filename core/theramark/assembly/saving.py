"""Data frames, folders and lists of files, each as the one file that a reader takes."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path

import pandas as pd

from theramark.errors import InputError
from theramark.plates import ROW_NAMES
from theramark.readers import limits
from theramark.readers.formats.container import pack
from theramark.readers.source import Role
from theramark.wording import counted

Table = str | PathLike[str] | pd.DataFrame | pd.Series
Tables = Table | Sequence[Table] | None
# Or each file or data frame by its name, which may tell its plate or its cell line.
Response = Table | Sequence[Table] | Mapping[str, Table]
# The parts of one input, by their names.
Parts = dict[str, Path | pd.DataFrame]


def each_of(given: Tables) -> Sequence[Table]:
    if isinstance(given, str | PathLike | pd.DataFrame | pd.Series):
        return [given]
    return list(given or ())


def path_or_frame(table: Table) -> Path | pd.DataFrame:
    if isinstance(table, pd.DataFrame | pd.Series):
        return pd.DataFrame(table)
    return Path(table).expanduser()


def parts_of(response: Response, besides: Collection[Path]) -> tuple[str, Parts]:
    """What messages call a response, and its parts. `besides` are the panel's other files."""
    if isinstance(response, Mapping):
        parts = {str(name): path_or_frame(table) for name, table in response.items()}
        return _name_of(parts), parts
    given = list(map(path_or_frame, each_of(response)))
    paths = list(dict.fromkeys(_absolute(p) for p in given if isinstance(p, Path)))
    others = {path.resolve() for path in besides}
    files = [file for path in paths for file in _files_at(path, others)]
    # A folder's name may be all that tells two files apart.
    top = os.path.commonpath([p if p.is_dir() else p.parent for p in paths]) if paths else ""
    parts = {file.relative_to(top).as_posix(): file for file in files}
    frames = [each for each in given if isinstance(each, pd.DataFrame)]
    parts |= {f"data frame {at + 1}": frame for at, frame in enumerate(frames)}
    if len(parts) == len(frames) == 1:
        return "The response data frame", parts
    if len(parts) == 1:
        return files[0].name, parts
    return (f"{paths[0].name}/" if len(given) == 1 else _name_of(parts)), parts


def _absolute(path: Path) -> Path:
    """A link to a file keeps its own name."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _name_of(parts: Parts) -> str:
    if not parts:
        raise InputError("The response is an empty list. Give at least one file.")
    first, *others = parts
    return f"{first} (with {counted(len(others), 'more file')})" if others else first


def _files_at(path: Path, besides: Collection[Path]) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = (file for file in _files_under(path) if file.resolve() not in besides)
    files = list(islice(found, limits.MAX_FILES + 1))
    if len(files) > limits.MAX_FILES:
        raise InputError(
            f"The folder {path.name} has over {limits.MAX_FILES:,} files, which is the limit. "
            "Give the folder that holds only the response."
        )
    if not files:
        raise InputError(f"The folder {path.name} holds no response. Put the files in it.")
    return files


def _files_under(folder: Path) -> Iterator[Path]:
    """Without hidden files, and without the results of earlier runs."""
    for here, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if name[0] != "." and not Path(here, name, "run.json").is_file()
        )
        paths = (Path(here, name) for name in sorted(names) if not name.startswith((".", "~$")))
        yield from filter(Path.is_file, paths)


def as_one_file(parts: Parts, name: str, role: Role, scratch: Path) -> Path:
    """A path that lasts as long as the folder of `scratch`."""
    files = []
    for at, (own, part) in enumerate(parts.items()):
        if isinstance(part, pd.DataFrame):
            _save(part, name if len(parts) == 1 else own, role, Path(f"{scratch}.{at}"))
        files.append((own, part if isinstance(part, Path) else Path(f"{scratch}.{at}")))
    if len(files) == 1:
        return files[0][1]
    pack(files, scratch)
    return scratch


def _save(table: pd.DataFrame, name: str, role: Role, path: Path) -> None:
    """As a file, a data frame gets the same checks and inference as any other input."""
    if table.columns.nlevels > 1:
        raise InputError(f"{name} has several levels of columns. Join them into one, or melt it.")
    if table.index.nlevels > 1:
        table = table.reset_index(allow_duplicates=True)
    table = table.rename(columns=str)
    numeric = role != "plate_map" and all(map(pd.api.types.is_numeric_dtype, table.dtypes))
    is_plate = table.index.isin(ROW_NAMES).all() and all(map(str.isdecimal, table.columns))
    if numeric and table.columns.is_unique and not is_plate:
        # Faster than text, which a large layer would notice.
        table.set_axis(table.index.astype("str")).to_parquet(path)
    else:
        numbered = table.index.name is None and pd.api.types.is_integer_dtype(table.index)
        # Lines may be named 1, 2, 3. The samples reader prefers any column of names to these.
        named = role == "samples" and not table.index.equals(pd.RangeIndex(len(table)))
        table.to_csv(path, index=numeric or named or not numbered)
