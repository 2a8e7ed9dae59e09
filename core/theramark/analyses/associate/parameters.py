"""The choices of an `associate` run."""

from typing import Annotated, Literal

from pydantic import Field

from theramark.runs.parameters import Basic, NamesOf, Parameters


class AssociateParameters(Parameters):
    layers: Annotated[tuple[str, ...], NamesOf("layer"), Basic()] = Field(
        default=(),
        title="Layers",
        description="The measurements to test. Leave empty for all.",
    )
    drugs: Annotated[tuple[str, ...], NamesOf("drug"), Basic()] = Field(
        default=(),
        title="Drugs",
        description="The drugs to test. Leave empty for all.",
    )
    method: Literal["spearman", "pearson"] = Field(
        default="spearman",
        title="Correlation to test",
        description=(
            "Both are in the table; the p-values are of this one. Mutations always take "
            "Welch's t-test."
        ),
    )
