"""The "maximum correlation" model of Rydenfelt et al. (2019): a line through one feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray, SingleArray, aligned, unit_rows
from theramark.methods.folds import Fold
from theramark.methods.models.base import DrugModel, PreparedRepeat, Seconds, Shape, SharesWork
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import too_many_values
from theramark.methods.models.max_correlation.layout import GROUP, LANES, TIED, TILE, Screen, Tiles
from theramark.methods.preprocessing import Standardised

# Lines times features. Setting up holds about four copies of them.
_MOST_VALUES = 30_000_000
_PRODUCTS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class MaxCorrelationRepeat(PreparedRepeat):
    """All the folds of a repeat, for the price of one product with all lines.

    A fold's sums over its training lines are those over all lines less those over its own. They are
    taken in single precision, with a bound on the error, and only shortlist features. The choice
    among those, and the line through the winner, are made in double precision on the training lines
    alone. Fold `k` holds out `lines[bounds[k]:bounds[k + 1]]`.
    """

    lines: IntArray
    bounds: IntArray
    tiles: Tiles

    @classmethod
    def prepare(cls, inputs: Inputs, folds: Sequence[Fold]) -> "MaxCorrelationRepeat":
        centre, inverse_scale = np.zeros((2, inputs.shape[1], len(folds)))
        for k, fold in enumerate(folds):
            for block in inputs.standardise(fold):
                centre[block.kept, k], inverse_scale[block.kept, k] = block.centre, 1 / block.scale
        kept = inputs.by_name[inverse_scale[inputs.by_name].any(axis=1)]
        # Copies of the last feature fill the last tile, and lose every tie to it.
        kept = np.append(kept, kept[-1:].repeat(-kept.size % TILE))
        lines = np.concatenate([fold.held_out for fold in folds])
        bounds = np.cumsum([0, *(fold.held_out.size for fold in folds)])
        values = _in_tiles(inputs.values(kept, lines).T)
        scaling = _in_tiles(centre[kept]), _in_tiles(inverse_scale[kept])
        return cls(lines, bounds, _with_rough_copy(values, *scaling, bounds))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.tiles)

    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        ordered = np.ascontiguousarray(responses[:, self.lines])
        widths = np.diff(self.bounds)
        means = ordered @ _training_shares(self.bounds).T
        predicted, sizes = np.empty(responses.shape), np.empty(responses.shape, np.int64)
        predicted[:, self.lines] = means.repeat(widths, axis=1) + self._departures(ordered, means)
        sizes[:, self.lines] = self.tiles.inverse_scale.any(axis=(0, 2)).repeat(widths)
        return predicted, sizes

    def _departures(self, responses: FloatArray, means: FloatArray) -> FloatArray:
        """Predictions less their fold's training mean."""
        from theramark.methods.models.max_correlation import kernel

        groups, slots = _slots(self.bounds)
        unit = unit_rows(responses - responses.mean(axis=1, keepdims=True))
        sums = unit @ (_training_shares(self.bounds) > 0).T
        folds, departures = groups.size - 1, np.zeros(responses.shape)
        room = Screen(
            _zeros(groups[-1], GROUP * LANES),
            _zeros(folds, LANES),
            _zeros(folds + 1, TILE * LANES),
            _zeros(len(self.tiles.exact), folds, LANES),
            _zeros(folds, LANES),
            np.zeros((folds, LANES)),
            np.zeros(TILE),
        )
        for start in range(0, len(responses), LANES):
            block, count = slice(start, start + LANES), min(LANES, len(responses) - start)
            room.responses.reshape(-1, LANES)[slots, :count] = unit[block].T
            room.sums[:, :count], room.floor[:], room.best[:] = sums[block].T, 0, 0
            kernel.screen(self.tiles, groups, room)
            kernel.predict_shortlisted(
                self.tiles, self.bounds, room, responses[block], means[block], departures[block]
            )
        return departures


def _in_tiles(rows: FloatArray) -> FloatArray:
    return np.ascontiguousarray(rows.reshape(-1, TILE, rows.shape[1]).transpose(0, 2, 1))


def _zeros(*shape: int) -> SingleArray:
    return aligned(np.zeros(shape, np.float32))


