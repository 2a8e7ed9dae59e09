"""The choices of a `tissues` run."""

from typing import Annotated

from pydantic import Field

from theramark.evaluation.parameters import ShuffleTested
from theramark.methods.models.catalogue import DrugModelChoice
from theramark.panel import Panel
from theramark.runs.names import chosen_lines
from theramark.runs.parameters import (
    MODEL_FIELD,
    Basic,
    Drugs,
    Layers,
    ModelChoice,
    Modelling,
    NamesOf,
)


class TissuesParameters(ShuffleTested, Modelling):
    layers: Layers = ()
    drugs: Drugs = ()
    tissues: Annotated[tuple[str, ...], NamesOf("tissue"), Basic()] = Field(
        default=(),
        title="Tissues to predict",
        description="Leave empty for all with enough lines. All others are still trained on.",
    )
    train_on: Annotated[tuple[str, ...], NamesOf("tissue"), Basic()] = Field(
        default=(),
        title="Also train on",
        description="Adds a model trained on this tissue alone, or on these tissues together.",
    )
    model: Annotated[DrugModelChoice, ModelChoice(), MODEL_FIELD] = "recommended"
    min_lines: int = Field(
        default=20,
        ge=10,
        le=10_000,
        title="Fewest lines",
        description="Unless you name the tissues, those with fewer lines in a layer are left out.",
    )
    draws: int = Field(
        default=32,
        ge=1,
        le=4096,
        title="Draws",
        description="How often as many lines as the tissue has are drawn from the other tissues.",
    )

    def restrict(self, panel: Panel) -> Panel:
        """The tissues that are not predicted stay, to be trained on."""
        return panel.only(chosen_lines(self.cell_lines, panel)) if self.cell_lines else panel
