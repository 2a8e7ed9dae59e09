"""How a sum of products varies when lines are shuffled. `kernel` compiles this for its own use."""

from typing import Any

import numpy as np

# A residual sum of squares below this share of the raw one is rounding error.
NOTHING_LEFT = 1e-20
# Normal values give a product of more than this many SDs squared in one line of a million.
LARGEST_PRODUCT = 12
# A sum of products that is fewer SDs than this from zero has no small p to check.
UNREMARKABLE = 1.5


def cumulant_weights(n: Any, leverage: Any, y2: Any, y3: Any, y4: Any) -> tuple[Any, Any, Any, Any]:
    """For the exact cumulants of a sum of products over all orders of `n` lines (Pitman 1937).

    From the response's sums of powers, it gives what multiplies a feature's: its second, third and
    fourth, and the square of its second. Covariates use up more than one degree of freedom, which
    the response is scaled up to make good. It takes numbers or arrays.
    """
    degrees = n - leverage
    scale = (degrees > 1e-6) * (n - 1) / np.maximum(degrees, 1e-6)
    y2, y3, y4 = y2 * scale, y3 * scale * np.sqrt(scale), y4 * scale * scale
    # A term whose divisor would be zero is itself zero.
    less_1, less_2, less_3 = np.maximum(n - 1, 1), np.maximum(n - 2, 1), np.maximum(n - 3, 1)
    distinct = (2 * y4 - y2 * y2) * (6 + 9 / less_3) / less_2
    others, pairs = 3 * (y2 * y2 - y4), (less_1 + 1) * less_1
    second = y2 / less_1
    return (
        second,
        y3 * n / (less_1 * less_2),
        (y4 * (n + 3) - others + 2 * distinct) / pairs,
        (others - distinct) / pairs - 3 * second * second,
    )
