"""One row of summaries for each dose-response curve: areas, potencies and quality flags.

`doses` is always a table like `Panel.doses`, and a curve is one drug on one cell line. In arrays,
doses are log10.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray, IntArray
from theramark.errors import InputError
from theramark.growth import LEAST_DOUBLINGS, SLOW_DOUBLINGS
from theramark.methods.curves.batch import Batch, Columns, potency
from theramark.methods.curves.dss import fitted_dss, measured_rise
from theramark.methods.curves.fit import MIN_DOSES, PARAMETERS, log_logistic
from theramark.methods.curves.gr import POOR_GR_FIT, gr_areas, gr_fits
from theramark.methods.curves.ranges import (
    at_top_of_range,
    compared_ranges,
    covers_range,
    mean_in_range,
)

CURVE = ["cell_line", "drug"]
FLAGS = {
    "too few doses": f"Fewer than {MIN_DOSES} doses, so there is no fit.",
    "flat": "The fit changes by less than 0.2 over the tested doses.",
    "rising": "The fit rises by 0.2 or more.",
    "step": "The fit makes 90% of its fall between two neighbouring doses; its slope is unknown.",
    "poor fit": "The doses' means lie more than 0.15 from the fit (root mean square).",
    "viability above 1": "Mean viability exceeds 1.2 at some dose.",
    "other dose range": "Its doses are not those over which the drug's lines are compared.",
    "poor GR fit": f"The doses' mean GR values lie more than {POOR_GR_FIT} from their fit.",
    "slow growth": "Untreated cells doubled less than once, so the GR values are noisy.",
    "no growth": "Untreated cells did not grow, so there are no GR values.",
}
VIABILITY_FLAGS = ("flat", "rising", "step", "poor fit", "viability above 1")
GR_FLAGS = ("poor GR fit", "slow growth", "no growth")
_LEAST_CHANGE = 0.2
_STEP_SHARE = 0.9
_POOR_FIT = 0.15
_HIGH_VIABILITY = 1.2

Summariser = Callable[[Batch], Columns]


def curve_areas(doses: pd.DataFrame, by: Sequence[str] = tuple(CURVE)) -> pd.DataFrame:
    """The summaries that need no fit, indexed by the columns `by`.

    They cover `area_from` to `area_to`, which all curves of a drug share, and are NaN for a curve
    that lacks too much of that range. Those of GR are there only if `doses` has GR values, and
    likewise those of viability.
    """
    return _measure_curves(doses, list(by), {"viability": [_areas], "gr": [gr_areas]})


def summarise_curves(doses: pd.DataFrame) -> pd.DataFrame:
    """As `curve_areas`, with fits, potencies, DSS and `flags` (separated by "; ").

    A potency outside the tested doses is NaN, and its `_censored` column says "above" or "below".
    """
    summarisers = {"viability": [_areas, _fits], "gr": [gr_areas, gr_fits]}
    curves = _measure_curves(doses, CURVE, summarisers)
    censored = [name for name in curves.columns if name.endswith("_censored")]
    curves[censored] = curves[censored].fillna("")
    curves["too few doses"] = curves["doses"] < MIN_DOSES
    curves["other dose range"] = has_other_range(curves)
    if "doublings" in doses:
        curves = curves.join(_growth(doses))
    return _with_flags(curves)


def _growth(doses: pd.DataFrame) -> pd.DataFrame:
    grew = doses["doublings"] >= LEAST_DOUBLINGS
    wells = doses.assign(slow=grew & (doses["doublings"] < SLOW_DOUBLINGS)).groupby(CURVE)
    return pd.DataFrame(
        {
            "doublings": wells["doublings"].mean(),
            "slow growth": wells["slow"].any(),
            "no growth": wells["doublings"].max() < LEAST_DOUBLINGS,
        }
    )


def _with_flags(curves: pd.DataFrame) -> pd.DataFrame:
    """The columns that are named after `FLAGS` become one text."""
    flags = [flag for flag in FLAGS if flag in curves]
    codes = curves[flags].eq(True).to_numpy(bool) @ (1 << np.arange(len(flags)))
    texts = {
        code: "; ".join(flag for bit, flag in enumerate(flags) if code >> bit & 1)
        for code in np.unique(codes)
    }
    return curves.drop(columns=flags).assign(flags=pd.Series(codes, curves.index).map(texts))


def has_other_range(curves: pd.DataFrame) -> "pd.Series[bool]":
    """Curves whose own doses are not the range over which their drug's lines are compared."""
    own, compared = curves[["min_dose", "max_dose"]], curves[["area_from", "area_to"]]
    return pd.Series(~np.isclose(own, compared, atol=0).all(axis=1), curves.index)


