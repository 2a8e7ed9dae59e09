"""The choices of a `predict` run."""

from typing import Annotated

from pydantic import Field

from theramark.arrays import BoolArray
from theramark.evaluation.parameters import ShuffleTested
from theramark.methods.models.catalogue import AnyModelChoice
from theramark.panel import Panel
from theramark.runs.parameters import Basic, ModelChoice, Modelling, NamesOf


class PredictParameters(ShuffleTested, Modelling):
    layers: Annotated[tuple[str, ...], NamesOf("layer"), Basic()] = Field(
        default=(),
        title="Layers",
        description="The measurements to predict from, each on its own. Leave empty for all.",
    )
    by_tissue: Annotated[bool, Basic()] = Field(
        default=False,
        title="Each tissue in turn",
        description="Model each tissue on its own. Tissues with too few cell lines are left out.",
    )
    drugs: Annotated[tuple[str, ...], NamesOf("drug"), Basic()] = Field(
        default=(),
        title="Drugs",
        description="The drugs to predict. Leave empty for all.",
    )
    most_variable: Annotated[int | None, Basic()] = Field(
        default=None,
        ge=1,
        le=100_000,
        title="Most variable drugs",
        description="Keep only this many drugs: those whose response differs most between lines.",
    )
    model: Annotated[AnyModelChoice, Basic(), ModelChoice()] = Field(
        default="recommended",
        title="Model",
        description="The recommended model is a regression tree for mutations, and else PLS.",
    )

    def layers_read(self, panel: Panel) -> list[str]:
        return [] if self.model == "tissue" else super().layers_read(panel)

    def line_sets(self, panel: Panel, layer: str) -> dict[str, BoolArray]:
        pooled = super().line_sets(panel, layer)
        if not self.by_tissue:
            return pooled
        tissues = panel.tissues.to_numpy(object)
        return {tissue: pooled[""] & (tissues == tissue) for tissue in sorted(set(tissues))}
