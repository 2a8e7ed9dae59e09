"""Writes simulated levels and weights, and decoupler 2.2.0's weighted means of the centred levels.

Run it where decoupler is installed.
"""

from pathlib import Path

import decoupler
import numpy as np
import pandas as pd

rng, here = np.random.default_rng(0), Path(__file__).parent
genes = [f"GENE{number}" for number in range(30)]
lines = pd.Index([f"LINE{number}" for number in range(6)], name="cell_line")
levels = pd.DataFrame(rng.normal(rng.uniform(3, 10, 28), 1, (6, 28)), lines, genes[:28]).round(2)
weights = pd.DataFrame(
    [
        (name, gene, round(rng.normal(0, 2), 2))
        for name, size in {"A": 6, "B": 12, "C": 25, "Small": 4}.items()
        for gene in rng.choice(genes, size, replace=False)
    ],
    columns=["source", "target", "weight"],
)
scores, _ = decoupler.mt.waggr(levels - levels.mean(), weights, fun="wmean", times=0, tmin=5)
levels.to_csv(here / "levels.csv")
weights.to_csv(here / "weights.csv", index=False)
scores.to_csv(here / "scores.csv")
