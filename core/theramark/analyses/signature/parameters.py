"""The choices of a `signature` run."""

from typing import Annotated

from pydantic import Field

from theramark.evaluation.parameters import CrossValidated
from theramark.runs.parameters import Basic, Drugs, Layers, Modelling


class SignatureParameters(CrossValidated, Modelling):
    drugs: Drugs = ()
    layers: Layers = ()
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
