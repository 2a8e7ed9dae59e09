"""A simulated screen whose first drug follows a pathway that is named like one of its genes."""

import numpy as np
import pandas as pd

GENES = ["EGFR", *(f"GENE{number}" for number in range(1, 48))]
SETS = {"EGFR": GENES[:8], **{f"Set {n}": GENES[8 * n : 8 * n + 8] for n in range(1, 6)}}
GMT = "".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items())
GMT += "Tiny\t\tGENE1\tGENE2\tUNKNOWN\n"


def simulated(lines=40, seed=0, prefix="SIM"):
    """The response, in which higher is more sensitive, and log2 RNA levels."""
    rng, usual = np.random.default_rng(seed), np.random.default_rng(99).uniform(3, 11, len(GENES))
    names = pd.Index([f"{prefix}{number:03}" for number in range(lines)], name="cell_line")
    activity = rng.normal(size=(lines, len(SETS)))
    levels = usual + 0.6 * activity.repeat(8, axis=1) + rng.normal(0, 0.6, (lines, len(GENES)))
    response = activity[:, :2] * [1, 0] + rng.normal(0, 0.3, (lines, 2))
    return pd.DataFrame(response, names, ["drugA", "drugB"]), pd.DataFrame(levels, names, GENES)
