"""The choices of a `lacrosse` run."""

from typing import Annotated

from pydantic import Field

from theramark.evaluation.parameters import CrossValidated
from theramark.runs.lacrosse_settings import LacrosseSettings
from theramark.runs.parameters import Basic, NamesOf


class LacrosseParameters(LacrosseSettings, CrossValidated):
    layers: Annotated[tuple[str, ...], NamesOf("layer"), Basic()] = Field(
        default=(),
        title="Layers",
        description="The measurements to find markers in, all together. Leave empty for all.",
    )
    drugs: Annotated[tuple[str, ...], NamesOf("drug"), Basic()] = Field(
        default=(),
        title="Drugs",
        description="The drugs to model together. Leave empty for all.",
    )
