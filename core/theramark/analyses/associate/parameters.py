"""The choices of an `associate` run."""

from typing import Literal

from pydantic import Field

from theramark.runs.parameters import Drugs, Layers, Parameters


class AssociateParameters(Parameters):
    layers: Layers = ()
    drugs: Drugs = ()
    method: Literal["spearman", "pearson"] = Field(
        default="spearman",
        title="Correlation to test",
        description=(
            "Both are in the table; the p-values are of this one. Mutations always take "
            "Welch's t-test."
        ),
    )
