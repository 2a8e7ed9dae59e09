"""The choices that every kind which holds lines out, or shuffles them, offers alike."""

from typing import Annotated

from pydantic import Field

from theramark.evaluation.splits import (
    MOST_FOLDS,
    USUAL_FOLDS,
    FoldScheme,
    GivenFolds,
    PatientFolds,
)
from theramark.panel import Panel
from theramark.runs.parameters import NamesOf, Parameters


class CrossValidated(Parameters):
    folds: int | None = Field(
        default=None,
        ge=3,
        le=MOST_FOLDS,
        title="Folds",
        description=(
            "The lines are split into this many parts, each predicted from the others. Leave empty "
            "for 10, or 5 where fits are slow. A fold column takes its place."
        ),
    )
    repeats: int | None = Field(
        default=None,
        ge=1,
        le=100,
        title="Repeats",
        description=(
            "How often the folds are drawn. More repeats steady the scores but take time. Leave "
            "empty for a number that suits the analysis."
        ),
    )
    fold_column: Annotated[str | None, NamesOf("column")] = Field(
        default=None,
        title="Fold column",
        description=(
            "A column of the cell-line table that gives each line's fold. Without one, folds are "
            "drawn at random, and the lines of one patient stay together."
        ),
    )

    def fold_scheme(self, panel: Panel, *, repeats: int, folds: int = USUAL_FOLDS) -> FoldScheme:
        """`repeats` and `folds` are the kind's own, for what the user has left empty."""
        if self.fold_column:
            return GivenFolds.by_column(panel, self.fold_column, self.repeats or 1, self.seed)
        return PatientFolds(self.folds or folds, self.repeats or repeats, self.seed)


class ShuffleTested(CrossValidated):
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
