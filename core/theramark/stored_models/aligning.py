"""Another panel's layers, features and cell lines, found among those of a stored model.

Values are brought onto the model's scale without erasing how the lines really differ.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.errors import InputError
from theramark.measure import Measure
from theramark.methods.anchoring import (
    ANY_TISSUES,
    FEWEST_FOR_EACH_FEATURE,
    SAME_TISSUES,
    UNCHANGED,
    Anchors,
    Correction,
    Expected,
    centred_on_themselves,
)
from theramark.panel import UNKNOWN_TISSUE, Layer, Panel
from theramark.readers.names.features import match_features
from theramark.readers.names.lines import tissue_key
from theramark.readout import Readout
from theramark.stored_models.kinship import Kinship
from theramark.stored_models.model import LayerFacts, StoredModel, feature_values
from theramark.stored_models.privacy import NO_LEVELS, OTHER_TISSUES, TissueLevels
from theramark.tables import Column, TableSpec
from theramark.wording import listed, quoted

Scaling = Literal["auto", "as-trained", "within-target"]
SCALING_HELP = (
    '"auto" corrects the values only if they look like another platform\'s. "as-trained" never '
    'does, and "within-target" corrects each feature. A correction needs lines of the training '
    "screen or of its tissues; without them the result has ranks only."
)
SHARED_LINES, SAME_TISSUE_LINES, NO_ANCHOR = "shared lines", "same tissues", "none"
# Only an upgraded run has it. Its lines were standardised among themselves.
OWN_LINES = "own lines"
ANCHOR = Column(
    "text", "Anchored on", 'What set the scale, if it was corrected. "none" allows only ranks.'
)
MEASURES = {
    "measure": Column("text", "Model's measure"),
    "target_measure": Column("text", "Measure given"),
    "converted": Column(
        "flag", "Converted", "To the model's unit, logarithm or direction, before scaling."
    ),
}
UNKNOWN = TableSpec(
    "Lines that lack what the model reads",
    {
        "part": Column("text", "Part", '"layer", "tissue" or "covariate".'),
        "name": Column("text", "Name"),
        "lacking": Column("integer", "Lines without it"),
        "lines": Column("integer", "Lines"),
    },
    public=False,
)

_FEWEST_ANCHORS = 3
# Shared lines stand for training lines of mixed tissues only if they are nearly all of them.
_NEARLY_ALL = 0.8
# A few hundred features tell a platform as well as all do.
_FEATURES_TO_JUDGE = 600


@dataclass(frozen=True, eq=False)
class Aligned:
    """`values` is `lines` by the model's features, on its scale; `found` says which there are.

    `layers` has layer, target_layer, features, shared, scaling, anchor and the `MEASURES` (see
    `how_scaled`), and `known` is `known_lines` for these lines. `tissues_as_trained` has the
    model's names for the `tissues`, and `covariates` a column for each of the model's.
    """

    model: StoredModel
    lines: "pd.Index[str]"
    tissues: Sequence[str]
    values: FloatArray
    found: BoolArray
    layers: pd.DataFrame
    known: pd.DataFrame
    tissues_as_trained: Sequence[str]
    covariates: pd.DataFrame

    @property
    def absolute(self) -> bool:
        """Whether the predictions' values mean something. If not, only their order does."""
        return not (self.layers["anchor"] == NO_ANCHOR).any()

    def predictions(self) -> pd.DataFrame:
        """Lines by drugs, in the units and direction of the training screen. See `absolute`."""
        predicted = self.model.predict(self.values, self.tissues_as_trained, self.covariates)
        return pd.DataFrame(predicted, self.lines, pd.Index(list(self.model.drugs), name="drug"))

    def missing_weight(self) -> "pd.Series[float]":
        """For each drug, the share of its absolute weights that lies on features not found.

        For the mixed model it is of the variance, as one marker may outweigh thousands of weights.
        """
        if self.model.about.model == "mixed":
            return pd.Series(self.model.lacking(~self.found[None])[0], list(self.model.drugs))
        shares = {}
        for drug, model in self.model.drugs.items():
            size = np.abs(model.weights)
            shares[drug] = size[~self.found[model.kept]].sum() / (size.sum() or 1)
        return pd.Series(shares, dtype=np.float64)

    def unknown(self, chosen: BoolArray) -> pd.DataFrame:
        """The rows of `UNKNOWN` for the `chosen` lines. A name that is new to the model is none."""
        model, gaps = self.model, {}
        for name, columns in model.layer_columns.items():
            gaps["layer", name] = np.asarray(np.isnan(self.values)[:, columns].all(axis=1))
        if any(fitted.tissue_effects is not None for fitted in model.drugs.values()):
            gaps["tissue", ""] = model.tissue_codes(self.tissues_as_trained) < 0
        for _, effects, values in model.covariate_values(self.covariates):
            for (name, _), own in zip(effects.terms, np.isnan(values).T, strict=True):
                gaps["covariate", name] = own
        rows = [(*key, own[chosen].sum(), chosen.sum()) for key, own in gaps.items()]
        return pd.DataFrame(rows, columns=list(UNKNOWN.columns))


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
    given = {name: target.layers[layer] for name, layer in partners.items()}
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
            correction, anchor = _find_correction(new, scaling)
            if anchor:
                values[:, columns] = correction.of_first(columns.size)(values[:, columns])
        how = "within-target" if anchor else "as-trained"
        stated = _measure_facts(facts, given.get(name))
        layers.append((name, partners.get(name, ""), own.sum(), columns.size, how, anchor, *stated))
    heads = ["layer", "target_layer", "features", "shared", "scaling", "anchor", *MEASURES]
    facts_table = pd.DataFrame(layers, columns=heads)
    tissues = target.tissues[lines]
    columns_read = covariate_columns(model, target)
    covariates = pd.DataFrame({n: target.samples[c] for n, c in columns_read.items()}, lines)
    return Aligned(
        *(model, lines, tissues.tolist(), values, found, facts_table, known),
        _tissues_as_trained(model, tissues, known["match"]).tolist(),
        covariates,
    )


