"""Lines and values of a screen that are no measurements, and would flatten its profiles.

Each function takes treatments by lines. Both look at a few treatments first, as screens are large.
"""

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.screening import without_wild_values
from theramark.panel import Layer

WILD_LINE = 10
_MOST_ASKED = 200
# With fewer treatments, a line that really responds could pass for a wild one.
_FEWEST_ASKED = 8


def wild_lines(sensitivity: FloatArray) -> BoolArray:
    """Those that in most treatments lie `WILD_LINE` times as far from the median as nine in ten."""
    some = sensitivity[:: 1 + len(sensitivity) // _MOST_ASKED]
    distances = np.abs(some - _quantiles(some, 0.5))
    usual = _quantiles(distances, 0.9)
    asked = np.count_nonzero(np.isfinite(distances) & (usual > 0), axis=0)
    far = np.count_nonzero((distances > WILD_LINE * usual) & (usual > 0), axis=0)
    return np.asarray((asked >= _FEWEST_ASKED) & (2 * far > asked))


def tamed(sensitivity: FloatArray) -> FloatArray:
    """Checked as a layer is. A wild value would be in one of the treatments of the widest range."""
    ranges = np.fmax.reduce(sensitivity, axis=1) - np.fmin.reduce(sensitivity, axis=1)
    widest = np.argsort(-ranges)[:_MOST_ASKED]
    return _checked(sensitivity)[0] if _checked(sensitivity[widest])[1] else sensitivity


def _checked(sensitivity: FloatArray) -> tuple[FloatArray, int]:
    values = pd.DataFrame(sensitivity.T).rename(index=str, columns=str)
    layer, count = without_wild_values(Layer(values, "drug-screen", higher_is="sensitive"))
    return layer.values.to_numpy(np.float64).T, count


def _quantiles(rows: FloatArray, share: float) -> FloatArray:
    """As a column, and NaN for a row without values."""
    places = share * (np.count_nonzero(~np.isnan(rows), axis=1, keepdims=True) - 1)
    return np.take_along_axis(np.sort(rows, axis=1), places.astype(np.int64), axis=1)
