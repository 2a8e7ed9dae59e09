"""What was done, in the notes and the sentences of methods that kinds share.

A run stores them, so that its page tells what it did and not what a later release would do.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from theramark.evaluation.costs import shuffle_seconds
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.prediction import is_joint
from theramark.evaluation.shuffles import FREE, WITHIN_TISSUE
from theramark.evaluation.significance import ENOUGH_HITS
from theramark.evaluation.splits import NO_FOLD, GivenFolds
from theramark.evaluation.tables import ALL_DRUGS
from theramark.methods.models.base import Model
from theramark.methods.significance import FALSE_DISCOVERY_RATE, p_text
from theramark.pages.paragraph import IN_TRAINING, early_stop, q_values
from theramark.tables import Tables
from theramark.wording import Caveat, counted, joined, quoted, span

_SUGGESTED_SHUFFLES = 99
_CHOICES = {"layer": "layers", "tissue": "tissues"}
CORRECTED = "They were then corrected for picking the best of {} (Benjamini and Bogomolov, 2014)."


def protocol_table(notes: Iterable[str] = (), methods: Iterable[str] = ()) -> pd.DataFrame:
    rows = [("caveat" if isinstance(note, Caveat) else "note", str(note)) for note in notes]
    rows += [("methods", text) for text in methods]
    return pd.DataFrame(rows, columns=["place", "text"])


def stored_notes(tables: Tables) -> list[str]:
    rows = tables.read("protocol", place=["caveat", "note"])[["place", "text"]].to_numpy(object)
    return [Caveat(text) if place == "caveat" else text for place, text in rows]


def stored_methods(tables: Tables) -> str:
    return " ".join(tables.read("protocol", place="methods")["text"])


def weaknesses(models: Iterable[Model]) -> list[str]:
    return sorted({Caveat(model.weakness) for model in models if model.weakness})


def shared_protocol(outcome: Outcome) -> pd.DataFrame:
    modelled = [e for e in outcome.evaluations if e.cohort.drugs and e.scheme.folds > 1]
    tested = [e for e in outcome.evaluations if e.cohort.drugs and e.test and e.test.first_cap]
    notes = weaknesses(e.model for e in modelled)
    methods: list[str] = []
    if modelled:
        notes += [*_split_patients(modelled), *_fold_notes(modelled), *_effort_notes(modelled)]
        methods += _fold_methods(modelled)
    if len(outcome.tests):
        notes += _test_notes(tested, outcome.tests)
        numbers = [n for n, e in enumerate(outcome.evaluations) if e in modelled]
        if len(refitted := outcome.tests[outcome.tests["evaluation"].isin(numbers)]):
            methods += _refit_methods([e for e in tested if e in modelled], refitted)
        methods += _test_methods(tested)
    return protocol_table([*notes, *_left_out_notes(outcome)], methods)


def _given(evaluations: Sequence[Evaluation]) -> GivenFolds | None:
    scheme = evaluations[0].scheme
    return scheme if isinstance(scheme, GivenFolds) and scheme.column else None


def _folds(evaluations: Sequence[Evaluation]) -> str:
    """As "10 folds and 3 repeats"."""
    folds = [e.scheme.folds_for(e.cohort.patients.max() + 1) for e in evaluations]
    repeats = span((e.scheme.repeats for e in evaluations), "repeat")
    if given := _given(evaluations):
        named = f"{span(folds, 'fold')} from the column {quoted(str(given.column))}"
        return named if given.repeats == 1 else f"{named} and {repeats} of the tuning"
    return f"{span(folds, 'fold')} and {repeats}"


def _count_split(evaluations: Sequence[Evaluation]) -> int:
    """The patients whose lines lie in several of the user's folds."""
    if not (given := _given(evaluations)):
        return 0
    lines = np.unique(np.concatenate([e.cohort.lines for e in evaluations]))
    patients = evaluations[0].cohort.panel.patients.to_numpy()[lines]
    return int((pd.Series(given.fold_of[0, lines]).groupby(patients).nunique() > 1).sum())


