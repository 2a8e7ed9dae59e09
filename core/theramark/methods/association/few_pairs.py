"""The last stage of Pearson's sums for a few features, in NumPy.

The default run tests only a drug's strongest features, and would otherwise wait several seconds
for `kernel` to be compiled.
"""

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.methods.association.shuffling import (
    LARGEST_PRODUCT,
    NOTHING_LEFT,
    UNREMARKABLE,
    cumulant_weights,
)
from theramark.methods.association.statistics import Sums


class _Adjustment:
    """Takes tissue and covariates out, on each feature's own lines. The others are left at 0."""

    def __init__(self, measured: BoolArray, tissues: IntArray, covariates: FloatArray) -> None:
        self._measured, self._tissues = measured, tissues
        self.members = np.eye(tissues.max() + 1)[tissues]
        self.sizes = measured @ self.members
        self.leverages = np.minimum(self.sizes, 1)
        self._directions: list[FloatArray] = []
        for covariate in covariates:
            left, squares = self.residuals(covariate)
            self._directions.append(np.nan_to_num(left / np.sqrt(squares)[:, None]))
            self.leverages += self._directions[-1] ** 2 @ self.members

    def residuals(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """With their sums of squares, which are NaN where nothing is left."""
        values = np.where(self._measured, values, 0)
        means = values @ self.members / self.sizes.clip(1)
        left = (values - means[..., self._tissues]) * self._measured
        for direction in self._directions:
            left -= np.vecdot(left, direction)[..., None] * direction
        squares = np.vecdot(left, left)
        return left, np.where(squares > NOTHING_LEFT * np.vecdot(values, values), squares, np.nan)

    def sums_of_powers(self, values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The second, third and fourth, by tissue."""
        squares = values * values
        return squares @ self.members, (squares * values) @ self.members, squares**2 @ self.members


@np.errstate(divide="ignore", invalid="ignore")
def adjusted_sums(
    values: FloatArray, responses: FloatArray, tissues: IntArray, covariates: FloatArray
) -> Sums:
    """Responses by features. All arguments have lines last, and only `values` may have gaps."""
    adjustment = _Adjustment(np.isfinite(values), tissues, covariates)
    (x, xx), (y, yy) = adjustment.residuals(values), adjustment.residuals(responses[:, None])
    (x2, x3, x4), (y2, y3, y4) = adjustment.sums_of_powers(x), adjustment.sums_of_powers(y)
    sizes, leverages = adjustment.sizes, adjustment.leverages
    weights = cumulant_weights(sizes, leverages, y2, y3, y4)
    spread, third, fourth, of_squares = map(np.vecdot, weights, (x2, x3, x4, x2 * x2))
    xy, usual = np.vecdot(x, y), LARGEST_PRODUCT * np.sqrt(x2 * y2) / sizes.clip(1)
    excess = (np.sign(xy)[..., None] * x * y - usual[..., tissues]).max(axis=-1, initial=0)
    no_groups = np.full(xy.shape, np.nan)
    return Sums(
        n=np.broadcast_to(sizes.sum(axis=1), xy.shape),
        rank=np.broadcast_to(leverages.sum(axis=1).round(), xy.shape),
        xx=np.broadcast_to(xx, xy.shape),
        xy=xy,
        yy=yy,
        spread=spread,
        skewness=third / spread**1.5,
        kurtosis=(fourth + of_squares) / spread**2,
        excess=np.where(xy * xy > UNREMARKABLE**2 * spread, excess, 0),
        in_group=no_groups,
        variance=no_groups,
        degrees=no_groups,
    )
