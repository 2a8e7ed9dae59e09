"""Markers planted among real features: the mixed model's credible sets beside R's susieR.

A simulated response has tissue effects, many small effects, 0 to 3 markers, and noise that is drawn
from a real drug's responses within each tissue. Each is given to the whole mixed model, and twice
to susieR at its defaults: whitened as the mixed model whitened it, and less its tissue means.
THERAMARK_TEST_DATA names the folder of public data.
"""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from whole_runs import LAYERS, public_panel

from theramark import Layer
from theramark.methods.folds import Fold
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.mixed.learner import MixedLearner
from theramark.runs.execute import one_blas_thread

DESIGNS = [
    ["rppa"],
    ["expression"],
    ["copy number"],
    ["mutations"],
    ["rppa", "mutations"],
    ["12 proteins"],
]
# Or all the lines that have the layer, if they are fewer.
LINES = [60, 200, 700]
# A marker's shares of variance. Fewer lines get larger ones, or nothing would be found.
SHARES = {60: (0.08, 0.15, 0.3), 200: (0.03, 0.06, 0.12, 0.24), 700: (0.01, 0.02, 0.04, 0.08, 0.16)}
MOST_SDS_FOR_A_CARRIER = 2.5
RESPONSES_PER_DRAW = 12
OURS, WHITENED, PLAIN = "Theramark", "susieR, whitened", "susieR, less tissue means"


@dataclass
class Found:
    inclusion: np.ndarray
    sets: list


def real_features():
    panel, folder = (
        public_panel("ctrp", "resistant", LAYERS),
        Path(os.environ["THERAMARK_TEST_DATA"]),
    )
    names = pd.read_csv(folder / "depmap/Model.csv", index_col=0)["CCLEName"]
    copies = pd.read_csv(folder / "depmap/depmap_copynumber_706genes.csv.gz", index_col=0)
    copies = copies.rename(index=names)
    copies = Layer(copies[copies.index.isin(panel.response.index)], "other", "log-ratio")
    few = Layer(panel.layers["rppa"].values.iloc[:, ::18], "protein")
    return replace(panel, layers={**panel.layers, "copy number": copies, "12 proteins": few})


def standardised(values):
    return (values - values.mean(axis=0)) / values.std(axis=0).clip(1e-12)


class Draw:
    """Some lines at random, and the features that the model can use on them."""

    def __init__(self, panel, layers, size, rng):
        lines = rng.permutation(panel.layers[layers[0]].values.index)[:size]
        self.inputs, every = Inputs.of(panel, layers, lines), np.arange(len(lines))
        self.learner = MixedLearner(self.inputs, Fold(every, np.array([0, every.size]), every[:0]))
        self.features, self.shares, self.rng = self.learner.features, SHARES[size], rng
        self.values = self.features.standardised(np.arange(self.features.kept.size))
        self.names = pd.MultiIndex.from_arrays(self.inputs.named(self.features.kept))
        # Beside mutations or a few proteins, the many small effects are of proteins left unseen.
        dense = panel.layers[layers[0] if layers[0] in ("expression", "copy number") else "rppa"]
        self.dense = standardised(dense.values.loc[lines].to_numpy())
        self.tissues = panel.tissues.loc[lines].to_numpy()
        self.real = panel.response - panel.response.groupby(panel.tissues).transform("mean")
        self.real_tissues = panel.tissues.loc[self.real.index].to_numpy()

    def noise(self, drug):
        """Skewed, heavy-tailed, and wider in some tissues, as that drug's responses are."""
        real, noise = self.real[drug].to_numpy(), np.empty(self.tissues.size)
        for tissue in np.unique(self.tissues):
            pool = real[np.isfinite(real) & (self.real_tissues == tissue)]
            pool = pool if pool.size >= 10 else real[np.isfinite(real)]
            noise[self.tissues == tissue] = self.rng.choice(pool, np.sum(self.tissues == tissue))
        return standardised(noise)

    def response(self, markers, drug):
        """The response, and the places of its markers. Each layer is as likely to hold one."""
        rng, layer_of = self.rng, self.features.layer_of
        chances = 1 / np.bincount(layer_of)[layer_of]
        planted = rng.choice(chances.size, markers, replace=False, p=chances / chances.sum())
        values, sizes = (
            standardised(self.values[:, planted]),
            rng.choice(self.shares, markers) ** 0.5,
        )
        largest = MOST_SDS_FOR_A_CARRIER / np.ptp(values, axis=0)
        sizes = np.where(self.features.binary[planted], np.minimum(sizes, largest), sizes)
        of_tissue = rng.normal(size=len(self.inputs.tissue_names))[self.inputs.tissues]
        dense = self.dense @ rng.normal(size=self.dense.shape[1])
        parts = np.column_stack([of_tissue, dense, self.noise(drug)])
        shares = rng.uniform(0, [0.2, 0.3])
        rest = standardised(parts) @ np.sqrt([*shares, 1 - shares.sum()])
        signal = values @ (sizes * rng.choice([-1, 1], markers))
        return signal + np.sqrt(max(1 - sizes @ sizes, 0.3)) * rest, planted

    def ours(self, response):
        listed = pd.DataFrame(self.learner.markers(response))
        places = self.names.get_indexer(pd.MultiIndex.from_frame(listed[["layer", "feature"]]))
        inclusion = np.zeros(len(self.names))
        inclusion[places] = listed["inclusion"]
        sets = listed.groupby("credible_set").indices.values()
        return Found(inclusion, [places[members] for members in sets])

    def whitened(self, response):
        """By the symmetric root, which leaves columns centred, so susieR's intercept is idle."""
        solution = self.learner.solution(response)
        values, vectors = np.linalg.eigh(solution.precision.solve(np.eye(response.size))[0])
        root = vectors * np.sqrt(values.clip(0)) @ vectors.T
        return root @ np.column_stack([solution.response, self.values])

    def less_tissue_means(self, response):
        data = pd.DataFrame(np.column_stack([response, self.values]))
        return (data - data.groupby(self.tissues).transform("mean")).to_numpy()


