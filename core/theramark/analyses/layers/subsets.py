"""Features chosen by gene set, against random sets of as many features from the same layer.

Gene sets of one size share their random sets. A unit draws some for one layer and size.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from theramark.analyses.layers.design import Design
from theramark.analyses.layers.parameters import LayersParameters
from theramark.analyses.layers.planning import UNIT_SECONDS, drugs_at_once, fold_seconds
from theramark.analyses.layers.tables import POOLED
from theramark.errors import InputError
from theramark.methods.fold_scores import spearman_within_folds
from theramark.methods.held_out import predict_fold
from theramark.methods.models.base import Shape
from theramark.methods.models.inputs import Inputs
from theramark.methods.significance import benjamini_hochberg, permutation_p_values
from theramark.readers.names.features import former_symbols
from theramark.runs.analysis import Frames, Progress, Unit, seeded_rng
from theramark.runs.names import chosen_names

FEWEST_FEATURES = 3
MOST_GENE_SETS = 200
# Drawing stops once this many random sets have done as well (Besag and Clifford 1991).
_ENOUGH_HITS = 5
_FIRST_DRAWS = 12


@dataclass(frozen=True, eq=False)
class Subsets:
    """`pools` has each layer's usable features. `sets` has, by layer and size, each set's own."""

    design: Design
    chosen: int
    pools: dict[str, list[str]]
    sets: dict[tuple[str, int], dict[str, list[str]]]

    @classmethod
    def of(cls, design: Design, given: Mapping[str, Collection[str]]) -> "Subsets":
        names = _chosen(design.parameters.gene_sets, given)
        pools = {layer: _pool(design, layer) for layer in design.panel.layers if names}
        sets: dict[tuple[str, int], dict[str, list[str]]] = defaultdict(dict)
        for layer, pool in pools.items():
            features_of, former = defaultdict(list), former_symbols(design.panel.layers[layer])
            for feature in pool:
                for gene in design.panel.layers[layer].genes[feature] + former.get(feature, ()):
                    features_of[gene.casefold()].append(feature)
            for name in names:
                own = sorted({f for gene in given[name] for f in features_of[gene.casefold()]})
                if FEWEST_FEATURES <= len(own) < len(pool):
                    sets[layer, len(own)][name] = own
        if names and not sets:
            raise InputError(
                f"No gene set has {FEWEST_FEATURES} features in one of the layers and leaves some "
                "out. Check that the layers' features are named by gene symbol, or drop the sets."
            )
        return cls(design, len(names), pools, dict(sets))

    @property
    def planned(self) -> int:
        """The number of tests: one for each gene set in each layer that can hold it."""
        return sum(map(len, self.sets.values()))

    def units(self, scores: pd.DataFrame) -> list[Unit]:
        """The first draws, or as many again for each size that has a set still undecided."""
        tests = self.tests(scores)
        undecided = tests[~tests["stopped"]].groupby(["layer", "features"])["drawn"].max()
        cohorts, learners = self.design.cohorts(POOLED), self.design.learners(POOLED)
        units, most = [], most_draws(self.design.parameters, self.planned)
        for (layer, size), sets in self.sets.items():
            if len(scores) and (layer, size) not in undecided:
                continue
            model, inputs = learners[layer]
            shape = Shape.of(inputs, 0)
            shape, each = replace(shape, features=size, binary=min(size, shape.binary)), 0.01
            for cohort in cohorts:
                set_up, own = fold_seconds(model, replace(shape, lines=cohort.lines.size), cohort)
                each += cohort.fold_count(self.design.parameters) * (
                    set_up + len(cohort.drugs) * own
                )
            # The gene sets themselves come first, as the draws before 0.
            start = int(undecided[layer, size]) if len(scores) else -len(sets)
            stop = min(max(2 * start, _FIRST_DRAWS), most)
            step = max(1, int(UNIT_SECONDS / each))
            for first in range(start, stop, step):
                last = min(first + step, stop)
                key = f"sets/{list(self.pools).index(layer)}/{size}/{first}"
                spec = {"layer": layer, "size": size, "draws": [first, last]}
                label = f"{layer}, sets of {size} features, from {first + len(sets) + 1}"
                units.append(Unit(key, label, each * (last - first), spec))
        return units

    def score(self, unit: Unit, progress: Progress) -> Frames:
        """The mean over drugs, on the folds of the first repeat."""
        design, layer, size = self.design, unit.spec["layer"], unit.spec["size"]
        model, whole = design.learners(POOLED)[layer][0], design.panel.layers[layer]
        parts = [
            (cohort.part(slice(start, start + step)), folds)
            for cohort in design.cohorts(POOLED)
            for step, folds in [(drugs_at_once(design, cohort), cohort.folds(design.parameters, 0))]
            for start in range(0, len(cohort.drugs), step)
        ]
        subsets, rows = list(self._drawn(layer, size, range(*unit.spec["draws"]))), []
        for done, (name, draw, features) in enumerate(subsets):
            cut = {layer: replace(whole, values=whole.values[features])}
            inputs, scores = Inputs.of(replace(design.panel, layers=cut), [layer]), []
            pulse = partial(progress, done / len(subsets))
            for cohort, folds in parts:
                own, responses = inputs.only(cohort.lines), cohort.responses
                guesses = np.empty(responses.shape)
                for fold in folds:
                    pulse()
                    guesses[:, fold.held_out] = predict_fold(model, own, fold, responses, pulse)
                score = spearman_within_folds(responses, guesses[None], [folds], cohort.patients)
                scores.append(score.values)
            rows.append((layer, size, name, draw, np.concatenate(scores).mean()))
        columns = ["layer", "features", "gene_set", "draw", "spearman"]
        return {"subset_scores": pd.DataFrame(rows, columns=columns)}

    def _drawn(self, layer: str, size: int, draws: range) -> Iterator[tuple[str, int, list[str]]]:
        named, pool = list(self.sets[layer, size].items()), self.pools[layer]
        for draw in draws:
            if draw < 0:
                yield named[draw][0], -1, named[draw][1]
            else:
                rng = seeded_rng(self.design.parameters.seed, "sets", layer, str(size), str(draw))
                yield "", draw, [pool[i] for i in np.sort(rng.choice(len(pool), size, False))]

    def tests(self, scores: pd.DataFrame) -> pd.DataFrame:
        """A row for each gene set and layer, most significant first."""
        rows = []
        for (layer, size), part in scores.groupby(["layer", "features"]):
            random = part[part["draw"] >= 0].drop_duplicates("draw").sort_values("draw")
            null, drawn = random["spearman"], 1 + part["draw"].max()
            for name, score in part.loc[part["draw"] < 0, ["gene_set", "spearman"]].to_numpy():
                hits = np.flatnonzero(null >= score - 1e-12)[:_ENOUGH_HITS]
                stopped = hits.size == _ENOUGH_HITS
                used = hits[-1] + 1 if stopped else len(null)
                rows.append(
                    (name, layer, size, score, null.mean(), used, hits.size, stopped, drawn)
                )
        names = ["gene_set", "layer", "features", "spearman", "random_spearman", "random_sets"]
        tests = pd.DataFrame(rows, columns=[*names, "hits", "stopped", "drawn"])
        tests = tests.astype({"spearman": float, "hits": int, "random_sets": int, "stopped": bool})
        counts = (tests[name].to_numpy() for name in ("spearman", "hits", "random_sets", "stopped"))
        p_values = permutation_p_values(*counts)
        tests = tests.assign(p_value=p_values, q_value=benjamini_hochberg(p_values, self.planned))
        return tests.sort_values(["p_value", "spearman", "gene_set"], ascending=[True, False, True])


def most_draws(parameters: LayersParameters, tests: int) -> int:
    """Unless it is set, twice as many as one gene set needs to pass 5% FDR alone, in bounds."""
    return parameters.random_sets or min(max(40 * tests, 200), 4000) - 1


def _chosen(wanted: tuple[str, ...], given: Mapping[str, Collection[str]]) -> list[str]:
    if wanted and not given:
        raise InputError("Gene sets are named, but none are given. Add a GMT file of them.")
    names = chosen_names(wanted, given, "gene set")
    if len(names) > MOST_GENE_SETS:
        raise InputError(
            f"There are {len(names):,} gene sets, and the limit is {MOST_GENE_SETS}. Name the "
            "ones to try, or give a smaller collection."
        )
    return names


def _pool(design: Design, name: str) -> list[str]:
    """Features of a gene that pass the layer's filter, or random sets would waste their places."""
    layer = design.panel.layers[name]
    (features,) = Inputs.of(design.panel, [name]).features
    passing = layer.values.columns.delete(features.left_out()["feature"].to_numpy())
    return sorted(feature for feature in passing if layer.genes.get(feature))
