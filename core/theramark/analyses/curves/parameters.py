"""The settings of a curves run."""

from typing import Annotated

from pydantic import Field

from theramark.panel import Panel
from theramark.runs.parameters import Basic, NamesOf, Parameters


class CurvesParameters(Parameters):
    drugs: Annotated[tuple[str, ...], NamesOf("drug"), Basic()] = Field(
        default=(), title="Drugs", description="The drugs to fit. Leave empty for all."
    )

    def drugs_read(self, panel: Panel) -> list[str]:
        """Curves come from the wells, and not from the response."""
        return []
