"""Simulated plates as a reader's grids, and their maps in several forms."""

import pandas as pd

from tests.core.readers.reading import write_workbook
from tests.plate_screens import plate_map, screen
from theramark.assembly.sources import read_sources
from theramark.readers.formats.container import pack
from theramark.readers.source import ReadOptions, Source

LAYOUT = plate_map().round(6)
WELLS = screen(3).round(6)
PLATE_LIST = WELLS[["Plate", "Cell line"]].drop_duplicates()


def grid(wells, column, title=None):
    """As rows of cells."""
    cells = wells.assign(row=wells["Well"].str[0], at=wells["Well"].str[1:].astype(int))
    cells = cells.pivot(index="row", columns="at", values=column).astype(object).fillna("")
    return [*([[title]] if title else []), ["", *cells.columns], *map(list, cells.itertuples()), []]


def write(path, content):
    if isinstance(content, dict):
        write_workbook(path, content)
    elif isinstance(content, pd.DataFrame):
        content.to_csv(path, index=False)
    elif isinstance(content, list):
        path.write_text("\n".join(",".join(map(str, row)) for row in content), "utf-8")
    else:
        path.write_text(content, "utf-8")
    return path


def plate_files(folder, wells=WELLS):
    folder.mkdir(exist_ok=True)
    plates = wells.groupby("Plate")
    return [write(folder / f"{name}.csv", grid(own, "Signal")) for name, own in plates]


def read_mapped(folder, *maps, wells=WELLS, response=None, **options):
    """A map is its content, or its name and its content."""
    path = folder / "upload"
    if response is None:
        pack([(each.name, each) for each in plate_files(folder / "plates", wells)], path)
    else:
        write(path, response)
    sources = [Source("response", path, "plates.zip", ReadOptions(**options))]
    for at, given in enumerate(maps):
        name, content = given if isinstance(given, tuple) else (f"map{at + 1}.csv", given)
        sources.append(Source("plate_map", write(folder / f"map{at}", content), name))
    result = read_sources(sources)[0]
    if isinstance(result, Exception):
        raise result
    return result


def with_wells(layout, wells, **cells):
    layout = layout.copy()
    for column, text in cells.items():
        column = "Dose (µM)" if column == "Dose" else column
        layout.loc[layout["Well"].str.fullmatch(wells), column] = text
    return layout
