"""A fitted model with its names: how to make one, store it, load it and predict with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.selection import Selection
from theramark.methods.lacrosse.estimator import LacrosseRegressor
from theramark.methods.lacrosse.model import LinearModel
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress
from theramark.stored_models.model import feature_values
from theramark.tables import Tables


@dataclass(frozen=True, eq=False)
class FittedLacrosse:
    """`features` (layer, feature, genes) names the columns that `model` reads."""

    features: pd.DataFrame
    drugs: list[str]
    model: LinearModel

    @classmethod
    def of(cls, selection: Selection, model: LinearModel) -> "FittedLacrosse":
        """Name a model of the selection's screen, and turn it back to the user's direction."""
        features = selection.features().iloc[model.columns].reset_index(drop=True)
        sign = selection.panel.sign
        turned = replace(model, mixing=sign * model.mixing, intercept=sign * model.intercept)
        return cls(
            features.assign(genes=features["genes"].map(";".join)),
            selection.drugs,
            replace(turned, columns=np.arange(len(features))),
        )

    def predict(self, panel: Panel, lines: Sequence[str]) -> pd.DataFrame:
        """Lines by drugs, in the units of the responses that it was fitted to."""
        values = feature_values(panel, self.features, lines)
        predicted = self.model.predict(values, panel.tissues.reindex(list(lines)).tolist())
        index, columns = pd.Index(lines, name="cell_line"), pd.Index(self.drugs, name="drug")
        return pd.DataFrame(predicted, index=index, columns=columns)

    def to_frames(self) -> Frames:
        """The `model_` tables. The intercepts go in the table `drugs`."""
        model = self.model
        return {
            "model_features": self.features.assign(centre=model.centre, scale=model.scale),
            "model_slopes": pd.DataFrame({"slope": model.slopes.ravel()}),
            "model_tissues": _effects("tissue", dict(model.tissues)),
            "model_drugs": _effects("drug", dict(zip(self.drugs, model.mixing.T, strict=True))),
        }

    @classmethod
    def from_tables(cls, tables: Tables) -> "FittedLacrosse":
        features, drugs = tables.read("model_features"), tables.read("drugs")
        mixing = tables.read("model_drugs")["effect"].to_numpy().reshape(len(drugs), -1).T
        tissues = tables.read("model_tissues").groupby("tissue")["effect"]
        model = LinearModel(
            np.arange(len(features)),
            features["centre"].to_numpy(),
            features["scale"].to_numpy(),
            tables.read("model_slopes")["slope"].to_numpy().reshape(len(features), len(mixing)),
            {str(tissue): effects.to_numpy() for tissue, effects in tissues},
            mixing,
            drugs["intercept"].to_numpy(),
        )
        return cls(features[["layer", "feature", "genes"]], drugs["drug"].tolist(), model)


def _effects(noun: str, rows: dict[str, np.ndarray]) -> pd.DataFrame:
    cells = [(name, i, effect) for name, row in rows.items() for i, effect in enumerate(row, 1)]
    return pd.DataFrame(cells, columns=[noun, "component", "effect"])


def estimator_for(parameters: LacrosseParameters) -> LacrosseRegressor:
    names = LacrosseRegressor().get_params()
    return LacrosseRegressor(**{name: getattr(parameters, name) for name in names})


def fit_and_predict(
    panel: Panel,
    parameters: LacrosseParameters,
    training: Sequence[str],
    held_out: Sequence[str],
    progress: Progress = lambda share: None,
) -> pd.DataFrame:
    """`held_out` lines by drugs, in the user's units, from a fit that reads `training` alone.

    A drug that those lines cannot model has no column. Raises `InputError` if none can be.
    """
    selection = Selection.of(panel, parameters, training)
    model = estimator_for(parameters).fit_screen(selection.screen(), progress).model_
    return FittedLacrosse.of(selection, model).predict(panel, held_out)
