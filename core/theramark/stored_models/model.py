"""A fitted model with all that is needed to use it elsewhere, and none of its training data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import BaseModel

from theramark.arrays import FloatArray, IntArray
from theramark.measure import Measure
from theramark.methods.distances import usual_distance
from theramark.methods.intervals import Margins, line_margins
from theramark.methods.models.fitted import Fitted
from theramark.panel import Direction, LayerKind, Panel, Scale, Transform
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
    with_pooled_tissues,
)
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
    """

    kind: LayerKind
    scale: Scale
    transform: Transform
    measure: Measure = Measure()
    landmarks: list[Landmark] = []


class About(BaseModel):
    """`usual_distance` is empty for a model that reads no feature."""

    model: str
    higher_is: Direction
    simulated: bool
    layers: dict[str, LayerFacts]
    usual_distance: float | None
    measure: Measure = Measure()

    @property
    def response(self) -> Readout:
        """What the model predicts."""
        return Readout.of(self.measure, self.higher_is)


@dataclass(frozen=True, eq=False)
class StoredModel:
    """Each drug's `kept` indexes `features`: layer, feature, genes (joined by ";"), centre, scale.

    `lines` (tissue, patient, synonyms, group) are the training lines and the other lines of their
    patients. `patient` is a label and no id, and only training lines have a `group`: theirs
    in `levels`. `trained` says which lines each drug was fitted to. `accuracy` has `ACCURACY` by
    drug. A model from a file of format 1 has no `levels`, `margins` or `drug_synonyms`.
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
    margins: Mapping[str, Margins]
    drug_synonyms: Mapping[str, str]

    def __repr__(self) -> str:
        facts = {
            "predicts": self.about.response.description,
            "drugs": joined(list(self.drugs), 4),
            "layers": joined(list(self.about.layers)),
            "features": f"{len(self.features):,}",
            "trained on": counted(int(self.trained.any(axis="columns").sum()), "cell line"),
        }
        return outline(f"StoredModel ({self.about.model})", facts)

    @classmethod
    def of(cls, panel: Panel, fits: Fits) -> "StoredModel":
        """`panel` is the one that the models were fitted to."""
        used = np.unique(np.concatenate([model.kept for model in fits.drugs.values()]))
        features = fits.features.iloc[used][["layer", "feature"]].reset_index(drop=True)
        training = pd.DataFrame(feature_values(panel, features, fits.lines), list(fits.lines))
        pairs = zip(features["layer"], features["feature"], strict=True)
        features["genes"] = [";".join(panel.layers[la].genes.get(f, ())) for la, f in pairs]
        features["centre"], features["scale"] = training.mean(), training.std()
        lines, patients = hide_patients(_related_lines(panel, training.index))
        trained = panel.response.loc[lines.index, list(fits.drugs)].notna()
        trained.loc[lines["group"].isna()] = False
        drugs = {
            drug: on_common_scale(replace(model, kept=np.searchsorted(used, model.kept)), features)
            for drug, model in _without_single_lines(panel, fits, trained).items()
        }
        about = About(
            model=fits.model,
            higher_is=panel.higher_is,
            measure=panel.measure,
            simulated=panel.simulated,
            layers={name: _layer_facts(panel, name, features, fits.lines) for name in fits.layers},
            usual_distance=usual_distance(training.to_numpy()) if used.size else None,
        )
        accuracy, margins = held_out_accuracy(
            replace(fits, drugs=drugs), training, features, panel.tissues
        )
        synonyms = listed_drugs(panel.drugs.loc[list(drugs)])
        return cls(
            about,
            features,
            list(fits.tissues),
            drugs,
            lines,
            trained,
            accuracy,
            patients,
            _tissue_levels(panel, about, features, fits.lines),
            margins,
            {drug: "|".join(names) for drug, names in synonyms.items() if names},
        )

    def only(self, drugs: Sequence[str]) -> "StoredModel":
        chosen = list(drugs)
        return replace(
            self,
            drugs={drug: self.drugs[drug] for drug in chosen},
            trained=self.trained[chosen],
            accuracy=self.accuracy.loc[chosen],
            margins={drug: self.margins[drug] for drug in chosen if drug in self.margins},
            drug_synonyms={d: self.drug_synonyms[d] for d in chosen if d in self.drug_synonyms},
        )

    def screen(self) -> Panel:
        """What is known of the training screen: its lines and drugs, with no response or layer."""
        response = pd.DataFrame(np.nan, self.lines.index, list(self.drugs))
        drugs = pd.Series(dict(self.drug_synonyms), dtype="str", name="synonyms").to_frame()
        samples = self.lines.drop(columns="group")
        facts = {name: getattr(self.about, name) for name in ("higher_is", "simulated", "measure")}
        return Panel(response, samples=samples, drugs=drugs, **facts)

    def predict(self, values: FloatArray, tissues: Sequence[str]) -> FloatArray:
        """Lines by drugs, from lines by `features` on the training scale. See `aligning`."""
        spelled = {tissue_key(name): code for code, name in enumerate(self.tissues)}
        codes = np.array([spelled.get(tissue_key(name), -1) for name in tissues], np.int64)
        models = list(self.drugs.values())
        if all(model.trees is None for model in models):
            return _predict_linear(models, values, codes)
        return np.column_stack([model.predict(values[:, model.kept], codes) for model in models])

    def half_widths(self, values: FloatArray, predicted: FloatArray) -> FloatArray:
        """Of the intervals around the result of `predict`."""
        overall = self.accuracy["margin"]
        return np.column_stack(
            [
                line_margins(self.margins.get(drug, {}), overall[drug], values, own)
                for drug, own in zip(self.drugs, predicted.T, strict=True)
            ]
        )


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
    groups = pooled_tissues(panel.tissues[training], patients[training])
    return lines.assign(group=groups.astype("str"))


def _without_single_lines(panel: Panel, fits: Fits, trained: pd.DataFrame) -> Mapping[str, Fitted]:
    """The mean of a tissue with one line would give away that line's response."""
    if fits.model != "tissue":
        return fits.drugs
    names, tissues, patients = pd.Index(fits.tissues), panel.tissues, panel.patients
    pooled = {}
    for drug, model in fits.drugs.items():
        lines = trained.index[trained[drug]]
        pooled[drug] = with_pooled_tissues(model, names, tissues[lines], patients[lines])
    return pooled


