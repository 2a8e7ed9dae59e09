"""The power of the chosen lines, of fewer and more, and of as many taken at random."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.analyses.choose_lines.choosing import Choice, counted_lines, scores_of
from theramark.analyses.choose_lines.pool import Pool
from theramark.analyses.choose_lines.tables import CHOSEN, RANDOM
from theramark.arrays import FloatArray
from theramark.methods.line_choice.contrast import within_tissues
from theramark.methods.line_choice.power import Trial, simulated_power
from theramark.runs.analysis import seeded_rng

# Random sets of lines, or random markers, that share the simulated screens.
_DRAWS = 20


@dataclass(frozen=True)
class Effects:
    """The sizes of effect for the chosen lines, and the `few` for other counts."""

    every: FloatArray
    few: FloatArray


_DIFFERENCES = Effects(np.arange(1, 17) / 4, np.array([0.5, 1, 2]))
_CORRELATIONS = Effects(np.arange(2, 20) / 20, np.array([0.3, 0.5, 0.7]))


def power_table(pool: Pool, choice: Choice, features: int, seed: int) -> pd.DataFrame:
    effects, parts = _DIFFERENCES if pool.is_binary else _CORRELATIONS, []
    for way, size, designs in _designs(pool, choice, seeded_rng(seed, "lines")):
        sizes = effects.every if size == len(choice.lines) else effects.few
        slopes, rng = slopes_of(pool, sizes), seeded_rng(seed, "screens", way)
        power, corrected = simulated_power(_trials(pool, designs, rng), slopes, features, rng)
        curve = {"effect": sizes, "power": power, "power_corrected": corrected}
        parts.append(pd.DataFrame({"choice": way, "lines": size, **curve}))
    return pd.concat(parts)


def slopes_of(pool: Pool, effects: FloatArray) -> FloatArray:
    """In SDs of the noise. A correlation is that within tissues, over all of the screen's lines."""
    if pool.is_binary:
        return effects
    return np.asarray(effects / np.sqrt(1 - effects**2) / _spread(pool))


def _designs(
    pool: Pool, choice: Choice, rng: np.random.Generator
) -> Iterator[tuple[str, int, list[list[int]]]]:
    for size, lines in choice.by_count.items():
        yield CHOSEN, size, [lines]
    if pool.marker:
        size = len(choice.lines)
        yield RANDOM, size, [_at_random(pool, size, rng) for _ in range(_DRAWS)]


def _at_random(pool: Pool, count: int, rng: np.random.Generator) -> list[int]:
    free = pool.candidates & ~np.isin(pool.patients, pool.patients[pool.included])
    shuffled = rng.permutation(np.flatnonzero(free))
    firsts = np.sort(np.unique(pool.patients[shuffled], return_index=True)[1])
    return [*pool.included, *shuffled[firsts].tolist()][:count]


def _trials(pool: Pool, designs: Sequence[list[int]], rng: np.random.Generator) -> list[Trial]:
    """Without a marker, any will do whose levels are normal."""
    counted = [counted_lines(pool, lines) for lines in designs]
    if pool.marker:
        scores = scores_of(pool)
        return [Trial(scores[lines], pool.tissues[lines]) for lines in counted]
    tissues = pool.tissues[counted[0]]
    return [Trial(rng.standard_normal(tissues.size), tissues) for _ in range(_DRAWS)]


def _spread(pool: Pool) -> float:
    """The marker's SD within tissues, in all of the screen's lines."""
    if not pool.marker:
        return 1.0
    tissues = pool.tissues[pool.usable]
    squares = (within_tissues(scores_of(pool)[pool.usable], tissues) ** 2).sum()
    return float(np.sqrt(squares / (tissues.size - np.unique(tissues).size)))
