"""The choices of a `compare` run."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.arrays import BoolArray
from theramark.methods.models.base import Model
from theramark.methods.models.catalogue import MODELS, ModelName
from theramark.panel import Panel
from theramark.runs.parameters import Basic, ModelChoice, Modelling, NamesOf

MOST_FOLDS = 50
# Lacrosse's settings keep their defaults, bounds and help, so the model scored is the one fitted.
_LACROSSE: dict[str, Any] = LacrosseParameters.model_fields
_SETTINGS = {"background", "sweeps", "chains", "max_lcs", "target_strength", "gene_strength"}


class CompareParameters(Modelling):
    models: Annotated[tuple[ModelName, ...], ModelChoice(), Basic()] = Field(
        default=("pls", "ridge", "lasso", "lacrosse", "tissue"),
        title="Models",
        description=(
            "The models to try on the same folds. Tissue predicts the mean of a line's tissue, the "
            "score to beat. Leave empty for all that can run on the panel."
        ),
    )
    layers: Annotated[tuple[str, ...], NamesOf("layer"), Basic()] = Field(
        default=(),
        title="Layers",
        description="The measurements to predict from, together. Leave empty for all.",
    )
    drugs: Annotated[tuple[str, ...], NamesOf("drug"), Basic()] = Field(
        default=(),
        title="Drugs",
        description="The drugs to predict. Leave empty for all.",
    )
    fold_column: Annotated[str | None, NamesOf("column"), Basic()] = Field(
        default=None,
        title="Fold column",
        description=(
            "A column of the cell-line table that gives each line's fold. Without one, folds are "
            "drawn at random, and the lines of one patient stay together."
        ),
    )
    folds: int = Field(
        default=10,
        ge=3,
        le=MOST_FOLDS,
        title="Folds",
        description="How many folds to draw. Each is predicted from the others.",
    )
    background: bool = _LACROSSE["background"]
    sweeps: int = _LACROSSE["sweeps"]
    chains: int = _LACROSSE["chains"]
    max_lcs: int = _LACROSSE["max_lcs"]
    target_strength: float = _LACROSSE["target_strength"]
    gene_strength: float = _LACROSSE["gene_strength"]

    @property
    def chosen_models(self) -> list[str]:
        return sorted(set(self.models or MODELS))

    def model(self, name: str) -> Model:
        settings = self.model_dump(include=_SETTINGS) if name == "lacrosse" else {}
        return replace(MODELS[name], **settings)

    def line_sets(self, panel: Panel, layer: str) -> dict[str, BoolArray]:
        has = [panel.response.index.isin(panel.lines_in(name)) for name in self.layers_read(panel)]
        return {"": np.logical_or.reduce(has)}
