"""Which lines, drugs and features a run models, and how they are laid out for the sampler."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.errors import InputError
from theramark.methods.lacrosse.costs import Costs
from theramark.methods.lacrosse.design import Screen, varies
from theramark.methods.lacrosse.prior import MOST_LINES, Prior
from theramark.panel import Panel
from theramark.runs.names import chosen_drugs, chosen_names
from theramark.stored_models.model import feature_values

FEWEST_LINES = 10


@dataclass(frozen=True, eq=False)
class Selection:
    """`reasons` maps each drug that is left out to why."""

    panel: Panel
    lines: list[str]
    drugs: list[str]
    layers: list[str]
    reasons: dict[str, str]

    @classmethod
    def of(
        cls, panel: Panel, parameters: LacrosseParameters, lines: Sequence[str] | None = None
    ) -> "Selection":
        """A line needs a response and at least one of the layers. `lines` narrows them further."""
        layers = chosen_names(parameters.layers, panel.layers, "layer")
        drugs = chosen_drugs(parameters.drugs, panel)
        index = panel.response.index
        usable = np.any([index.isin(panel.lines_in(layer)) for layer in layers], axis=0)
        if lines is not None:
            usable &= index.isin(panel.only(lines).response.index)
        responses = panel.response.loc[usable, drugs].to_numpy(np.float64)
        reasons = np.where(varies(responses), "", "The response is the same in every line")
        few = f"Too few lines: {FEWEST_LINES} need both a response and a layer"
        reasons = np.where(np.isfinite(responses).sum(axis=0) < FEWEST_LINES, few, reasons)
        if reasons.astype(bool).all():
            raise InputError(
                f'No drug can be modelled. For "{drugs[0]}": {reasons[0]}. '
                "Choose more tissues, other layers or other drugs."
            )
        kept = index[usable][np.isfinite(responses[:, reasons == ""]).any(axis=1)]
        if len(kept) > MOST_LINES:
            raise InputError(
                f"Lacrosse takes up to {MOST_LINES:,} cell lines, and these are {len(kept):,}. "
                "Choose fewer tissues."
            )
        left_out = {drug: str(why) for drug, why in zip(drugs, reasons, strict=True) if why}
        return cls(panel, list(kept), [d for d in drugs if d not in left_out], layers, left_out)

    def costs(self, parameters: LacrosseParameters) -> Costs:
        layers = [self.panel.layers[name] for name in self.layers]
        return Costs.of(
            Prior(parameters.background, parameters.max_lcs),
            len(self.lines),
            len(self.drugs),
            [layer.values.shape[1] for layer in layers if layer.scale != "binary"],
            [layer.values.shape[1] for layer in layers if layer.scale == "binary"],
        )

    def features(self) -> pd.DataFrame:
        """The layer, name and genes (a tuple) of each column of the screen, in order of name."""
        layers = self.panel.layers
        rows = [
            (layer, feature, layers[layer].genes.get(feature, ()))
            for layer in self.layers
            for feature in sorted(layers[layer].values.columns)
        ]
        return pd.DataFrame(rows, columns=["layer", "feature", "genes"])

    def screen(self) -> Screen:
        """The responses are turned so that higher is more sensitive."""
        panel, features = self.panel, self.features()
        responses = panel.response.loc[self.lines, self.drugs].to_numpy(np.float64)
        targets = panel.targets
        return Screen(
            feature_values(panel, features, self.lines),
            panel.sign * responses,
            layers=features["layer"].tolist(),
            tissues=panel.tissues[self.lines].tolist(),
            genes=features["genes"].tolist(),
            targets=[[target.casefold() for target in targets[drug]] for drug in self.drugs],
        )
