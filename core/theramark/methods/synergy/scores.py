"""Each block's synergy scores, with the surfaces and curves behind them."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray
from theramark.methods.curves.fit import PARAMETERS
from theramark.methods.progress import Progress, ignore_progress
from theramark.methods.synergy.blocks import DOSES, PAIR, Blocks
from theramark.methods.synergy.models import MODELS, Agents
from theramark.methods.synergy.reasons import fits_poorly, judge, tested_range
from theramark.methods.synergy.replicates import Jackknife


class Synergy(NamedTuple):
    """Tables that start with the columns of `BLOCK`. Inhibition and scores are in percent.

    - `scores`, by block: dose_pairs and replicates, and for each model its score, MODEL_low,
      MODEL_high, MODEL_dose_pairs (those that it could score) and MODEL_reason.
    - `surfaces`, by cell: dose, partner_dose, wells and inhibition, and for each model its excess
      and MODEL_expected.
    - `curves`, by block and drug, if a model needed them: alone ("drug" or "partner"),
      `PARAMETERS`, min_dose, max_dose and poor_fit.
    - `wells`: those that were used, with the doses of their cells.
    """

    scores: pd.DataFrame
    surfaces: pd.DataFrame
    curves: pd.DataFrame
    wells: pd.DataFrame


def score_blocks(
    combinations: pd.DataFrame,
    models: Sequence[str] = tuple(MODELS),
    *,
    intervals: bool = True,
    progress: Progress = ignore_progress,
) -> Synergy:
    """Scores every block of a table like `Panel.combinations`.

    A score is the mean excess over the pairs of doses with both drugs. Positive is synergy.
    """
    blocks = Blocks.of(combinations)
    cells, agents = blocks.cells, Agents(blocks.cells)
    scores: dict[str, Any] = {"dose_pairs": cells.count(cells.mixed)}
    surfaces = dict(zip(DOSES, cells.doses, strict=True))
    surfaces |= {"wells": cells.wells, "inhibition": 100 * (1 - cells.viability)}
    scored = {}
    for model in models:
        comparison = MODELS[model].compare(agents)
        scored[model], scores[f"{model}_reason"] = judge(model, agents, comparison, blocks.names)
        expected = 100 * (1 - comparison.expected)
        surfaces[f"{model}_expected"] = np.where(scored[model], expected, np.nan)
        surfaces[model] = np.where(scored[model], comparison.excess, np.nan)
        scores[model] = cells.mean(surfaces[model])
        scores[f"{model}_dose_pairs"] = cells.count(scored[model])
    if intervals:
        jackknife = Jackknife(blocks)
        scores["replicates"] = jackknife.replicates
        scores |= _intervals(jackknife, scores, scored, progress)
    has_curves = any(MODELS[model].needs_curves for model in models)
    return Synergy(
        blocks.names.assign(**scores),
        blocks.names.iloc[cells.block].reset_index(drop=True).assign(**surfaces),
        _curves(agents, blocks.names) if has_curves else pd.DataFrame(),
        blocks.wells,
    )


def _intervals(
    jackknife: Jackknife, scores: dict[str, Any], scored: dict[str, BoolArray], progress: Progress
) -> dict[str, FloatArray]:
    """Every curve is fitted again without each replicate."""
    again: dict[str, list[FloatArray]] = {model: [] for model in scored}
    variants = chain([jackknife.with_other_control()], jackknife.subsamples())
    for done, (taking_part, cells) in enumerate(variants):
        progress(done / (jackknife.rounds + 1))
        agents = Agents(cells)
        for model, chosen in scored.items():
            excess = MODELS[model].compare(agents).excess
            again[model].append(cells.mean(np.where(chosen[taking_part], excess, np.nan)))
    ends = {}
    for model, (with_other_control, *in_subsamples) in again.items():
        interval = jackknife.interval(scores[model], in_subsamples, with_other_control)
        ends[f"{model}_low"], ends[f"{model}_high"] = interval
    return ends


def _curves(agents: Agents, names: pd.DataFrame) -> pd.DataFrame:
    (lowest, highest), is_poor = tested_range(agents), fits_poorly(agents)
    sides = [
        names.assign(
            alone=alone,
            **dict(zip(PARAMETERS, agents.curves[side].T, strict=True)),
            min_dose=lowest[side],
            max_dose=highest[side],
            poor_fit=is_poor[side],
        )
        for side, alone in enumerate(PAIR)
    ]
    return pd.concat(sides).sort_index(kind="stable", ignore_index=True)
