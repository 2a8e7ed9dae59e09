"""How often the test of a layer gives a small p when the layer tells nothing.

    THERAMARK_TEST_DATA=... python benchmarks/layer_calibration.py [--setting NAME] [--share X]

The responses are those of the ctrp panel's drugs at odd places in sorted order, shuffled within
tissue. A figure is how many times more often p falls under a level than it should, so 1 is exact
and less is cautious. One that rests on under 5 expected cases is left out. The features of three
carriers, the patients' further lines and the covariates are simulated.

Shuffles of a response share their null, so they are scored together. For every response, the
shuffles with the least p and a few others are then given to `LayerTest.p_values`, which must agree.
"""

import argparse
import os
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special
from threadpoolctl import threadpool_limits

from theramark.methods.association.scan import counted_responses
from theramark.methods.covariates import Covariates
from theramark.methods.layer_test import CANDIDATES, LayerTest, Residuals, SumTest, combined
from theramark.methods.preprocessing import Features
from theramark.panel import Panel

LEVELS = np.array([0.05, 0.001, 0.0001])
# A p above this counts nowhere, so it need not be worked out.
LARGEST = 0.05
BOTH = ("rppa", "mutations")


@dataclass(frozen=True)
class Setting:
    lines: int
    layers: tuple[str, ...] = BOTH
    change: str = ""
    tests: int = 200_000
    responses: int = 20


MAIN = {"tests": 1_000_000, "responses": 50}
SETTINGS = {
    "60 lines": Setting(60, (*BOTH, "expression", "three carriers"), **MAIN),
    "700 lines": Setting(700, (*BOTH, "three carriers"), tests=1_000_000, responses=25),
    "400 lines": Setting(400, ("expression",), **MAIN),
    "60 patients of 1 to 4 lines": Setting(60, change="patients", **MAIN),
    "60 of 700 lines": Setting(700, change="gaps"),
    "15 lines": Setting(15, responses=100),
    "30 lines": Setting(30, responses=50),
    "15 lines, one tissue": Setting(15, change="one tissue", responses=50),
    "60 lines, one tissue": Setting(60, change="one tissue"),
    "700 lines, one tissue": Setting(700, change="one tissue", responses=10),
    "60 lines in 30 tissues": Setting(60, change="pairs"),
    "60 lines, 80% capped": Setting(60, change="80% capped"),
    "60 lines, 95% capped": Setting(60, change="95% capped", responses=50),
    "300 lines, 80% capped": Setting(300, change="80% capped"),
    "300 lines, 95% capped": Setting(300, change="95% capped"),
    "60 lines, a wide tissue": Setting(60, change="wide"),
    "300 lines, a wide tissue": Setting(300, change="wide"),
    "60 lines, covariates": Setting(60, change="covariates", tests=10_000, responses=50),
    "200 lines, covariates": Setting(200, change="covariates", tests=10_000),
}


class Screen:
    def __init__(self, folder):
        def read(name):
            return pd.read_csv(folder / f"{name}.csv", index_col=0)

        response = read("response")
        self.responses = response[sorted(response)[1::2]].to_numpy().T
        self.tissues = pd.factorize(read("samples")["tissue"].reindex(response.index))[0]
        self.layers = {
            name: read(name).reindex(response.index).to_numpy(float).T
            for name in (*BOTH, "expression")
        }

    def draw(self, setting, rng):
        """A response, tissues and layers, on as many of the setting's lines as the drug has."""
        real = [self.layers[name][0] for name in setting.layers if name in self.layers]
        known = ~np.isnan(self.responses + sum(real))
        drug = rng.choice(np.flatnonzero(known.sum(axis=1) >= 0.96 * setting.lines))
        lines = rng.permutation(np.flatnonzero(known[drug]))[: setting.lines]
        layers = {name: values[:, lines] for name, values in self.layers.items()}
        layers["three carriers"] = 1.0 * (rng.random((500, lines.size)).argsort(axis=1) < 3)
        layers = {name: layers[name] for name in setting.layers}
        return self.responses[drug, lines], self.tissues[lines], layers


