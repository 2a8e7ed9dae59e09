"""The four scores of one block, a cell at a time with SciPy."""

import numpy as np
from scipy.optimize import brentq, least_squares


def curve(dose, top, bottom, midpoint, slope):
    return bottom + (top - bottom) / (1 + (dose / 10**midpoint) ** slope)


def fit(dose, viability, top):
    x = np.log10(dose)
    bounds = [0, x.min() - 2, 0.1], [2, x.max() + 2, 10]
    fits = [
        least_squares(
            lambda p: curve(dose, top, *p) - viability, [0.1, start, 1], bounds=bounds, ftol=1e-10
        )
        for start in np.quantile(x, [0.3, 0.7])
    ]
    return top, *min(fits, key=lambda found: found.cost).x


def dose_for(viability, top, bottom, midpoint, slope):
    if viability <= bottom:
        return np.inf
    return 10**midpoint * ((top - viability) / (viability - bottom)) ** (1 / slope)


def plain_scores(wells):
    a, b, seen = wells[["dose", "partner_dose", "viability"]].to_numpy().T
    mixed = (a > 0) & (b > 0)
    alone_a, alone_b = (a > 0) & (b == 0), (a == 0) & (b > 0)
    first, second = fit(a[alone_a], seen[alone_a], 1), fit(b[alone_b], seen[alone_b], 1)
    rows = {
        y: fit(a[mixed & (b == y)], seen[mixed & (b == y)], curve(y, *second))
        for y in set(b[mixed])
    }
    columns = {
        x: fit(b[mixed & (a == x)], seen[mixed & (a == x)], curve(x, *first)) for x in set(a[mixed])
    }

    def shares(viability, x, y):
        return x / dose_for(viability, *first) + y / dose_for(viability, *second) - 1

    excess = []
    for x, y, viability in zip(a[mixed], b[mixed], seen[mixed], strict=True):
        y1, y2 = 1 - seen[alone_a & (a == x)].item(), 1 - seen[alone_b & (b == y)].item()
        f1, f2 = 1 - curve(x, *first), 1 - curve(y, *second)
        additive = 1 - brentq(shares, 0, 1 - 1e-12, (x, y))
        smoothed = 1 - (curve(x, *rows[y]) + curve(y, *columns[x])) / 2
        inhibition = 1 - viability
        excess.append(
            [
                inhibition - (y1 + y2 - y1 * y2),
                inhibition - max(y1, y2),
                inhibition - additive,
                smoothed - (f1 + f2 - f1 * f2),
            ]
        )
    return 100 * np.mean(excess, axis=0)
