"""The choices of a `layers` run."""

from typing import Annotated

import numpy as np
from pydantic import Field

from theramark.arrays import BoolArray
from theramark.methods.models.catalogue import DrugModelChoice
from theramark.panel import Panel
from theramark.runs.names import chosen_names
from theramark.runs.parameters import Basic, ModelChoice, Modelling, NamesOf

MOST_OUTCOMES = 5000


class LayersParameters(Modelling):
    layers: Annotated[tuple[str, ...], NamesOf("layer"), Basic()] = Field(
        default=(),
        title="Layers",
        description="The layers to compare, on the lines that have them all. Leave empty for all.",
    )
    predicted_layer: Annotated[str | None, NamesOf("layer"), Basic()] = Field(
        default=None,
        title="Layer to predict",
        description="Predict this layer's features from the others. Leave empty for drug response.",
    )
    model: Annotated[DrugModelChoice, ModelChoice(), Basic()] = Field(
        default="recommended",
        title="Model",
        description="One model for every layer. Recommended is a tree for mutations, and else PLS.",
    )
    drugs: Annotated[tuple[str, ...], NamesOf("drug"), Basic()] = Field(
        default=(),
        title="Drugs",
        description="The drugs to predict. Leave empty for all.",
    )
    most_variable: int | None = Field(
        default=None,
        ge=1,
        le=MOST_OUTCOMES,
        title="Most variable",
        description="Predict only this many drugs or features: those with the largest SD.",
    )
    by_tissue: bool = Field(
        default=True,
        title="Each tissue too",
        description="Also compare models that are trained and tested within one tissue.",
    )
    integration: bool = Field(
        default=True,
        title="Combine the layers too",
        description="Also try the layers side by side in one model, and their models averaged.",
    )
    gene_sets: Annotated[tuple[str, ...], NamesOf("gene_set")] = Field(
        default=(),
        title="Gene sets",
        description=(
            "The given gene sets to predict from, each against random sets of its size. Leave "
            "empty for all that are given."
        ),
    )
    random_sets: int | None = Field(
        default=None,
        ge=9,
        le=100_000,
        title="Random sets",
        description=(
            "The most random sets that a gene set is tested against. Leave empty for a number "
            "that suits how many gene sets there are."
        ),
    )
    folds: int = Field(
        default=10,
        ge=3,
        le=20,
        title="Folds",
        description="The lines are split into this many parts, or fewer where lines are few.",
    )
    repeats: int = Field(
        default=3,
        ge=1,
        le=100,
        title="Repeats",
        description="How often the split is redrawn. More repeats steady the scores of few lines.",
    )

    def drugs_read(self, panel: Panel) -> list[str]:
        return [] if self.predicted_layer else super().drugs_read(panel)

    def layers_read(self, panel: Panel) -> list[str]:
        read = super().layers_read(panel)
        if self.predicted_layer:
            return chosen_names([*read, self.predicted_layer], panel.layers, "layer")
        return read

    def line_sets(self, panel: Panel, layer: str) -> dict[str, BoolArray]:
        has = [panel.response.index.isin(panel.lines_in(name)) for name in self.layers_read(panel)]
        return {"": np.logical_and.reduce(has)}
