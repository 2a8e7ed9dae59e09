"""One row of summaries for each dose-response curve: areas, potencies and quality flags.

`doses` is always a table like `Panel.doses`, and a curve is one drug on one cell line. In arrays,
doses are log10.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from theramark.arrays import BoolArray, FloatArray
from theramark.errors import InputError
from theramark.methods.curves.fit import (
    MIN_DOSES,
    PARAMETERS,
    fit_log_logistic,
    log_dose_at,
    log_logistic,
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
}
_LEAST_CHANGE = 0.2
_STEP_SHARE = 0.9
_POOR_FIT = 0.15
_HIGH_VIABILITY = 1.2
# A curve that lacks some of its drug's doses keeps its areas if they are off by no more at worst.
# That admits one lost dose of eight, which typically costs a tenth as much.
_MOST_UNTESTED = 0.2
_ALL_DEAD = 0.05
Columns = dict[str, NDArray[Any]]

# Dispensers miss the nominal dose by a few percent.
_SAME_DOSE = 0.1
# So many curves may fall short at either end without narrowing the range of the others.
_ODD_SHARE = 0.1
# Batches that overlap less than this, as a share of the usual range, cannot be compared.
_LEAST_OVERLAP = 1 / 3


def curve_areas(doses: pd.DataFrame, by: Sequence[str] = tuple(CURVE)) -> pd.DataFrame:
    """The summaries that need no fit, indexed by the columns `by`.

    They cover `area_from` to `area_to`, which all curves of a drug share, and are NaN for a curve
    that lacks too much of that range.
    """
    return _measure_curves(doses, list(by), fit=False)


def summarise_curves(doses: pd.DataFrame) -> pd.DataFrame:
    """Areas, fits, potencies and `flags` (separated by "; "), indexed by cell line and drug.

    A potency outside the tested doses is NaN, and its `_censored` column says "above" or "below".
    """
    curves = _measure_curves(doses, CURVE, fit=True)
    curves["other dose range"] = has_other_range(curves)
    flags = pd.Series("", index=curves.index)
    for flag in FLAGS:
        flags = flags.mask(curves.pop(flag), flags + "; " + flag)
    return curves.assign(flags=flags.str.removeprefix("; "))


def has_other_range(curves: pd.DataFrame) -> "pd.Series[bool]":
    """Curves whose own doses are not the range over which their drug's lines are compared."""
    own, compared = curves[["min_dose", "max_dose"]], curves[["area_from", "area_to"]]
    return pd.Series(~np.isclose(own, compared, atol=0).all(axis=1), curves.index)


