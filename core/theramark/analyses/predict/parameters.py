"""The choices of a `predict` run."""

from typing import Annotated

from pydantic import Field

from theramark.arrays import BoolArray
from theramark.evaluation.parameters import ShuffleTested
from theramark.methods.models.catalogue import AnyModelChoice
from theramark.panel import Panel
from theramark.runs.parameters import (
    MODEL_FIELD,
    Basic,
    Drugs,
    Layers,
    ModelChoice,
    Modelling,
)


class PredictParameters(ShuffleTested, Modelling):
    layers: Layers = ()
    by_tissue: Annotated[bool, Basic()] = Field(
        default=False,
        title="Each tissue in turn",
        description="Model each tissue on its own. Tissues with too few cell lines are left out.",
    )
    drugs: Drugs = ()
    most_variable: Annotated[int | None, Basic()] = Field(
        default=None,
        ge=1,
        le=100_000,
        title="Most variable drugs",
        description="Keep only this many drugs: those whose response differs most between lines.",
    )
    model: Annotated[AnyModelChoice, Basic(), ModelChoice(), MODEL_FIELD] = "recommended"

    def layers_read(self, panel: Panel) -> list[str]:
        return [] if self.model == "tissue" else super().layers_read(panel)

    def line_sets(self, panel: Panel, layer: str) -> dict[str, BoolArray]:
        pooled = super().line_sets(panel, layer)
        if not self.by_tissue:
            return pooled
        tissues = panel.tissues.to_numpy(object)
        return {tissue: pooled[""] & (tissues == tissue) for tissue in sorted(set(tissues))}
