"""The search for short signatures: each size on held-out lines, and its markers on all lines."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.evaluation.cohort import Cohort
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.prediction import CrossValidation
from theramark.evaluation.rows import Rows, keyed
from theramark.evaluation.shuffles import (
    FREE,
    WITHIN_TISSUE,
    Shuffler,
    Tally,
    draw_null,
    spread_factors,
)
from theramark.evaluation.significance import ENOUGH_HITS
from theramark.evaluation.splits import Splits, final_fold
from theramark.evaluation.tables import TISSUE_ONLY
from theramark.evaluation.tasks import Meter, Stretch, Task, Timed, pack
from theramark.methods import signatures
from theramark.methods.models.base import Seconds, predict_lines
from theramark.methods.models.catalogue import MODELS
from theramark.methods.signatures import fit_signatures, smallest_near_best, within_groups
from theramark.runs.analysis import Unit, seeded_rng

# The variants that are scored beside each size, whose variant is its number.
TUNED_SIZE, FULL_MODEL = "tuned size", "full"
P_COLUMNS = {FREE: "p_value", WITHIN_TISSUE: "p_beyond_tissue"}


@dataclass(frozen=True, eq=False, kw_only=True)
class SignatureSearch(Evaluation):
    """`model` is the full model. Markers are tested with up to so many `shuffles` of each null."""

    most_markers: int
    near_best: float
    nulls: tuple[str, ...]
    shuffles: int

    def sizes(self, lines: int) -> list[int]:
        return signatures.sizes_up_to(min(self.most_markers, self.shape.features, lines // 2))

    def seconds(self, lines: int, drugs: int, *, reused: bool) -> Seconds:
        full = super().seconds(lines, drugs, reused=False)
        features, longest = self.shape.features, self.sizes(lines)[-1]
        select = 2e-3 + longest * (6e-5 + features * (2e-7 + 1.2e-9 * lines + 5e-9 * longest))
        # About half of the tests stop early.
        tests = len(self.nulls) * self.shuffles * lines * (5e-8 + 6e-11 * features) / 2
        return Seconds(full.set_up + 1e-8 * lines * features, select + tests, select + full.shuffle)

    def retest(self, number: int, drug: str, done: int, shuffles: int) -> list[Unit]:
        """The unit that tests a drug's markers with more `shuffles`."""
        longer = replace(self, shuffles=shuffles).seconds(self.shape.lines, 1, reused=True)
        task = Task(number, (drug,), shuffles=(Stretch(FREE, done, shuffles, shuffles),))
        return pack([Timed(task, 2 * longer.fit)], lambda _: self.label)

    def compute(self, task: Task, meter: Meter) -> Iterator[Rows]:
        """A task with shuffles, from `retest`, takes the final step again."""
        if not task.shuffles:
            return super().compute(task, meter)
        longer = replace(self, shuffles=task.shuffles[0].cap)
        return longer.fit_final(self.cohort.of_drugs(task.drugs), meter)

    def predict(self, cohort: Cohort, task: Task, meter: Meter) -> Iterator[Rows]:
        for part in cohort.without_gaps():
            splits = self.splits(part, task)
            others = {FULL_MODEL: CrossValidation(self.model, part, splits, meter)}
            if 1 < len(set(part.tissues)) < part.lines.size:
                others[TISSUE_ONLY] = CrossValidation(MODELS["tissue"], part.reading([]), splits)
            variants = [*map(str, self.sizes(part.lines.size)), TUNED_SIZE, *others]
            held = {v: HeldOut.blank(cohort.of_drugs(part.drugs), self.scheme) for v in variants}
            for variant, validation in others.items():
                validation.fill(held[variant])
            yield from self._select(part, splits, held, meter)
            table, columns = self.prediction_rows(held[TUNED_SIZE])
            full = held[FULL_MODEL].columns()["predicted"]
            yield table, {**columns, "markers": columns["size"], "full_predicted": full}
            yield from (self.score_rows(held[variant], task, variant) for variant in variants)
            meter.advance(len(part.drugs))

    def _select(
        self, part: Cohort, splits: Splits, held: dict[str, HeldOut], meter: Meter
    ) -> Iterator[Rows]:
        """Fills in each size and the tuned one, and gives the markers of each training set."""
        inputs, sizes = part.inputs, self.sizes(part.lines.size)
        names, repeats = inputs.names["feature"].to_numpy(), range(self.scheme.repeats)
        # Repeats by drugs by lines: the position of the tuned size, and each size's predictions.
        tuned = np.zeros((len(repeats), *part.responses.shape), np.int64)
        predicted = np.full((len(sizes), *tuned.shape), np.nan)
        for repeat, number, fold in zip(splits.repeat, splits.number, splits.folds, strict=True):
            features = inputs.standardised(fold)
            key = {**self.key, "training_set": repeat * self.scheme.folds + number}
            for row, (drug, response) in enumerate(zip(part.drugs, part.responses, strict=True)):
                found = fit_signatures(features, inputs.binary, fold, response, sizes, meter)
                cells = repeat, row, fold.held_out
                tuned[cells] = smallest_near_best(found.inner_r2, self.near_best)
                for size, model, of_size in zip(sizes, found.models, predicted, strict=True):
                    of_size[cells] = predict_lines(model, inputs, fold.held_out)
                    picks = {"drug": drug, "markers": size, "feature": names[model.kept]}
                    yield "picks", key | picks
        variants: dict[str, FloatArray] = dict(zip(map(str, sizes), predicted, strict=True))
        variants[TUNED_SIZE] = np.choose(tuned, predicted)
        for variant, values in variants.items():
            by_repeat = zip(repeats, values, np.take(sizes, tuned), strict=True)
            held[variant].enter(part, splits, by_repeat)

    def fit_final(self, cohort: Cohort, meter: Meter) -> Iterator[Rows]:
        assert self.final_rows is not None
        for part in cohort.without_gaps():
            inputs, sizes = part.inputs, self.sizes(part.lines.size)
            fold = final_fold(part, self.scheme.seed)
            features = inputs.standardised(fold)
            names = inputs.names["feature"].to_numpy()[features.kept]
            values = features.values[:, np.argsort(fold.training)]
            row_of = {feature: row for row, feature in enumerate(features.kept)}
            for drug, response in zip(part.drugs, part.responses, strict=True):
                own, key = part.of_drugs([drug]), {**self.key, "drug": drug}
                found = fit_signatures(features, inputs.binary, fold, response, sizes, meter)
                rows = [[row_of[feature] for feature in model.kept] for model in found.models]
                markers = np.unique(np.concatenate(rows))
                p_values = {column: np.full(names.size, np.nan) for column in P_COLUMNS.values()}
                for null in self.nulls:
                    tested = self._p_values(own, values, markers, null, meter)
                    p_values[P_COLUMNS[null]][markers] = tested
                for size, model, at in zip(sizes, found.models, rows, strict=True):
                    tests = {column: of_features[at] for column, of_features in p_values.items()}
                    about = {**key, **tests, "markers": size, "shuffles": self.shuffles}
                    yield from keyed(about, self.final_rows(model.times(part.panel.sign), own))
                for marker, close, correlations in signatures.stand_ins(values, markers):
                    pairs = {"feature": names[marker], "stand_in": names[close]}
                    yield "neighbours", {**key, **pairs, "correlation": correlations}

    def _p_values(
        self, part: Cohort, values: FloatArray, markers: IntArray, null: str, meter: Meter
    ) -> list[float]:
        """Each marker against the best of all features on shuffles (Westfall and Young, 1993).

        That allows for its having been picked from them all. `part` has one drug.
        """
        strata = part.tissues if null == WITHIN_TISSUE else np.zeros_like(part.tissues)
        features, (response,) = within_groups(values, strata), within_groups(part.responses, strata)
        observed = np.abs(features[markers] @ response)
        if null == FREE:
            observed /= spread_factors(features[markers], response, part.tissues)
        shuffler = Shuffler(part.patients, part.tissues, null)
        rng = seeded_rng(self.scheme.seed, "markers", *part.drugs, null)

        def strongest(count: int) -> FloatArray:
            meter()
            return signatures.strongest_correlations(features, response[shuffler.draw(count, rng)])

        shuffled = draw_null(strongest, observed.max(), self.shuffles, ENOUGH_HITS)
        return [Tally.of(shuffled, score, ENOUGH_HITS).p_value for score in observed]
