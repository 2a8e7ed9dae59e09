"""The two screens of a run, and the models that go from one to the other."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import pandas as pd

from theramark.analyses.predict.pieces import unit_key
from theramark.analyses.transfer import scoring
from theramark.analyses.transfer.drugs import settle_matches
from theramark.analyses.transfer.novelty import Novelty
from theramark.analyses.transfer.overlap import Overlap
from theramark.analyses.transfer.parameters import TransferParameters
from theramark.analyses.transfer.training import TOO_FEW, Training, layer_groups
from theramark.errors import InputError
from theramark.methods.models.base import DrugModel
from theramark.methods.models.catalogue import MODELS
from theramark.pages.measures import Measures
from theramark.panel import UNKNOWN_TISSUE, Panel, Screening
from theramark.readout import Readout
from theramark.runs.analysis import Frames, Progress, Unit
from theramark.runs.attachments import Attachments
from theramark.runs.names import chosen_drugs, chosen_names
from theramark.runs.scope import Scope
from theramark.stored_models.aligning import align
from theramark.tables import Tables
from theramark.wording import quoted

_UNIT_SECONDS = 10.0
# Both nulls for one drug and one line of the target, if about half of the drugs stop early.
_SHUFFLE_SECONDS = 3e-8


class Study:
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
            self._adopt_stored()
        layers = self.stored.about.layers if self.stored else parameters.layers_read(panel)
        self.novelty = Novelty.of(self.panel, attached.target, list(layers), self.stored)
        self.kinship = self.novelty.kinship
        tissues = self.kinship.tissues(self.panel, attached.target)
        samples = attached.target.samples.assign(tissue=tissues)
        self.target = replace(attached.target, samples=samples)
        self.matches = settle_matches(self.panel, self.drugs, self.target, parameters.drug_matches)
        used = self.matches[self.matches["used"]]
        self.pairs = dict(zip(used["drug"], used["target_drug"], strict=True))

    @property
    def trains(self) -> bool:
        return self.stored is None or self.parameters.refit or self.parameters.leave_out

    def _adopt_stored(self) -> None:
        stored, response = self.stored, self.panel.response
        assert stored is not None
        asked = self.parameters
        layers = stored.about.layers
        other_layers = len(chosen_names(asked.layers, layers, "layer", "model")) < len(layers)
        other_model = asked.model not in ("recommended", stored.about.model)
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
    def _groups(self) -> list[list[str]]:
        return layer_groups(self.panel, self.target, self.parameters)

    def _training(self, layers: list[str]) -> Training:
        return Training.of(self.panel, self.target, self.parameters, layers, self.kinship)

    @cached_property
    def _overlaps(self) -> dict[str, Overlap]:
        """Of each model that has a drug to be scored on, by its label."""
        if self.trains:
            trainings = map(self._training, self._groups)
            found = [
                Overlap.in_training(t, self.target, self.novelty, self.pairs) for t in trainings
            ]
        else:
            assert self.stored is not None
            aligned = align(self.stored, self.target, self.parameters.scaling)
            found = [Overlap.as_stored(aligned, self.target, self.novelty, self.pairs)]
        return {overlap.label: overlap for overlap in found if overlap.drugs}

    def scope(self) -> list[Scope]:
        return [overlap.scope() for overlap in self._overlaps.values()]

    def screening(self) -> Screening:
        """What was found in the data that are read, of both screens."""
        features = pd.concat(overlap.features for overlap in self._overlaps.values())
        ours = (self.panel.screening or Screening()).about(
            self.panel.response.index, self.drugs, set(features["layer"])
        )
        theirs = (self.target.screening or Screening()).about(
            self.target.response.index, set(self.pairs.values()), set(features["target_layer"])
        )
        return Screening(
            wild=list(dict.fromkeys([*ours.wild, *theirs.wild])),
            copies=list(dict.fromkeys([*ours.copies, *theirs.copies])),
            typical_sd=ours.typical_sd,
        )

    def measures(self) -> Measures:
        """Where the screens differ only in unit, both are shown in the target's."""
        training, target = Readout.of_response(self.panel), Readout.of_response(self.target)
        model = training if self.trains or self.stored is None else self.stored.about.response
        ours = {"training": training, "model": model}
        for side, readout in ours.items():
            if readout.converts_to(target):
                ours[side] = readout.model_copy(update={"shown_unit": target.user_unit})
        return {**ours, "target": target}

    def units(self) -> list[Unit]:
        lines = len(self.target.response)
        each = 0.03 + lines * self.parameters.permutations * _SHUFFLE_SECONDS
        if self.trains:
            units = [unit for layers in self._groups for unit in self._training_units(layers, each)]
            if not units:
                raise InputError(f"{TOO_FEW}, and no matched drug has that. Choose more lines.")
            return units
        (overlap,) = self._overlaps.values()
        return list(_cut(overlap.features["layer"].tolist(), overlap.drugs, each))

    def _training_units(self, layers: list[str], scoring_seconds: float) -> Iterator[Unit]:
        training = self._training(layers)
        model, matched = MODELS[training.model], training.able(list(self.pairs))
        if not matched:
            return
        # A joint model also learns from the drugs that the target lacks.
        drugs = matched[:1] if isinstance(model, DrugModel) else training.able(self.drugs)
        shape = training.shape(drugs)
        if obstacle := model.obstacle(shape):
            raise InputError(f"With {quoted(scoring.layer_label(layers))}: {obstacle}")
        if isinstance(model, DrugModel):
            yield from _cut(layers, matched, model.fit_seconds(shape) + scoring_seconds)
        else:
            yield _unit(layers, drugs, model.fit_seconds(shape) + len(matched) * scoring_seconds)

    def compute(self, unit: Unit, progress: Progress) -> Frames:
        drugs, target, parameters = unit.spec["drugs"], self.target, self.parameters
        fitting = 0.8 * self.trains
        if self.trains:
            training = self._training(unit.spec["layers"])
            aligned = training.fit(drugs, target, parameters, lambda done: progress(fitting * done))
        else:
            assert self.stored is not None
            aligned = align(self.stored.only(drugs), target, parameters.scaling)

        def report(done: float) -> None:
            progress(fitting + (1 - fitting) * done)

        pairs = {drug: self.pairs[drug] for drug in drugs if drug in self.pairs}
        lines = self._overlaps[scoring.layer_label(unit.spec["layers"])].lines
        return scoring.score_model(aligned, target, lines, pairs, parameters, report)

    def combine(self, computed: Tables) -> Frames:
        panel, target = self.panel, self.target
        shared = scoring.shared_responses(panel, target, self.kinship, self.pairs)
        facts = {
            "stored": self.stored is not None,
            "trainable": self.trainable,
            "tissues_known": (target.tissues != UNKNOWN_TISSUE).any(),
            "simulated": panel.simulated or target.simulated,
        }
        tests, overlaps = computed.read("tests"), self._overlaps
        planned = {label: len(overlap.drugs) for label, overlap in overlaps.items()}
        return {
            "scores": scoring.scores_table(tests, shared, panel.sign * target.sign, planned),
            "shared_responses": shared,
            "drug_matches": self.matches,
            "features": computed.read("features").drop_duplicates("layer"),
            "models": pd.DataFrame([overlaps[label].counts() for label in tests["layer"].unique()]),
            "skipped": pd.DataFrame(list(self._skipped()), columns=["drug", "layer", "reason"]),
            "facts": pd.DataFrame([facts]),
        }

    def _skipped(self) -> Iterator[tuple[str, str, str]]:
        if not self.trains:
            return
        for layers in self._groups:
            able = set(self._training(layers).able(list(self.pairs)))
            label = scoring.layer_label(layers)
            yield from ((drug, label, TOO_FEW) for drug in self.pairs if drug not in able)
        used = {layer for layers in self._groups for layer in layers}
        if used and not self.parameters.layers:
            for layer in sorted(set(self.panel.layers) - used):
                yield "all drugs", layer, "The target has none of the layer's features"


def _cut(layers: list[str], drugs: list[str], seconds_each: float) -> Iterator[Unit]:
    step = max(1, int(_UNIT_SECONDS / seconds_each))
    for start in range(0, len(drugs), step):
        batch = drugs[start : start + step]
        yield _unit(layers, batch, len(batch) * seconds_each)


def _unit(layers: list[str], drugs: list[str], seconds: float) -> Unit:
    spec = {"layers": layers, "drugs": drugs}
    more = f" and {len(drugs) - 1} more" if drugs[1:] else ""
    label = f"{drugs[0]}{more} from {scoring.layer_label(layers)}"
    return Unit(unit_key(spec), label, seconds, spec)
