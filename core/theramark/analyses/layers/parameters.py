"""The choices of a `layers` run."""

from collections.abc import Iterable
from typing import Annotated

import pandas as pd
from pydantic import Field

from theramark.analyses.layers.tables import is_layer
from theramark.arrays import BoolArray
from theramark.errors import InputError
from theramark.evaluation.parameters import CrossValidated
from theramark.methods.models.catalogue import DrugModelChoice
from theramark.panel import Panel
from theramark.runs.names import chosen_names
from theramark.runs.parameters import (
    MODEL_FIELD,
    Basic,
    Drugs,
    InName,
    Layers,
    ModelChoice,
    Modelling,
    NamesOf,
)
from theramark.wording import quoted

MOST_OUTCOMES = 5000


class LayersParameters(CrossValidated, Modelling):
    layers: Layers = Field(
        default=(), description="Only lines that have them all count. Leave empty for all."
    )
    predicted_layer: Annotated[str | None, NamesOf("layer"), InName()] = Field(
        default=None,
        title="Layer to predict",
        description="Predict this layer's features from the others. Leave empty for drug response.",
    )
    model: Annotated[DrugModelChoice, ModelChoice(), Basic(), MODEL_FIELD] = "recommended"
    drugs: Drugs = ()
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

    @property
    def noun(self) -> str:
        """What is predicted."""
        return "feature" if self.predicted_layer else "drug"

    @property
    def includes_tissue(self) -> bool:
        """Whether each layer's model knows tissue too, so that only its gain is the layer's own."""
        return self.model == "mixed"

    def predicted(self, layers: Iterable[str]) -> str | None:
        """The layer to predict, as `layers` spell it."""
        return self.predicted_layer and chosen_names([self.predicted_layer], layers, "layer")[0]

    def compared(self, panel: Panel) -> list[str]:
        predicted = self.predicted(panel.layers)
        names = [name for name in super().layers_read(panel) if name != predicted]
        if not names:
            raise InputError("A layer cannot predict itself. Choose another layer to predict from.")
        if taken := [name for name in names if not is_layer(name)]:
            raise InputError(f"This analysis needs the name {quoted(taken[0])}. Rename that layer.")
        if predicted and self.drugs:
            raise InputError("Choose drugs or a layer to predict, not both.")
        return names

    def most_random_sets(self, tests: int) -> int:
        """Unless it is set, twice as many as one gene set needs to pass 5% FDR alone, in bounds."""
        return self.random_sets or min(max(40 * tests, 200), 4000) - 1

    def layers_of_lines(self, panel: Panel) -> pd.DataFrame:
        """Whether each of the panel's lines has each layer that is read."""
        has = {name: panel.has_layer(name) for name in self.layers_read(panel)}
        return pd.DataFrame(has, panel.response.index)

    def drugs_read(self, panel: Panel) -> list[str]:
        return [] if self.predicted_layer else super().drugs_read(panel)

    def layers_read(self, panel: Panel) -> list[str]:
        read = super().layers_read(panel)
        if self.predicted_layer:
            return chosen_names([*read, self.predicted_layer], panel.layers, "layer")
        return read

    def line_sets(self, panel: Panel, layer: str) -> dict[str, BoolArray]:
        return {"": self.layers_of_lines(panel).all(axis="columns").to_numpy()}
