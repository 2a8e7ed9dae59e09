"""The choices of a `signature` run."""

from typing import Annotated

from pydantic import Field

from theramark.evaluation.parameters import CrossValidated
from theramark.runs.parameters import Basic, Modelling, NamesOf


class SignatureParameters(CrossValidated, Modelling):
    drugs: Annotated[tuple[str, ...], NamesOf("drug"), Basic()] = Field(
        default=(),
        title="Drugs",
        description="The drugs that each need a signature. Leave empty for all.",
    )
    layers: Annotated[tuple[str, ...], NamesOf("layer"), Basic()] = Field(
        default=(),
        title="Layers",
        description="The measurements to take markers from, each on its own. Leave empty for all.",
    )
    most_markers: Annotated[int, Basic()] = Field(
        default=50,
        ge=1,
        le=50,
        title="Most markers",
        description="The longest signature to try, such as the most that your assay can measure.",
    )
    near_best: float = Field(
        default=0.9,
        ge=0.5,
        le=1,
        title="Share of the best accuracy",
        description="The signature is the shortest that keeps this share of the best held-out R².",
    )
