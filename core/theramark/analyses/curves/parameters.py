"""The settings of a curves run."""

from theramark.panel import Panel
from theramark.runs.parameters import Drugs, Parameters


class CurvesParameters(Parameters):
    drugs: Drugs = ()

    def drugs_read(self, panel: Panel) -> list[str]:
        """Curves come from the wells, and not from the response."""
        return []
