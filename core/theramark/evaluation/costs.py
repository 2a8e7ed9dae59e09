"""What a model's fits cost, and how many it gets where the user leaves that open."""

import math
from dataclasses import dataclass, replace

from theramark.evaluation.cohort import Cohort
from theramark.evaluation.parameters import ShuffleTested
from theramark.evaluation.prediction import is_joint
from theramark.evaluation.significance import ENOUGH_HITS
from theramark.evaluation.splits import USUAL_FOLDS, FoldScheme, PatientFolds
from theramark.methods.models.base import DrugModel, Model, Seconds, Shape

_USUAL_REPEATS, _FEWER_FOLDS = 10, 5
_CAPS = (999, 199, 99, 39, 19)
# Shuffles are cheap up to this many lines. With more, only the drugs that need many get them.
_FEW_LINES = 50
# A joint model gets the time of up to this many drugs.
_MOST_SHARES = 10


@dataclass(frozen=True)
class ShuffleBudget:
    """The times that one drug's shuffles may take before the run is scaled down."""

    fewer_repeats_above_s: float = 0.05
    fewer_folds_above_s: float = 1.0
    skip_test_above_s: float = 3.0
    first_round_s: float = 20.0
    whole_test_s: float = 1200.0


BUDGET = ShuffleBudget()


@dataclass(frozen=True)
class ShuffleTest:
    """Each null starts with `first_cap` shuffles. A promising test gets more, up to `last_cap`.

    A test is left out as too slow where `first_cap` is 0. `reduced` says that the model got less
    than usual, to save time. Shuffles of lines that trained no model need none `refitted`.
    """

    nulls: tuple[str, ...]
    first_cap: int
    last_cap: int
    early_stop: bool
    reduced: bool = False
    refitted: bool = True

    @property
    def enough_hits(self) -> int | None:
        return ENOUGH_HITS if self.early_stop else None

    def expected_shuffles(self, count: int, lines: int) -> float:
        """Of the first `count`, before anything is known of the drug."""
        if not self.early_stop or count <= ENOUGH_HITS:
            return count
        by_chance = min(count, 2 * ENOUGH_HITS * (1 + math.log(count / ENOUGH_HITS)))
        # More lines find more drugs predictable, and those never stop early.
        chance_of_signal = min(max(lines / 500, 0.1), 0.8)
        return by_chance + chance_of_signal * (count - by_chance)


def fit_seconds(model: Model, shape: Shape, *, reused: bool) -> Seconds:
    """Of one fit to `shape.drugs` drugs that share their lines, `reused` for shuffles or not.

    A joint model has no time for each drug: its `set_up` and its `shuffle` are whole fits.
    """
    if not isinstance(model, DrugModel):
        seconds = model.seconds(shape)
        whole = seconds.set_up + seconds.fit + 1e-5 * shape.drugs
        return Seconds(whole, 0.0, whole)
    seconds = model.seconds(replace(shape, drugs=1))
    if reused:
        return seconds
    set_up = max(model.once_seconds(shape) - shape.drugs * seconds.shuffle, 0)
    return replace(seconds, set_up=set_up)


def shuffle_seconds(model: Model, cohort: Cohort, scheme: FoldScheme) -> float:
    """Of one shuffle of one drug, or of all for a joint model."""
    lines = cohort.lines.size
    shape = replace(cohort.shape(joint=is_joint(model)), lines=scheme.training_lines(lines))
    return scheme.folds_for(lines) * scheme.repeats * fit_seconds(model, shape, reused=True).shuffle


def affordable(
    model: Model,
    cohort: Cohort,
    parameters: ShuffleTested,
    nulls: tuple[str, ...],
    *,
    in_full: bool,
    most_repeats: int = _USUAL_REPEATS,
    highest_first_cap: int = _CAPS[0],
    cohorts: int = 1,
) -> tuple[FoldScheme, ShuffleTest]:
    """The folds and the test that fit the `BUDGET`, or all of them `in_full`.

    They follow from the size of the data, never from the responses or from a clock. A drug's
    budget is shared by so many `cohorts`.
    """
    usual = parameters.fold_scheme(cohort.panel, repeats=most_repeats)
    if not cohort.drugs:
        return usual, ShuffleTest(nulls, 0, 0, parameters.early_stop)
    shares = min(len(cohort.drugs), _MOST_SHARES) if is_joint(model) else 1

    def one_repeat(folds: int) -> float:
        seconds = shuffle_seconds(model, cohort, PatientFolds(folds, 1, parameters.seed))
        return 1e-9 if in_full else seconds * cohorts / shares

    is_slow = one_repeat(USUAL_FOLDS) > BUDGET.fewer_folds_above_s
    scheme = parameters.fold_scheme(
        cohort.panel, repeats=1, folds=_FEWER_FOLDS if is_slow else USUAL_FOLDS
    )
    once = one_repeat(scheme.folds)
    repeats = min(max(int(BUDGET.fewer_repeats_above_s / once), 1), most_repeats)
    scheme = parameters.fold_scheme(cohort.panel, repeats=repeats, folds=scheme.folds)
    each, sized = once * scheme.repeats, _CAPS if cohort.lines.size <= _FEW_LINES else _CAPS[1:]
    caps = [cap for cap in sized if cap <= highest_first_cap]
    cap = next((cap for cap in caps if cap * each <= BUDGET.first_round_s), caps[-1])
    first_cap = parameters.permutations or (0 if once > BUDGET.skip_test_above_s else cap)
    last_cap = parameters.permutations or max(int(BUDGET.whole_test_s / each), first_cap)
    in_usual = usual.folds, usual.repeats, parameters.permutations or caps[0]
    reduced = (scheme.folds, scheme.repeats, first_cap) != in_usual
    return scheme, ShuffleTest(nulls, first_cap, last_cap, parameters.early_stop, reduced)
