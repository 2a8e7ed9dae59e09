"""A chain as a series of rounds. Each has its own random stream, so any may start a stretch."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from theramark.arrays import FloatArray
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.guide import Guide
from theramark.methods.lacrosse.sampler import Sampler
from theramark.methods.lacrosse.start import first_state, gather_markers
from theramark.methods.lacrosse.state import State
from theramark.methods.progress import Progress

_MOST_ROUNDS = 100


@dataclass(frozen=True, eq=False)
class Stretch:
    """`trace` is sweeps by `sampler.TRACED`. `draws` are in single precision; `last` is exact."""

    trace: FloatArray
    draws: list[State]
    last: State


def rounds_of(sweeps: int) -> list[range]:
    """The sweeps of each round. Those of the second half end with a draw."""
    count = min(sweeps, _MOST_ROUNDS)
    return [range(a, b) for a, b in pairwise(sweeps * i // count for i in range(count + 1))]


def run_stretch(
    design: Design,
    guide: Guide,
    *,
    seed: int,
    chain: int,
    sweeps: int,
    rounds: range,
    state: State | None,
    progress: Progress,
) -> Stretch:
    """Some `rounds` of a chain of `sweeps`, from the `state` that the rounds before them left."""
    if state is None:
        state = first_state(design, guide, np.random.default_rng([seed, chain, 0]))
    every = rounds_of(sweeps)
    total = sum(len(every[index]) for index in rounds)
    trace, draws = [], []
    for index in rounds:
        # Not sooner, while the spare LCs of the start still compete for markers.
        if design.prior.background and 0.25 <= index / len(every) < 0.35:
            state = gather_markers(design, state)
        sampler = Sampler(design, guide, state, np.random.default_rng([seed, chain, 1 + index]))
        for _ in every[index]:
            sampler.sweep()
            trace.append(sampler.traced())
            progress(len(trace) / total)
        state = State.of(sampler.lcs, sampler.shared)
        if index >= len(every) // 2:
            draws.append(State.of(sampler.lcs, sampler.shared, np.float32))
    return Stretch(np.array(trace), draws, state)
