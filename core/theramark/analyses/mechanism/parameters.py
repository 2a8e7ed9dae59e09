"""The choices of a `mechanism` run."""

from theramark.panel import Panel
from theramark.runs.parameters import Drugs, Parameters


class MechanismParameters(Parameters):
    drugs: Drugs = ()

    def layers_read(self, panel: Panel) -> list[str]:
        return sorted(name for name, layer in panel.layers.items() if layer.is_screen)