def covariate_columns(model: StoredModel, target: Panel) -> dict[str, str]:
    """The column of the target's cell-line table for each of the model's covariates that it has."""
    spelled = {tissue_key(str(name)): str(name) for name in target.samples}
    found = {
        name: name if name in target.samples else spelled.get(tissue_key(name), "")
        for name in model.covariates
    }
    return {name: column for name, column in found.items() if column}


def partner_layers(model: StoredModel, target: Panel) -> dict[str, tuple[str, dict[str, str]]]:
    """`partner_layer` for each of the model's layers that has one. No two have the same."""
    partners: dict[str, tuple[str, dict[str, str]]] = {}
    theirs = {name.casefold() for name in target.layers}
    for name in sorted(model.about.layers, key=lambda name: name.casefold() not in theirs):
        facts, taken = model.about.layers[name], {layer for layer, _ in partners.values()}
        rows = model.features[model.features["layer"] == name]
        genes = {f: tuple(filter(None, g.split(";"))) for f, g in rows[["feature", "genes"]].values}
        if partner := partner_layer(name, facts, genes, target, taken):
            partners[name] = partner
    return partners


def partner_layer(
    name: str,
    facts: LayerFacts | Layer,
    genes: Mapping[str, tuple[str, ...]],
    target: Panel,
    taken: Collection[str] = (),
) -> tuple[str, dict[str, str]] | None:
    """The target's layer that measures the same, and its name for each feature of `genes`.

    Layers of two kinds may both name their features by gene, so names of features don't decide.
    """
    candidates = []
    for other, layer in target.layers.items():
        if layer.pathways != facts.pathways:
            continue  # Pathways of one name may have other genes. See `pathways.scored_like`.
        namesake = other.casefold() == name.casefold()
        same_kind = layer.kind == facts.kind
        if (layer.scale == "binary") == (facts.scale == "binary") and (namesake or same_kind):
            shared = match_features(genes, layer, facts.kind)
            if (shared or not genes) and other not in taken:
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


