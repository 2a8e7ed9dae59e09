"""A chain as a series of rounds. Each has its own random stream, so any may start a stretch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.guide import Guide
from theramark.methods.lacrosse.start import first_state
from theramark.methods.lacrosse.state import State
from theramark.methods.progress import Progress

ROUND = 50
# The chains together keep about this many draws from their second halves, or fewer of many drugs.
_DRAWS, _FEWER_DRAWS, _MANY_DRUGS = 512, 192, 100
# Predictions are watched in so many cells of the responses.
_CELLS = 100


@dataclass(frozen=True, eq=False)
class Draw:
    sweep: int
    state: State
    fitted: FloatArray


@dataclass(frozen=True, eq=False)
class Stretch:
    """`trace` is sweeps by `TRACED`. `last` is the state after the last whole round."""

    trace: FloatArray
    draws: list[Draw]
    last: State


def drawn_sweeps(end: int, chains: int, drugs: int) -> Sequence[int]:
    """Of the second half of a chain. Whether a sweep is drawn does not depend on its end."""
    sweeps = np.arange(end // 2 + 1, end + 1)
    draws = _FEWER_DRAWS if drugs > _MANY_DRUGS else _DRAWS
    spacing = np.maximum(2 ** np.floor(np.log2(sweeps)).astype(int) * chains // draws, 1)
    return list(sweeps[sweeps % spacing == 0].tolist())


def run_stretch(
    design: Design,
    guide: Guide,
    *,
    seed: int,
    chain: int,
    sweeps: range,
    drawn: Sequence[int],
    state: State | None,
    progress: Progress,
) -> Stretch:
    """`sweeps` count from 0 and start a round. `drawn` count from 1."""
    # Here, so that the web process needs no numba.
    from theramark.methods.lacrosse.sampler import Sampler

    if state is None:
        state = first_state(design, np.random.default_rng([seed, chain, 0]), has_lcs=chain % 2 == 0)
    cells = np.random.default_rng(0).integers(design.responses.shape, size=(_CELLS, 2)).T
    trace, draws, wanted = [], [], set(drawn)
    for start in sweeps[::ROUND]:
        rng = np.random.default_rng([seed, chain, 1 + start // ROUND])
        sampler = Sampler(design, guide, state, rng)
        for done in range(start + 1, min(start + ROUND, sweeps.stop) + 1):
            sampler.sweep()
            trace.append(sampler.traced())
            if done in wanted:
                draws.append(Draw(done, sampler.state().as_draw(), sampler.fitted(*cells)))
            progress(len(trace) / len(sweeps))
        if start + ROUND <= sweeps.stop:
            state = sampler.state()
    return Stretch(np.array(trace), draws, state)
