"""Panels for the transfers between tissues and between screens."""

import numpy as np
import pandas as pd

from theramark import Layer, Panel


def tissue_panel(*, tissues=5, size=24, drugs=3, strength=1.0, shared=True, gaps=0.0, seed=0):
    """Simulated. Every drug follows P0 or, unless `shared`, another protein in each tissue."""
    rng = np.random.default_rng(seed)
    tissue = np.repeat(np.arange(tissues), size)
    index = pd.Index([f"L{i:03}" for i in range(tissue.size)])
    values = rng.normal(size=(tissue.size, 8))
    # Each protein matters with both signs, so that pooled tissues teach nothing.
    own = values[np.arange(tissue.size), tissue // 2] * (-1) ** tissue
    signal = strength * (values[:, 0] if shared else own)
    response = (0.1 * tissue + signal)[:, None] + 0.4 * rng.normal(size=(tissue.size, drugs))
    response[rng.random(response.shape) < gaps] = np.nan
    return Panel(
        pd.DataFrame(response, index).add_prefix("D"),
        "sensitive",
        {"protein": Layer(pd.DataFrame(values, index).add_prefix("P"), "protein")},
        pd.DataFrame({"tissue": [f"T{t}" for t in tissue]}, index),
        simulated=True,
    )


def public_panel(data, name, higher_is):
    def read(table):
        return pd.read_csv(data / "panels" / name / f"{table}.csv", index_col=0)

    layers = {"rppa": Layer(read("rppa"), "protein")}
    return Panel(read("response"), higher_is, layers, read("samples"), read("drugs"))
