"""A screen's responses as profiles that can be compared: standardised, clipped and without gaps."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import BoolArray, FloatArray, IntArray, SingleArray
from theramark.methods.association.general_sensitivity import FEWEST_UNRELATED

FEWEST_MEASURED = 10
# Among fewer treatments, ways to average them differ by little but the treatments themselves.
_FEWEST_FOR_ALL_MEANS = 100
# In SDs. How far a resistant line lies beyond the others is mostly noise, so that side is cut more.
CLIPPED_BELOW, CLIPPED_ABOVE = -1.5, 5.0
# A spread this far below the mean is rounding.
_CONSTANT = 1e-9
# Few enough to stay in the processor's cache through all the steps.
_VALUES_AT_ONCE = 40_000


@dataclass(frozen=True, eq=False)
class Profiles:
    """`values` is treatments by lines, and all zeros for one that is not `testable`.

    `general` is the lines' general sensitivity, a row for each way to average the treatments.
    Few give one row, and too few none. `background` marks those that were averaged.
    """

    values: SingleArray
    measured: IntArray
    testable: BoolArray
    background: BoolArray
    general: FloatArray

    @classmethod
    def of(cls, sensitivity: FloatArray, left_out: BoolArray) -> "Profiles":
        """A gap takes the value that the line's general sensitivity predicts."""
        treatments, lines = sensitivity.shape
        values, seen = np.empty(sensitivity.shape, np.float32), np.isfinite(sensitivity)
        measured, testable = np.count_nonzero(seen, axis=1), np.empty(treatments, bool)
        totals, counts = np.zeros((2, lines)), np.zeros(lines)
        step = 1 + _VALUES_AT_ONCE // lines
        blocks = [slice(start, start + step) for start in range(0, treatments, step)]
        for block in blocks:
            has = seen[block].astype(np.float32)
            scores, sds = _z_scores(sensitivity[block], has)
            testable[block] = (sds > 0) & (measured[block] >= FEWEST_MEASURED)
            counted = (testable[block] & ~left_out[block]).astype(np.float32)
            totals += np.array([counted, counted * sds]) @ scores
            counts += counted @ has
            values[block] = _clipped(scores, has) * testable[block, None]
        background = testable & ~left_out
        if background.sum() < FEWEST_UNRELATED:
            return cls(values, measured, testable, background, np.empty((0, lines)))
        # The mean of z-scores, the mean in the screen's units, and the first with gaps as zeros.
        general = standardised(np.vstack([totals / counts.clip(1), totals[0]]))
        general = general if background.sum() >= _FEWEST_FOR_ALL_MEANS else general[:1]
        level = general[0].astype(np.float32)
        for block in blocks:
            if not seen[block].all():
                known = seen[block] * level
                slopes = values[block] @ level / (known @ level + 1)
                values[block] += slopes[:, None] * (level - known)
        return cls(values, measured, testable, background, general)


def standardised(rows: FloatArray) -> FloatArray:
    """As a profile's values are. The rows have no gaps, and a constant one becomes zeros."""
    has = np.ones(rows.shape, np.float32)
    return _clipped(_z_scores(rows, has)[0], has).astype(np.float64)


def _z_scores(rows: FloatArray, has: SingleArray) -> tuple[SingleArray, FloatArray]:
    """With zeros for gaps, and each row's SD. Single precision is enough once they are centred."""
    counts = has.sum(axis=1).clip(1)
    centred = rows.copy() if has.all() else np.where(has > 0, rows, 0)
    means = centred.sum(axis=1) / counts
    centred -= means[:, None]
    scores = centred.astype(np.float32)
    scores *= has
    sds = np.sqrt(np.vecdot(scores, scores) / counts).astype(np.float64)
    sds[sds <= _CONSTANT * np.abs(means)] = 0
    scores *= _inverse(sds)[:, None]
    return scores, sds


def _clipped(scores: SingleArray, has: SingleArray) -> SingleArray:
    counts = has.sum(axis=1).clip(1)
    scores = scores.clip(CLIPPED_BELOW, CLIPPED_ABOVE)
    scores -= (scores.sum(axis=1) / counts)[:, None]
    scores *= has
    scores *= _inverse(np.sqrt(np.vecdot(scores, scores) / counts))[:, None]
    return scores


def _inverse(sds: FloatArray) -> SingleArray:
    return (1 / np.where(sds > 0, sds, np.inf)).astype(np.float32)
