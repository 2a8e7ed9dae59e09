"""What a run hands over to be kept as a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from theramark.arrays import IntArray
from theramark.methods.models.fitted import Fitted


@dataclass(frozen=True, eq=False)
class Fits:
    """One model for each drug, predicting in the user's units, and the `lines` that trained them.

    Each model's `kept` indexes the rows (layer, feature) of `features`, and its tissue effects
    follow `tissues`. `held_out` has drug, cell_line, repeat, fold, observed and predicted; without
    it there are no intervals. `q_values` says, where a run tested it, which drugs are predictable.
    `spearman` is the run's own score, over all repeats, and `gains` are over tissue alone.
    `also_kept` are rows of `features` to keep although no model uses them.
    """

    model: str
    layers: Sequence[str]
    features: pd.DataFrame
    tissues: Sequence[str]
    drugs: Mapping[str, Fitted]
    lines: Sequence[str]
    held_out: pd.DataFrame = field(default_factory=pd.DataFrame)
    q_values: Mapping[str, float] = field(default_factory=dict)
    spearman: Mapping[str, float] = field(default_factory=dict)
    gains: Mapping[str, float] = field(default_factory=dict)
    also_kept: IntArray = field(default_factory=lambda: np.empty(0, np.int64))
