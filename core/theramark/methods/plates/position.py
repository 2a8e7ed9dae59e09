"""Edge effects and drift, measured only between wells that should read the same.

Each is a coefficient of a least-squares fit within such sets of wells, with the other two held
fixed. A dilution series, a column of controls or a second line is never compared with the rest.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.plates import SHAPES

# The least size that is flagged, as a share of the vehicle.
LEAST_EFFECT = {"edge_effect": 0.10, "row_drift": 0.15, "column_drift": 0.15}
ALPHA = 0.005
# Near wells differ in more than their place, and their difference must not be stretched over the
# whole plate. So a set shows drift only if it spans this much of it.
_LEAST_SPAN = 0.4
# The SD of an effect that the layout does not show. It widens the error of one that it could mimic.
_UNSEEN_EFFECT = 0.2
# One or two odd wells are no effect of place.
_FEWEST_EACH_SIDE = 3
_LEAST_FREEDOM = 3
_LEAST_NOISE = 1e-3
_MOST_ERROR = 0.1


def position_effects(wells: pd.DataFrame, cultures: int) -> pd.DataFrame:
    """For each culture, the effects as shares, NaN where they cannot be told, and `has_EFFECT`.

    `wells` are those with cells: culture and alike (both numbers, the latter -1 for none),
    relative (to what its set should read), plate_row, plate_column and size.
    """
    terms = _terms(wells)
    is_usable = ((wells["alike"] >= 0) & wells["relative"].notna()).to_numpy()
    wells, terms = wells[is_usable], terms[is_usable]
    sets, culture = pd.factorize(wells["alike"])[0], wells["culture"].to_numpy()
    grouped = pd.DataFrame(np.column_stack([terms, wells["relative"]])).groupby(sets)
    centred = (grouped.obj - grouped.transform("mean")).to_numpy()
    spans = (grouped.max() - grouped.min()).to_numpy()[sets]
    freedom = 1 - 1 / np.bincount(sets, minlength=1)[sets]
    found = {}
    for term, (name, least) in enumerate(LEAST_EFFECT.items()):
        tells: BoolArray = spans[:, term] >= _LEAST_SPAN
        sides = (tells & (sign * centred[:, term] > 0) for sign in (1, -1))
        fewest = np.minimum(*(np.bincount(culture[side], minlength=cultures) for side in sides))
        tells &= fewest[culture] >= _FEWEST_EACH_SIDE
        own = culture[tells]
        products = _cross_products(centred[tells], own, cultures)
        own_freedom = np.bincount(own, freedom[tells], cultures).astype(float)
        size, error, left = _fit(products, own_freedom, term)
        is_flagged = (np.abs(size) >= least) & (np.abs(size) > stdtrit(left, 1 - ALPHA / 2) * error)
        found[name] = np.where(is_flagged | (error <= _MOST_ERROR), size, np.nan)
        found[f"has_{name}"] = is_flagged
    return pd.DataFrame(found)


def _terms(wells: pd.DataFrame) -> FloatArray:
    """Whether a well is on the plate's rim, and its place from 0 to 1 among its line's wells."""
    places = wells[["plate_row", "plate_column"]].astype(float)
    codes, sizes = pd.factorize(wells["size"])
    last = np.array([SHAPES[size] for size in sizes]).reshape(-1, 2)[codes] - 1
    is_edge = ((places == 0) | (places == last)).any(axis="columns")
    low, high = (places.groupby(wells["culture"]).transform(end) for end in ("min", "max"))
    return np.column_stack([is_edge, (places - low) / (high - low).clip(lower=1)])


def _cross_products(columns: FloatArray, culture: IntArray, cultures: int) -> FloatArray:
    products = np.empty((cultures, columns.shape[1], columns.shape[1]))
    for one, other in zip(*np.triu_indices(columns.shape[1]), strict=True):
        sums = np.bincount(culture, columns[:, one] * columns[:, other], cultures)
        products[:, one, other] = products[:, other, one] = sums
    return products


def _fit(
    products: FloatArray, freedom: FloatArray, term: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """One term's coefficient and standard error, or NaN, and the degrees of freedom left."""
    terms, with_values, total = products[:, :-1, :-1], products[:, :-1, -1], products[:, -1, -1]
    inverse = np.linalg.pinv(terms, 1e-9, hermitian=True)
    explained = np.einsum("ci,cij,cj->c", with_values, inverse, with_values)
    left = np.rint(freedom - np.einsum("cij,cji->c", inverse, terms))
    can_tell = left >= _LEAST_FREEDOM
    variance = np.maximum((total - explained) / np.maximum(left, 1), _LEAST_NOISE**2)
    others = np.diag(np.arange(terms.shape[1]) != term) / _UNSEEN_EFFECT**2
    held = terms + variance[:, None, None] * others
    held[~can_tell] = np.eye(terms.shape[1])
    weights = np.linalg.inv(held)[:, term]
    size = np.where(can_tell, (weights * with_values).sum(axis=1), np.nan)
    return size, np.where(can_tell, np.sqrt(variance * weights[:, term]), np.nan), left
