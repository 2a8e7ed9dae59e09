"""Features chosen by gene set, against random sets of as many features from the same layer.

Gene sets of one size share their random sets. A task's stretch counts the gene sets, then those.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from theramark.analyses.layers.parameters import LayersParameters
from theramark.analyses.layers.tables import SCORE
from theramark.errors import InputError
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.planning import TASK_SECONDS, first_tasks
from theramark.evaluation.prediction import cross_predict
from theramark.evaluation.scores import SCORES
from theramark.evaluation.shuffles import Tally
from theramark.evaluation.significance import Families
from theramark.evaluation.tasks import Meter, Stretch, Task, Timed, even_spans, pack, tasks_of
from theramark.evaluation.variants import Variants
from theramark.readers.names.features import former_symbols
from theramark.runs.analysis import Frames, Progress, Unit, seeded_rng
from theramark.runs.names import chosen_names

FEWEST_FEATURES = 3
MOST_GENE_SETS = 200
# Drawing stops once this many random sets have done as well (Besag and Clifford 1991).
ENOUGH_SETS = 5
_FIRST_DRAWS = 12


class _Group(NamedTuple):
    """The gene `sets` that have `size` of a layer's usable features, which are the `pool`."""

    layer: str
    size: int
    sets: dict[str, list[str]]
    pool: list[str]


class GeneSetTests:
    def __init__(
        self, pooled: Evaluation, parameters: LayersParameters, given: Mapping[str, Collection[str]]
    ) -> None:
        assert isinstance(pooled, Variants)
        self._pooled, chosen = pooled, _chosen(parameters.gene_sets, given)
        layers = pooled.cohort.layers if chosen else ()
        self._groups = [group for layer in layers for group in _groups(pooled, layer, chosen)]
        if chosen and not self._groups:
            raise InputError(
                f"No gene set has {FEWEST_FEATURES} features in one of the layers and leaves some "
                "out. Check that the layers' features are named by gene symbol, or drop the sets."
            )
        tested = [name for group in self._groups for name in group.sets]
        self._planned, self.untried = len(tested), len(chosen) - len(set(tested))
        self._most = parameters.most_random_sets(self._planned)

    def units(self, scores: pd.DataFrame) -> list[Unit]:
        """The first draws or, after `scores`, as many again where a set is still undecided."""
        tasks = []
        for number, group in enumerate(self._groups):
            named, start = len(group.sets), 0
            if len(scores):
                if all(test["hits"] == ENOUGH_SETS for test in self._tests(group, scores)):
                    continue
                start = 1 + int(_scores_of(group, scores).index.max())
            stop = named + min(max(2 * (start - named), _FIRST_DRAWS), self._most)
            if start == stop:
                continue
            seconds = sum(timed.seconds for timed in first_tasks(self._evaluation(group, 0), 0))
            for first, last in even_spans(start, stop, TASK_SECONDS / seconds):
                stretch = Stretch("random_sets", first, last, self._most)
                task = Task(number, tuple(self._pooled.cohort.drugs), shuffles=(stretch,))
                tasks.append(Timed(task, (last - first) * seconds))
        labels = [f"from {group.layer}, sets of {group.size} features" for group in self._groups]
        return pack(tasks, labels.__getitem__)

    def compute(self, unit: Unit, progress: Progress) -> Frames:
        rows, meter = [], Meter(unit, progress)
        for task in tasks_of(unit):
            group, stretch = self._groups[task.evaluation], task.shuffles[0]
            for position in range(stretch.start, stretch.stop):
                own = self._evaluation(group, position)
                held = cross_predict(own.model, own.cohort, own.scheme, meter)
                means = {name: SCORES[name](held).mean().values[0] for name in ("spearman", SCORE)}
                rows.append(
                    {"layer": group.layer, "features": group.size, "position": position, **means}
                )
        return {"subset_scores": pd.DataFrame(rows)}

    def tests(self, scores: pd.DataFrame) -> pd.DataFrame:
        """A row for each gene set and layer, most significant first."""
        tests = pd.DataFrame(
            [test for group in self._groups for test in self._tests(group, scores)]
        )
        if tests.empty:
            return tests
        one_family = Families([""] * len(tests), {"": self._planned})
        tests["q_value"] = one_family.q_values(tests["p_value"].to_numpy())
        return tests.sort_values(["p_value", SCORE, "gene_set"], ascending=[True, False, True])

    def _tests(self, group: _Group, scores: pd.DataFrame) -> Iterator[dict[str, Any]]:
        scores = _scores_of(group, scores)
        random = scores.loc[len(group.sets) :, ["spearman", SCORE]]
        means = random.mean().add_prefix("random_")
        for position, name in enumerate(group.sets):
            if position in scores.index:
                row = {"gene_set": name, **scores.loc[position], **means}
                tally = Tally.of(random[SCORE].to_numpy(), row[SCORE], ENOUGH_SETS)
                yield {**row, **tally._asdict(), "random_sets": tally.shuffles}

    def _evaluation(self, group: _Group, position: int) -> Evaluation:
        pooled, draw = self._pooled, position - len(group.sets)
        if draw < 0:
            features = list(group.sets.values())[position]
        else:
            rng = seeded_rng(pooled.scheme.seed, "sets", group.layer, str(group.size), str(draw))
            features = sorted(rng.choice(group.pool, group.size, replace=False).tolist())
        cohort = pooled.cohort.reading_features(group.layer, features)
        return Evaluation({}, "", cohort, pooled.variants[group.layer].model, pooled.scheme)


def _scores_of(group: _Group, scores: pd.DataFrame) -> pd.DataFrame:
    own = scores[(scores["layer"] == group.layer) & (scores["features"] == group.size)]
    return own.drop_duplicates("position").set_index("position").sort_index()


def _chosen(
    wanted: tuple[str, ...], given: Mapping[str, Collection[str]]
) -> dict[str, Collection[str]]:
    if wanted and not given:
        raise InputError("Gene sets are named, but none are given. Add a GMT file of them.")
    names = chosen_names(wanted, given, "gene set")
    if len(names) > MOST_GENE_SETS:
        raise InputError(
            f"There are {len(names):,} gene sets, and the limit is {MOST_GENE_SETS}. Name the "
            "ones to try, or give a smaller collection."
        )
    return {name: given[name] for name in names}


def _groups(pooled: Evaluation, name: str, sets: Mapping[str, Collection[str]]) -> list[_Group]:
    """Only features of a gene that pass the filter count, or random sets would waste places."""
    layer = pooled.cohort.panel.layers[name]
    (features,) = pooled.cohort.inputs_of([name]).features
    passing = layer.values.columns.delete(features.left_out()["feature"].to_numpy())
    pool = sorted(feature for feature in passing if layer.genes.get(feature))
    features_of, former = defaultdict(list), former_symbols(layer)
    for feature in pool:
        for gene in layer.genes[feature] + former.get(feature, ()):
            features_of[gene.casefold()].append(feature)
    by_size: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for gene_set, genes in sets.items():
        own = sorted({feature for gene in genes for feature in features_of[gene.casefold()]})
        if FEWEST_FEATURES <= len(own) < len(pool):
            by_size[len(own)][gene_set] = own
    return [_Group(name, size, of_size, pool) for size, of_size in by_size.items()]
