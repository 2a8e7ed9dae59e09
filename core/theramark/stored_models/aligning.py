"""Another panel's layers, features and cell lines, found among those of a stored model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.errors import InputError
from theramark.measure import Measure
from theramark.panel import Layer, Panel
from theramark.readers.names.features import match_features
from theramark.readers.names.lines import tissue_key
from theramark.stored_models.kinship import Kinship
from theramark.stored_models.model import LayerFacts, StoredModel, feature_values
from theramark.stored_models.privacy import NO_LEVELS, OTHER_TISSUES
from theramark.stored_models.scaling import (
    MEASURES,
    NO_ANCHOR,
    NewLayer,
    Scaling,
    find_correction,
    measure_facts,
    needs_conversion,
)
from theramark.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class Aligned:
    """`values` is `lines` by the model's features, on its scale; `found` says which there are.

    `layers` has layer, target_layer, features, shared, scaling, anchor and the `MEASURES` (see
    `how_scaled`), and `known` is `known_lines` for these lines.
    """

    model: StoredModel
    lines: "pd.Index[str]"
    tissues: Sequence[str]
    values: FloatArray
    found: BoolArray
    layers: pd.DataFrame
    known: pd.DataFrame

    @property
    def absolute(self) -> bool:
        """Whether the predictions' values mean something. If not, only their order does."""
        return not (self.layers["anchor"] == NO_ANCHOR).any()

    def predictions(self) -> pd.DataFrame:
        """Lines by drugs, in the units and direction of the training screen. See `absolute`."""
        predicted = self.model.predict(self.values, self.tissues)
        return pd.DataFrame(predicted, self.lines, pd.Index(list(self.model.drugs), name="drug"))

    def missing_weight(self) -> "pd.Series[float]":
        """For each drug, the share of its absolute weights that lies on features not found."""
        shares = {}
        for drug, model in self.model.drugs.items():
            size = np.abs(model.weights)
            shares[drug] = size[~self.found[model.kept]].sum() / (size.sum() or 1)
        return pd.Series(shares, dtype=np.float64)


def align(
    model: StoredModel, target: Panel, scaling: Scaling = "auto", kinship: Kinship | None = None
) -> Aligned:
    """For the target's lines that have any of the model's layers. Raises `InputError`."""
    wanted = model.features.assign(layer="", feature="")
    partners = {}
    for name, (layer, names) in partner_layers(model, target).items():
        shared = model.features.loc[model.features["layer"] == name, "feature"].map(names).dropna()
        partners[name] = wanted.loc[shared.index, "layer"] = layer
        wanted.loc[shared.index, "feature"] = shared
    lines = _described_lines(model, target, partners)
    given = {name: target.layers[layer].measure for name, layer in partners.items()}
    target = _converted(model, target, partners)
    values = feature_values(target, wanted, list(lines))
    found = np.asarray(np.isfinite(values).any(axis=0))
    known = known_lines(model, target, kinship).loc[lines]
    layers = []
    for name, facts in model.about.layers.items():
        own = (model.features["layer"] == name).to_numpy()
        columns, anchor = np.flatnonzero(own & found), ""
        if facts.scale != "binary" and columns.size and scaling != "as-trained":
            used = model.features.iloc[columns].assign(theirs=wanted["feature"])
            new = _new_layer(model, name, used, target, partners[name], known)
            correction, anchor = find_correction(new, scaling)
            if anchor:
                values[:, columns] = correction.of_first(columns.size)(values[:, columns])
        how = "within-target" if anchor else "as-trained"
        stated = measure_facts(facts.measure, given.get(name, Measure()))
        layers.append((name, partners.get(name, ""), own.sum(), columns.size, how, anchor, *stated))
    heads = ["layer", "target_layer", "features", "shared", "scaling", "anchor", *MEASURES]
    facts_table = pd.DataFrame(layers, columns=heads)
    return Aligned(model, lines, target.tissues[lines].tolist(), values, found, facts_table, known)


def partner_layers(model: StoredModel, target: Panel) -> dict[str, tuple[str, dict[str, str]]]:
    """`partner_layer` for each of the model's layers that has one."""
    partners = {}
    for name, facts in model.about.layers.items():
        rows = model.features[model.features["layer"] == name]
        genes = {f: tuple(filter(None, g.split(";"))) for f, g in rows[["feature", "genes"]].values}
        if partner := partner_layer(name, facts, genes, target):
            partners[name] = partner
    return partners


