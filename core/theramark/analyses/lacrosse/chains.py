"""The chains of a run: what they sample, and the stretches that they are computed in."""

import math

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.evaluation.cohort import Cohort
from theramark.methods.lacrosse.chain import rounds_of, run_stretch
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.sampler import TRACED, Guide
from theramark.methods.lacrosse.state import State
from theramark.methods.models.bayesian.lacrosse import screen_of
from theramark.runs.analysis import Frames, Progress, Unit
from theramark.tables import Tables

LONGEST_STRETCH = 15.0
# A stretch may run longer where it would otherwise spend much of its time on set-up.
_WORK_PER_SET_UP = 5


def design_of(cohort: Cohort, parameters: LacrosseParameters) -> Design:
    screen = screen_of(cohort.joint_inputs, cohort.responses, np.arange(cohort.lines.size))
    return Design.of(screen, parameters.lacrosse_model().prior)


def first_stretches(cohort: Cohort, parameters: LacrosseParameters) -> list[Unit]:
    return [_unit(cohort, parameters, chain, 0, "") for chain in range(1, parameters.chains + 1)]


def further_stretches(
    cohort: Cohort, parameters: LacrosseParameters, computed: Tables
) -> list[Unit]:
    """The next stretch of each chain that has not ended."""
    latest: dict[int, tuple[int, str]] = {}
    for chunk in computed.chunks("checkpoints"):
        for chain, done, state in chunk.itertuples(index=False):
            latest[chain] = max(latest.get(chain, (0, "")), (done, state))
    return [
        _unit(cohort, parameters, int(chain), int(done), state)
        for chain, (done, state) in sorted(latest.items())
        if done < len(rounds_of(parameters.sweeps))
    ]


def _unit(
    cohort: Cohort, parameters: LacrosseParameters, chain: int, start: int, state: str
) -> Unit:
    costs = parameters.lacrosse_model().costs(cohort.shape(joint=True))
    rounds = rounds_of(parameters.sweeps)
    whole = parameters.sweeps * costs.sweep
    stretches = math.ceil(whole / max(LONGEST_STRETCH, _WORK_PER_SET_UP * costs.set_up))
    length = math.ceil(len(rounds) / stretches)
    stop = min(start + length, len(rounds))
    first, last = rounds[start].start, rounds[stop - 1].stop
    later = math.ceil((len(rounds) - stop) / length)
    return Unit(
        key=f"chain-{chain}-from-{start}",
        label=f"Chain {chain}, sweeps {first + 1:,} to {last:,}",
        seconds=costs.set_up + (last - first) * costs.sweep,
        spec={"chain": chain, "start": start, "stop": stop, "state": state},
        seconds_after=later * costs.set_up + (parameters.sweeps - last) * costs.sweep,
    )


def compute_stretch(
    cohort: Cohort, parameters: LacrosseParameters, unit: Unit, progress: Progress
) -> Frames:
    chain, start, stop, state = (unit.spec[name] for name in ("chain", "start", "stop", "state"))
    design = design_of(cohort, parameters)
    stretch = run_stretch(
        design,
        Guide.of(design),
        seed=parameters.seed,
        chain=chain - 1,
        sweeps=parameters.sweeps,
        rounds=range(start, stop),
        state=State.from_text(state) if state else None,
        progress=progress,
    )
    sweeps = rounds_of(parameters.sweeps)[start].start + 1 + np.arange(len(stretch.trace))
    draws = {
        "round": range(stop - len(stretch.draws) + 1, stop + 1),
        "state": [draw.to_text() for draw in stretch.draws],
    }
    return {
        "trace": pd.DataFrame(stretch.trace, columns=TRACED).assign(chain=chain, sweep=sweeps),
        "draws": pd.DataFrame(draws).assign(chain=chain),
        "checkpoints": pd.DataFrame(
            {"chain": [chain], "round": [stop], "state": [stretch.last.to_text()]}
        ),
    }
