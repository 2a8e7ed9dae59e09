"""What replicates tell: how well they agree, and whether two curves differ."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from theramark.arrays import FloatArray
from theramark.errors import InputError
from theramark.methods.curves.summaries import CURVE, curve_areas, treated_wells

AREAS = ["active_area", "gr_aoc"]
_ROUNDING_ERROR = 1e-18


@dataclass(frozen=True)
class CurveDifference:
    """`difference` is the first curve's viability less the second's, averaged over `doses`."""

    doses: int
    difference: float
    p_level: float
    p_shape: float
    p_value: float


def compare_curves(first: pd.DataFrame, second: pd.DataFrame) -> CurveDifference:
    """A split-plot analysis of variance at the doses that two curves share.

    The wells of a replicate share a plate and a control, so they err together. The curves' levels
    are therefore judged against the spread between replicates, and their shapes against the spread
    within them. The smaller of the two p-values, with Šidák's correction, is the verdict.
    """
    both = treated_wells(pd.concat([first.assign(curve=0), second.assign(curve=1)]))
    both["dose"] = both["dose"].map(lambda dose: f"{dose:.3g}")
    shared = both[both.groupby("dose")["curve"].transform("nunique") == 2]
    if shared.empty:
        raise InputError("The two curves have no dose in common, so they cannot be tested.")
    wells = shared.groupby(["curve", "replicate", "dose"], as_index=False)[["viability"]].mean()
    if wells.groupby(["curve", "dose"]).size().groupby("curve").max().min() < 2:
        raise InputError(
            "Without replicates of both curves, a difference cannot be told from noise, so there "
            "is no test. Measure each curve at least twice."
        )
    p_level, p_shape = _level_p_value(wells), _shape_p_value(wells)
    parts = np.array([p for p in (p_level, p_shape) if not np.isnan(p)])
    if not parts.size:
        raise InputError("The replicates are identical, so they show no noise to test against.")
    means = wells.groupby(["curve", "dose"])["viability"].mean().groupby("curve").mean()
    return CurveDifference(
        doses=wells["dose"].nunique(),
        difference=float(means[0] - means[1]),
        p_level=p_level,
        p_shape=p_shape,
        p_value=float(1 - (1 - parts.min()) ** parts.size),
    )


def _level_p_value(wells: pd.DataFrame) -> float:
    # Centring each dose keeps a missing well from shifting its replicate's level.
    centred = wells["viability"] - wells.groupby("dose")["viability"].transform("mean")
    levels = centred.groupby([wells["curve"], wells["replicate"]]).mean().reset_index()
    test = _f_test(levels, np.ones((len(levels), 1)), _indicators(levels, "curve"))
    return float(fdtrc(test.gained, test.left, test.f)) if test else np.nan


def _shape_p_value(wells: pd.DataFrame) -> float:
    replicates, doses = _indicators(wells, "curve", "replicate"), _indicators(wells, "dose")
    test = _f_test(wells, np.hstack([replicates, doses]), _indicators(wells, "curve", "dose"))
    if test is None:
        return np.nan
    epsilon = _huynh_feldt(replicates.T @ (test.residuals[:, None] * doses))
    return float(fdtrc(epsilon * test.gained, epsilon * test.left, test.f))


def _huynh_feldt(residuals: FloatArray) -> float:
    """Shrinks the degrees of freedom, as live wells are noisier than dead ones.

    `residuals` is replicates by doses.
    """
    freedom, contrasts = len(residuals) - 2, residuals.shape[1] - 1
    scatter = residuals.T @ residuals
    spread = np.trace(scatter) ** 2 / (scatter**2).sum()
    if spread >= freedom:
        return 1.0
    return float(min(1, ((freedom + 1) * spread - 2) / (contrasts * (freedom - spread))))


def _indicators(table: pd.DataFrame, *factors: str) -> FloatArray:
    codes = table.groupby(list(factors)).ngroup().to_numpy()
    return np.asarray(codes[:, None] == np.arange(codes.max() + 1), dtype=float)


class _FTest(NamedTuple):
    f: float
    gained: int
    left: int
    residuals: FloatArray


def _f_test(table: pd.DataFrame, null: FloatArray, extra: FloatArray) -> _FTest | None:
    """Whether the `extra` columns improve a linear model; None where the data cannot say."""
    y = table["viability"].to_numpy(float)

    def fit(design: FloatArray) -> tuple[FloatArray, int]:
        solution, _, rank, _ = np.linalg.lstsq(design, y, rcond=1e-10)
        return y - design @ solution, int(rank)

    (before, null_rank), (after, rank) = fit(null), fit(np.hstack([null, extra]))
    gained, left, error = rank - null_rank, len(y) - rank, float(after @ after)
    if not gained or not left or error < _ROUNDING_ERROR:
        return None
    return _FTest(
        float(((before - after) ** 2).sum()) / gained / (error / left), gained, left, after
    )


def well_spread(doses: pd.DataFrame) -> pd.DataFrame:
    """Each curve's pooled SD between wells of one dose, of viability and of any GR values.

    It is NaN without replicates.
    """
    values = [name for name in ("viability", "gr") if name in doses]
    wells = treated_wells(doses).groupby([*CURVE, "dose"])[values]
    freedom = (wells.count() - 1).clip(lower=0)
    squares = (wells.var() * freedom).groupby(level=CURVE).sum()
    return (squares / freedom.groupby(level=CURVE).sum()) ** 0.5


def replicate_areas(doses: pd.DataFrame) -> pd.DataFrame:
    """The `AREAS` of each replicate that spans its curve's doses, where two or more do."""
    areas = curve_areas(doses, by=[*CURVE, "replicate"]).reset_index()
    areas = areas.reindex(columns=areas.columns.union(AREAS)).dropna(subset=AREAS, how="all")
    curves = areas.groupby(CURVE)
    whole = areas[
        (areas["min_dose"] == curves["min_dose"].transform("min"))
        & (areas["max_dose"] == curves["max_dose"].transform("max"))
    ]
    return whole.loc[whole.duplicated(CURVE, keep=False), [*CURVE, "replicate", *AREAS]]


def intraclass_correlation(values: "pd.Series[float]") -> float:
    """ICC(1): the share of variance that lies between cell lines, not between their replicates.

    `values` has one entry for each replicate and is indexed by cell line.
    """
    lines = values.groupby(level=0)
    sizes, total = lines.size(), len(values)
    if len(sizes) < 3 or total == len(sizes) or values.nunique() == 1:
        return np.nan
    between = (sizes * (lines.mean() - values.mean()) ** 2).sum() / (len(sizes) - 1)
    within = ((values - lines.transform("mean")) ** 2).sum() / (total - len(sizes))
    typical_size = (total - (sizes**2).sum() / total) / (len(sizes) - 1)
    return float((between - within) / (between + (typical_size - 1) * within))
