"""Draws of the priors' own parameters, which the other Bayesian models share."""

import numpy as np
from numpy.typing import NDArray

from theramark.arrays import FloatArray, IntArray
from theramark.methods.lacrosse import prior


def draw_noise(
    rng: np.random.Generator, rate: float, measured: FloatArray, residual: NDArray[np.floating]
) -> tuple[FloatArray, float]:
    """Each row's noise precision, and then the rate of their prior."""
    precision = rng.standard_gamma(1 + measured / 2) / (rate + np.vecdot(residual, residual) / 2)
    return precision, draw_rate(rng, precision)


def draw_rate(rng: np.random.Generator, values: FloatArray) -> float:
    """Of the exponential prior of these values. It is exponential itself."""
    return float(rng.standard_gamma(1 + values.size) / (1 + values.sum()))


def draw_sparsity(
    rng: np.random.Generator, sizes: IntArray, counts: FloatArray, squares: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each layer's marker chance and slab. `counts` and `squares` are regressions by layers."""
    chance, rates = draw_chance(rng, sizes, counts), prior.SLAB_RATE + squares.sum(axis=0) / 2
    return chance, rates / rng.standard_gamma(prior.SLAB_SHAPE + counts.sum(axis=0) / 2)


def draw_chance(rng: np.random.Generator, sizes: IntArray, counts: FloatArray) -> FloatArray:
    present = counts.sum(axis=0)
    return np.asarray(rng.beta(1 + present, _chance_shape(sizes) + (len(counts) * sizes - present)))


def draw_own_slabs(
    rng: np.random.Generator, counts: FloatArray, squares: FloatArray, drugs: int
) -> FloatArray:
    """For so many drugs, and then LCs."""
    rates = np.where(np.arange(len(counts)) < drugs, prior.DRUG_SLAB_RATE, prior.LC_SLAB_RATE)
    return (rates[:, None] + squares / 2) / rng.standard_gamma(prior.OWN_SLAB_SHAPE + counts / 2)


def draw_level(rng: np.random.Generator, log_scales: FloatArray) -> float:
    spread = 1 / (1 / prior.LEVEL_SD**2 + log_scales.size / prior.SCALE_SD**2)
    pull = prior.LEVEL / prior.LEVEL_SD**2 + log_scales.sum() / prior.SCALE_SD**2
    return float(spread * pull + spread**0.5 * rng.standard_normal())


def typical_chance(sizes: IntArray) -> FloatArray:
    return 1 / (1 + _chance_shape(sizes))


def highest_chance(sizes: IntArray) -> FloatArray:
    """In Lacrosse's default model."""
    per_layer = prior.MOST_MARKERS / max(int(np.count_nonzero(sizes)), 1)
    return np.asarray(np.minimum(per_layer / sizes.clip(1), 0.5))


def _chance_shape(sizes: IntArray) -> FloatArray:
    """The second shape of the beta prior on a feature's chance of being a marker."""
    return 1 + sizes / prior.MARKERS_PER_LAYER


def walk(
    rng: np.random.Generator, old: FloatArray, shape: FloatArray, a: FloatArray, b: FloatArray
) -> FloatArray:
    """A Metropolis step on log x for the density x^(shape - 1) exp(-a x - b / x)."""
    step = 2 * rng.standard_normal(old.size) / np.sqrt(1 + np.abs(shape))
    new = old * np.exp(step)
    gain = shape * step - a * (new - old) - b * (1 / new - 1 / old)
    return np.where(rng.standard_exponential(old.size) > -gain, new, old)