def treated_wells(doses: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a place on a log-dose axis."""
    wells = doses[(doses["dose"] > 0) & np.isfinite(doses["dose"] + doses["viability"])]
    if wells.empty:
        raise InputError("No well has both a dose above zero and a viability. Check the columns.")
    return pd.DataFrame(wells)


def _measure_curves(doses: pd.DataFrame, by: list[str], *, fit: bool) -> pd.DataFrame:
    """Curves with the same number of doses form one rectangular batch."""
    means = treated_wells(doses).groupby([*by, "dose"])["viability"].agg(["mean", "size"])
    sizes = means.groupby(level=by).size()
    counts = sizes.to_numpy()
    first = np.cumsum(counts) - counts
    dose = means.index.get_level_values("dose").to_numpy(float)
    viability, wells = means["mean"].to_numpy(float), means["size"].to_numpy(float)
    ends = {"low": np.log10(dose[first]), "high": np.log10(dose[first + counts - 1])}
    ranges = _compared_ranges(pd.DataFrame(ends, sizes.index)).to_numpy()
    batches = []
    for count in np.unique(counts):
        batch = counts == count
        rows = first[batch, None] + np.arange(count)
        design = {"doses": count, "min_dose": dose[rows[:, 0]], "max_dose": dose[rows[:, -1]]}
        x, y = np.log10(dose[rows]), viability[rows]
        measured = _areas(x, y, ranges[batch]) | (_fits(x, y, wells[rows]) if fit else {})
        batches.append(pd.DataFrame(design | measured, index=sizes.index[batch]))
    return pd.concat(batches).sort_index()


def _areas(x: FloatArray, y: FloatArray, ranges: FloatArray) -> Columns:
    known = _untested_area(x, y, ranges) <= _MOST_UNTESTED
    top_known = (x[:, -1] >= ranges[:, 1]) | (y[:, -1] <= _ALL_DEAD)
    top_known &= (x[:, 0] <= ranges[:, 1]) | known
    doses, viability = _cut_to_range(x, y, ranges)
    inhibition = _cut_to_range(x, np.clip(1 - y, 0, 1), ranges)[1]
    return {
        "mean_viability": np.where(known, _mean_over_log_dose(doses, viability), np.nan),
        "active_area": np.where(known, _mean_over_log_dose(doses, inhibition), np.nan),
        "emax": np.where(top_known, 1 - viability[:, -1], np.nan),
        "area_from": 10 ** ranges[:, 0],
        "area_to": 10 ** ranges[:, 1],
    }


def _mean_over_log_dose(x: FloatArray, y: FloatArray) -> FloatArray:
    # Dividing by the same sum of widths keeps a constant curve exact.
    width = np.trapezoid(np.ones_like(x), x)
    return np.asarray(np.divide(np.trapezoid(y, x), width, out=y[:, 0].copy(), where=width > 0))


def _fits(x: FloatArray, y: FloatArray, w: FloatArray) -> Columns:
    too_few = x.shape[1] < MIN_DOSES
    fits = np.full((len(x), 4), np.nan) if too_few else fit_log_logistic(x, y, w)
    fitted = log_logistic(x, fits)
    fall = fitted[:, 0] - fitted[:, -1]
    falls = fall >= _LEAST_CHANGE
    largest_step = np.max(-np.diff(fitted), axis=1, initial=0)
    rmse = np.sqrt(np.average((fitted - y) ** 2, weights=w, axis=1))
    # Without a fit, the measurements alone can still show that 0.5 was never crossed.
    course = y if too_few else fitted
    above = (course > 0.5).all(axis=1) | ((fall <= 0) & (course[:, 0] > 0.5))
    below = (course < 0.5).all(axis=1) | ((fall <= 0) & (course[:, 0] <= 0.5))
    midpoint = fits[:, 2]
    inert = np.abs(fall) < _LEAST_CHANGE
    rises = fall <= -_LEAST_CHANGE
    spent = (inert | rises) & (fitted[:, 0] <= 0.5)
    return {
        **_potency("ic50", np.clip(log_dose_at(0.5, fits), x[:, 0], x[:, -1]), above, below),
        **_potency(
            "ec50",
            midpoint,
            above=((inert | rises) & ~spent) | (falls & (midpoint > x[:, -1])),
            below=spent | (falls & (midpoint < x[:, 0])),
        ),
        **dict(zip(PARAMETERS, fits.T, strict=True)),
        "rmse": rmse,
        "too few doses": np.full(len(x), too_few),
        "flat": inert,
        "rising": rises,
        "step": falls & (largest_step >= _STEP_SHARE * fall),
        "poor fit": rmse > _POOR_FIT,
        "viability above 1": y.max(axis=1) > _HIGH_VIABILITY,
    }


def _potency(
    name: str, log_dose: FloatArray, above: BoolArray, below: BoolArray
) -> Mapping[str, NDArray[Any]]:
    return {
        name: np.where(above | below, np.nan, 10**log_dose),
        f"{name}_censored": np.select([above, below], ["above", "below"], ""),
    }


def _compared_ranges(ends: pd.DataFrame) -> pd.DataFrame:
    """`low` and `high` for each curve, from its own: the range that its drug's curves share.

    An end that is the same dose as the curve's own is given as the curve's own.
    """
    own = ends[["low", "high"]].to_numpy()
    shared = np.empty_like(own)
    for rows in ends.groupby(level="drug").indices.values():
        shared[rows] = _shared_range(own[rows])
    compared = np.where(np.abs(own - shared) <= _SAME_DOSE, own, shared)
    return pd.DataFrame(compared, ends.index, ["low", "high"])


def _shared_range(ends: FloatArray) -> FloatArray:
    odd = max(1, int(_ODD_SHARE * len(ends))) if len(ends) > 2 else 0
    low, high = np.sort(ends[:, 0])[-1 - odd], np.sort(ends[:, 1])[odd]
    if high - low >= _LEAST_OVERLAP * np.median(ends[:, 1] - ends[:, 0]):
        return np.array([low, high])
    designs = np.round(ends / _SAME_DOSE)
    _, first, counts = np.unique(designs, axis=0, return_index=True, return_counts=True)
    return np.asarray(ends[first[counts.argmax()]])


def _cut_to_range(
    x: FloatArray, y: FloatArray, ranges: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Curves by doses, from one end of `ranges` to the other. Beyond its doses a curve is level."""
    inside = np.column_stack([ranges[:, 0], x.clip(ranges[:, :1], ranges[:, 1:]), ranges[:, 1]])
    if x.shape[1] == 1:
        return inside, np.tile(y, 3)
    left = ((x[:, None, :] <= inside[:, :, None]).sum(axis=2) - 1).clip(0, x.shape[1] - 2)
    x0, x1, y0, y1 = (np.take_along_axis(v, left + step, 1) for v in (x, y) for step in (0, 1))
    share = ((inside - x0) / np.where(x1 > x0, x1 - x0, 1)).clip(0, 1)
    return inside, np.where(share == 1, y1, y0 + share * (y1 - y0))


def _untested_area(x: FloatArray, y: FloatArray, ranges: FloatArray) -> FloatArray:
    """How far a curve's mean over its range could be off, for the doses that it lacks.

    Viability lies between its first value and 1 at lower doses, and 0 and its last at higher ones.
    """
    low, high = ranges.T
    width = np.maximum(high - low, 1e-9)
    below, above = ((x[:, 0] - low) / width).clip(0, 1), ((high - x[:, -1]) / width).clip(0, 1)
    return np.asarray(below * (1 - y[:, 0]).clip(0, 1) + above * y[:, -1].clip(0, 1))
