"""The elastic net of a group of drugs: glmnet's path of penalties, and the choice of one."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.folds import Fold
from theramark.methods.models.base import Progress, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.penalised.fits import Fits

# Lines are padded with empty ones to a multiple of this, which the kernels' loops take whole.
_LANES = 8
# A variance this far below the training lines' is rounding.
_CONSTANT = 1e-9

# Errors this close differ only by rounding, which must not choose the model.
_TIED = 1e-6

PENALTIES = 100
# Descent stops where glmnet's does. That is too rough to choose between near neighbours, so it goes
# on for an inner error within `_CONTENDING` lines' worth of the least, and for the final fit.
_TOLERANCE, _FINE_TOLERANCE, _FINAL_TOLERANCE = 1e-7, 1e-10, 1e-12
_CONTENDING = 1
# A path ends once its inner error is this many lines' worth above its least. Past there the fits
# are the slowest, and hardly ever recover.
_HOPELESS = 20
# Inner folds share one matrix product while that has at most so many rows.
_ROWS = 256
# The final fit passes through every third penalty only.
_STRIDE = 3
# The fit that leaves no line out comes after those of the inner folds.
_WHOLE = slice(-1, None)
_SLOT_BYTES = 600 * 2**20


@dataclass(frozen=True, eq=False)
class Design:
    """A fold's features as the solver reads them. `x` is features by training lines.

    As in glmnet, each inner fold scales the features again. `precisions` is 1 / variance, or 0 for
    a constant, on the lines that each keeps, with a last row for all training lines.
    """

    bounds: IntArray
    kept: IntArray
    centre: FloatArray
    scale: FloatArray
    x: SingleArray
    precisions: SingleArray

    @classmethod
    def of(cls, inputs: Inputs, fold: Fold) -> "Design":
        features, lines = inputs.standardised(fold), fold.training.size
        training = features.values[:, :lines]
        x = np.zeros((len(training), -(-lines // _LANES) * _LANES), np.float32)
        x[:, :lines] = training
        variances = [_variances(training, *ends) for ends in pairwise([*fold.bounds, lines])]
        varies = np.array(variances) > _CONSTANT
        precisions = (varies / np.where(varies, variances, 1)).astype(np.float32)
        return cls(fold.bounds, features.kept, features.centre, features.scale, x, precisions)

    @property
    def lines(self) -> int:
        return int(self.bounds[-1])

    @property
    def nbytes(self) -> int:
        arrays = self.kept, self.centre, self.scale, self.x, self.precisions
        return sum(array.nbytes for array in arrays)


def design_bytes(shape: Shape) -> int:
    """At its peak, while the standardised features are put in order, with the layers."""
    return 36 * shape.lines * shape.features


def design_seconds(shape: Shape) -> float:
    return 1e-3 + 1.5e-8 * shape.lines * shape.features


def _variances(training: FloatArray, start: int, stop: int) -> FloatArray:
    """Without some of the lines, on all of which each feature has mean 0 and SD 1."""
    left_out, lines = training[:, start:stop], training.shape[1]
    kept = max(lines - (stop - start), 1)
    squares = lines - 1 - np.vecdot(left_out, left_out)
    return np.asarray(squares / kept - (left_out.sum(axis=1) / kept) ** 2)


def first_least(errors: FloatArray) -> IntArray:
    """Along the last axis, the position of the least error. Of tied ones, the first."""
    least = errors.min(axis=-1, keepdims=True)
    return np.asarray(np.argmax(errors <= least * (1 + _TIED), axis=-1))


def most_features(drugs: int, folds: int) -> int:
    """How many features each inner fit has room for."""
    return _SLOT_BYTES // (16 * drugs * folds)


def path_seconds(lines: int, features: int, drugs: int) -> float:
    """Checking every feature at each penalty, and descending on those that enter."""
    entering = min(features, 2 * lines)
    checking = features * (2.5e-6 * drugs + 1e-8 * lines * (3 + drugs))
    return 2e-3 + checking + 5e-8 * lines * entering * drugs


@dataclass(frozen=True, eq=False)
class Tuning:
    """`errors` is the inner folds' sum of squares at each of `penalties`, as far as they went."""

    alpha: float
    penalties: FloatArray
    errors: FloatArray

    @property
    def best(self) -> int:
        return int(first_least(self.errors))


@dataclass(frozen=True, eq=False)
class Solution:
    """`weights` is drugs by `features`, which are rows of the design, in the responses' units."""

    design: Design
    alpha: float
    penalty: float
    features: IntArray
    weights: FloatArray
    intercepts: FloatArray
    sds: FloatArray

    def fitted(self) -> list[Fitted]:
        design, models = self.design, []
        for intercept, sd, weights in zip(self.intercepts, self.sds, self.weights, strict=True):
            rows = self.features[weights != 0]
            scaling = design.kept[rows], design.centre[rows], design.scale[rows]
            models.append(Fitted(intercept, sd, rows.size, *scaling, weights[weights != 0] / sd))
        return models


