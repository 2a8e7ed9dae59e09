"""Lacrosse at the size of its paper: one sweep in yardsticks, memory, and effective samples.

The data are simulated: 432 lines, 40,492 features in three layers, 24 drugs and 14 LCs. A yardstick
is one float64 product of the feature matrix with a vector. The authors' sampler takes 110.
"""

import resource
import time

import numpy as np

from theramark.analyses.lacrosse.analysis import Lacrosse
from theramark.methods.lacrosse.design import Screen
from theramark.methods.lacrosse.estimator import LacrosseRegressor
from theramark.methods.lacrosse.summary import summarise
from theramark.runs.execute import one_blas_thread

LINES, DRUGS, LCS, TISSUES = 432, 24, 14, 20
LAYERS = {"rna": 18_988, "copy number": 19_853, "mutations": 1651}


def simulate():
    """The screen, and its true markers. Features share factors and tissue, as omics data do."""
    rng = np.random.default_rng(0)
    tissues = rng.integers(TISSUES, size=LINES)
    factors = np.column_stack([rng.normal(size=(LINES, 10)), 2 * np.eye(TISSUES)[tissues]])
    layers = [name for name, size in LAYERS.items() for _ in range(size)]
    features = rng.normal(size=(len(layers), LINES))
    features += 0.2 * rng.normal(size=(len(layers), factors.shape[1])) @ factors.T
    features[-LAYERS["mutations"] :] = features[-LAYERS["mutations"] :] > 1.7
    markers = rng.choice(len(layers), (LCS, 3), replace=False)
    values = features[markers]
    values = (values - values.mean(axis=2, keepdims=True)) / values.std(axis=2, keepdims=True)
    activity = 0.6 * values.sum(axis=1) + rng.normal(size=(LCS, LINES))
    loadings = np.zeros((LCS, DRUGS))
    for row in loadings:
        row[rng.choice(DRUGS, 4, replace=False)] = rng.uniform(0.4, 0.8, 4)
    responses = activity.T @ loadings + 0.6 * rng.normal(size=(LINES, DRUGS))
    responses[rng.random(responses.shape) < 0.05] = np.nan
    genes = [(str(gene),) for size in LAYERS.values() for gene in range(size)]
    return Screen(features.T, responses, layers, list(map(str, tissues)), genes), markers.ravel()


def yardstick(features):
    vector, times = np.ones(LINES), []
    for _ in range(50):
        start = time.process_time()
        features.T @ vector
        times.append(time.process_time() - start)
    return np.median(times)


def measure(screen, markers, background):
    ticks = []
    start = time.process_time()
    fit = LacrosseRegressor(sweeps=400, chains=2, background=background)
    fit.fit_screen(screen, lambda share: ticks.append(time.process_time()))
    seconds = time.process_time() - start
    sweep = np.diff(np.reshape(ticks, (fit.chains, -1))[:, fit.sweeps // 2 :]).mean()
    summary = summarise(fit.design_, fit.draws_)
    likely = summary.markers.query(f"row >= {DRUGS} and inclusion >= 0.5")
    confident = fit.design_.kept[likely["feature"].unique()]
    true = np.isin(confident, markers).sum()
    return {
        "LCs": f"{fit.trace_[:, fit.sweeps // 2 :, 0].mean():.1f}",
        "One sweep, ms": f"{1000 * sweep:.1f}",
        "One sweep, yardsticks": f"{sweep / yardstick(screen.features):.2f}",
        f"{fit.chains} chains of {fit.sweeps:,} sweeps, s": f"{seconds:.0f}",
        "Peak memory so far, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        f"Confident markers: true (of {markers.size}), false": f"{true}, {confident.size - true}",
        **{
            f"Effective samples per second (R-hat): {name}": f"{size / seconds:.2f} ({r_hat:.2f})"
            for name, (r_hat, size) in fit.diagnostics_.items()
        },
    }


def main():
    Lacrosse().warm_up()
    screen, markers = simulate()
    with one_blas_thread():
        default, paper = (measure(screen, markers, background) for background in (True, False))
    print("| Measure | Default model | Paper's model |\n|---|---|---|")
    for name in default:
        print(f"| {name} | {default[name]} | {paper[name]} |")


if __name__ == "__main__":
    main()
