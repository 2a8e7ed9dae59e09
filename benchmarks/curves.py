"""Fitting CCLE's curves beside a loop over SciPy, and the two-curve test on simulated replicates.

    THERAMARK_TEST_DATA=... python benchmarks/curves.py [--every N] [--simulations N]

SciPy gets the same model and bounds, exact derivatives and a start from the data. `--every` takes
only each Nth curve, for both fitters. Compiling is not timed.
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit
from threadpoolctl import threadpool_limits

from theramark.methods.curves.fit import PARAMETERS, parameter_bounds, warm_up
from theramark.methods.curves.replicates import compare_curves
from theramark.methods.curves.summaries import CURVE, summarise_curves
from theramark.readers.read import read_source
from theramark.readers.source import Source

LOG_DOSES = np.linspace(-2, 1, 7)
# Well SD as a constant and as a share of viability, SD of each replicate's control, replicates.
NOISE = {
    "Even noise, 3 replicates": (0.05, 0, 0, 3),
    "Even noise, 2 replicates": (0.05, 0, 0, 2),
    "Noisy controls, 3 replicates": (0.05, 0, 0.05, 3),
    "Noise that grows with viability, noisy controls, 3 replicates": (0.01, 0.07, 0.05, 3),
}


def model(x, top, bottom, midpoint, slope):
    return bottom + (top - bottom) / (1 + 10 ** (slope * (x - midpoint)))


def derivatives(x, top, bottom, midpoint, slope):
    high = model(x, 1, 0, midpoint, slope)
    bend = np.log(10) * (top - bottom) * high * (1 - high)
    return np.column_stack([high, 1 - high, bend * slope, bend * (midpoint - x)])


def scipy_fit(x, y):
    lower, upper = (bound[0] for bound in parameter_bounds(x[None]))
    start = np.clip([y[0], y[-1], x[np.abs(y - (y[0] + y[-1]) / 2).argmin()], 1], lower, upper)
    try:
        return curve_fit(model, x, y, start, bounds=(lower, upper), jac=derivatives)[0]
    except RuntimeError:
        return np.full(4, np.nan)


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def fitting(every):
    path = Path(
        os.environ["THERAMARK_TEST_DATA"], "ccle", "CCLE_NP24.2009_Drug_data_2015.02.24.csv"
    )
    wells = read_source(Source("response", path, path.name)).table
    wells = wells[wells.groupby(CURVE).ngroup() % every == 0]
    curves = [
        (np.log10(rows["dose"].to_numpy()), rows["viability"].to_numpy())
        for _, rows in wells.groupby(CURVE)
    ]
    warm_up()
    ours, our_seconds = timed(summarise_curves, wells)
    theirs, seconds = map(np.array, zip(*(timed(scipy_fit, *c) for c in curves), strict=True))
    their_seconds = seconds[np.isfinite(theirs[:, 0])].sum()
    our_error, their_error = (
        np.array([((model(x, *p) - y) ** 2).sum() for (x, y), p in zip(curves, fits, strict=True)])
        for fits in (ours[list(PARAMETERS)].to_numpy(), theirs)
    )
    ratio = our_error / their_error
    clean = (ours["ic50"].notna() & (ours["flags"] == "")).to_numpy()
    top, bottom, midpoint, slope = theirs[clean].T
    with np.errstate(invalid="ignore"):
        their_ic50 = 10**midpoint * ((top - 0.5) / (0.5 - bottom)) ** (1 / slope)
    agree = np.abs(their_ic50 / ours["ic50"][clean] - 1) < 0.01
    published = pd.read_csv(path, index_col=[0, 2])["ActArea"].reindex(ours.index)
    rows = {
        "Theramark: fits, areas, DSS and flags": f"{our_seconds:.2f} s",
        "Loop over curve_fit, without the time of its failures": f"{their_seconds:.1f} s",
        "Speed-up": f"{their_seconds / our_seconds:.0f}×",
        "Squared error over 1% lower than SciPy's": f"{(ratio < 0.99).sum():,}",
        "Squared error over 1% higher than SciPy's": f"{(ratio > 1.01).sum():,}",
        "Largest ratio of squared errors": f"{np.nanmax(ratio):.3f}",
        "SciPy did not converge": f"{np.isnan(ratio).sum():,}",
        "Unflagged IC50s within 1% of SciPy's": f"{agree.sum():,} of {clean.sum():,}",
        "Active area with ActArea, Pearson r": f"{ours['active_area'].corr(published):.3f}",
    }
    print(f"| CCLE, {len(curves):,} curves | |\n|---|---|")
    for name, figure in rows.items():
        print(f"| {name} | {figure} |")


def simulated(rng, midpoint, constant, share, control, count):
    true = np.tile(model(LOG_DOSES, 1, 0, midpoint, 1), (count, 1))
    viability = rng.normal(true, constant + share * true) / rng.normal(1, control, (count, 1))
    replicate, log_dose = np.meshgrid(range(count), LOG_DOSES, indexing="ij")
    wells = {"replicate": replicate, "dose": 10**log_dose, "viability": viability}
    return pd.DataFrame({name: values.ravel() for name, values in wells.items()})


def calibration(simulations):
    rng = np.random.default_rng(0)

    def share_found(shift, noise, count):
        pairs = ([simulated(rng, m, *noise) for m in (-0.5, shift - 0.5)] for _ in range(count))
        return np.mean([compare_curves(*pair).p_value < 0.05 for pair in pairs])

    shifted = simulations // 5
    print(f"\n| p < 0.05 | Equal curves ({simulations:,}) | IC50 doubled ({shifted:,}) |")
    print("|---|---|---|")
    for name, noise in NOISE.items():
        false, true = share_found(0, noise, simulations), share_found(np.log10(2), noise, shifted)
        print(f"| {name} | {false:.1%} | {true:.0%} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--simulations", type=int, default=1_000)
    arguments = parser.parse_args()
    with threadpool_limits(limits=1):
        fitting(arguments.every)
        calibration(arguments.simulations)
