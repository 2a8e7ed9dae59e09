"""Principal components of a matrix with missing values."""

from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray

# Directions with less of the variance than this are rounding error.
_LEAST_SHARE = 1e-10


@dataclass(frozen=True)
class Components:
    """`scores` is lines by components; `loadings` is features by components, each of length 1."""

    scores: FloatArray
    loadings: FloatArray
    variance_shares: FloatArray


def principal_components(values: FloatArray, most: int) -> Components:
    """Of lines by features, centred and not scaled. A missing value takes its feature's mean.

    Each component's largest loading is positive. Low rank gives fewer than `most` components.
    """
    centred = np.nan_to_num(values - np.nanmean(values, axis=0))
    wide = centred.shape[0] < centred.shape[1]
    squares, vectors = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    total = squares.sum()
    kept = np.flatnonzero(squares > _LEAST_SHARE * total)[::-1][:most]
    loadings = vectors[:, kept]
    if wide:
        loadings = centred.T @ loadings / np.sqrt(squares[kept])
    loadings *= np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(kept.size)])
    return Components(centred @ loadings, loadings, squares[kept] / total)
