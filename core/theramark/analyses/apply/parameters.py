"""The choices of an `apply` run."""

from typing import Annotated

from pydantic import Field

from theramark.runs.parameters import Basic, Drugs, Parameters
from theramark.stored_models.aligning import SCALING_HELP, Scaling


class ApplyParameters(Parameters):
    drugs: Drugs = ()
    pairs: Annotated[int, Basic()] = Field(
        default=6,
        ge=1,
        le=192,
        title="Pairs on the next plate",
        description="Each pair is a line predicted sensitive and one predicted resistant, "
        "of the same tissue.",
    )
    scaling: Scaling = Field(default="auto", title="Scaling of features", description=SCALING_HELP)
