"""A panel as one file, exactly as a run gets it: a ZIP of a JSON document and Parquet tables."""

import io
import zipfile
from pathlib import Path
from typing import IO, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from theramark.errors import InputError
from theramark.measure import Measure
from theramark.panel import (
    Direction,
    Layer,
    LayerKind,
    Panel,
    Pathways,
    Scale,
    Screening,
    Transform,
    Treatment,
)
from theramark.readers.limits import check_bytes
from theramark.tables import write_parquet

_ABOUT = "panel.json"


class _LayerAbout(BaseModel):
    """`file` has a row for each feature, and a column for each cell line."""

    file: str
    kind: LayerKind
    scale: Scale
    transform: Transform
    genes: dict[str, tuple[str, ...]]
    pathways: Pathways | None = None
    measure: Measure = Measure()
    higher_is: Direction | None = None
    drugs_file: str | None = None


class _About(BaseModel, ser_json_inf_nan="constants"):
    format: Literal[1] = 1
    higher_is: Direction
    simulated: bool
    layers: dict[str, _LayerAbout]
    screening: Screening | None
    measure: Measure = Measure()
    dose_unit: str = "µM"
    treatment: Treatment = "drug"


def save_panel(panel: Panel, to: IO[bytes]) -> None:
    """The same panel gives the same bytes."""
    tables = {"samples.parquet": panel.samples, "drugs.parquet": panel.drugs}
    for name, wells in panel.wells.items():
        # A category or an index could tell of rows that were cut away.
        texts = dict.fromkeys(wells.select_dtypes("category").columns, "str")
        tables[f"{name}.parquet"] = wells.astype(texts).reset_index(drop=True)
    tables["response.parquet"], layers = panel.response.T, {}
    for number, (name, layer) in enumerate(panel.layers.items(), start=1):
        layers[name] = _LayerAbout(file=f"layer-{number}.parquet", **vars(layer))
        tables[layers[name].file] = layer.values.T
        if layer.drugs is not None:
            layers[name].drugs_file = file = f"layer-{number}-drugs.parquet"
            tables[file] = layer.drugs
    about = _About(**(vars(panel) | {"layers": layers}))
    with zipfile.ZipFile(to, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_ABOUT), about.model_dump_json(indent=2))
        for name, table in tables.items():
            stream = io.BytesIO()
            write_parquet(pa.Table.from_pandas(table), stream)
            archive.writestr(zipfile.ZipInfo(name), stream.getbuffer())


def load_saved_panel(path: Path) -> Panel:
    try:
        with zipfile.ZipFile(path) as archive:
            check_bytes(path.name, sum(i.file_size for i in archive.infolist()), decompressed=True)
            return _panel(archive)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"{path.name} is not a bundle's panel that this version of Theramark can read. "
            "Download the bundle again, or upgrade."
        ) from error


def _panel(archive: zipfile.ZipFile) -> Panel:
    def table(name: str) -> pd.DataFrame:
        return pd.read_parquet(io.BytesIO(archive.read(name)))

    def wells(name: str) -> pd.DataFrame | None:
        return table(file) if (file := f"{name}.parquet") in archive.namelist() else None

    def matrix(name: str) -> pd.DataFrame:
        turned = table(name)
        values = np.ascontiguousarray(turned.to_numpy(np.float64))
        lines = pd.Index(turned.columns, dtype="str", name="cell_line")
        return pd.DataFrame(values.T, lines, turned.index.astype("str"), copy=False)

    def layer(about: _LayerAbout) -> Layer:
        facts = {name: value for name, value in about if name not in ("file", "drugs_file")}
        drugs = table(about.drugs_file) if about.drugs_file else None
        return Layer(matrix(about.file), drugs=drugs, **facts)

    about = _About.model_validate_json(archive.read(_ABOUT))
    return Panel(
        response=matrix("response.parquet"),
        higher_is=about.higher_is,
        layers={name: layer(each) for name, each in about.layers.items()},
        samples=table("samples.parquet"),
        drugs=table("drugs.parquet"),
        doses=wells("doses"),
        combinations=wells("combinations"),
        plates=wells("plates"),
        simulated=about.simulated,
        screening=about.screening,
        measure=about.measure,
        dose_unit=about.dose_unit,
        treatment=about.treatment,
    )
