"""The `transfer` analysis. Its panel is the training screen."""

from collections.abc import Iterator, Sequence
from typing import Literal

import pandas as pd

from theramark.analyses.kinds import register
from theramark.analyses.transfer import scoring, text
from theramark.analyses.transfer.excerpt import transfer_excerpt
from theramark.analyses.transfer.page import transfer_page
from theramark.analyses.transfer.parameters import TransferParameters
from theramark.analyses.transfer.screens import ScreenPair
from theramark.analyses.transfer.tables import TABLES
from theramark.analyses.transfer.training import layer_label
from theramark.errors import InputError
from theramark.evaluation.cohort import NO_LAYER_TO_READ
from theramark.evaluation.planning import UNREFITTED_SECONDS
from theramark.evaluation.prediction import is_joint
from theramark.evaluation.tables import ALL_DRUGS, POOLED, SKIPPED
from theramark.evaluation.tasks import Meter, Task, Timed, pack, tasks_of
from theramark.methods.models.catalogue import MODELS
from theramark.pages.measures import Measures
from theramark.panel import Panel, Screening
from theramark.readout import Readout
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Scope, Unit
from theramark.runs.functions import run_analysis
from theramark.runs.inputs import Excerpt
from theramark.runs.result import Result
from theramark.stored_models.aligning import Scaling, align
from theramark.stored_models.model import StoredModel
from theramark.tables import Tables
from theramark.wording import quoted

# Of aligning the target to a model, and of one drug's scores.
_ALIGNING_SECONDS, _SCORING_SECONDS = 1.0, 0.02


class Transfer(Analysis[TransferParameters]):
    kind = "transfer"
    title = "Test on another screen"
    summary = "Train on this screen, or take a stored model, and find whether it holds in another."
    question = Question.ELSEWHERE
    asks = "Does a model hold in another lab’s data?"
    manual_page = "transfer"
    tables = TABLES
    takes = ("target", "stored_model")
    parameters = TransferParameters
    page = staticmethod(transfer_page)

    def obstacle(self, panel: Panel) -> str | None:
        if self.attached.stored_model is not None:
            return None
        if not panel.layers:
            return NO_LAYER_TO_READ
        if panel.response.empty:
            return "The panel has no response to train on. Add one for at least one drug."
        return None

    def plan(self, panel: Panel, parameters: TransferParameters) -> list[Unit]:
        screens = ScreenPair(panel, parameters, self.attached)
        if not (tasks := list(_tasks(screens))):
            drug, _, _, reason = next(_skipped(screens))
            refusal = f"No matched drug can be trained on. For {quoted(drug)}: {reason}."
            raise InputError(f"{refusal} Choose more lines.")
        return pack(tasks, lambda model: f"from {screens.coverages[model].label}")

    def scope(self, panel: Panel, parameters: TransferParameters) -> list[Scope]:
        coverages = ScreenPair(panel, parameters, self.attached).coverages
        return [coverage.scope() for coverage in coverages if coverage.drugs]

    def screening(self, panel: Panel, parameters: TransferParameters) -> Screening:
        """What was found in the data that are read, of both screens."""
        screens = ScreenPair(panel, parameters, self.attached)
        features = pd.concat(each.features for each in screens.coverages if each.drugs)
        ours = (screens.panel.screening or Screening()).about(
            screens.panel.response.index, screens.drugs, set(features["layer"])
        )
        theirs = (screens.target.screening or Screening()).about(
            screens.target.response.index, screens.pairs.values(), set(features["target_layer"])
        )
        return Screening(
            wild=list(dict.fromkeys([*ours.wild, *theirs.wild])),
            copies=list(dict.fromkeys([*ours.copies, *theirs.copies])),
            plates=list(dict.fromkeys([*ours.plates, *theirs.plates])),
            typical_sd=ours.typical_sd,
        )

    def measures(self, panel: Panel, parameters: TransferParameters) -> Measures:
        """Where the screens differ only in unit, both are shown in the target's."""
        screens = ScreenPair(panel, parameters, self.attached)
        training, target = map(Readout.of_response, (screens.panel, screens.target))
        model = screens.stored.about.response if screens.stored and not screens.trains else training
        ours = {"training": training, "model": model}
        for side, readout in ours.items():
            if readout.converts_to(target):
                ours[side] = readout.model_copy(update={"shown_unit": target.user_unit})
        return {**ours, "target": target}

    def compute(
        self, panel: Panel, parameters: TransferParameters, unit: Unit, progress: Progress
    ) -> Frames:
        screens, meter = ScreenPair(panel, parameters, self.attached), Meter(unit, progress)
        (task,) = tasks_of(unit)
        if screens.stored and not screens.trains:
            aligned = align(screens.stored.only(task.drugs), screens.target, parameters.scaling)
        else:
            training = screens.training_sets[task.evaluation]
            aligned = training.fit(task.drugs, screens.target, parameters, meter)
        return scoring.score_model(screens, aligned, screens.coverages[task.evaluation], meter)

    def combine(self, panel: Panel, parameters: TransferParameters, computed: Tables) -> Frames:
        screens = ScreenPair(panel, parameters, self.attached)
        shared, tests = scoring.shared_responses(screens), computed.read("tests")
        scores = scoring.scores_table(screens, tests, shared)
        models = [
            {
                "layer": coverage.label,
                "training_lines": coverage.training_lines,
                "target_lines": len(coverage.seen),
                "unseen_lines": (~coverage.seen).sum(),
                "unsure": coverage.unsure,
                "trainable": screens.trainable,
            }
            for coverage in screens.coverages
            if coverage.label in set(tests["layer"])
        ]
        return {
            "scores": scores,
            "shared_responses": shared,
            "drug_matches": screens.matches,
            "features": computed.read("features").drop_duplicates("layer"),
            "unknown": computed.read("unknown").drop_duplicates(["layer", "part", "name"]),
            "models": pd.DataFrame(models),
            "skipped": pd.DataFrame(_skipped(screens), columns=list(SKIPPED.columns)),
            "protocol": text.protocol(screens, scores),
        }

    def excerpt(self, panel: Panel, parameters: TransferParameters, tables: Tables) -> Excerpt:
        return transfer_excerpt(panel, parameters, self.attached, tables)

    def methods(self, parameters: TransferParameters, tables: Tables) -> str:
        return text.transfer_methods(parameters, tables)