@dataclass(frozen=True, eq=False)
class Problem:
    """`targets` is drugs by the design's lines: responses less `means` and over `spreads`."""

    design: Design
    targets: SingleArray
    means: FloatArray
    spreads: FloatArray
    progress: Progress

    @classmethod
    def of(cls, design: Design, trained: FloatArray, progress: Progress) -> "Problem":
        """`trained` is drugs by training lines, with NaN for gaps. Variances divide by n."""
        means, spreads = np.nanmean(trained, axis=1), np.nanstd(trained, axis=1)
        targets = np.full((len(trained), design.x.shape[1]), np.nan, np.float32)
        divisors = np.where(spreads > 0, spreads, 1)
        targets[:, : design.lines] = (trained - means[:, None]) / divisors[:, None]
        return cls(design, targets, means, spreads, progress)

    def tune(self, alpha: float) -> Tuning:
        from theramark.methods.models.penalised.descent_kernel import descend, left_out_error

        design, penalties = self.design, self._penalties(alpha)
        folds, together = design.bounds.size - 1, max(1, _ROWS // len(self.targets))
        slots = most_features(len(self.targets), folds)
        batches = [
            self._fits(slice(i, min(i + together, folds)), slots) for i in range(0, folds, together)
        ]
        paths = [self._follow(fits, alpha, penalties, 0) for fits in batches]
        lines = np.isfinite(self.targets).any(axis=0).sum()
        # Among many drugs, the roughness of each averages out.
        fine = _FINE_TOLERANCE * len(self.targets)
        errors: list[float] = []
        least = np.inf
        for penalty, *_ in zip(penalties.tolist(), *paths, strict=False):
            error = sum(left_out_error(design.x, fits, self.targets) for fits in batches)
            if error < least * (1 + _CONTENDING / lines):
                for fits in batches:
                    self.progress(len(errors) / PENALTIES)
                    descend(design.x, fits, alpha * penalty, (1 - alpha) * penalty, fine)
                error = sum(left_out_error(design.x, fits, self.targets) for fits in batches)
            errors.append(error)
            least = min(least, error)
            if error > least * (1 + _HOPELESS / lines):
                break
        return Tuning(alpha, penalties, np.array(errors))

    def solve(self, tuning: Tuning) -> Solution:
        """The fit to all training lines at the best penalty."""
        fits, best = self._fits(_WHOLE, most_features(len(self.targets), 1)), tuning.best
        if best:
            steps = tuning.penalties[best % _STRIDE : best + 1 : _STRIDE]
            for _ in self._follow(fits, tuning.alpha, steps, 1):
                pass
            self._settle(fits, tuning.alpha, steps[-1], steps[-1], _FINAL_TOLERANCE)
        slots = np.flatnonzero(fits.weights[0, : fits.counts[0]].any(axis=1))
        slots = slots[np.argsort(fits.members[0, slots])]
        weights = fits.weights[0, slots].T.astype(np.float64)
        intercepts = fits.levels[0] - np.vecdot(weights, fits.means[0, slots].T)
        measured = np.isfinite(self.targets).sum(axis=1)
        return Solution(
            self.design,
            tuning.alpha,
            tuning.penalties[best],
            fits.members[0, slots],
            weights * self.spreads[:, None],
            self.means + intercepts * self.spreads,
            self.spreads * np.sqrt(measured / np.maximum(measured - 1, 1)),
        )

    def _fits(self, which: slice, slots: int) -> Fits:
        design = self.design
        starts, stops = design.bounds[which], np.append(design.bounds[1:], design.lines)[which]
        slots = min(slots, len(design.x))
        return Fits.empty(self.targets, starts, stops, design.precisions[which], slots)

    def _penalties(self, alpha: float) -> FloatArray:
        """From the least that keeps every feature out, evenly on a log scale."""
        fits = self._fits(_WHOLE, 0)
        gradients = fits.residuals[0] @ self.design.x.T
        entry = np.sqrt(((gradients**2).sum(axis=0) * fits.gates[0]).max(initial=0), dtype=float)
        reach = 1e-2 if fits.lines[0] < len(self.design.x) else 1e-4
        return np.asarray(max(entry, 1e-6) / alpha * reach ** np.linspace(0, 1, PENALTIES))

    def _follow(
        self, fits: Fits, alpha: float, penalties: FloatArray, done: float
    ) -> Iterator[None]:
        """Solves each penalty in turn, starting from the last. It ends once a fit is full."""
        from theramark.methods.models.penalised.descent_kernel import extrapolate

        x, slots = self.design.x, fits.members.shape[1]
        ratio = penalties[1] / penalties[0] if penalties.size > 1 else 1.0
        for step, penalty in enumerate(penalties.tolist()):
            self.progress(max(done, step / PENALTIES))
            extrapolate(x, fits, ratio if step > 1 else 0.0)
            # The strong rule (Tibshirani et al. 2012) names those that may enter at the next step.
            self._settle(fits, alpha, penalty, (2 * ratio - 1) * penalty, _TOLERANCE)
            yield
            if slots < len(x) and fits.counts.max() == slots:
                return

    def _settle(
        self, fits: Fits, alpha: float, penalty: float, near: float, tolerance: float
    ) -> None:
        """Descends until no feature outside the fits should be in, and admits all above `near`."""
        from theramark.methods.models.penalised import descent_kernel

        x, residuals = self.design.x, fits.residuals.reshape(-1, self.targets.shape[1])
        while True:
            descent_kernel.descend(x, fits, alpha * penalty, (1 - alpha) * penalty, tolerance)
            if descent_kernel.admit(x, fits, residuals @ x.T, alpha * near) <= alpha * penalty:
                return
