"""Panels on which a verdict is easy to get wrong."""

from dataclasses import replace

import numpy as np

from tests.core.analyses.predict.simulated import panel_of

QUIET = {"jobs": 1, "progress": False}
QUICK = {"folds": 4, "repeats": 1, **QUIET}


def renamed(panel):
    """The same values as those of other cell lines."""

    def new(table):
        return table.rename(index="new {}".format)

    layers = {name: replace(one, values=new(one.values)) for name, one in panel.layers.items()}
    return replace(panel, response=new(panel.response), layers=layers, samples=new(panel.samples))


def marked(seed=0, drugs=3, tissue_effect=0.0, tissues=2, lines=80):
    """Every drug follows f0, and differs between tissues in a way that no feature shows."""
    rng = np.random.default_rng(seed)
    x, tissue = rng.normal(size=(lines, 6)), np.arange(lines) % tissues
    y = (x[:, 0] + tissue_effect * tissue)[:, None] + 0.3 * rng.normal(size=(lines, drugs))
    return panel_of(x, y, tissue=[f"t{number}" for number in tissue])


def unequal_spread(seed, drugs, features=200):
    """Noise in 300 lines. One tissue of 30 has four times the SD, in responses and features."""
    rng, tissue = np.random.default_rng(seed), np.arange(300) // 30
    sd = np.where(tissue == 0, 4, 1)[:, None]
    x, y = (sd * rng.normal(size=(300, columns)) for columns in (features, drugs))
    return panel_of(x, y, tissue=[f"t{number}" for number in tissue])
