"""The power of the test of a pair beyond tissue, by running that test on simulated responses.

A formula would promise too much: the test ranks the values, allows each tissue its own spread, and
checks a small p against shuffling.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray, IntArray
from theramark.methods.association.scan import Design, Features, run_test
from theramark.methods.association.statistics import Test
from theramark.methods.line_choice.contrast import WANTED_POWER, is_binary
from theramark.methods.significance import FALSE_DISCOVERY_RATE

SCREENS = 1000


@dataclass(frozen=True)
class Trial:
    """Lines of different patients: the marker's score in each, and its tissue's number."""

    scores: FloatArray
    tissues: IntArray


def p_values(trial: Trial, responses: FloatArray) -> FloatArray:
    """Of each row of `responses`, beyond tissue. It is 1 if untestable, or of the wrong sign."""
    features = Features(pd.DataFrame({"marker": trial.scores}))
    design = Design(responses, np.unique(trial.tissues, return_inverse=True)[1].astype(np.int64))
    test: Test = "welch" if is_binary(trial.scores) else "spearman"
    found = run_test(features, np.zeros(1, np.int64), design, test)[1]
    return np.where(found["effect"][:, 0] > 0, np.nan_to_num(found["p_value"][:, 0], nan=1), 1)


def simulated_power(
    trials: Sequence[Trial], slopes: FloatArray, features: int, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """At each slope, the share of screens that find the marker: alone, and among `features`.

    A response is the slope times the score, plus standard normal noise. The `trials` share the
    screens. All slopes get the same noise, so that the curve is smooth.
    """
    found = []
    for trial in trials:
        noise = rng.standard_normal((SCREENS // len(trials), trial.scores.size))
        responses = slopes[:, None, None] * trial.scores + noise
        found.append(
            p_values(trial, responses.reshape(-1, noise.shape[1])).reshape(slopes.size, -1)
        )
    p = np.hstack(found)
    # Benjamini and Hochberg's limit for a layer's only true marker.
    limits = FALSE_DISCOVERY_RATE, FALSE_DISCOVERY_RATE / features
    alone, corrected = ((p <= limit).mean(axis=1) for limit in limits)
    return alone, corrected


def detectable_effect(effects: FloatArray, power: FloatArray) -> float:
    """Where a curve first reaches `WANTED_POWER`, or NaN if it never does."""
    reached = np.flatnonzero(power >= WANTED_POWER)
    if not reached.size:
        return np.nan
    around = slice(max(reached[0] - 1, 0), reached[0] + 1)
    return float(np.interp(WANTED_POWER, power[around], effects[around]))
