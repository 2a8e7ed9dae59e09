"""Expected seconds on one core, fitted to timings on a 2.4 GHz AMD EPYC with AVX2."""

from dataclasses import dataclass

from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.selection import Selection


@dataclass(frozen=True)
class Costs:
    """`set_up` is paid by every stretch of a chain."""

    set_up: float
    sweep: float

    @classmethod
    def of(cls, selection: Selection, parameters: LacrosseParameters) -> "Costs":
        lines, drugs = len(selection.lines), len(selection.drugs)
        layers = [selection.panel.layers[name] for name in selection.layers]
        features = sum(layer.values.shape[1] for layer in layers)
        dense = [layer.values.shape[1] for layer in layers if layer.scale != "binary"]
        dense = dense if parameters.background else []
        axes = sum(min(lines, size) for size in dense)
        # The number of LCs is not known yet. More drugs and more lines reveal more of them.
        lcs = min(parameters.max_lcs, 3 + (drugs * lines) ** 0.5 / 5)
        per_lc = 3e-5 * len(layers) + lines * (1e-7 + 2e-10 * axes + 5e-10 * drugs)
        return cls(
            set_up=0.05
            + features * (5e-6 + lines * (2e-8 + 1e-10 * drugs))
            + sum(lines**2 * (1e-10 * size + 3e-10 * lines) for size in dense),
            sweep=5e-4 + lcs * (per_lc + features * (8e-9 + 4e-11 * drugs)),
        )
