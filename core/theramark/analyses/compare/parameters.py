"""The choices of a `compare` run."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from theramark.arrays import BoolArray
from theramark.evaluation.parameters import CrossValidated
from theramark.methods.models.base import Model
from theramark.methods.models.catalogue import MODELS, ModelName
from theramark.panel import Panel
from theramark.runs.lacrosse_settings import LacrosseSettings
from theramark.runs.parameters import (
    Basic,
    Drugs,
    InName,
    Layers,
    ModelChoice,
    Modelling,
)

_FOLD_COLUMN: Any = CrossValidated.model_fields["fold_column"]


class CompareParameters(LacrosseSettings, CrossValidated, Modelling):
    models: Annotated[tuple[ModelName, ...], ModelChoice(), Basic()] = Field(
        default=("mixed", "pls", "ridge", "lasso", "lacrosse", "tissue"),
        title="Models",
        description=(
            "The models to try on the same folds. Tissue predicts the mean of a line's tissue, the "
            "score to beat. Leave empty for all that can run on the panel."
        ),
    )
    layers: Layers = Field(
        default=(), description="The measurements to use together. Leave empty for all."
    )
    drugs: Drugs = ()
    fold_column: Annotated[str | None, InName()] = _FOLD_COLUMN

    @property
    def chosen_models(self) -> dict[str, Model]:
        models = {**MODELS, "lacrosse": self.lacrosse_model()}
        return {name: models[name] for name in sorted(self.models or MODELS)}

    def line_sets(self, panel: Panel, layer: str) -> dict[str, BoolArray]:
        has = [panel.response.index.isin(panel.lines_in(name)) for name in self.layers_read(panel)]
        return {"": np.logical_or.reduce(has)}
