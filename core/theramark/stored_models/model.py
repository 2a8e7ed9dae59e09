"""A fitted model with all that is needed to use it elsewhere, and none of its training data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd
from pydantic import BaseModel

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.measure import Measure
from theramark.methods.covariates import CovariateEffects, term_values
from theramark.methods.distances import usual_distance
from theramark.methods.intervals import Margins
from theramark.methods.models.fitted import Fitted, curve
from theramark.panel import UNKNOWN_TISSUE, Direction, LayerKind, Panel, Pathways, Scale, Transform
from theramark.readers.names.drugs import listed_drugs
from theramark.readers.names.lines import tissue_key
from theramark.readout import Readout
from theramark.stored_models.accuracy import held_out_accuracy
from theramark.stored_models.fits import Fits
from theramark.stored_models.privacy import (
    FEWEST_IN_A_MEAN,
    HiddenPatients,
    TissueLevels,
    hide_patients,
    on_common_scale,
    pooled_tissues,
    with_pooled_effects,
    with_pooled_tissues,
)
from theramark.stored_models.spreads import lacking_shares, layer_spreads
from theramark.wording import counted, joined, outline

_FEATURES_FOR_SCALE = 100


class Landmark(BaseModel):
    feature: str
    genes: tuple[str, ...]
    centre: float
    scale: float


class LayerFacts(BaseModel):
    """`landmarks` are features that the model does not use, kept to recognise the layer's scale.

    A few markers cannot show it: where they differ, the lines may be what differs.
    `usual_distance` is empty if the model reads none of the layer's features.
    """

    kind: LayerKind
    scale: Scale
    transform: Transform
    measure: Measure = Measure()
    higher_is: Direction | None = None
    landmarks: list[Landmark] = []
    usual_distance: float | None = None
    pathways: Pathways | None = None


class About(BaseModel):
    model: str
    higher_is: Direction
    simulated: bool
    layers: dict[str, LayerFacts]
    measure: Measure = Measure()

    @property
    def response(self) -> Readout:
        """What the model predicts."""
        return Readout.of(self.measure, self.higher_is)


@dataclass(frozen=True, eq=False)
class StoredModel:
    """Each drug's `kept` indexes `features`: layer, feature, genes (joined by ";"), centre, scale.

    `lines` (tissue, patient, synonyms) are the training lines and the other lines of their
    patients. `patient` is a label and no id. `trained` says which lines each drug was fitted to,
    and `groups` gives, for each continuous layer, the group in `levels` of the training lines that
    had it. `accuracy` has `ACCURACY` by drug, and `spreads` is `layer_spreads`. A model from a file
    of format 1 has no `levels`, `margins`, `spreads` or `drug_synonyms`.
    """

    about: About
    features: pd.DataFrame
    tissues: Sequence[str]
    drugs: Mapping[str, Fitted]
    lines: pd.DataFrame
    trained: pd.DataFrame
    accuracy: pd.DataFrame
    patients: HiddenPatients
    levels: Mapping[str, TissueLevels]
    groups: Mapping[str, "pd.Series[str]"]
    margins: Mapping[str, Margins]
    spreads: pd.DataFrame
    drug_synonyms: Mapping[str, str]

    def __repr__(self) -> str:
        facts = {
            "predicts": self.about.response.description,
            "drugs": joined(list(self.drugs), 4),
            "layers": joined(list(self.about.layers)),
            "covariates": joined(self.covariates),
            "features": f"{len(self.features):,}",
            "trained on": counted(int(self.trained.any(axis="columns").sum()), "cell line"),
        }
        return outline(f"StoredModel ({self.about.model})", facts)

    @classmethod
    def of(cls, panel: Panel, fits: Fits) -> "StoredModel":
        """`panel` is the one that the models were fitted to."""
        kept = [model.kept for model in fits.drugs.values()]
        used = np.unique(np.concatenate([fits.also_kept, *kept]))
        features = fits.features.iloc[used][["layer", "feature"]].reset_index(drop=True)
        training = pd.DataFrame(feature_values(panel, features, fits.lines), list(fits.lines))
        pairs = zip(features["layer"], features["feature"], strict=True)
        features["genes"] = [";".join(panel.layers[la].genes.get(f, ())) for la, f in pairs]
        features["centre"], features["scale"] = training.mean(), training.std()
        lines, patients = hide_patients(_related_lines(panel, training.index))
        trained = panel.response.loc[lines.index, list(fits.drugs)].notna()
        trained.loc[~lines.index.isin(training.index)] = False
        drugs = {
            drug: on_common_scale(replace(model, kept=np.searchsorted(used, model.kept)), features)
            for drug, model in _without_single_lines(panel, fits, trained).items()
        }
        by_layer = {name: _of_layer(panel, name, features, training) for name in fits.layers}
        about = About(
            model=fits.model,
            higher_is=panel.higher_is,
            measure=panel.measure,
            simulated=panel.simulated,
            layers={name: _layer_facts(panel, name, own) for name, own in by_layer.items()},
        )
        # The held-out predictions had the covariates' effects as they were before pooling.
        whole = {d: replace(m, covariates=fits.drugs[d].covariates) for d, m in drugs.items()}
        accuracy, margins = held_out_accuracy(replace(fits, drugs=whole), training, features, panel)
        tissues, relatives = panel.tissues, panel.patients
        measured = {
            name: own
            for name, own in by_layer.items()
            if own.columns.size and about.layers[name].scale != "binary"
        }
        synonyms = listed_drugs(panel.drugs.loc[list(drugs)])
        model = cls(
            about,
            features,
            list(fits.tissues),
            drugs,
            lines,
            trained,
            accuracy,
            patients,
            {name: _tissue_levels(panel, name, about, own) for name, own in measured.items()},
            {
                name: pooled_tissues(tissues[own.index], relatives[own.index]).astype("str")
                for name, own in measured.items()
            },
            margins,
            pd.DataFrame(index=accuracy.index),
            {drug: "|".join(names) for drug, names in synonyms.items() if names},
        )
        return replace(model, spreads=_spreads(model, training, fits.held_out))

    @property
    def covariates(self) -> list[str]:
        """The columns of a cell-line table that it reads."""
        used = (model.covariates for model in self.drugs.values())
        return list(dict.fromkeys(name for own in used if own for name, _ in own.terms))

    @property
    def layer_columns(self) -> dict[str, IntArray]:
        """Each layer's rows of `features`, if it has any."""
        rows = self.features.groupby("layer").indices
        return {str(name): np.asarray(own) for name, own in rows.items()}

    def only(self, drugs: Sequence[str]) -> "StoredModel":
        chosen = list(drugs)
        return replace(
            self,
            drugs={drug: self.drugs[drug] for drug in chosen},
            trained=self.trained[chosen],
            accuracy=self.accuracy.loc[chosen],
            margins={drug: self.margins[drug] for drug in chosen if drug in self.margins},
            spreads=self.spreads.loc[chosen],
            drug_synonyms={d: self.drug_synonyms[d] for d in chosen if d in self.drug_synonyms},
        )

    def screen(self) -> Panel:
        """What is known of the training screen: its lines and drugs, with no response or layer."""
        response = pd.DataFrame(np.nan, self.lines.index, list(self.drugs))
        drugs = pd.Series(dict(self.drug_synonyms), dtype="str", name="synonyms").to_frame()
        facts = {name: getattr(self.about, name) for name in ("higher_is", "simulated", "measure")}
        return Panel(response, samples=self.lines, drugs=drugs, **facts)

    def tissue_codes(self, tissues: Sequence[str]) -> IntArray:
        """Positions in `tissues`, or -1. Lines without a tissue have nothing in common."""
        spelled = {tissue_key(name): code for code, name in enumerate(self.tissues)}
        spelled.pop(UNKNOWN_TISSUE, None)
        return np.array([spelled.get(tissue_key(name), -1) for name in tissues], np.int64)

    def covariate_values(
        self, table: pd.DataFrame
    ) -> Iterator[tuple[int, CovariateEffects, FloatArray]]:
        """For each drug with covariates: its position, their effects, and lines by their terms."""
        values = cache(partial(term_values, table))
        for place, model in enumerate(self.drugs.values()):
            if effects := model.covariates:
                yield place, effects, values(tuple(effects.terms))

    def predict(
        self, values: FloatArray, tissues: Sequence[str], covariates: pd.DataFrame | None = None
    ) -> FloatArray:
        """Lines by drugs, from lines by `features` on the training scale. See `aligning`."""
        codes, models = self.tissue_codes(tissues), list(self.drugs.values())
        if any(model.trees for model in models):
            return np.column_stack([each.predict(values[:, each.kept], codes) for each in models])
        signal = _linear_signal(models, values, codes)
        if covariates is not None:
            for place, effects, own in self.covariate_values(covariates):
                signal[:, place] += effects.signal(own)
        intercept, scale, curvature = np.array(
            [(model.intercept, model.response_scale, model.curvature) for model in models]
        ).T
        return np.asarray(intercept + scale * curve(signal, curvature))

    def lacking_by_layer(self, gaps: BoolArray) -> dict[str, FloatArray]:
        """The `lacking_shares` of each layer. `gaps` is lines by `features`."""
        layers = self.layer_columns.items()
        return {name: lacking_shares(self.drugs, gaps, columns) for name, columns in layers}

    def lacking(self, gaps: BoolArray) -> FloatArray:
        """Lines by drugs: the share of the variance from all layers that lies in the `gaps`."""
        variances, by_layer = self.spreads.loc[list(self.drugs)] ** 2, self.lacking_by_layer(gaps)
        shares = variances.div(variances.sum(axis="columns"), axis="index").fillna(0)
        lacking = np.zeros((len(gaps), len(self.drugs)))
        for name, share in shares.items():
            lacking += by_layer[str(name)] * share.to_numpy()
        return lacking


