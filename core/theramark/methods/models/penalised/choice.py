"""Which penalty wins."""

import numpy as np

from theramark.arrays import FloatArray, IntArray

# Errors this close differ only by rounding, which must not choose the model.
_TIED = 1e-6


def first_least(errors: FloatArray) -> IntArray:
    """Along the last axis, the position of the least error. Of tied ones, the first."""
    least = errors.min(axis=-1, keepdims=True)
    return np.asarray(np.argmax(errors <= least * (1 + _TIED), axis=-1))
