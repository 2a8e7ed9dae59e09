"""Models learned on a reference, which give any line with omics a profile like its own lines'."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.methods.models.mixed.profiles import ProfileModel, Scaled, column_means
from theramark.methods.screening import without_wild_values
from theramark.panel import Layer, Panel
from theramark.readers.names.features import genes_by_name
from theramark.stored_models.aligning import partner_layer
from theramark.stored_models.pathways import scored_like

FEWEST_LINES = 10


@dataclass(frozen=True, eq=False)
class _Omics:
    """A layer's features for the `lines` to predict, and for the reference's `training` lines.

    Each side is scaled on its own, so the two may differ in units.
    """

    features: "pd.Index[str]"
    lines: "pd.Index[str]"
    scaled: Scaled
    training: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Learned:
    """`predicted` has the lines with omics by the reference's drugs. `read` is by layer."""

    predicted: pd.DataFrame
    read: Mapping[str, _Omics]
    _model: ProfileModel
    _levels: FloatArray

    @classmethod
    def of(
        cls, layers: Mapping[str, Layer], reference: Panel, measured: pd.DataFrame
    ) -> "Learned | None":
        """All call a line by one name. `measured` is the reference's lines by its drugs."""
        read = dict(_omics(layers, reference, measured.index))
        if not read:
            return None
        training = _union(each.training.index for each in read.values())
        lines = _union(each.lines for each in read.values())
        model = ProfileModel(
            [each.training.reindex(training, fill_value=0).to_numpy() for each in read.values()],
            measured.loc[training].to_numpy(),
        )
        given = [pd.DataFrame(each.scaled.values, each.lines) for each in read.values()]
        predicted = model.predict(
            [values.reindex(lines, fill_value=0).to_numpy() for values in given],
            training.get_indexer(lines),
        )
        # Lines of one tissue are scaled about their own mean, which is not the reference's.
        levels = column_means(measured.reindex(lines).to_numpy() - predicted)
        table = pd.DataFrame(predicted + levels, lines, measured.columns, copy=False)
        return cls(table, read, model, levels)

    def as_slopes(self, weights: FloatArray) -> tuple[float, pd.DataFrame]:
        """A new line's `predicted` times `weights`, as a level and a row for each feature.

        The columns are layer, feature, centre, scale and slope, in the layer's own units.
        """
        parts = [
            pd.DataFrame(
                {
                    "layer": name,
                    "feature": each.features,
                    "centre": each.scaled.centre,
                    "scale": each.scaled.scale,
                    "slope": slopes / each.scaled.scale,
                }
            )
            for (name, each), slopes in zip(
                self.read.items(), self._model.slopes(weights), strict=True
            )
        ]
        return float(self._levels @ weights), pd.concat(parts, ignore_index=True)


def checked(layer: Layer) -> Layer:
    """A run's data checks cover only the lines that have a response."""
    return layer if layer.scale == "binary" or layer.values.empty else without_wild_values(layer)[0]


def _omics(
    layers: Mapping[str, Layer], reference: Panel, screened: "pd.Index[str]"
) -> Iterator[tuple[str, _Omics]]:
    """A layer trains on its own rows, or on the reference's like of it if that has more lines."""
    reference = scored_like(layers, reference)
    for name, layer in layers.items():
        # It may hold the very compound that is to be predicted.
        if layer.kind == "drug-screen":
            continue
        ours, theirs = layer.values.dropna(how="all"), None
        if partner := partner_layer(name, layer, genes_by_name(layer), reference):
            other = reference.layers[partner[0]]
            rows = other.values[other.values.index.isin(screened)].dropna(how="all")
            is_alike = other.kind != "drug-screen" and other.higher_is == layer.higher_is
            if is_alike and len(rows) > ours.index.isin(screened).sum():
                ours, theirs = (
                    ours[list(partner[1])],
                    checked(replace(other, values=rows[list(partner[1].values())])).values,
                )
        scaled = _scaled(ours, layer)
        if theirs is None:
            training = pd.DataFrame(scaled.values, ours.index)[ours.index.isin(screened)]
        else:
            training = pd.DataFrame(_scaled(theirs, layer).values, theirs.index)
        if len(training) >= FEWEST_LINES:
            yield name, _Omics(ours.columns, ours.index, scaled, training)


def _scaled(values: pd.DataFrame, layer: Layer) -> Scaled:
    return Scaled.of(values.to_numpy(np.float64), binary=layer.scale == "binary")


def _union(indexes: Iterator["pd.Index[str]"]) -> "pd.Index[str]":
    return pd.Index(sorted(set().union(*indexes)), dtype="str")