def feature_values(panel: Panel, features: pd.DataFrame, lines: Sequence[str]) -> FloatArray:
    """Lines by the rows (layer, feature) of `features`. What the panel lacks is NaN."""
    values = np.full((len(features), len(lines)), np.nan)
    for name, rows in features.groupby("layer").indices.items():
        if layer := panel.layers.get(str(name)):
            stored = layer.values.to_numpy(np.float64).T
            of_feature = layer.values.columns.get_indexer(pd.Index(features["feature"].iloc[rows]))
            of_line = layer.values.index.get_indexer(pd.Index(lines))
            # A few features at a time, as a copy of a large layer takes longer than predicting.
            for some in np.array_split(np.flatnonzero(of_feature >= 0), 1 + len(rows) // 32):
                block = stored[of_feature[some]].take(of_line, axis=1)
                block[:, of_line < 0] = np.nan
                values[rows[some]] = block
    return values.T


def _related_lines(panel: Panel, training: "pd.Index[str]") -> pd.DataFrame:
    patients = panel.patients
    related = patients.index[patients.isin(patients[training])]
    lines = panel.samples.reindex(related, columns=["patient", "synonyms"]).astype("str")
    lines.insert(0, "tissue", panel.tissues)
    return lines


def _without_single_lines(panel: Panel, fits: Fits, trained: pd.DataFrame) -> Mapping[str, Fitted]:
    """The mean of a tissue with one line would give away that line's response."""
    names, samples = pd.Index(fits.tissues), panel.samples.assign(tissue=panel.tissues)
    pooled, patients = dict(fits.drugs), panel.patients
    for drug, model in fits.drugs.items():
        if model.tissue_effects is None and not model.covariates:
            continue
        lines = trained.index[trained[drug]]
        if fits.model == "tissue":
            pooled[drug] = with_pooled_tissues(
                model, names, samples["tissue"][lines], patients[lines]
            )
        else:
            pooled[drug] = with_pooled_effects(model, names, samples.loc[lines], patients[lines])
    return pooled


def _of_layer(
    panel: Panel, name: str, features: pd.DataFrame, training: pd.DataFrame
) -> pd.DataFrame:
    """The training lines that have the layer, by the names of its `features`."""
    own, has_layer = features["layer"] == name, training.index.isin(panel.lines_in(name))
    return training.loc[has_layer, own].set_axis(features["feature"][own].tolist(), axis="columns")


def _tissue_levels(panel: Panel, name: str, about: About, own: pd.DataFrame) -> TissueLevels:
    names = [*own.columns, *(landmark.feature for landmark in about.layers[name].landmarks)]
    values = feature_values(panel, pd.DataFrame({"layer": name, "feature": names}), list(own.index))
    return TissueLevels.of(pd.DataFrame(values, own.index, names), panel.tissues, panel.patients)


def _spreads(model: StoredModel, training: pd.DataFrame, held_out: pd.DataFrame) -> pd.DataFrame:
    sds = pd.Series(np.nan, model.accuracy.index)
    if len(held_out):
        sds.update(held_out.groupby("drug")["predicted"].std())
    predict = partial(model.predict, tissues=model.lines["tissue"][training.index].tolist())
    return layer_spreads(predict, training.to_numpy(), model.layer_columns, sds)


def _layer_facts(panel: Panel, name: str, used: pd.DataFrame) -> LayerFacts:
    layer, own, lines = panel.layers[name], used.columns, list(used.index)
    facts = LayerFacts(
        kind=layer.kind, scale=layer.scale, transform=layer.transform, measure=layer.measure
    )
    facts.higher_is, facts.pathways = layer.higher_is, layer.pathways
    facts.usual_distance = usual_distance(used.to_numpy()) if own.size else None
    if layer.scale == "binary" or not 0 < len(own) < _FEATURES_FOR_SCALE:
        return facts
    names = layer.values.columns.difference(own).sort_values()
    names = names[:: 1 + len(names) // (10 * _FEATURES_FOR_SCALE)]
    candidates = pd.DataFrame({"layer": name, "feature": names})
    values = pd.DataFrame(feature_values(panel, candidates, lines), columns=names)
    centre, scale = values.mean(), values.std()
    names = names[(scale > 0) & (values.count() >= max(len(lines) / 2, FEWEST_IN_A_MEAN))]
    facts.landmarks = [
        Landmark(feature=f, genes=layer.genes.get(f, ()), centre=centre[f], scale=scale[f])
        for f in names[:: 1 + len(names) // _FEATURES_FOR_SCALE]
    ]
    return facts


def _linear_signal(models: Sequence[Fitted], values: FloatArray, tissues: IntArray) -> FloatArray:
    """That of features and tissue in `Fitted.predict`, with one matrix product for all drugs."""
    slopes, shifts = np.zeros((2, len(models), values.shape[1]))
    base = np.zeros((len(values), len(models)))
    for drug, model in enumerate(models):
        slopes[drug, model.kept] = model.weights / model.scale
        shifts[drug, model.kept] = slopes[drug, model.kept] * model.centre
        if model.tissue_effects is not None:
            base[:, drug] = np.append(model.tissue_effects, 0)[tissues]
    gaps = ~np.isfinite(values)
    gappy = gaps.any(axis=0)
    filled = np.where(gaps, 0, values) if gappy.any() else values
    restored = gaps[:, gappy].astype(np.float64) @ shifts[:, gappy].T
    return np.asarray(base + filled @ slopes.T - shifts.sum(axis=1) + restored)
