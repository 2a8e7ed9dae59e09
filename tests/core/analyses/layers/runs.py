"""Simulated panels in which it is known which layer predicts."""

import numpy as np
import pandas as pd

from theramark.analyses.layers.analysis import Layers
from theramark.analyses.layers.parameters import LayersParameters
from theramark.panel import Layer, Panel
from theramark.runs.execute import execute
from theramark.runs.inputs import Attachments


def screen(lines=80, drugs=3, protein=1.0, rna=0.0, tissue=0.0, gaps=0.05, features=8, seed=0):
    """Drugs follow G0 + G1 + G2 of each layer, by these weights. Mutations are noise."""
    rng = np.random.default_rng(seed)
    index, names = [f"L{i:03}" for i in range(lines)], [f"G{i}" for i in range(features)]
    x = rng.normal(size=(3, lines, features))
    kinds = np.arange(lines) % 2
    signal = (protein * x[0] + rna * x[1])[:, :3].sum(axis=1) + tissue * kinds
    y = 5 + signal[:, None] + rng.normal(size=(lines, drugs))
    y[rng.random(y.shape) < gaps] = np.nan
    genes = {name: (name,) for name in names}
    layers = {
        "rppa": Layer(pd.DataFrame(x[0], index, names), "protein", genes=genes),
        "rna": Layer(pd.DataFrame(x[1], index, names), "rna", "z-score", genes=genes),
        "mut": Layer(pd.DataFrame(1.0 * (x[2] > 0.5), index, names), "mutation", "binary"),
    }
    samples = pd.DataFrame({"tissue": np.array(["lung", "skin"])[kinds]}, index)
    return Panel(pd.DataFrame(y, index).add_prefix("D"), "sensitive", layers, samples)


QUICK = {"model": "pls", "repeats": 1, "folds": 4, "by_tissue": False, "integration": False}


def run(panel, sets=None, jobs=1, **choices):
    analysis = Layers().given(Attachments(gene_sets=sets or {}))
    parameters = LayersParameters(**{**QUICK, **choices})
    return execute(analysis, panel, parameters, jobs=jobs, progress=False)
