"""The two screens of a run, and what each model shares with the target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from theramark.analyses.transfer.drugs import settle_matches
from theramark.analyses.transfer.novelty import Novelty
from theramark.analyses.transfer.parameters import TransferParameters
from theramark.analyses.transfer.training import (
    TrainingSet,
    layer_groups,
    layer_label,
    shared_features,
)
from theramark.errors import InputError
from theramark.evaluation.cohort import FEWEST_PATIENTS
from theramark.evaluation.prediction import is_joint
from theramark.evaluation.shuffles import most_are_known
from theramark.measure import Measure
from theramark.methods.models.catalogue import MODELS
from theramark.panel import Panel
from theramark.runs.analysis import Scope
from theramark.runs.inputs import Attachments
from theramark.runs.names import chosen_drugs, chosen_names
from theramark.runs.parameters import MIXED, PAPER
from theramark.stored_models.aligning import align
from theramark.stored_models.alignment_text import features_found
from theramark.stored_models.model import StoredModel
from theramark.stored_models.pathways import scored_for_model, scored_like
from theramark.wording import counted

_FEATURES = ["layer", "target_layer", "shared", "features"]


@dataclass(frozen=True, eq=False)
class Coverage:
    """What one model shares with the target. The form and the run's counts both come from here.

    `seen` is by the target's lines that have a layer of the model and a response to one of its
    `drugs`. `features` has a row for each layer. `unsure` says why no line is known to be unseen.
    """

    drugs: list[str]
    training_lines: int
    features: pd.DataFrame
    seen: "pd.Series[bool]"
    unsure: str

    @property
    def label(self) -> str:
        return layer_label(self.features["layer"])

    def scope(self) -> Scope:
        seen, total = int(self.seen.sum()), len(self.seen)
        lines = self.unsure or (
            f"Trained on {counted(self.training_lines, 'line')}. Of the target’s {total:,}, "
            f"{seen:,} count as seen and {total - seen:,} as new to the model."
        )
        notes = [lines, *self._feature_notes()]
        return Scope(total, self.drugs, self.label, notes, "target line", "drug pair")

    def _feature_notes(self) -> Iterator[str]:
        for name, partner, shared, features in self.features.itertuples(index=False):
            if partner:
                yield features_found(name, partner, shared, features)
            else:
                yield f"{name}: no layer of that name or kind has its features."


class ScreenPair:
    """A stored model is used as it is, unless the choices call for training its like again."""

    def __init__(self, panel: Panel, parameters: TransferParameters, attached: Attachments) -> None:
        if attached.target is None:
            raise InputError("There is no screen to test on. Give a target, with its responses.")
        self.panel, self.parameters, self.stored = panel, parameters, attached.stored_model
        self.trainable = True
        if self.stored is None:
            self.drugs = chosen_drugs(parameters.drugs, panel)
        else:
            self.drugs = chosen_drugs(parameters.drugs, self.stored.screen(), owner="model")
            self.stored = self.stored.only(self.drugs)
            self._adopt(self.stored)
        _require_one_kind(
            self.stored.about.measure if self.stored else panel.measure, attached.target.measure
        )
        layers = self.stored.about.layers if self.stored else parameters.layers_read(panel)
        if self.stored and not self.trains:
            target = scored_for_model(self.stored, attached.target)
        else:
            target = scored_like({name: panel.layers[name] for name in layers}, attached.target)
        self.novelty = Novelty.of(self.panel, target, list(layers), self.stored)
        self.kinship = self.novelty.kinship
        tissues = self.kinship.tissues(self.panel, target)
        self.target = replace(target, samples=target.samples.assign(tissue=tissues))
        self.matches = settle_matches(self.panel, self.drugs, self.target, parameters.drug_matches)
        used = self.matches[self.matches["used"]]
        self.pairs = dict(zip(used["drug"], used["target_drug"], strict=True))

    @property
    def trains(self) -> bool:
        return self.stored is None or self.parameters.refit or self.parameters.leave_out

    @cached_property
    def knows_tissues(self) -> bool:
        """Of most of the lines that each verdict rests on."""
        for coverage in self.coverages:
            unseen = coverage.seen.index[~coverage.seen]
            judged = unseen if len(unseen) >= FEWEST_PATIENTS else coverage.seen.index
            if not most_are_known(self.target.tissues[judged]):
                return False
        return most_are_known(self.target.tissues)

    @property
    def drugs_learned(self) -> list[str]:
        """A joint model also learns from the drugs that the target lacks."""
        model = MODELS.get(self.parameters.model)
        return self.drugs if self.trains and model and is_joint(model) else list(self.pairs)

    @property
    def drugs_named(self) -> list[str]:
        """Those that a result or a bundle may name. With none chosen, only those that it used."""
        if self.stored or self.parameters.drugs:
            return self.drugs
        return sorted({*self.drugs_learned, *self.matches["drug"]})

    def _adopt(self, stored: StoredModel) -> None:
        asked, layers, response = self.parameters, stored.about.layers, self.panel.response
        other_layers = len(chosen_names(asked.layers, layers, "layer", "model")) < len(layers)
        # Either default goes with any model that was stored in its time.
        defaults = (MIXED,) if stored.about.model == MIXED else (MIXED, PAPER)
        other_model = asked.model not in (*defaults, stored.about.model)
        if asked.tissues or asked.cell_lines or other_layers or other_model:
            raise InputError(
                "A stored model comes with its own kind, layers and training lines. Leave those "
                "choices empty, or train a new model in its place."
            )
        lines = stored.trained.index[stored.trained.any(axis="columns")]
        if not (lines.isin(response.index).all() and set(stored.drugs) <= set(response.columns)):
            self.panel = stored.screen()
        measured = bool(self.panel.response.notna().any(axis=None))
        in_catalogue = stored.about.model in MODELS
        self.trainable = in_catalogue and measured and set(layers) <= set(self.panel.layers)
        if self.trains and not in_catalogue:
            raise InputError(
                f"A {stored.about.model} cannot be trained again within a transfer. Test it as it "
                "is, or make a new one from the lines and features that you want."
            )
        if self.trains and not self.trainable:
            raise InputError(
                "A stored model holds none of its training data, so it cannot be trained again on "
                "other lines or features. Give the panel that it came from, or test it as it is."
            )
        same = {"model": stored.about.model, "layers": tuple(layers), "cell_lines": tuple(lines)}
        self.parameters = asked.model_copy(update={**same, "together": True})

    @cached_property
    def training_sets(self) -> list[TrainingSet]:
        """One for each model that is trained."""
        sides = self.panel, self.target, self.parameters
        groups = layer_groups(*sides) if self.trains else []
        return [TrainingSet.of(*sides, self.drugs_learned, g, self.kinship) for g in groups]

    @cached_property
    def coverages(self) -> list[Coverage]:
        """Of each of `training_sets`, or of the stored model."""
        if self.stored is None or self.trains:
            return [self._in_training(training) for training in self.training_sets]
        aligned = align(self.stored, self.target, self.parameters.scaling)
        # The training panel and the model may each know of a relative that the other does not.
        seen = self.kinship.seen(self.stored.lines.index)[aligned.lines] | aligned.known["seen"]
        trained = int(self.stored.trained.any(axis="columns").sum())
        return [self._coverage(list(self.pairs), trained, aligned.layers[_FEATURES], seen)]

    def _in_training(self, training: TrainingSet) -> Coverage:
        cohort, seen, rows = training.cohort, self.kinship.seen(training.screened), []
        for name, layer in cohort.panel.layers.items():
            partner, shared = shared_features(name, layer, self.target) or ("", [])
            rows.append((name, partner, len(shared), layer.values.shape[1]))
        features = pd.DataFrame(rows, columns=_FEATURES)
        if rows:
            described = set().union(*map(self.target.lines_in, features["target_layer"]))
            seen = seen[seen.index.isin(described)]
        drugs = [drug for drug in cohort.drugs if drug in self.pairs]
        return self._coverage(drugs, cohort.lines.size, features, seen)

    def _coverage(
        self, drugs: list[str], trained: int, features: pd.DataFrame, seen: "pd.Series[bool]"
    ) -> Coverage:
        responses = self.target.response.loc[seen.index, [self.pairs[drug] for drug in drugs]]
        seen = seen[responses.notna().any(axis="columns")]
        may_be_seen = seen | seen.index.isin(self.novelty.doubtful)
        unsure = self.novelty.reason if may_be_seen.all() and not seen.all() else ""
        return Coverage(drugs, trained, features, may_be_seen, unsure)


def _require_one_kind(trained: Measure, target: Measure) -> None:
    """A pair can kill the lines in which it has no synergy, so one says nothing of the other."""
    if trained.is_synergy != target.is_synergy:
        raise InputError(
            f"The model predicts {trained.label('a response of no stated measure')}, and the "
            f"target holds {target.label('a response of no stated measure')}. Synergy can only be "
            "tested on synergy. Choose another target, or another summary of its wells."
        )
