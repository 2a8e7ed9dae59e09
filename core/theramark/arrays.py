"""Array types used in signatures, and small helpers for arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
SingleArray = NDArray[np.float32]
# Unsigned, which spares a kernel the check for negative indices.
Positions = NDArray[np.uint32]

_CACHE_LINE = 64


def aligned(values: NDArray[Any]) -> NDArray[Any]:
    """A copy that starts on a cache line. A vector that straddles two takes twice as long."""
    spare = np.empty(values.nbytes + _CACHE_LINE, np.uint8)
    start = -spare.ctypes.data % _CACHE_LINE
    copy = spare[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[:] = values
    return copy


def unit_rows(rows: FloatArray) -> FloatArray:
    """Each row divided by its length. A row of zeros stays."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))
