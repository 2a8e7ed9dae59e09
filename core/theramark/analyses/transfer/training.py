"""What each of a run's models is trained on, and the training itself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from theramark.analyses.transfer.parameters import TransferParameters
from theramark.errors import InputError
from theramark.evaluation.cohort import Cohort, Require, has_layers, select
from theramark.evaluation.costs import fit_seconds
from theramark.evaluation.prediction import fit_final, is_joint, parts_of
from theramark.evaluation.splits import final_fold
from theramark.evaluation.tasks import Meter
from theramark.methods.models.base import Seconds
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.methods.models.fitted import Fitted
from theramark.panel import Layer, Panel
from theramark.readers.names.features import genes_by_name
from theramark.runs.analysis import seeded_rng
from theramark.runs.names import chosen_names
from theramark.runs.parameters import MIXED
from theramark.stored_models.aligning import Aligned, align, partner_layer
from theramark.stored_models.fits import Fits
from theramark.stored_models.kinship import Kinship
from theramark.stored_models.model import StoredModel
from theramark.stored_models.pathways import why_unscored
from theramark.wording import listed, quoted


def layer_label(layers: Iterable[str]) -> str:
    """Names the model of these layers."""
    return " + ".join(layers) or "tissue"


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
        if pathways := panel.layers[lacking].pathways:
            raise InputError(why_unscored(lacking, pathways, target))
        features = listed(panel.layers[lacking].values.columns[:3])
        raise InputError(
            f"The layer {quoted(lacking)} has features such as {features}, and no layer of that "
            "name or kind has any of them for the target's lines. Add one to the target, or name "
            f"it {quoted(lacking)}."
        )
    return [shared] if parameters.together else [[name] for name in shared]


def _with_layers(
    lines: "pd.Index[str]", panel: Panel, layers: Sequence[str], require: Require
) -> "pd.Index[str]":
    return lines[lines.isin(panel.response.index[has_layers(panel, layers, require)])]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The `cohort`'s panel has, of the model's layers, only the features that it may use.

    `screened` are the lines that count as seen: those that could train it, for any drug.
    """

    model: str
    cohort: Cohort
    screened: "pd.Index[str]"

    @classmethod
    def of(
        cls,
        panel: Panel,
        target: Panel,
        parameters: TransferParameters,
        drugs: Sequence[str],
        names: Sequence[str],
        kinship: Kinship,
    ) -> "TrainingSet":
        response = parameters.trainable(panel).response
        lines, tested = response.dropna(how="all").index, target.response.dropna(how="all").index
        layers = {name: panel.layers[name] for name in names}
        model, partners = model_name(parameters.model, layers.values()), []
        for name, layer in layers.items():
            partner = shared_features(name, layer, target)
            assert partner, "`layer_groups` chose the layers"
            partners.append(partner[0])
            if parameters.refit:
                layers[name] = replace(layer, values=layer.values[sorted(partner[1])])
        require: Require = "any" if model == MIXED else "all"
        lines = _with_layers(lines, panel, names, require)
        if parameters.leave_out:
            tested = _with_layers(tested, target, partners, require)
            lines = kinship.without_target(lines, tested, seeded_rng(parameters.seed, "leave out"))
        cohort = select(replace(panel, layers=layers), drugs, names, require)
        return cls(model, cohort.among(panel.response.index.isin(lines)), lines)

    def seconds(self) -> Seconds:
        """Of the final fit. Raises `InputError` if the model cannot take these data."""
        model = MODELS[self.model]
        shape = self.cohort.shape(joint=is_joint(model))
        if obstacle := model.obstacle(shape):
            raise InputError(f"With {quoted(layer_label(self.cohort.layers))}: {obstacle}")
        return fit_seconds(model, shape, reused=True)

    def fit(
        self, drugs: Sequence[str], target: Panel, parameters: TransferParameters, meter: Meter
    ) -> Aligned:
        """The drugs' models, with the target aligned to them."""
        model, cohort, seed = MODELS[self.model], self.cohort, parameters.seed
        fitted: dict[str, Fitted] = {}
        for part in parts_of(model, cohort if is_joint(model) else cohort.of_drugs(drugs)):
            meter()
            fitted.update(zip(part.drugs, fit_final(model, part, seed, meter), strict=True))
        # The target's scale is judged on the whole layer, and not on the few features that a sparse
        # model of these drugs keeps.
        inputs = cohort.joint_inputs if is_joint(model) else cohort.inputs
        kept = [block.kept for block in inputs.standardise(final_fold(cohort, seed))]
        used = np.unique(np.concatenate([*kept, *(each.kept for each in fitted.values())]))
        chosen, lines = {drug: fitted[drug] for drug in drugs}, list(cohort.line_names)
        names = inputs.names, inputs.tissue_names
        fits = Fits(self.model, cohort.layers, *names, chosen, lines, also_kept=used)
        aligned = align(StoredModel.of(cohort.panel, fits), target, parameters.scaling)
        # These models are not kept, so they need not hide their smallest tissues.
        own = {d: replace(fitted[d], kept=np.searchsorted(used, fitted[d].kept)) for d in drugs}
        return replace(aligned, model=replace(aligned.model, drugs=own))
