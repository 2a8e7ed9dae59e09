"""The choices of a `predict` run."""

from typing import Annotated

from pydantic import Field

from theramark.arrays import BoolArray
from theramark.evaluation.parameters import ShuffleTested
from theramark.panel import Panel
from theramark.runs.parameters import (
    MIXED,
    AnyModel,
    Drugs,
    InName,
    Layers,
    Modelling,
    NamesOf,
)


class PredictParameters(ShuffleTested, Modelling):
    layers: Layers = Field(
        default=(),
        description=(
            "The measurements to use. The mixed model takes each alone and all together, and "
            "other models each alone. Leave empty for all."
        ),
    )
    by_tissue: Annotated[bool, InName()] = Field(
        default=False,
        title="Each tissue in turn",
        description="Model each tissue on its own. Tissues with too few cell lines are left out.",
    )
    drugs: Drugs = ()
    most_variable: Annotated[int | None, InName()] = Field(
        default=None,
        ge=1,
        le=100_000,
        title="Most variable drugs",
        description="Keep only this many drugs: those whose response differs most between lines.",
    )
    model: AnyModel = Field(
        default=MIXED,
        title="Model",
        description=(
            'The recommended model is "mixed". "paper" is the analysis of Rydenfelt et al. (2019): '
            "PLS, or a tree for mutations, tested by shuffling."
        ),
    )
    covariates: Annotated[tuple[str, ...], NamesOf("covariate"), InName()] = Field(
        default=(),
        title="Covariates",
        description=(
            "What the mixed model adjusts for besides tissue: columns of the cell-line table, such "
            'as growth rate, medium or batch, or "general sensitivity".'
        ),
    )

    def unused(self) -> set[str]:
        return {"permutations", "early_stop"} if self.model == MIXED else {"covariates"}

    def layers_read(self, panel: Panel) -> list[str]:
        return [] if self.model == "tissue" else super().layers_read(panel)

    def line_sets(self, panel: Panel, layer: str) -> dict[str, BoolArray]:
        pooled = super().line_sets(panel, layer)
        if not self.by_tissue:
            return pooled
        tissues = panel.tissues.to_numpy(object)
        return {tissue: pooled[""] & (tissues == tissue) for tissue in sorted(set(tissues))}