def _tissue_levels(
    panel: Panel, about: About, features: pd.DataFrame, lines: Sequence[str]
) -> dict[str, TissueLevels]:
    levels = {}
    for name, facts in about.layers.items():
        own = features.loc[features["layer"] == name, "feature"].tolist()
        if own and facts.scale != "binary":
            names = own + [landmark.feature for landmark in facts.landmarks]
            values = feature_values(panel, pd.DataFrame({"layer": name, "feature": names}), lines)
            frame = pd.DataFrame(values, list(lines), names)
            levels[name] = TissueLevels.of(frame, panel.tissues, panel.patients)
    return levels


def _layer_facts(panel: Panel, name: str, used: pd.DataFrame, lines: Sequence[str]) -> LayerFacts:
    layer, own = panel.layers[name], used.loc[used["layer"] == name, "feature"]
    facts = LayerFacts(
        kind=layer.kind, scale=layer.scale, transform=layer.transform, measure=layer.measure
    )
    if layer.scale == "binary" or not 0 < len(own) < _FEATURES_FOR_SCALE:
        return facts
    names = layer.values.columns.difference(pd.Index(own)).sort_values()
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


def _predict_linear(models: Sequence[Fitted], values: FloatArray, tissues: IntArray) -> FloatArray:
    """As `Fitted.predict`, with one matrix product for all drugs."""
    slopes, shifts = np.zeros((2, len(models), values.shape[1]))
    base = np.empty((len(values), len(models)))
    for drug, model in enumerate(models):
        slopes[drug, model.kept] = model.response_scale * model.weights / model.scale
        shifts[drug, model.kept] = slopes[drug, model.kept] * model.centre
        base[:, drug] = model.intercept
        if model.tissue_effects is not None:
            base[:, drug] += model.response_scale * np.append(model.tissue_effects, 0)[tissues]
    gaps = ~np.isfinite(values)
    gappy = gaps.any(axis=0)
    filled = np.where(gaps, 0, values) if gappy.any() else values
    restored = gaps[:, gappy].astype(np.float64) @ shifts[:, gappy].T
    return np.asarray(base + filled @ slopes.T - shifts.sum(axis=1) + restored)
