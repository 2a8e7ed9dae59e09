"""Simulated panels with gaps and ties, and the public ones."""

import numpy as np
import pandas as pd

from theramark.pages.page import View
from theramark.panel import Layer, Panel
from theramark.readers.names.features import genes_from_names

KINDS = {"rppa": "protein", "mutations": "mutation", "expression": "rna"}


def view(**choices):
    return View({name: [value] for name, value in choices.items()})


def frame(values, prefix):
    lines = [f"L{i:04}" for i in range(len(values))]
    return pd.DataFrame(values, lines, [f"{prefix}{i}" for i in range(values.shape[1])])


def layer_of(values, kind="other"):
    return Layer(values, kind, genes=genes_from_names(values.columns, kind))


def messy_panel(seed=0, lines=60, drugs=3, gaps=0.15):
    """G0 is plain; G1 has ties; G2 gaps; G3 ties and gaps; G4 is 0/1, and G5 0/1 with gaps."""
    rng = np.random.default_rng(seed)
    tissue = rng.integers(3, size=lines)
    x = rng.normal(size=(lines, 6)) + 0.5 * tissue[:, None]
    x[:, [1, 3]] = x[:, [1, 3]].round()
    x[:, 4:] = x[:, 4:] > np.median(x[:, 4:], axis=0)
    y = rng.normal(size=(lines, drugs)) + 0.4 * tissue[:, None] + x[:, :1]
    y[:, 1:] = y[:, 1:].round(1)
    x[:, [2, 3, 5]] = np.where(rng.random((lines, 3)) < gaps, np.nan, x[:, [2, 3, 5]])
    y[rng.random(y.shape) < gaps] = np.nan
    response = frame(y, "D")
    columns = {
        "tissue": [f"T{t}" for t in tissue],
        "growth": np.where(rng.random(lines) < gaps, np.nan, rng.normal(size=lines)),
        "medium": rng.choice(["RPMI", "DMEM", "F12"], lines),
    }
    # The layer has its own order of lines, one that the panel lacks, and lacks one.
    values = frame(x, "G").rename(index={"L0000": "elsewhere"}).sample(frac=1, random_state=0)
    samples = pd.DataFrame(columns, response.index)
    return Panel(response, "sensitive", {"rna": layer_of(values, "rna")}, samples)


def complete_pairs(panel, drug, feature):
    columns = {"x": panel.layers["rna"].values[feature], "y": panel.sign * panel.response[drug]}
    return panel.samples.assign(**columns).dropna(subset=["x", "y"])


def public_panel(data, name):
    def read(table):
        return pd.read_csv(data / "panels" / name / f"{table}.csv", index_col=0)

    layers = {layer: layer_of(read(layer).astype(float), kind) for layer, kind in KINDS.items()}
    higher_is = "sensitive" if name == "ccle24" else "resistant"
    return Panel(read("response"), higher_is, layers, read("samples"), read("drugs"))
