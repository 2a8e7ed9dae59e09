"""The choices of a `predict` run."""

from typing import Annotated

from pydantic import Field

from theramark.arrays import BoolArray
from theramark.methods.models.catalogue import AnyModelChoice
from theramark.panel import Panel
from theramark.runs.parameters import Basic, ModelChoice, Modelling, NamesOf


class PredictParameters(Modelling):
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
    folds: int | None = Field(
        default=None,
        ge=3,
        le=20,
        title="Folds",
        description=(
            "The lines are split into this many parts, each predicted from the others. "
            "Leave empty for 10, or 5 with a slow model."
        ),
    )
    repeats: int | None = Field(
        default=None,
        ge=1,
        le=100,
        title="Repeats",
        description=(
            "How often the split is redrawn. More repeats steady the score but take time. "
            "Leave empty for 10, or fewer with a slow model."
        ),
    )
    permutations: int | None = Field(
        default=None,
        ge=1,
        le=1_000_000,
        title="Shuffles",
        description=(
            "The most times that a drug's responses are shuffled to see what chance alone scores. "
            "Leave empty to give more shuffles to the drugs whose verdict needs them."
        ),
    )
    early_stop: bool = Field(
        default=True,
        title="Stop early",
        description="Stop shuffling a drug once it is clearly no better than chance.",
    )

    def layers_read(self, panel: Panel) -> list[str]:
        return [] if self.model == "tissue" else super().layers_read(panel)

    def line_sets(self, panel: Panel, layer: str) -> dict[str, BoolArray]:
        pooled = super().line_sets(panel, layer)
        if not self.by_tissue:
            return pooled
        tissues = panel.tissues.to_numpy(object)
        return {tissue: pooled[""] & (tissues == tissue) for tissue in sorted(set(tissues))}
