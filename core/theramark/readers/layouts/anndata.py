"""AnnData files. One matrix and the names along it are read."""

import math
from itertools import compress, islice
from typing import Any

import numpy as np
import pyarrow as pa

from theramark.arrays import BoolArray
from theramark.errors import AmbiguousFileError, InputError
from theramark.readers import limits
from theramark.readers.formats.cells import Cells
from theramark.readers.formats.rows import HeldBody
from theramark.readers.layouts.naming import Named, name_drugs, name_features, name_lines
from theramark.readers.layouts.repeats import facts_in, split_by_conditions
from theramark.readers.source import Part, Source
from theramark.readers.tables.account import Account
from theramark.readers.tables.table import Table, nothing_left
from theramark.readers.text import likeness
from theramark.readers.text.measures import as_stated
from theramark.readers.text.vocabulary import Meaning, means
from theramark.readers.values.grid import Grid, all_whole, genes_by_feature, sorted_places
from theramark.wording import listed, quoted


def read_anndata(source: Source) -> Grid:
    account, options = Account(), source.options
    obs, var, matrix = _load(source, account)
    orientation = options.orientation or "lines-in-rows"
    if orientation == "lines-in-columns":
        obs, var, matrix = var, obs, matrix.T
    limits.check_shape(source.filename, len(obs), len(var))
    described = _as_table(source, obs, account)
    line_column = options.line_column or _line_column(described)
    labels = _names(source, obs, line_column)
    line_names, kept_lines = _kept(account, "cell line", labels, name_lines(described, labels))
    genes = [column for column in var.columns if means(column, Meaning.GENE)]
    gene_column = options.gene_column or next(iter(genes), None)
    is_numbered = list(map(str, var.index)) == list(map(str, range(len(var))))
    name_column = options.name_column or (gene_column if is_numbered else None)
    labels = _names(source, var, name_column)
    name_each = name_features if source.role == "layer" else name_drugs
    feature_names, kept = _kept(account, "feature", labels, name_each(described, labels))
    if not (kept_lines.all() and kept.all()):
        matrix, var = matrix[np.ix_(kept_lines, kept)], var[kept]
    lines, line_places = sorted_places(line_names)
    features, feature_places = sorted_places(feature_names)
    values = np.empty((len(features), len(lines)))
    values[np.ix_(feature_places, line_places)] = matrix.T
    grid = Grid(values, features, lines, account, whole=all_whole(values))
    grid.stated = as_stated(options.measure or "")
    if gene_column:
        grid.genes = genes_by_feature(feature_names, _names(source, var, gene_column))
    account.use(described.columns[0], line_column)
    if len(set(lines)) < len(lines):
        described = described.only(kept_lines)
        rest = [c for c in described.columns if c not in account.accounted_columns]
        facts, names = facts_in(described, rest), Cells.of(line_names)
        split_by_conditions(described, grid, facts, names, line_places, are_lines=True)
    tables = {"line_column": obs, "name_column": var, "gene_column": var}
    account.choices |= {
        name: list(table.columns) for name, table in tables.items() if table.shape[1]
    }
    account.options |= {"line_column": line_column, "name_column": name_column}
    account.options |= {"layout": "wide", "orientation": orientation, "gene_column": gene_column}
    used = {*account.accounted_columns, name_column, gene_column}
    unused = [str(column) for column in (*obs.columns, *var.columns) if column not in used]
    account.leave_out("column", Meaning.ANNOTATION.value, unused)
    return grid


def _as_table(source: Source, frame: Any, account: Account) -> Table:
    """The lines' annotations, led by their index."""
    columns = [
        values.astype(str).where(values.notna(), "").tolist()
        for values in (frame.index.to_series(), *(frame[name] for name in frame))
    ]
    sample = [list(row) for row in islice(zip(*columns, strict=True), 200)]
    if not sample:
        raise nothing_left(source, account)
    arrays = [pa.chunked_array([cells], pa.string()) for cells in columns]
    body = HeldBody(arrays, np.arange(len(frame)) + 1)
    header = ["", *map(str, frame.columns)]
    return Table(source, "AnnData", header, sample, body, list(range(len(header))), account)


