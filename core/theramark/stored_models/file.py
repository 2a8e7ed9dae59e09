"""A stored model as a file: a ZIP of one JSON document and Parquet tables. Nothing in it runs."""

import io
import zipfile
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pathvalidate import sanitize_filename
from pydantic import Field
from scipy import sparse

from theramark.errors import InputError
from theramark.methods.covariates import CovariateEffects
from theramark.methods.intervals import PREDICTION, Group, Margins
from theramark.methods.models.fitted import LEAF, Fitted, Trees
from theramark.readers.limits import check_bytes
from theramark.stored_models.accuracy import ACCURACY, WITHOUT_COVARIATES
from theramark.stored_models.model import About, StoredModel
from theramark.stored_models.privacy import (
    OTHER_TISSUES,
    HiddenPatients,
    TissueLevels,
    hide_patients,
)
from theramark.tables import Column, ColumnType, TableSpec, write_parquet

_ABOUT = "model.json"
_WEIGHTS = {"centre": "centre", "scale": "scale", "weight": "weights", "feature": "kept"}
_EFFECTS = ["centre", "sd", "effect"]
_NODES = ["feature", "threshold", "below", "above", "value", "lines"]


def _spec(**columns: str) -> TableSpec:
    """From each type's column names, separated by spaces."""
    types: Mapping[ColumnType, str] = columns  # type: ignore[assignment]
    return TableSpec("", {n: Column(t, n) for t, names in types.items() for n in names.split()})


_TABLES = {
    "drugs": _spec(
        text="drug synonyms",
        integer="size",
        number=f"intercept response_scale curvature {' '.join(ACCURACY)}",
    ),
    "features": _spec(text="layer feature genes", number="centre scale"),
    "weights": _spec(text="drug", integer="feature", number="centre scale weight"),
    "tissue_effects": _spec(text="drug tissue", number="effect"),
    "covariates": _spec(text="drug covariate category", number="centre sd effect"),
    "nodes": _spec(
        text="drug", flag="root", integer="feature below above lines", number="threshold value"
    ),
    "lines": _spec(text="cell_line tissue patient synonyms"),
    "trained": _spec(text="drug cell_line"),
    "patients": _spec(text="digest"),
    "levels": _spec(text="layer group feature", number="mean sd"),
    "groups": _spec(text="layer cell_line group"),
    "margins": _spec(text="drug", integer="feature", number="low high margin"),
    "spreads": _spec(text="drug layer", number="sd"),
}
_NEW_IN_FORMAT_2 = {
    "drugs": ["synonyms", "curvature", "r2", "gain", WITHOUT_COVARIATES],
    **{
        name: list(_TABLES[name].columns)
        for name in ("covariates", "patients", "levels", "groups", "margins", "spreads")
    },
}


class _Header(About):
    format: Literal[1, 2]
    tissues: list[str]
    patient_salt: str = ""
    # Format 1 has one for all layers.
    usual_distance: float | None = Field(default=None, exclude=True)


def model_filename(name: str) -> str:
    return sanitize_filename(f"model-{name[:100]}.zip".replace(" ", "-"), replacement_text="_")


def save_model(model: StoredModel, to: str | PathLike[str] | BinaryIO) -> None:
    """Write the model. The same model gives the same bytes."""
    header = _Header(
        format=2, tissues=list(model.tissues), patient_salt=model.patients.salt, **dict(model.about)
    )
    with zipfile.ZipFile(to, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_ABOUT), header.model_dump_json(indent=2))
        for name, frame in _frames(model).items():
            stream = io.BytesIO()
            write_parquet(_TABLES[name].to_arrow(frame), stream)
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), stream.getbuffer())


def load_model(path: str | PathLike[str]) -> StoredModel:
    """Read a file that `save_model` or the app's models page wrote."""
    path = Path(path).expanduser()
    try:
        with zipfile.ZipFile(path) as archive:
            check_bytes(path.name, sum(i.file_size for i in archive.infolist()), decompressed=True)
            header = _Header.model_validate_json(archive.read(_ABOUT))
            tables = {name: _read(archive, name, header.format) for name in _TABLES}
        return _model(header, tables)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, KeyError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"{path.name} is not a model that this version of Theramark can read. It may be "
            "damaged, another kind of file, or from a later version. Export it again, or upgrade."
        ) from error


