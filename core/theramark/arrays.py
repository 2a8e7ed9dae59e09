"""Array types used in signatures."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
SingleArray = NDArray[np.float32]
# Unsigned, which spares a kernel the check for negative indices.
Positions = NDArray[np.uint32]
