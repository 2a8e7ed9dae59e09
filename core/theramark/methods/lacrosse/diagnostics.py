"""Rank-normalised split R-hat and bulk effective sample size (Vehtari et al. 2021)."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from theramark.arrays import FloatArray
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.model import expected_activity
from theramark.methods.lacrosse.sampler import TRACED
from theramark.methods.lacrosse.state import State

_CELLS = 200


def diagnose(
    design: Design, trace: FloatArray, chains: Sequence[Sequence[State]]
) -> dict[str, tuple[float, float]]:
    """R-hat and effective sample size of each of `TRACED` after the warm-up, and of "predictions".

    The last is the 90th percentile of R-hat, and the median size, over cells of the fitted matrix.
    """
    kept = trace[:, trace.shape[1] // 2 :]
    found = {name: convergence(kept[:, :, i]) for i, name in enumerate(TRACED)}
    drugs, lines = np.random.default_rng(0).integers(design.responses.shape, size=(_CELLS, 2)).T
    cells = np.array(
        [
            [
                (draw.lcs.loadings[:, drugs] * expected_activity(design, draw)[:, lines]).sum(
                    axis=0
                )
                for draw in chain
            ]
            for chain in chains
        ]
    )
    r_hat, size = np.array([convergence(cells[:, :, i]) for i in range(_CELLS)]).T
    r_hat_high = np.quantile(r_hat, 0.9, method="higher")
    return found | {"predictions": (float(r_hat_high), float(np.median(size)))}


def convergence(values: FloatArray) -> tuple[float, float]:
    """R-hat and effective sample size of chains by draws. Both are NaN with under 8 draws."""
    from scipy.stats import rankdata

    half = values.shape[1] // 2
    if half < 4:
        return np.nan, np.nan
    split = np.concatenate([values[:, :half], values[:, -half:]])
    if np.ptp(split) == 0:
        return 1.0, float(split.size)
    normal = ndtri((rankdata(split).reshape(split.shape) - 0.375) / (split.size + 0.25))
    within = normal.var(axis=1, ddof=1).mean()
    overall = within * (half - 1) / half + normal.mean(axis=1).var(ddof=1)
    spectrum = np.fft.rfft(normal - normal.mean(axis=1, keepdims=True), 2 * half)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[:, :half].mean(axis=0) / half
    correlation = 1 - (within - covariance) / overall
    correlation[0] = 1
    # Geyer's rule: sum neighbouring lags in pairs while those sums stay positive and falling.
    pairs = np.minimum.accumulate(correlation[: half // 2 * 2].reshape(-1, 2).sum(axis=1))
    time = max(2 * pairs[pairs > 0].sum() - 1, 1 / np.log10(split.size))
    return float(np.sqrt(overall / max(within, 1e-12))), float(split.size / time)
