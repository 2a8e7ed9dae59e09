"""What each of a run's models is trained on, and the training itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.analyses.predict.selection import FEWEST_PATIENTS
from theramark.analyses.tissues.selection import can_model, responses_of
from theramark.analyses.transfer.parameters import TransferParameters
from theramark.errors import InputError
from theramark.methods.folds import hold_out
from theramark.methods.models.base import Shape
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.methods.models.inputs import Inputs
from theramark.panel import Layer, Panel
from theramark.readers.names.features import genes_by_name
from theramark.runs.analysis import Progress, seeded_rng
from theramark.runs.names import chosen_names
from theramark.stored_models.aligning import Aligned, align, partner_layer
from theramark.stored_models.fits import Fits
from theramark.stored_models.kinship import Kinship
from theramark.stored_models.model import StoredModel
from theramark.wording import listed, quoted

TOO_FEW = (
    f"Training needs a response that varies among {FEWEST_PATIENTS} lines of different patients"
)


def shared_features(name: str, layer: Layer, target: Panel) -> tuple[str, list[str]] | None:
    """The target's layer that measures the same, and the features of `layer` that it has."""
    if partner := partner_layer(name, layer, genes_by_name(layer), target):
        values = target.layers[partner[0]].values
        measured = values.notna()[values.index.isin(target.response.index)].any().to_dict()
        if shared := [ours for ours, theirs in partner[1].items() if measured[theirs]]:
            return partner[0], shared
    return None


def layer_groups(panel: Panel, target: Panel, parameters: TransferParameters) -> list[list[str]]:
    """The layers of each model."""
    if parameters.model == "tissue":
        return [[]]
    chosen = chosen_names(parameters.layers, panel.layers, "layer")
    shared = [name for name in chosen if shared_features(name, panel.layers[name], target)]
    if not shared or (parameters.layers and shared != chosen):
        lacking = next(name for name in chosen if name not in shared)
        features = listed(panel.layers[lacking].values.columns[:3])
        raise InputError(
            f"The layer {quoted(lacking)} has features such as {features}, and no layer of that "
            "name or kind has any of them for the target's lines. Add one to the target, or name "
            f"it {quoted(lacking)}."
        )
    return [shared] if parameters.together else [[name] for name in shared]


@dataclass(frozen=True, eq=False)
class Training:
    """`panel` has only the model's layers, and of their features only those that it may use."""

    model: str
    panel: Panel
    lines: "pd.Index[str]"

    @classmethod
    def of(
        cls,
        panel: Panel,
        target: Panel,
        parameters: TransferParameters,
        names: Sequence[str],
        kinship: Kinship,
    ) -> "Training":
        response = parameters.trainable(panel).response
        lines, tested = response.dropna(how="all").index, target.response.dropna(how="all").index
        layers = {name: panel.layers[name] for name in names}
        for name, layer in layers.items():
            lines = lines[lines.isin(panel.lines_in(name))]
            partner = shared_features(name, layer, target)
            assert partner, "`layer_groups` chose the layers"
            tested = tested[tested.isin(target.lines_in(partner[0]))]
            if parameters.refit:
                layers[name] = replace(layer, values=layer.values[sorted(partner[1])])
        if parameters.leave_out:
            lines = kinship.without_target(lines, tested, seeded_rng(parameters.seed, "leave out"))
        model = model_name(parameters.model, layers.values())
        return cls(model, replace(panel, layers=layers), lines)

    def able(self, drugs: Sequence[str]) -> list[str]:
        """The drugs that have enough responses to be trained on."""
        members = self.panel.response.index.isin(self.lines)
        responses = responses_of(self.panel, list(drugs))
        enough = can_model(responses, members, np.asarray(self.panel.patients, np.int64))
        return [drug for drug, passes in zip(drugs, enough, strict=True) if passes]

    def inputs(self, drugs: Sequence[str]) -> Inputs:
        return Inputs.of(self.panel, list(self.panel.layers), self.lines, drugs)

    def shape(self, drugs: Sequence[str]) -> Shape:
        return Shape.of(self.inputs(drugs), len(self.lines), len(drugs))

    def fit(
        self,
        drugs: Sequence[str],
        target: Panel,
        parameters: TransferParameters,
        progress: Progress,
    ) -> Aligned:
        """The drugs' models, with the target aligned to them."""
        inputs = self.inputs(drugs)
        fold = hold_out(
            inputs.patients, np.empty(0, np.int64), seeded_rng(parameters.seed, "final")
        )
        responses = responses_of(self.panel.only(list(self.lines)), list(drugs))
        models = MODELS[self.model].fit(inputs, fold, responses, progress)
        # The target's scale is judged on the whole layer, and not on the few features that a sparse
        # model of these drugs keeps. So a model of every feature stands in while it is aligned.
        kept = [block.kept for block in inputs.standardise(fold)]
        used = np.unique(np.concatenate([*kept, *(model.kept for model in models)]))
        zeros = np.zeros(used.size)
        stand_in = replace(
            models[0], kept=used, centre=zeros, scale=zeros + 1, weights=zeros, trees=None
        )
        whole = dict.fromkeys(drugs, stand_in)
        layers, lines = list(inputs.layers), list(self.lines)
        fits = Fits(self.model, layers, inputs.names, inputs.tissue_names, whole, lines)
        aligned = align(StoredModel.of(self.panel, fits), target, parameters.scaling)
        fitted = {
            drug: replace(model.times(self.panel.sign), kept=np.searchsorted(used, model.kept))
            for drug, model in zip(drugs, models, strict=True)
        }
        return replace(aligned, model=replace(aligned.model, drugs=fitted))