def treated_wells(doses: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a place on a log-dose axis, and a viability or a GR value."""
    has_value = np.isfinite(doses.filter(["viability", "gr"]).to_numpy(float)).any(axis=1)
    wells = doses[(doses["dose"] > 0) & np.isfinite(doses["dose"]) & has_value]
    if wells.empty:
        raise InputError("No well has both a dose above zero and a viability. Check the columns.")
    return pd.DataFrame(wells)


def _measure_curves(
    doses: pd.DataFrame, by: list[str], summarisers: Mapping[str, Sequence[Summariser]]
) -> pd.DataFrame:
    """`summarisers` are by the column of values that they read."""
    wells = treated_wells(doses)
    present = [name for name in summarisers if name in wells and wells[name].notna().any()]
    points = wells.groupby([*by, "dose"])[present].agg(["mean", "count", "var"])
    sizes = points.groupby(level=by).size()
    counts = sizes.to_numpy()
    last = np.cumsum(counts) - 1
    dose = points.index.get_level_values("dose").to_numpy(float)
    design = {"doses": counts, "min_dose": dose[last - counts + 1], "max_dose": dose[last]}
    ends = {"low": np.log10(design["min_dose"]), "high": np.log10(design["max_dose"])}
    ranges = compared_ranges(pd.DataFrame(ends, sizes.index)).to_numpy()
    parts = [
        pd.DataFrame({**design, "area_from": 10 ** ranges[:, 0], "area_to": 10 ** ranges[:, 1]})
    ]
    curve = np.repeat(np.arange(len(counts)), counts)
    for name in present:
        batches = _batches(curve, np.log10(dose), points[name].to_numpy(float), ranges)
        measured = [
            pd.DataFrame({k: v for each in summarisers[name] for k, v in each(batch).items()}, rows)
            for rows, batch in batches
        ]
        parts.append(pd.concat(measured).reindex(parts[0].index))
    return pd.concat(parts, axis="columns").set_axis(sizes.index)


def _batches(
    curve: IntArray, log_dose: FloatArray, points: FloatArray, ranges: FloatArray
) -> Iterator[tuple[IntArray, Batch]]:
    """Each batch with the numbers of its curves. `points` has a mean, count and variance a row."""
    measured = np.flatnonzero(points[:, 1] > 0)
    curves, first, counts = np.unique(curve[measured], return_index=True, return_counts=True)
    for count in np.unique(counts):
        own = counts == count
        rows = measured[first[own, None] + np.arange(count)]
        mean, wells, variance = (points[rows, at] for at in range(3))
        scatter = np.nan_to_num(variance) * (wells - 1)
        yield curves[own], Batch(log_dose[rows], mean, wells, scatter, ranges[curves[own]])


def _areas(batch: Batch) -> Columns:
    x, y, ranges = batch.x, batch.y, batch.ranges
    known = covers_range(x, y, ranges)
    return {
        "mean_viability": np.where(known, mean_in_range(x, y, ranges), np.nan),
        "active_area": np.where(known, mean_in_range(x, np.clip(1 - y, 0, 1), ranges), np.nan),
        "emax": 1 - at_top_of_range(x, y, ranges),
    }


def _fits(batch: Batch) -> Columns:
    x, fits = batch.x, batch.fit()
    fitted = log_logistic(x, fits)
    fall = fitted[:, 0] - fitted[:, -1]
    falls = fall >= _LEAST_CHANGE
    largest_step = np.max(-np.diff(fitted), axis=1, initial=0)
    rmse = batch.rmse(fitted)
    midpoint = fits[:, 2]
    # No fit starts far below 1, so one that rises from dead cells comes out level.
    rises = (fall <= -_LEAST_CHANGE) | (~falls & (batch.y[:, 0] < 0.5) & measured_rise(batch))
    inert = ~falls & ~rises
    spent = (inert | rises) & (fitted[:, 0] <= 0.5)
    return {
        **batch.half_dose("ic50", fits, fitted),
        **potency(
            "ec50",
            midpoint,
            above=((inert | rises) & ~spent) | (falls & (midpoint > x[:, -1])),
            below=spent | (falls & (midpoint < x[:, 0])),
        ),
        **dict(zip(PARAMETERS, fits.T, strict=True)),
        **fitted_dss(batch),
        "rmse": rmse,
        "flat": inert,
        "rising": rises,
        "step": falls & (largest_step >= _STEP_SHARE * fall),
        "poor fit": rmse > _POOR_FIT,
        "viability above 1": batch.y.max(axis=1) > _HIGH_VIABILITY,
    }
