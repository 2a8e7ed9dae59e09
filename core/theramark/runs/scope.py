"""What a run would work on, told before it starts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Scope:
    """The lines and drugs of a run, or of the part that reads `layer` on its own.

    `lines` counts the cell lines that enter the result for any of `drugs`. `notes` are sentences.
    """

    lines: int
    drugs: Sequence[str]
    layer: str = ""
    notes: Sequence[str] = ()
    # What one of the `lines`, and one of the `drugs`, is called.
    line_noun: str = "cell line"
    drug_noun: str = "drug"

    @classmethod
    def of(cls, responses: pd.DataFrame, layer: str = "") -> "Scope":
        """The lines (rows) and drugs (columns) that have a value among the responses used."""
        used = np.isfinite(responses.to_numpy(np.float64))
        return cls(int(used.any(axis=1).sum()), sorted(responses.columns[used.any(axis=0)]), layer)
