"""The choices of a `lacrosse` run."""

from pydantic import Field

from theramark.evaluation.parameters import CrossValidated
from theramark.runs.lacrosse_settings import LacrosseSettings
from theramark.runs.parameters import Drugs, Layers


class LacrosseParameters(LacrosseSettings, CrossValidated):
    layers: Layers = Field(
        default=(), description="The measurements to use together. Leave empty for all."
    )
    drugs: Drugs = ()