def _slots(bounds: IntArray) -> tuple[IntArray, IntArray]:
    """The groups that bound each fold, and each line's place once folds fill whole groups."""
    widths = np.diff(bounds)
    groups = np.append(0, np.cumsum(-(-widths // GROUP)))
    return groups, np.arange(bounds[-1]) + (GROUP * groups - bounds)[:-1].repeat(widths)


def _training_shares(bounds: IntArray) -> FloatArray:
    """Folds by lines: each line's part in the mean of the fold's training lines."""
    folds = np.arange(bounds.size - 1)
    training = folds.repeat(np.diff(bounds)) != folds[:, None]
    return np.asarray(training / training.sum(axis=1, keepdims=True))


def _with_rough_copy(
    values: FloatArray, centre: FloatArray, inverse_scale: FloatArray, bounds: IntArray
) -> Tiles:
    """`values` is changed, to save a copy."""
    passes = inverse_scale > 0
    shift = centre.sum(axis=1, keepdims=True) / passes.sum(axis=1, keepdims=True)
    factor = inverse_scale.max(axis=1, keepdims=True)
    values -= shift
    values *= factor
    centre, inverse_scale = np.where(passes, (centre - shift) * factor, 0), inverse_scale / factor
    gaps, rough = ~np.isfinite(values), values.astype(np.float32)
    rough[gaps] = 0
    rough_mean = _training_shares(bounds).astype(np.float32) @ rough
    norm = np.sqrt(np.einsum("tlf,tlf->tf", rough, rough))[:, None]
    rounding = 2 * (bounds[-1] + 8) * np.finfo(np.float32).eps * norm
    # A gap is 0 in the rough copy, where it should be the fold's own mean.
    imputing = np.abs(centre) * np.sqrt(gaps.sum(axis=1, keepdims=True))
    slack = ((rounding + imputing) * inverse_scale).max(axis=2).astype(np.float32)
    groups, slots = _slots(bounds)
    grouped = np.zeros((len(rough), groups[-1] * GROUP, TILE), np.float32)
    grouped[:, slots] = rough
    grouped = grouped.reshape(len(rough), groups[-1], GROUP * TILE)
    rough_factor = inverse_scale.astype(np.float32)
    return Tiles(values, centre, inverse_scale, grouped, rough_mean, rough_factor, slack)


@dataclass(frozen=True, eq=False)
class _Learner(SharesWork):
    inputs: Inputs
    fold: Fold
    features: Standardised

    @property
    def nbytes(self) -> int:
        return self.features.values.nbytes

    def across(self, folds: Sequence[Fold]) -> MaxCorrelationRepeat:
        return MaxCorrelationRepeat.prepare(self.inputs, folds)

    def predict(self, responses: FloatArray) -> tuple[FloatArray, IntArray]:
        trained = responses[:, self.fold.training]
        predicted = np.tile(trained.mean(axis=1, keepdims=True), self.fold.held_out.size)
        if not self.features.kept.size:
            return predicted, np.zeros(len(responses), np.int64)
        step = max(1, _PRODUCTS_AT_ONCE // self.features.kept.size)
        for start in range(0, len(responses), step):
            best, slopes = self._lines(trained[start : start + step])
            held_out = self.features.values[best, self.fold.training.size :]
            predicted[start : start + step] += slopes[:, None] * held_out
        return predicted, np.ones(len(responses), np.int64)

    def fit(self, response: FloatArray) -> Fitted:
        trained, features = response[self.fold.training], self.features
        mean, sd = trained.mean(), trained.std(ddof=1)
        if not (features.kept.size and sd):
            return Fitted(mean, sd)
        best, slope = self._lines(trained[None])
        scaling = features.centre[best], features.scale[best]
        return Fitted(mean, sd, 1, features.kept[best], *scaling, slope / sd)

    def _lines(self, trained: FloatArray) -> tuple[IntArray, FloatArray]:
        """Each response's best feature, the first by name among equals, and its slope."""
        lines = self.fold.training.size
        centred = trained - trained.mean(axis=1, keepdims=True)
        products = centred @ self.features.values[:, :lines].T
        strength = np.abs(products)
        best = np.argmax(strength * TIED >= strength.max(axis=1, keepdims=True), axis=1)
        return best, products[np.arange(len(best)), best] / (lines - 1)


class MaxCorrelation(DrugModel):
    def obstacle(self, shape: Shape) -> str | None:
        return super().obstacle(shape) or too_many_values(self, shape, _MOST_VALUES)

    def prepare(self, inputs: Inputs, fold: Fold) -> _Learner:
        return _Learner(inputs, fold, inputs.standardised(fold))

    def seconds(self, shape: Shape) -> Seconds:
        """A shuffle's time is one fold's share of a repeat of ten."""
        values = shape.lines * shape.features
        shuffle = 2e-7 + 5e-9 * shape.lines + 1e-10 * shape.features + 5e-12 * values
        return Seconds(1e-4 + 6e-9 * values, 4e-5 + 4e-10 * values, shuffle)


MAX_CORRELATION = MaxCorrelation(
    "Maximum correlation",
    "the best single feature",
    "A straight line through the one best feature. It shows whether a single marker is enough.",
    "features",
)
