"""GR values (Hafner et al., 2016): a drug's effect on the rate at which cells grow."""

import numpy as np
import pandas as pd

# Untreated cells that doubled less often than this did not measurably grow. GR multiplies the
# noise of a well by 2 / doublings, so it would be noise alone.
LEAST_DOUBLINGS = 0.25
SLOW_DOUBLINGS = 1.0


def gr_values(viability: "pd.Series[float]", doublings: "pd.Series[float]") -> "pd.Series[float]":
    """1 is untreated, 0 is no growth and -1 is no survivor. NaN where untreated cells did not grow.

    It equals 2 ** (log2(count / start) / log2(control / start)) - 1.
    """
    grew = doublings >= LEAST_DOUBLINGS
    return (2 * viability.clip(lower=0) ** (1 / doublings.where(grew, np.inf)) - 1).where(grew)
