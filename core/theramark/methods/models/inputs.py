"""All that a model may know of some cell lines, apart from their responses."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.covariates import Covariates
from theramark.methods.folds import Fold
from theramark.methods.preprocessing import Features, Standardised
from theramark.panel import Layer, Panel


@dataclass(frozen=True, eq=False)
class _FeatureNames:
    """Slow to list and sort, so worked out on demand and shared by `Inputs.only`."""

    layers: dict[str, Layer]

    @cached_property
    def names(self) -> pd.DataFrame:
        rows = [
            (name, feature, layer.genes.get(feature, ()))
            for name, layer in self.layers.items()
            for feature in layer.values.columns.tolist()
        ]
        return pd.DataFrame(rows, columns=["layer", "feature", "genes"])

    @cached_property
    def by_name(self) -> IntArray:
        return self.names.sort_values(["layer", "feature"]).index.to_numpy()

    @cached_property
    def rank_by_name(self) -> IntArray:
        return np.argsort(self.by_name)


@dataclass(frozen=True, eq=False)
class Inputs:
    """Layers side by side. A feature's position counts across them, and a fold's across `lines`.

    `layer_of` is each feature's position in `layers`, and `binary` whether it is 0 or 1. `tissues`
    indexes `tissue_names`. `targets` lists those of each drug that is fitted, or is empty.
    """

    _names: _FeatureNames
    layers: dict[str, Layer]
    layer_of: IntArray
    binary: BoolArray
    features: Sequence[Features]
    lines: "pd.Index[str]"
    patients: IntArray
    tissues: IntArray
    tissue_names: Sequence[str]
    targets: Sequence[Collection[str]] = ()
    covariates: Covariates | None = None

    @classmethod
    def of(
        cls,
        panel: Panel,
        layers: Sequence[str],
        lines: "Sequence[str] | pd.Index[str] | None" = None,
        drugs: Sequence[str] = (),
    ) -> "Inputs":
        """By default, for all of the panel's lines. A line that lacks a layer has gaps there."""
        index = panel.response.index if lines is None else pd.Index(lines)
        chosen = {name: panel.layers[name] for name in layers}
        tissues, names = pd.factorize(panel.tissues.loc[index], sort=True)
        targets = panel.targets if drugs else {}
        widths = [layer.values.shape[1] for layer in chosen.values()]
        return cls(
            _FeatureNames(chosen),
            chosen,
            np.arange(len(chosen)).repeat(widths),
            np.array([layer.scale == "binary" for layer in chosen.values()], bool).repeat(widths),
            [_features(layer, index) for layer in chosen.values()],
            index,
            pd.factorize(panel.patients.loc[index].to_numpy())[0],
            tissues,
            list(names),
            [frozenset(map(str.casefold, targets[drug])) for drug in drugs],
        ).fit_for(drugs)

    def fit_for(self, drugs: Iterable[str]) -> "Inputs":
        """With gaps in place of the features that are barred to any of these drugs."""
        features, drugs = list(self.features), list(drugs)
        for place, layer in enumerate(self.layers.values()):
            if layer.barred and (barred := [f for d in drugs for f in layer.barred.get(d, ())]):
                matrix = features[place].matrix.copy()
                matrix[layer.values.columns.isin(barred)] = np.nan
                features[place] = replace(features[place], matrix=matrix)
        return replace(self, features=features)

    @property
    def shape(self) -> tuple[int, int]:
        """Lines and features."""
        return len(self.lines), self.layer_of.size

    @property
    def own_layers(self) -> int:
        """How many come before the one that is borrowed, if there is one."""
        return sum(not layer.is_borrowed for layer in self.layers.values())

    @property
    def names(self) -> pd.DataFrame:
        """Each feature's `layer`, `feature` and `genes` (a tuple)."""
        return self._names.names

    @property
    def by_name(self) -> IntArray:
        """The features' positions, in order of layer and name."""
        return self._names.by_name

    def in_name_order(self, features: IntArray) -> IntArray:
        """What sorts some features by layer and name."""
        return np.argsort(self._names.rank_by_name[features])

    def named(self, features: IntArray) -> tuple[np.ndarray, np.ndarray]:
        """The layer and the name of a few features, without listing all."""
        layers, names = self.layer_of[features], np.empty(features.size, object)
        for number, layer in enumerate(self.layers.values()):
            own = features[layers == number] - np.searchsorted(self.layer_of, number)
            names[layers == number] = layer.values.columns.take(own)
        return np.array(list(self.layers), object)[layers], names

    def signs(self, features: IntArray) -> IntArray:
        """Each feature's `Layer.sign`, by which a table turns what a model found."""
        return np.array([layer.sign for layer in self.layers.values()])[self.layer_of[features]]

    def positions(self, layers: "pd.Series[str]", names: "pd.Series[str]") -> IntArray:
        """The reverse of `named`."""
        places = np.empty(len(names), np.int64)
        for number, (name, layer) in enumerate(self.layers.items()):
            own = (layers == name).to_numpy()
            start = np.searchsorted(self.layer_of, number)
            places[own] = start + layer.values.columns.get_indexer(pd.Index(names[own]))
        return places

    def only(self, members: BoolArray | IntArray) -> "Inputs":
        """The same features for some of the lines. Nothing large is copied."""
        return replace(
            self,
            features=[replace(f, lines=f.lines[members]) for f in self.features],
            lines=self.lines[members],
            patients=self.patients[members],
            tissues=self.tissues[members],
            covariates=self.covariates and self.covariates.only(members),
        )

    def standardise(self, fold: Fold) -> Iterator[Standardised]:
        """The features that pass on the fold's training lines, in blocks."""
        start = 0
        for features in self.features:
            for block in features.standardise(fold):
                yield replace(block, kept=start + block.kept)
            start += len(features.matrix)

    def standardised(self, fold: Fold) -> Standardised:
        """All the blocks as one, by name: a file's order must not break a tie or steer a draw."""
        passed = Standardised.join(self.standardise(fold))
        return passed.take(self.in_name_order(passed.kept))

    def rows(self, lines: IntArray) -> FloatArray:
        """As `values`, for all features, and with each line's values adjacent in memory."""
        layers = [layer.matrix.take(layer.lines[lines], axis=1).T for layer in self.features]
        for layer, values in zip(self.features, layers, strict=True):
            values[layer.lines[lines] < 0] = np.nan
        return np.concatenate(layers, axis=1, out=np.empty((lines.size, self.shape[1])))

    def values(self, features: IntArray, lines: IntArray) -> FloatArray:
        """Lines by features, as the layers hold them, with NaN for gaps."""
        values = np.empty((features.size, lines.size))
        start = 0
        for layer in self.features:
            inside = (features >= start) & (features < start + len(layer.matrix))
            values[inside] = layer.values(features[inside] - start, lines)
            start += len(layer.matrix)
        return values.T


def _features(layer: Layer, lines: "pd.Index[str]") -> Features:
    return replace(Features.of(layer), lines=layer.values.index.get_indexer(lines))