def _line_column(table: Table) -> str | None:
    """A column of cell lines, unless the index names them as well as it does."""
    index = table.columns[0]
    named = [c for c in table.columns_for(Meaning.CELL_LINE) if c != index]
    if not named:
        return None
    own, other = (likeness.line_share(table.cells(c).names) for c in (index, named[0]))
    return None if own and own >= other else named[0]


def _kept(
    account: Account, what: Part, labels: list[str], named: list[Named]
) -> tuple[list[str], BoolArray]:
    reasons = [each.left_out or ("" if each.name else "no name") for each in named]
    kept = account.leave_out_each(what, labels, reasons)
    return [each.name for each in compress(named, kept)], kept


def _names(source: Source, table: Any, column: str | None) -> list[str]:
    if column is not None and column not in table:
        raise InputError(
            f"{source.filename} has no annotation {quoted(column)} on that side. "
            f"Leave it unset, or choose one of: {listed(table.columns)}."
        )
    return [str(name).strip() for name in (table.index if column is None else table[column])]


def _load(source: Source, account: Account) -> tuple[Any, Any, Any]:
    try:
        import h5py
        from anndata._io.specs.registry import IORegistryError
        from anndata.io import read_elem
    except ImportError as error:
        raise InputError(
            f"{source.filename} is an AnnData file, which needs an extra: "
            "pip install anndata. Or save the matrix as CSV."
        ) from error
    try:
        with h5py.File(source.path, "r") as file:
            members = _members(source, file)
            chosen = _matrix_name(source, file, account)
            _check_size(source, file, members, chosen)
            obs, var, matrix = (read_elem(file[name]) for name in ("obs", "var", chosen))
            matrix = matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)
    except InputError:
        raise
    except (OSError, KeyError, ValueError, TypeError, AttributeError, IORegistryError) as error:
        raise _not_anndata(source) from error
    if matrix.shape != (len(obs), len(var)) or matrix.dtype.kind not in "biuf":
        raise _not_anndata(source)
    return obs, var, matrix


def _matrix_name(source: Source, file: Any, account: Account) -> str:
    """X, or one of the file's `layers`, which the option `sheet` names."""
    paths = {name: f"layers/{name}" for name in file.get("layers", ())}
    paths |= {"X": "X"} if "X" in file and file["X"].attrs.get("encoding-type") != "null" else {}
    name = source.options.sheet or ("X" if "X" in paths or len(paths) != 1 else min(paths))
    if paths and name not in paths:
        raise AmbiguousFileError(
            f"{source.filename} has the matrices {listed(paths)}. Which is to be read?",
            {"sheet": list(paths)},
        )
    if set(paths) != {"X"}:
        account.options["sheet"], account.choices["sheet"] = name, list(paths)
        account.leave_out("sheet", "another matrix", sorted(set(paths) - {name}))
    return paths[name]


def _members(source: Source, file: Any) -> list[str]:
    """The name of each link. Refuses HDF5's ways of pointing at other files on this machine."""
    import h5py

    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    if not all(isinstance(link, h5py.HardLink) for link in links.values()):
        raise _not_anndata(source)
    return list(links)


def _check_size(source: Source, file: Any, names: list[str], chosen: str) -> None:
    import h5py

    read = ("obs/", "var/", f"{chosen}/")
    members = [file[name] for name in names if f"{name}/".startswith(read)]
    datasets = [member for member in members if isinstance(member, h5py.Dataset)]
    if any(dataset.external or dataset.is_virtual for dataset in datasets):
        raise _not_anndata(source)
    matrix = file[chosen]
    shape = matrix.shape if isinstance(matrix, h5py.Dataset) else matrix.attrs["shape"]
    limits.check_cells(source.filename, math.prod(map(int, shape)))
    limits.check_bytes(source.filename, sum(data.nbytes for data in datasets), decompressed=True)


def _not_anndata(source: Source) -> InputError:
    return InputError(
        f"{source.filename} is not a complete AnnData file with a matrix of numbers. "
        "Write it again with a recent anndata, or save the matrix as CSV."
    )