def changed(change, response, tissues, layers, rng):
    if change == "one tissue":
        tissues = 0 * tissues
    elif change == "gaps":
        response = np.where(np.arange(response.size) < 60, response, np.nan)
    elif change == "pairs":
        tissues = tissues.argsort(kind="stable").argsort() // 2
    elif change.endswith("capped"):
        response = response.clip(max=np.quantile(response, 1 - int(change[:2]) / 100))
    elif change == "wide":
        spread = np.where(tissues == np.bincount(tissues).argmax(), 4, 1)
        response, layers = response * spread, layers | {"rppa": layers["rppa"] * spread}
    elif change == "patients":
        patients = np.repeat(np.arange(response.size), rng.integers(1, 5, response.size))
        layers = {name: values[:, patients] for name, values in layers.items()}
        layers["rppa"] = layers["rppa"] + rng.normal(0, 0.05, layers["rppa"].shape)
        response = response[patients] + rng.normal(0, 0.05 * response.std(), patients.size)
        tissues = tissues[patients]
        samples = pd.DataFrame({"tissue": tissues, "patient": patients}).astype(str).rename(str)
        panel = Panel(pd.DataFrame({"drug": response}, samples.index), "resistant", {}, samples)
        response = counted_responses(panel, ["drug"], samples.index)["drug"].to_numpy()
    return response, tissues, layers


def shuffles(tissues, count, rng):
    orders = np.empty((count, tissues.size), np.int32)
    for tissue in np.unique(tissues):
        own = np.flatnonzero(tissues == tissue)
        orders[:, own] = rng.permuted(np.tile(own, (count, 1)), axis=1)
    return orders


def of_sum(test, residuals, scores):
    whole = SumTest(test.similarity, residuals)
    statistics, found = whole.statistics(scores), np.ones(len(scores))
    grid = np.quantile(statistics, np.linspace(0, 1, 100))
    on_grid = whole.p_values(grid)
    if np.isnan(on_grid).all():
        return found * np.nan
    matters = statistics >= grid[on_grid > LARGEST].max(initial=-np.inf)
    found[matters] = whole.p_values(statistics[matters])
    return found


def of_strongest(test, residuals, scores):
    single, least = test.feature_test(residuals), np.ones(len(scores))
    values = np.vstack([values for _, values in test.blocks()])[:, residuals.lines]
    values /= np.sqrt((values**2 @ residuals.variances).clip(1e-9))[:, None]
    sizes = np.abs(scores @ values.T)
    count = min(CANDIDATES, len(values))
    best = np.argpartition(sizes, -count)[:, -count:]
    # Only an exact p can lie far under the normal one.
    normal = 2 * special.ndtr(-np.take_along_axis(sizes, best, 1))
    matters = single.corrected(normal / 10) < LARGEST
    if test.binary:
        matters |= single.is_exact[test.kept[best]]
    rows, features = np.nonzero(matters)[0], test.kept[best[matters]]
    for feature, places in pd.Series(features).groupby(features).indices.items():
        own = rows[places]
        least[own] = np.minimum(least[own], single.p_values(np.array([feature]), scores[own])[:, 0])
    return single.corrected(least)


def layer_test(name, values, tissues):
    features = Features(np.ascontiguousarray(values), np.arange(tissues.size))
    return LayerTest(features, tissues, binary=name in ("mutations", "three carriers"))


