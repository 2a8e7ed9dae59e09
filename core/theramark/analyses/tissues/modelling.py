"""One unit's work: some drugs of one tissue and layer, under each way of training."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.analyses.tissues.planning import layer_model
from theramark.analyses.tissues.selection import can_model, responses_of, splits
from theramark.analyses.tissues.tables import MATCHED, NAMED, OTHERS, TABLES, WITHIN
from theramark.analyses.tissues.within import WithinTissue
from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.draws import Draws
from theramark.methods.folds import Fold, hold_out
from theramark.methods.models.inputs import Inputs
from theramark.methods.permutation import Shuffler
from theramark.methods.rank_test import MOST_SHUFFLES, Tally, rank_test, shuffle_test, unit_ranks
from theramark.methods.scores import mean_spearman, r2_apart_from_level
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress, Unit, seeded_rng

# Predictions held at once, as drugs times draws.
_MOST_FITS = 65_536


def compute_unit(
    panel: Panel, parameters: TissuesParameters, unit: Unit, progress: Progress
) -> Frames:
    return _Work(panel, parameters, unit, progress).frames()


class _Work:
    """Drugs are positions in the unit, and lines are positions in `inputs`."""

    def __init__(
        self, panel: Panel, parameters: TissuesParameters, unit: Unit, progress: Progress
    ) -> None:
        self.parameters, self.spec, self.progress = parameters, unit.spec, progress
        layer, tissue, self.drugs = (unit.spec[name] for name in ("layer", "tissue", "drugs"))
        self.split = next(s for s in splits(panel, parameters, layer) if s.tissue == tissue)
        self.model_name, self.model = layer_model(panel, parameters, layer)
        # A line that lacks the layer would count as a gap in it.
        used = self.split.tested | self.split.others
        self.inputs = Inputs.of(panel, [layer], panel.response.index[used])
        self.tested, self.others = self.split.tested[used], self.split.others[used]
        self.named, self.sign = self.split.named[used], panel.sign
        self.responses = np.ascontiguousarray(responses_of(panel, self.drugs)[:, used])
        self.measured = np.isfinite(self.responses)
        self.rng = partial(seeded_rng, parameters.seed)
        self.rows: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def frames(self) -> Frames:
        for drugs, members in self._alike(range(len(self.drugs)), self.tested):
            lines, inputs = np.flatnonzero(members), self.inputs.only(members)
            within = WithinTissue(self.model, inputs, self.parameters, self._pulse)
            shuffler = Shuffler(inputs.patients, np.zeros(lines.size, np.int64))
            for drug in drugs:
                self._within(within, drug, lines, shuffler)
            for cohort, others in self._alike(drugs if self.spec["first"] else [], self.others):
                step = _MOST_FITS // self.parameters.draws
                for start in range(0, len(cohort), step):
                    self._transfers(cohort[start : start + step], others, lines, shuffler)
        frames = {
            name: pd.DataFrame(rows, columns=list(TABLES[name].columns))
            for name, rows in self.rows.items()
        }
        if "predictions" in frames:
            per_line = ["cell_line", "observed", "predicted"]
            frames["predictions"] = frames["predictions"].explode(per_line)
        return frames

    def _alike(
        self, drugs: Sequence[int], among: BoolArray
    ) -> Iterator[tuple[list[int], BoolArray]]:
        """Runs of drugs that were measured on the same lines of `among`, with those lines."""
        for _, run in groupby(drugs, key=lambda drug: self.measured[drug, among].tobytes()):
            alike = list(run)
            yield alike, self.measured[alike[0]] & among

    def _pulse(self) -> None:
        per_drug = 3 + self.named.any() if self.spec["first"] else 1
        self.progress(len(self.rows["tests"]) / (per_drug * len(self.drugs)))

    def _within(self, within: WithinTissue, drug: int, lines: IntArray, shuffler: Shuffler) -> None:
        response, cap = self.responses[drug, lines], self.spec["cap"]
        observed = float(within.score(response, np.arange(lines.size)[None])[0])
        rng, early = self.rng("shuffles", self.drugs[drug], WITHIN), self.parameters.early_stop
        score = partial(within.score, response)
        tally = shuffle_test(score, observed, shuffler, rng, cap, early_stop=early)
        self._add_test(drug, WITHIN, tally, cap)
        if self.spec["first"]:
            predicted = within.predict(response)
            trained = round(lines.size * (1 - 1 / min(self.parameters.folds, lines.size)))
            scores = {"spearman": observed, "pooled_spearman": mean_spearman(predicted, response)}
            scores |= {"training_lines": trained, "chance": tally.chance}
            self._add_fit(drug, WITHIN, lines, predicted, scores)

    def _transfers(
        self, drugs: list[int], others: BoolArray, lines: IntArray, shuffler: Shuffler
    ) -> None:
        patients = self.inputs.patients
        for name, pool in ((OTHERS, others), (NAMED, others & self.named)):
            if able := np.array(drugs)[can_model(self.responses[drugs], pool, patients)].tolist():
                fold = hold_out(patients, lines, self.rng("inner"), np.flatnonzero(pool))
                self._transfer(able, name, [fold], shuffler)
        if others.sum() >= lines.size:
            self._transfer(drugs, MATCHED, self._draws.folds(others, lines.size, lines), shuffler)

    @cached_property
    def _draws(self) -> Draws:
        rng, pool = self.rng("draws", self.split.tissue), np.flatnonzero(self.others)
        return Draws(self.inputs.patients, pool, self.parameters.draws, rng)

    def _predict(self, drugs: list[int], folds: Sequence[Fold]) -> FloatArray:
        """Drugs by folds by held-out lines."""
        responses = self.responses[drugs]
        results = self.model.predict_once(self.inputs, folds, responses, lambda _: self._pulse())
        return np.stack([predicted for predicted, _ in results], axis=1)

    def _transfer(
        self, drugs: list[int], trained_on: str, folds: Sequence[Fold], shuffler: Shuffler
    ) -> None:
        lines, cap = folds[0].held_out, self.parameters.permutations or MOST_SHUFFLES
        for drug, predicted in zip(drugs, self._predict(drugs, folds), strict=True):
            self._pulse()
            ranks, response = unit_ranks(predicted), unit_ranks(self.responses[drug, lines])
            rng = self.rng("shuffles", self.drugs[drug], trained_on)
            early = self.parameters.early_stop
            tally = rank_test(ranks.mean(axis=0), response, shuffler, rng, cap, early_stop=early)
            self._add_test(drug, trained_on, tally, cap)
            each = ranks @ response
            scores = {
                "training_lines": folds[0].training.size,
                "spearman": each.mean(),
                "chance": 0,
            }
            if trained_on == MATCHED:
                scores["draws_low"], scores["draws_high"] = np.quantile(each, [0.1, 0.9])
            self._add_fit(drug, trained_on, lines, predicted, scores)

    def _key(self, drug: int, trained_on: str) -> dict[str, str]:
        place = {"layer": self.split.layer, "tissue": self.split.tissue}
        return {"drug": self.drugs[drug], **place, "trained_on": trained_on}

    def _add_test(self, drug: int, trained_on: str, tally: Tally, cap: int) -> None:
        test = {"p_value": tally.p_value, "permutations": tally.shuffles, "hits": tally.hits}
        self.rows["tests"].append({**self._key(drug, trained_on), **test, "cap": cap})

    def _add_fit(
        self,
        drug: int,
        trained_on: str,
        lines: IntArray,
        predicted: FloatArray,
        scores: dict[str, Any],
    ) -> None:
        key = self._key(drug, trained_on)
        r2 = r2_apart_from_level(predicted, self.responses[drug, lines])
        about = {"model": self.model_name, "n": lines.size, "r2": r2}
        self.rows["fits"].append({**key, **about, **scores})
        values = {
            "cell_line": self.inputs.lines[lines].to_numpy(),
            "observed": self.sign * self.responses[drug, lines],
            "predicted": self.sign * predicted.mean(axis=0),
        }
        self.rows["predictions"].append(key | values)
