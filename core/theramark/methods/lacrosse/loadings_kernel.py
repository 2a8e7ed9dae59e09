"""The compiled updates of the loadings, given the activities. Missing responses are summed out."""

import math

import numpy as np
from numba import njit

from theramark.arrays import FloatArray
from theramark.methods.lacrosse.design import Graph, SingleArray

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})


@_compiled  # type: ignore[untyped-decorator]
def update_loadings(
    rng: np.random.Generator,
    graph: Graph,
    observed: SingleArray,
    residual: FloatArray,
    noise_precision: FloatArray,
    loadings: FloatArray,
    activity: FloatArray,
    expected: FloatArray,
    precision: FloatArray,
) -> None:
    """One Gibbs step for every loading. An LC keeps its last drug: only a death removes that."""
    lcs, drugs = loadings.shape
    members = np.zeros(lcs)
    for k in range(lcs):
        for d in range(drugs):
            members[k] += loadings[k, d] != 0
    for d in range(drugs):
        for k in range(lcs):
            old = loadings[k, d]
            squares, cross = 0.0, 0.0
            for n in range(activity.shape[1]):
                squares += observed[d, n] * activity[k, n] * activity[k, n]
                cross += residual[d, n] * activity[k, n]
            spread = 1 / (precision[k] + noise_precision[d] * squares)
            mean = spread * noise_precision[d] * (cross + old * squares)
            others = members[k] - (old != 0)
            evidence = 0.5 * mean * mean / spread
            for edge in range(graph.starts[d], graph.starts[d + 1]):
                evidence += graph.strengths[edge] * (loadings[k, graph.neighbours[edge]] != 0)
            odds = others / (drugs - others) * math.sqrt(precision[k] * spread)
            new = 0.0
            if others == 0 or rng.random() * (odds + math.exp(-evidence)) < odds:
                new = mean + math.sqrt(spread) * rng.standard_normal()
            if new != old:
                for n in range(activity.shape[1]):
                    residual[d, n] -= (new - old) * observed[d, n] * activity[k, n]
            loadings[k, d], members[k] = new, others + (new != 0)
    for k in range(lcs):
        _rescale(rng, loadings[k], activity[k], expected[k], precision[k], members[k])


@_compiled  # type: ignore[untyped-decorator]
def _rescale(
    rng: np.random.Generator,
    loadings: FloatArray,
    activity: FloatArray,
    expected: FloatArray,
    precision: float,
    members: float,
) -> None:
    """Trade size between loadings and activity, which each pin the other in Gibbs steps."""
    step = 1.5 * rng.standard_normal() / math.sqrt(activity.size)
    factor = math.exp(step)
    gain = (activity.size - members) * step
    for n in range(activity.size):
        gain -= (factor - 1) * activity[n] * (0.5 * (factor + 1) * activity[n] - expected[n])
    for d in range(loadings.size):
        gain -= 0.5 * precision * loadings[d] * loadings[d] * (1 / (factor * factor) - 1)
    if math.log(rng.random()) < gain:
        for n in range(activity.size):
            activity[n] *= factor
        for d in range(loadings.size):
            loadings[d] /= factor