def shuffled(response, tissues, layers, count, rng):
    """The p-values, by layer and statistic."""
    none = Covariates.none(response.size)
    residuals = Residuals.of(response, tissues, none.values)
    if not residuals:
        return {}
    orders, found = shuffles(residuals.tissues, count, rng), {}
    scores = residuals.scores[orders]
    for name, values in layers.items():
        test = layer_test(name, values, tissues)
        if not test.kept.size:
            continue
        sums, best = np.full(count, np.nan), of_strongest(test, residuals, scores)
        if not test.binary:
            sums = of_sum(test, residuals, scores)
            found[name, "sum"] = sums.clip(residuals.least_p)
            found[name, "strongest"] = best.clip(residuals.least_p)
        p = found[name, "product"] = combined(sums, best, residuals)
        sample = np.append(p.argsort()[[0, 1, count // 100]], [0, 1])
        responses = np.tile(response, (sample.size, 1))
        responses[:, residuals.lines] = response[residuals.lines][orders[sample]]
        plain = test.p_values(responses, none)
        found[name, "error"] = np.abs(plain.clip(max=LARGEST) / p[sample].clip(max=LARGEST) - 1)
    return found


def confounded(response, tissues, layers, count, rng):
    """A simulated growth rate and four batches drive the response and the features.

    Each test is set up anew, as shuffles do not share their null here.
    """
    growth, batch = rng.gamma(4, 0.5, response.size), rng.integers(4, size=response.size)
    terms = np.vstack([growth, np.eye(4)[:, batch]])
    covariates = Covariates([("", "")] * len(terms), terms, len(terms))
    responses = response[shuffles(tissues, count, rng)]
    responses += response.std() * rng.normal(size=(count, len(terms))) @ terms
    found = {}
    for name, values in layers.items():
        pull = rng.normal(size=(len(values), len(terms))) @ (terms - terms.mean(1, keepdims=True))
        if name == "mutations":
            values = np.maximum(values, rng.random(values.shape) < special.expit(pull - 4))
        else:
            values = values + values.std(axis=1, keepdims=True) * pull
        found[name, "product"] = layer_test(name, values, tissues).p_values(responses, covariates)
    return found


def measure(screen, setting, share):
    rng, pooled = np.random.default_rng(0), defaultdict(list)
    for _ in range(setting.responses):
        drawn = changed(setting.change, *screen.draw(setting, rng), rng)
        work = confounded if setting.change == "covariates" else shuffled
        found = work(*drawn, round(share * setting.tests / setting.responses), rng)
        real = [found[name, "product"] for name in screen.layers if (name, "product") in found]
        if len(real) > 1:
            ordered = np.sort(np.fmin(real, 1), axis=0) * len(real)
            found["all", "product"] = (ordered / np.arange(1, len(real) + 1)[:, None]).min(axis=0)
        for key, values in found.items():
            pooled[key].append(values)
    return {key: np.concatenate(values) for key, values in pooled.items()}


def rates(p_values):
    if p_values is None:
        return ""
    tested = p_values[~np.isnan(p_values)]
    levels = LEVELS[LEVELS * tested.size >= 5]
    return " / ".join(f"{(tested < level).mean() / level:.2f}" for level in levels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--setting", choices=SETTINGS, action="append")
    parser.add_argument("--share", type=float, default=1, help="of each setting's tests")
    options = parser.parse_args()
    screen, errors = Screen(Path(os.environ["THERAMARK_TEST_DATA"], "panels", "ctrp")), []
    print(f"Times too often under {' / '.join(map(str, LEVELS))}\n")
    print("| Setting | Layer | Tests | p | The sum alone | The strongest alone |")
    print("|---|---|--:|---|---|---|")
    for title in options.setting or SETTINGS:
        found = measure(screen, SETTINGS[title], options.share)
        errors += [values for (_, part), values in found.items() if part == "error"]
        for name in dict.fromkeys(name for name, _ in found):
            cells = [rates(found.get((name, part))) for part in ("product", "sum", "strongest")]
            tests = np.isfinite(found[name, "product"]).sum()
            print(f"| {title} | {name} | {tests:,} | {' | '.join(cells)} |", flush=True)
    errors = np.concatenate([[], *errors])
    print(f"\nOf {errors.size:,} given to the product, {(~(errors < 1e-6)).sum()} differ.")
    print(f"{time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