def _split_patients(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    if patients := _count_split(evaluations):
        yield Caveat(
            f"These folds split the lines of {counted(patients, 'patient')}, which can flatter a "
            "model that recognises the patient. Leave the fold column empty to keep them together."
        )


def _fold_notes(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    yield f"Each line is predicted from the other folds, with {_folds(evaluations)}."
    if given := _given(evaluations):
        if lines := int((given.fold_of[0] == NO_FOLD).sum()):
            yield f"Left out: {counted(lines, 'line')} with no fold."
        if given.folds < 5:
            yield Caveat(
                f"With {counted(given.folds, 'fold')}, only a large gain stands out. Try 10."
            )


def _effort_notes(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    if any(e.test and e.test.reduced for e in evaluations):
        yield (
            "To save time, a slower model gets fewer folds, repeats or shuffles, unless you set "
            'them under "Advanced".'
        )
    untested = [e for e in evaluations if e.test and not e.test.first_cap]
    if not untested:
        return
    seconds = sum(
        shuffle_seconds(e.model, e.cohort, e.scheme)
        * len(e.test.nulls)
        * len(e.cohort.drugs)
        / e.shape.drugs
        for e in untested
        if e.test
    )
    minutes = round(_SUGGESTED_SHUFFLES * seconds / 60)
    time = counted(minutes, "minute") if minutes < 90 else counted(round(minutes / 60), "hour")
    yield Caveat(
        f"Predictions {joined([e.label for e in untested], 3)} were not tested against chance, as "
        f'the model is too slow for that by default. Set "Shuffles" to test them: '
        f"{_SUGGESTED_SHUFFLES} would take about {time} on one core."
    )


def _choices(evaluations: Sequence[Evaluation]) -> str:
    """What the families of tests differ in, as "2 layers and 5 tissues"."""
    keys = pd.DataFrame([dict(e.key) for e in evaluations], [e.family for e in evaluations])
    keys = keys.loc[:, keys.groupby(level=0).nunique().max() == 1]
    counts = keys.filter(list(_CHOICES)).nunique().to_dict()
    return joined([f"{count} {_CHOICES[str(name)]}" for name, count in counts.items() if count > 1])


def _test_notes(evaluations: Sequence[Evaluation], tests: pd.DataFrame) -> Iterator[str]:
    within = (tests["null"] == WITHIN_TISSUE).any()
    deciding = tests[tests["null"] == (WITHIN_TISSUE if within else FREE)]
    level = f"at a {FALSE_DISCOVERY_RATE:.0%} false discovery rate"
    if len(deciding) == 1:
        level = f"at p ≤ {FALSE_DISCOVERY_RATE}"
    if choices := _choices(evaluations):
        level += f", corrected for picking the best of {choices}"
    yield (
        "A drug counts if held-out lines are predicted better than with responses shuffled"
        f"{' within each tissue' if within else ''}, {level}. A negative score means not "
        "predictable, never an inverse marker."
    )
    most, varies = int(deciding["shuffles"].max()), deciding["shuffles"].nunique() > 1
    floor = f"{counted(most, 'shuffle')}, p cannot fall below {p_text(1 / (1 + most))}"
    if varies:
        yield f"With at most {floor}; drugs with fewer have a higher floor."
    else:
        yield f"With {floor}."


def _left_out_notes(outcome: Outcome) -> Iterator[str]:
    drugs = outcome.skipped["drug"].drop_duplicates()
    drugs = drugs[drugs != ALL_DRUGS]
    never = drugs[~drugs.isin(outcome.scores["drug"])]
    where = '"Left out" gives the reasons.'
    if len(never):
        yield Caveat(f"{counted(len(never), 'drug')} could not be modelled; {where}")
    elif len(drugs):
        yield f"Some models of {counted(len(drugs), 'drug')} are missing; {where}"


def _fold_methods(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    given = _given(evaluations)
    together = "" if given else ", in which the lines of one patient shared a fold"
    yield f"Accuracy came from cross-validation with {_folds(evaluations)}{together}."
    if patients := _count_split(evaluations):
        yield f"These folds split the lines of {counted(patients, 'patient')}."
    if any(e.cohort.layers for e in evaluations):
        yield IN_TRAINING
    yield (
        "Held-out predictions were scored by Spearman's correlation, both pooled over folds and "
        "from pairs of lines within a fold, and by the proportion of variance explained (PVE), "
        "with each drug standardised by its training lines. 95% intervals came from a jackknife "
        f"over {'folds' if given else 'patients'}, with the variance doubled for training."
    )


def _refit_methods(evaluations: Sequence[Evaluation], tests: pd.DataFrame) -> Iterator[str]:
    free, within = (tests.loc[tests["null"] == null, "shuffles"] for null in (FREE, WITHIN_TISSUE))
    yield (
        "For p-values, responses were shuffled between patients and the whole procedure was "
        f"repeated ({span(free if len(free) else within, 'shuffle')} for each test). The statistic "
        "was the higher of the pooled Spearman's correlation and R²."
    )
    if any(np.ptp(e.cohort.tissues) for e in evaluations):
        yield "In that test it was scaled down where tissues differed in spread."
    if len(within):
        yield f"A second test shuffled them within tissues ({span(within, 'shuffle')})."
    if any(is_joint(e.model) for e in evaluations):
        yield (
            "Each shuffle scored the higher of the refitted model and of the real predictions "
            "against the shuffled response, widened by √2, which makes the test approximate."
        )


def _test_methods(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    settings = [e.test for e in evaluations if e.test]
    if settings[0].early_stop:
        yield early_stop(ENOUGH_HITS)
    if any(test.last_cap > test.first_cap for test in settings):
        yield "Promising drugs were given more shuffles where needed."
    way = " and way of training" if "trained_on" in evaluations[0].key else ""
    yield q_values(f"the tests of each layer{way}")
    if choices := _choices(evaluations):
        yield CORRECTED.format(choices)