def _tasks(screens: ScreenPair) -> Iterator[Timed]:
    """One for each model, which `pack` cuts by drugs. Their `evaluation` numbers the model."""
    for number, coverage in enumerate(screens.coverages):
        if not coverage.drugs:
            continue
        task, set_up = Task(number, tuple(coverage.drugs)), _ALIGNING_SECONDS
        # About half of the tests of the two nulls stop early.
        shuffled = len(coverage.seen) * screens.parameters.permutations
        per_drug = _SCORING_SECONDS + shuffled * UNREFITTED_SECONDS
        if screens.trains:
            training = screens.training_sets[number]
            seconds = training.seconds()
            if is_joint(MODELS[training.model]):
                set_up, per_drug = set_up + seconds.set_up + len(task.drugs) * per_drug, 0
            else:
                per_drug += seconds.set_up + seconds.fit
        yield Timed(task, set_up, per_drug)


def _skipped(screens: ScreenPair) -> Iterator[tuple[str, str, str, str]]:
    cohorts = [training.cohort for training in screens.training_sets]
    for cohort in cohorts:
        for drug in sorted(screens.pairs.keys() & cohort.left_out):
            yield drug, layer_label(cohort.layers), POOLED, cohort.left_out[drug]
    for drug in sorted(set(screens.drugs_named) - screens.pairs.keys()):
        yield drug, "all", POOLED, "No drug of the target was matched with it"
    used = {layer for cohort in cohorts for layer in cohort.layers}
    if used and not screens.parameters.layers:
        for layer in sorted(set(screens.panel.layers) - used):
            yield ALL_DRUGS, layer, POOLED, "The target has none of the layer's features"


@register(Transfer)
def transfer(
    panel: Panel | None = None,
    *,
    target: Panel,
    stored_model: StoredModel | None = None,
    tissues: str | Sequence[str] = (),
    layers: str | Sequence[str] = (),
    model: str = "mixed",
    leave_out: bool = False,
    refit: bool = False,
    drugs: str | Sequence[str] = (),
    drug_matches: str | Sequence[str] = (),
    together: bool = False,
    scaling: Scaling = "auto",
    permutations: int = 19_999,
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Train on this screen, or take a stored model, and find whether it holds in another.

    Examples
    --------
    >>> import theramark
    >>> screen, other = theramark.simulated_panel(), theramark.simulated_panel(seed=1)
    >>> result = theramark.transfer(
    ...     screen, target=other, leave_out=True, layers="protein", drugs="Simdrug-A1"
    ... )
    >>> bool(result["scores"]["spearman"].max() > 0.5)
    True
    """
    return run_analysis(Transfer, **locals())