def _read(archive: zipfile.ZipFile, name: str, version: int) -> pd.DataFrame:
    schema, absent = _TABLES[name].schema, _NEW_IN_FORMAT_2.get(name, []) if version == 1 else []
    if absent == schema.names:
        table = schema.empty_table()
    else:
        table = pq.read_table(pa.BufferReader(archive.read(f"{name}.parquet")))
        for column in absent:
            table = table.append_column(column, pa.nulls(len(table)))
    frame: pd.DataFrame = table.select(schema.names).cast(schema).to_pandas()
    return frame


def _frames(model: StoredModel) -> dict[str, pd.DataFrame]:
    fits = model.drugs.items()
    drugs = pd.DataFrame(
        [(drug, fit.size, fit.intercept, fit.response_scale, fit.curvature) for drug, fit in fits],
        columns=["drug", "size", "intercept", "response_scale", "curvature"],
    )
    drugs["synonyms"] = [model.drug_synonyms.get(drug) for drug in model.drugs]
    line, drug = np.nonzero(model.trained.to_numpy())
    trained = {"drug": model.trained.columns[drug], "cell_line": model.trained.index[line]}
    return {
        "drugs": drugs.join(model.accuracy, on="drug"),
        "features": model.features,
        "weights": _stacked(
            {"drug": drug, **{column: getattr(fit, name) for column, name in _WEIGHTS.items()}}
            for drug, fit in fits
        ),
        "tissue_effects": _stacked(
            {"drug": drug, "tissue": list(model.tissues), "effect": fit.tissue_effects}
            for drug, fit in fits
            if fit.tissue_effects is not None
        ),
        "covariates": _stacked(
            dict(zip(("covariate", "category"), zip(*effects.terms, strict=True), strict=True))
            | {"drug": drug, **{name: getattr(effects, name) for name in _EFFECTS}}
            for drug, fit in fits
            if (effects := fit.covariates)
        ),
        "nodes": _stacked(
            {"drug": drug, "root": np.isin(np.arange(trees.value.size), trees.roots)}
            | {name: getattr(trees, name) for name in _NODES}
            for drug, fit in fits
            if (trees := fit.trees)
        ),
        "lines": model.lines.rename_axis("cell_line").reset_index(),
        "trained": pd.DataFrame(trained),
        "patients": pd.DataFrame({"digest": sorted(model.patients.digests)}),
        "levels": _stacked(
            {"layer": layer, "group": group, "feature": levels.mean.columns}
            | {"mean": levels.mean.loc[group].to_numpy(), "sd": levels.sd.loc[group].to_numpy()}
            for layer, levels in model.levels.items()
            for group in levels.mean.index
        ),
        "groups": _stacked(
            {"layer": layer, "cell_line": groups.index, "group": groups.to_numpy()}
            for layer, groups in model.groups.items()
        ),
        "spreads": _stacked(
            {"layer": layer, "drug": sds.index, "sd": sds.to_numpy()}
            for layer, sds in model.spreads.items()
        ),
        "margins": pd.DataFrame(
            {"drug": drug, **group._asdict(), "margin": width}
            for drug, margins in model.margins.items()
            for group, width in margins.items()
        ),
    }


def _stacked(parts: Iterable[dict[str, Any]]) -> pd.DataFrame:
    frames = list(map(pd.DataFrame, parts))
    return pd.concat(frames) if frames else pd.DataFrame()


