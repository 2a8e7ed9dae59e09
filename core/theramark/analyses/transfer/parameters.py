"""The choices of a `transfer` run."""

from typing import Annotated

from pydantic import Field

from theramark.panel import Panel
from theramark.runs.parameters import (
    MIXED,
    AnyModel,
    Basic,
    InName,
    Layers,
    Modelling,
    NamesOf,
)
from theramark.stored_models.aligning import SCALING_HELP, Scaling


class TransferParameters(Modelling):
    layers: Layers = Field(default=(), description="Leave empty for all that the target shares.")
    model: AnyModel = Field(
        default=MIXED,
        title="Model",
        description='The recommended model is "mixed". "paper" is PLS, or a tree for mutations, as '
        "in Rydenfelt et al. (2019).",
    )
    leave_out: Annotated[bool, Basic()] = Field(
        default=False,
        title="Leave out the target's lines",
        description="Train without the lines that the target also has, so that they count as "
        "unseen. At least half of the training lines are kept.",
    )
    refit: Annotated[bool, InName()] = Field(
        default=False,
        title="Shared features only",
        description="Train on just the features that the target also has.",
    )
    drugs: Annotated[tuple[str, ...], NamesOf("drug"), Basic()] = Field(
        default=(),
        title="Drugs",
        description="The drugs to train on, by their names in training. Leave empty for all.",
    )
    drug_matches: tuple[str, ...] = Field(
        default=(),
        title="Drug matches",
        description='Each is "TRAINING=TARGET", such as "our compound=AZD6244". Other spellings '
        'and known code names of a drug need none, and "TRAINING=" undoes such a match.',
    )
    together: bool = Field(
        default=False,
        title="Layers together",
        description="Train one model on all the layers, and not one on each.",
    )
    tissues: Annotated[tuple[str, ...], NamesOf("tissue")] = Field(
        default=(),
        title="Tissues",
        description="Train only on the cell lines of these tissues. Leave empty for all.",
    )
    scaling: Scaling = Field(default="auto", title="Scaling of features", description=SCALING_HELP)
    permutations: int = Field(
        default=19_999,
        ge=1,
        le=1_000_000,
        title="Shuffles",
        description="The most times that the target's responses to a drug are shuffled.",
    )

    def restrict(self, panel: Panel) -> Panel:
        """Lines that are not trained on stay, as they may tie a target's line to a patient."""
        return panel

    def trainable(self, panel: Panel) -> Panel:
        """The panel of the chosen tissues and cell lines."""
        return super().restrict(panel)

    def layers_read(self, panel: Panel) -> list[str]:
        """A stored model's layers may be named without its panel."""
        return super().layers_read(panel) if panel.layers else []
