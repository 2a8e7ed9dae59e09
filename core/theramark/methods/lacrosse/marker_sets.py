"""Correlated features take turns as a marker, so they are counted together, as a credible set."""

import math

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray, SingleArray, unit_rows
from theramark.methods.lacrosse.design import Design

# The least inclusion of a set's first feature, and of a further one.
LEAST_LISTED, _LEAST_ADDED = 0.02, 0.004
_LEAST_CORRELATION, _ENOUGH = 0.5, 0.95
# A mutation with fewer carriers must pass a test of ranks, at this level over all that were tried.
_COMMON, _LEVEL = 20, 0.05


def marker_sets(found: pd.DataFrame, features: SingleArray, draws: int) -> pd.DataFrame:
    """`found` has the draw and the feature of each marker of one regression.

    Gives the feature, inclusion, marker_set (from 1) and set_inclusion, the likeliest set first.
    """
    counts = (
        found["feature"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    counts = counts[counts >= _LEAST_ADDED * draws]
    names, inclusion = counts.index.to_numpy(), counts.to_numpy() / draws
    columns = counts.index.get_indexer(pd.Index(found["feature"]))
    has = np.zeros((names.size, draws), bool)
    has[columns[columns >= 0], found["draw"].to_numpy()[columns >= 0]] = True
    unit, is_free, sets = unit_rows(features[names]), np.ones(names.size, bool), []
    for first in np.flatnonzero(inclusion >= LEAST_LISTED):
        if not is_free[first]:
            continue
        members, covered, is_free[first] = [first], has[first].copy(), False
        for other in np.flatnonzero(is_free & (np.abs(unit @ unit[first]) >= _LEAST_CORRELATION)):
            # One that mostly comes with the others is a marker beside them.
            if covered.mean() < _ENOUGH and covered[has[other]].mean() < 0.5:
                members.append(other)
                covered |= has[other]
                is_free[other] = False
        sets.append((covered.mean(), members))
    sets.sort(key=lambda each: -each[0])
    rows = [
        (names[member], inclusion[member], number, together)
        for number, (together, members) in enumerate(sets, 1)
        for member in members
    ]
    return pd.DataFrame(rows, columns=["feature", "inclusion", "marker_set", "set_inclusion"])


def borne_out(design: Design, markers: pd.DataFrame, loadings: FloatArray) -> pd.DataFrame:
    """Without the sets of rare mutations that their carriers' ranks do not bear out.

    Real responses have outliers that normal noise does not foresee, and among thousands of rare
    mutations, one has them by chance. The `row` of a marker counts the drugs, and then the LCs.
    """
    # From the responses alone, since a marker would vouch for itself in the fitted activities.
    activities = np.linalg.pinv(loadings.T) @ design.responses
    outcomes = np.vstack([np.where(design.observed, design.responses, np.nan), activities])
    table = pd.DataFrame(outcomes)
    ranks = ((table.rank(axis=1) - 0.5).div(table.count(axis=1), axis=0)).to_numpy()
    limit = math.log(_LEVEL / max(int(design.binary.sum()), 1) / len(outcomes))
    firsts = markers.drop_duplicates(["row", "marker_set"])
    firsts, dropped = firsts[design.binary[firsts["feature"]]], []
    by_patient = design.layers.features[firsts["feature"]] @ design.background.axes.T
    for first, values in zip(firsts.to_dict("records"), by_patient, strict=True):
        rarer = np.sign((values**3).sum()) or 1
        own = ranks[first["row"], rarer * values > 1e-3]
        own = (1 - own if rarer * first["weight"] > 0 else own)[np.isfinite(own)]
        # A bound on the chance that so many uniform ranks have so small a sum.
        log_p = own.size * math.log(own.sum() or 1) - math.lgamma(own.size + 1)
        if own.size < _COMMON and log_p > limit:
            dropped.append((first["row"], first["marker_set"]))
    return markers[~pd.MultiIndex.from_frame(markers[["row", "marker_set"]]).isin(dropped)]