@dataclass(frozen=True, eq=False)
class _NewLayer:
    """One layer of the new lines, beside what the model knows of it.

    `read` gives `lines` by a slice of `features` (feature, centre, scale). `lines` has `shared` (it
    is a training line), `patient` and `group`: that of `levels` which it belongs to, if any.
    `group_sizes` counts the training lines of each.
    """

    read: Callable[[slice], FloatArray]
    lines: pd.DataFrame
    features: pd.DataFrame
    levels: TissueLevels
    group_sizes: "pd.Series[int]"

    def anchors(self, chosen: BoolArray | None, columns: slice = slice(None)) -> Anchors:
        """The `chosen` lines against their groups, or all lines against all training lines."""
        features, values = self.features[columns], self.read(columns)
        if chosen is None:
            lines, levels = self.lines.assign(group=OTHER_TISSUES), NO_LEVELS
            sizes = pd.Series({OTHER_TISSUES: self.group_sizes.sum()})
        else:
            lines, levels, sizes = self.lines[chosen], self.levels, self.group_sizes
            values = values[chosen]
        counts = lines.groupby("group")["shared"].agg(["sum", "size"])
        size = sizes[counts.index]
        shared = np.minimum(counts["sum"], size)
        new, share = counts["size"] - shared, counts["size"].to_numpy() / len(lines)
        means, sds = levels.by_group(counts.index, features)
        mean, within, patients = share @ means, share @ sds**2, lines["patient"].nunique()
        error = (shared * (1 - shared / size) + new * (1 + new / size)).sum()
        expected = Expected(
            features["centre"].to_numpy(),
            features["scale"].to_numpy(),
            mean,
            variance=within + share @ (means - mean) ** 2,
            within=within,
            chance=error / (len(lines) * patients),
            freedom=max(0.0, 1 - (shared**2 / size).sum() / len(lines)),
        )
        return Anchors(values, expected, patients)

    def patients(self, chosen: BoolArray) -> int:
        return int(self.lines["patient"][chosen].nunique())


def _converted(model: StoredModel, target: Panel, partners: Mapping[str, str]) -> Panel:
    """The target with its layers in the model's units, logarithms and directions, if stated."""
    changed = {}
    for name, partner in partners.items():
        layer, facts = target.layers[partner], model.about.layers[name]
        if _is_opposed(facts, layer):
            changed[partner] = replace(layer, values=-layer.values, higher_is=facts.higher_is)
        elif _needs_conversion(facts.measure, layer.measure):
            values = layer.measure.convert(layer.values, facts.measure)
            changed[partner] = replace(layer, values=values, measure=facts.measure)
    return replace(target, layers={**target.layers, **changed}) if changed else target


def _tissues_as_trained(
    model: StoredModel, tissues: "pd.Series[str]", match: "pd.Series[str]"
) -> "pd.Series[str]":
    """One catalogue's "bowel" is another's "large intestine", where training lines show it."""
    trained = match.map(model.lines["tissue"])
    is_other = (model.tissue_codes(tissues.tolist()) < 0) & (tissues != UNKNOWN_TISSUE)
    shares = trained[is_other].dropna().groupby(tissues).value_counts(normalize=True)
    names = dict(shares.index[shares >= _NEARLY_ALL].tolist())
    return tissues.map(lambda tissue: names.get(tissue, tissue))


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
) -> _NewLayer:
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
    groups = model.groups[name]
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

    return _NewLayer(read, lines, features, levels, groups.value_counts())