def _model(header: _Header, tables: Mapping[str, pd.DataFrame]) -> StoredModel:
    weights, effects, covariates, nodes, trained = (
        dict(iter(tables[name].groupby("drug")))
        for name in ("weights", "tissue_effects", "covariates", "nodes", "trained")
    )
    _require(tables["weights"]["feature"].between(0, len(tables["features"]) - 1).all())
    _require(tables["margins"]["feature"].between(PREDICTION, len(tables["features"]) - 1).all())
    _require(len(tables["drugs"]) and tables["features"]["layer"].isin(header.layers).all())
    _require(tables["spreads"]["layer"].isin(tables["features"]["layer"]).all())
    drugs = {}
    for row in tables["drugs"].fillna({"curvature": 0.0}).to_dict("records"):
        drug = row["drug"]
        own = weights.get(drug, tables["weights"][:0])
        by_tissue = effects[drug].set_index("tissue")["effect"] if drug in effects else None
        drugs[drug] = Fitted(
            row["intercept"],
            row["response_scale"],
            row["size"],
            own["feature"].to_numpy(),
            own["centre"].to_numpy(),
            own["scale"].to_numpy(),
            own["weight"].to_numpy(),
            tissue_effects=None if by_tissue is None else by_tissue[header.tissues].to_numpy(),
            trees=_trees(nodes[drug], len(own)) if drug in nodes else None,
            curvature=row["curvature"],
            covariates=_covariates(covariates[drug]) if drug in covariates else None,
        )
    lines = tables["lines"].set_index("cell_line")
    fitted_to = {
        drug: lines.index.isin(trained[drug]["cell_line"] if drug in trained else [])
        for drug in drugs
    }
    patients = HiddenPatients(header.patient_salt, frozenset(tables["patients"]["digest"]))
    groups = {
        str(layer): rows.set_index("cell_line")["group"]
        for layer, rows in tables["groups"].groupby("layer", sort=False)
    }
    if header.format == 1:
        lines, patients = hide_patients(lines)
        training = lines.index[lines.index.isin(tables["trained"]["cell_line"])]
        for layer, facts in header.layers.items():
            groups[layer] = pd.Series(OTHER_TISSUES, training, dtype="str")
            facts.usual_distance = header.usual_distance
    read = set(tables["features"]["layer"])
    _require(all(header.layers[name].scale == "binary" for name in read - groups.keys()))
    spreads = tables["spreads"].pivot(index="drug", columns="layer", values="sd")
    by_drug = tables["drugs"].set_index("drug")
    return StoredModel(
        About(**header.model_dump(include=set(About.model_fields))),
        tables["features"],
        header.tissues,
        drugs,
        lines,
        pd.DataFrame(fitted_to, lines.index),
        by_drug[ACCURACY],
        patients,
        {
            str(layer): _levels(rows)
            for layer, rows in tables["levels"].groupby("layer", sort=False)
        },
        groups,
        {str(drug): _margins(rows) for drug, rows in tables["margins"].groupby("drug", sort=False)},
        spreads.reindex(by_drug.index),
        dict(by_drug["synonyms"].dropna()),
    )


def _covariates(rows: pd.DataFrame) -> CovariateEffects:
    terms = list(zip(rows["covariate"], rows["category"], strict=True))
    return CovariateEffects(terms, *(rows[name].to_numpy() for name in _EFFECTS))


def _levels(rows: pd.DataFrame) -> TissueLevels:
    mean, sd = (
        rows.pivot(index="group", columns="feature", values=name)[rows["feature"].unique().tolist()]
        for name in ("mean", "sd")
    )
    return TissueLevels(mean, sd)


def _margins(rows: pd.DataFrame) -> Margins:
    groups = map(Group, rows["feature"], rows["low"], rows["high"])
    return dict(zip(groups, rows["margin"], strict=True))


def _trees(nodes: pd.DataFrame, features: int) -> Trees:
    trees = Trees(np.flatnonzero(nodes["root"]), *(nodes[name].to_numpy() for name in _NODES))
    splits = np.flatnonzero(trees.feature != LEAF)
    parents, children = np.tile(splits, 2), np.append(trees.below[splits], trees.above[splits])
    _require(trees.roots.size and nodes["feature"].between(LEAF, features - 1).all())
    # A line would go round a loop for ever.
    edges = sparse.coo_array((np.ones(parents.size), (parents, children)), (len(nodes),) * 2)
    parts = sparse.csgraph.connected_components(edges, connection="strong")[0]
    _require(parts == len(nodes) and (parents != children).all())
    return trees


def _require(holds: object) -> None:
    if not holds:
        raise ValueError("The model's tables do not fit together.")