def partner_layer(
    name: str, facts: LayerFacts | Layer, genes: Mapping[str, tuple[str, ...]], target: Panel
) -> tuple[str, dict[str, str]] | None:
    """The target's layer that measures the same, and its name for each feature of `genes`.

    Layers of two kinds may both name their features by gene, so names of features don't decide.
    """
    candidates = []
    for other, layer in target.layers.items():
        namesake = other.casefold() == name.casefold()
        same_kind = layer.kind == facts.kind
        if (layer.scale == "binary") == (facts.scale == "binary") and (namesake or same_kind):
            shared = match_features(genes, layer, facts.kind)
            if shared or not genes:
                candidates.append(((namesake, len(shared), other), shared))
    if not candidates:
        return None
    rank, shared = max(candidates, key=lambda candidate: candidate[0])
    return rank[-1], shared


def known_lines(model: StoredModel, target: Panel, kinship: Kinship | None = None) -> pd.DataFrame:
    """By the target's line: its `match` among the model's lines or "", and whether it is `seen`."""
    kinship = kinship or Kinship.of(model.screen(), target)
    match = kinship.match.reindex(target.response.index, fill_value="")
    relatives = kinship.target.isin(kinship.target[model.patients.include(target.samples)])
    return pd.DataFrame({"match": match, "seen": kinship.seen(model.lines.index) | relatives})


def _converted(model: StoredModel, target: Panel, partners: Mapping[str, str]) -> Panel:
    """The target with its layers in the model's units and logarithms, where both are stated."""
    changed = {}
    for name, partner in partners.items():
        layer, measure = target.layers[partner], model.about.layers[name].measure
        if needs_conversion(measure, layer.measure):
            values = layer.measure.convert(layer.values, measure)
            changed[partner] = replace(layer, values=values, measure=measure)
    return replace(target, layers={**target.layers, **changed}) if changed else target


def _described_lines(
    model: StoredModel, target: Panel, partners: Mapping[str, str]
) -> "pd.Index[str]":
    lines = target.response.index
    if partners:
        has_layer: BoolArray = np.array([lines.isin(target.lines_in(p)) for p in partners.values()])
        return lines[np.flatnonzero(has_layer.any(axis=0))]
    if model.features.empty:
        return lines
    layer = model.features["layer"].iloc[0]
    raise InputError(
        f"The model reads the {model.about.layers[layer].kind} layer {quoted(layer)}, with "
        f"features such as {listed(model.features['feature'].head(3))}, and no layer of that name "
        f"or kind among these lines has any of them. Add one, or name it {quoted(layer)}."
    )


def _new_layer(
    model: StoredModel,
    name: str,
    used: pd.DataFrame,
    target: Panel,
    layer: str,
    known: pd.DataFrame,
) -> NewLayer:
    """The `used` features of the layer `name`, then its landmarks, in the target's `layer`."""
    facts, levels = model.about.layers[name], model.levels.get(name, NO_LEVELS)
    genes = {landmark.feature: landmark.genes for landmark in facts.landmarks}
    theirs = match_features(genes, target.layers[layer], facts.kind)
    landmarks = [
        {**one.model_dump(), "theirs": theirs[one.feature]}
        for one in facts.landmarks
        if one.feature in theirs
    ]
    features = pd.concat([used, pd.DataFrame(landmarks)], ignore_index=True)
    groups = model.lines["group"].dropna()
    # Training lines show the scale even where the run's choice of lines leaves them out.
    left_out = groups.index.intersection(target.layers[layer].values.index).difference(known.index)
    left_out = left_out.difference(pd.Index(known["match"]))
    shared = pd.concat([known["match"].map(groups), groups[left_out]])
    tissues = target.tissues.map(tissue_key)
    by_tissue = tissues[tissues.isin(levels.mean.index.difference(pd.Index([OTHER_TISSUES])))]
    lines = pd.DataFrame({"shared": shared.notna(), "group": shared.fillna(by_tissue)})
    lines["patient"] = target.patients.reindex(lines.index).fillna(-1 - lines["shared"].cumsum())
    lines = lines[lines.index.isin(target.lines_in(layer).union(left_out))]
    rows = pd.DataFrame({"layer": layer, "feature": features["theirs"]})

    def read(columns: slice) -> FloatArray:
        return feature_values(target, rows[columns], list(lines.index))

    return NewLayer(read, lines, features, levels, groups.value_counts())