def susie(process, path, data):
    data.T.tofile(path)
    print(path, len(data), data.shape[1] - 1, file=process.stdin, flush=True)
    inclusion, sets = (process.stdout.readline().split() for _ in range(2))
    return Found(np.array(inclusion, float), [np.array(s.split(","), int) for s in sets])


def cases(panel, draws, seed):
    """Odd seeds draw noise from the drugs at odd places. The rules were chosen with even ones."""
    drugs = sorted(panel.response)[seed % 2 :: 2]
    for number, (_, layers, size) in enumerate(product(range(draws), DESIGNS, LINES)):
        rng = np.random.default_rng([seed, number])
        draw = Draw(panel, layers, size, rng)
        for count in range(RESPONSES_PER_DRAW):
            response, planted = draw.response(count % 4, rng.choice(drugs))
            yield (
                draw,
                response,
                {"layers": " and ".join(layers), "lines": size, "planted": planted},
            )


def scores(rows):
    """`rows` has `planted` and `found`."""
    pairs = list(zip(rows["planted"], rows["found"], strict=True))
    sets = [(np.isin(s, planted).any(), s.size) for planted, found in pairs for s in found.sets]
    sets = pd.DataFrame(sets, columns=["covers", "size"])
    sizes = [size for planted, found in pairs for size in set_sizes(planted, found)]
    false = [bool(found.sets) for planted, found in pairs if not planted.size]
    return pd.Series(
        {
            "Sets": len(sets),
            "Coverage": sets["covers"].mean(),
            "Power": np.isfinite(sizes).mean(),
            "Mean size": sets["size"].mean(),
            "Nothing planted, yet a set": np.mean(false),
        }
    )


def set_sizes(planted, found):
    """Of the set that holds each marker, or NaN."""
    return [min((s.size for s in found.sets if place in s), default=np.nan) for place in planted]


def paired(results, peer):
    ours, theirs = (
        np.concatenate(
            [set_sizes(*row) for row in zip(results["planted"], results[m], strict=True)]
        )
        for m in (OURS, peer)
    )
    both = np.isfinite(ours + theirs)
    return {
        "Both find": both.sum(),
        "Only we": np.sum(np.isfinite(ours) & ~both),
        "Only it": np.sum(np.isfinite(theirs) & ~both),
        "Our mean size": ours[both].mean(),
        "Its mean size": theirs[both].mean(),
        "Ours smaller": np.sum(ours < theirs),
        "Ours larger": np.sum(ours > theirs),
    }


def calibration(rows):
    """Features by their inclusion probability, and the share of them that were planted."""
    listed = [
        (found.inclusion[place], place in planted)
        for planted, found in zip(rows["planted"], rows["found"], strict=True)
        for place in np.flatnonzero(found.inclusion > 0.1)
    ]
    listed = pd.DataFrame(listed, columns=["claimed", "planted"])
    groups = listed.groupby(pd.cut(listed["claimed"], [0.1, 0.3, 0.5, 0.7, 0.9, 1]), observed=True)
    return groups.mean().assign(features=groups.size())


def report(results):
    methods = [method for method in (OURS, WHITENED, PLAIN) if method in results]
    rows = results.melt(["layers", "lines", "planted"], methods, "method", "found")
    tables = [rows.groupby([*by, "method"]).apply(scores) for by in ([], ["lines"], ["layers"])]
    tables.append(rows.groupby("method").apply(calibration))
    if methods[1:]:
        tables.append(pd.DataFrame([paired(results, peer) for peer in methods[1:]], methods[1:]))
    for table in tables:
        print(table.round(3).to_string(), end="\n\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=5, help="of lines, for each design and size")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--alone", action="store_true", help="without susieR, which is slow")
    options, results = parser.parse_args(), []
    command = ["Rscript", Path(__file__).with_suffix(".R")]
    with (
        one_blas_thread(),
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as r,
    ):
        for draw, response, row in cases(real_features(), options.draws, options.seed):
            row[OURS] = draw.ours(response)
            if not options.alone:
                row[WHITENED] = susie(r, Path(folder, "data"), draw.whitened(response))
                row[PLAIN] = susie(r, Path(folder, "data"), draw.less_tissue_means(response))
            results.append(row)
    report(pd.DataFrame(results))


if __name__ == "__main__":
    main()