def _find_correction(layer: _NewLayer, scaling: Scaling) -> tuple[Correction, str]:
    """The correction and what it is anchored on, which is "" where the values stay as they are.

    With `NO_ANCHOR` it moves the lines to the training mean, so it serves only to rank them.
    """
    if scaling == "within-target" and len(layer.lines) < FEWEST_FOR_EACH_FEATURE:
        raise InputError(
            f"Rescaling within the target needs {FEWEST_FOR_EACH_FEATURE} cell lines with the "
            'layer. Add lines, or choose the scaling "auto".'
        )
    correction, anchor = _correction(layer, automatic=scaling == "auto")
    shared = layer.lines["shared"].to_numpy()
    if scaling == "auto" and anchor in (SAME_TISSUE_LINES, NO_ANCHOR) and shared.any():
        # Even one training line can show that it is the other lines that differ.
        shared_lines = layer.anchors(shared)
        closer = shared_lines.misfit(UNCHANGED) < shared_lines.misfit(correction)
        if closer and shared_lines.fit(UNCHANGED, ANY_TISSUES):
            return UNCHANGED, ""
    return correction, anchor


def _correction(layer: _NewLayer, *, automatic: bool) -> tuple[Correction, str]:
    """The smallest correction that fits, as each further step takes real differences with it."""
    some = slice(None, None, 1 + len(layer.features) // _FEATURES_TO_JUDGE)
    chosen, anchor = _choose_anchors(layer)
    anchors = layer.anchors(chosen, some)
    mixed = chosen is None or (layer.lines["group"][chosen] == OTHER_TISSUES).mean() > 0.5
    complete = anchors.expected.freedom <= 1 - _NEARLY_ALL
    if automatic and (complete or not centred_on_themselves(layer.read(some))):
        if anchors.fit(UNCHANGED, ANY_TISSUES if mixed else SAME_TISSUES):
            return UNCHANGED, ""
        for common in (anchors.one_shift(), anchors.one_shift_and_stretch()):
            if anchors.fit(common, SAME_TISSUES):
                return common, anchor
    if anchors.patients >= FEWEST_FOR_EACH_FEATURE and (complete or not mixed):
        return layer.anchors(chosen).each_feature(), anchor
    return _for_ranks(layer.anchors(None)), NO_ANCHOR


def _choose_anchors(layer: _NewLayer) -> tuple[BoolArray | None, str]:
    shared, placed = layer.lines["shared"].to_numpy(), layer.lines["group"].notna().to_numpy()
    if layer.patients(shared) >= FEWEST_FOR_EACH_FEATURE:
        return shared, SHARED_LINES
    if layer.patients(placed) >= _FEWEST_ANCHORS:
        return placed, SHARED_LINES if (placed == shared).all() else SAME_TISSUE_LINES
    return None, NO_ANCHOR


def _for_ranks(everyone: Anchors) -> Correction:
    shift = everyone.one_shift()
    if everyone.fit(shift, ANY_TISSUES):
        return shift
    enough = everyone.patients >= FEWEST_FOR_EACH_FEATURE
    return everyone.each_feature() if enough else everyone.one_shift_and_stretch()


def _needs_conversion(trained: Measure, given: Measure) -> bool:
    return given.converts_to(trained) and not given.is_like(trained)


def _is_opposed(facts: LayerFacts, layer: Layer) -> bool:
    """As gene effects and probabilities of dependency are."""
    return {facts.higher_is, layer.higher_is} == {"sensitive", "resistant"}


def _measure_facts(facts: LayerFacts, layer: Layer | None) -> tuple[str, str, bool]:
    """A layer's `MEASURES`."""
    trained, given = facts.measure, layer.measure if layer else Measure()
    if layer and _is_opposed(facts, layer):
        readout = Readout.of_layer(layer)
        wanted = readout.model_copy(update={**dict(trained), "higher_is": facts.higher_is})
        ours, theirs = (f"{one.label('values')} ({one.direction})" for one in (wanted, readout))
        return ours, theirs, True
    ours, theirs = (one.label("values") if one.is_known else "" for one in (trained, given))
    return ours, theirs, _needs_conversion(trained, given)
