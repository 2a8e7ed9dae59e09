"""Simulated screens with known LCs."""

import numpy as np
import pandas as pd

from theramark.methods.lacrosse.design import Screen
from theramark.panel import Layer, Panel

# Each LC's drugs and markers. Drugs 9 to 11 have none.
PLANTED = [
    (["D00", "D01", "D02", "D03"], ["P03", "P17"]),
    (["D03", "D04", "D05"], ["M05"]),
    (["D06", "D07", "D08"], ["P30", "M21"]),
]


def planted_panel(lines=160, seed=0, signal=1.0):
    """Higher is more sensitive. P39 is nearly P03, and 8% of the responses are missing."""
    rng = np.random.default_rng(seed)
    index = [f"L{i:03}" for i in range(lines)]

    def frame(values, letter):
        columns = [f"{letter}{i:02}" for i in range(values.shape[1])]
        return pd.DataFrame(values, index, columns, dtype=float)

    protein = frame(rng.normal(size=(lines, 40)), "P")
    protein["P39"] = 0.7 * protein["P03"] + 0.7 * protein["P39"]
    mutations = frame(rng.random((lines, 60)) < 0.2, "M")
    features = pd.concat([protein, mutations], axis=1)
    features = (features - features.mean()) / features.std()
    response = frame(0.6 * rng.normal(size=(lines, 12)), "D")
    for drugs, markers in PLANTED:
        activity = features[markers].sum(axis=1) + 0.7 * rng.normal(size=lines)
        response[drugs] = response[drugs].add(signal * 0.7 * activity, axis=0)
    return Panel(
        (5 + response).mask(rng.random(response.shape) < 0.08),
        "sensitive",
        {"protein": Layer(protein, "protein"), "mutations": Layer(mutations, "mutation", "binary")},
        pd.DataFrame({"tissue": rng.choice(["lung", "skin", "colon"], lines)}, index),
        pd.DataFrame({"targets": ["EGFR", "EGFR;HER2"]}, ["D00", "D01"]),
        simulated=True,
    )


def tiny_screen(lines=7):
    """Two layers, two tissues, one edge in each graph and two missing responses."""
    rng = np.random.default_rng(1)
    continuous = rng.normal(size=(lines, 3))
    continuous[:, 1] += continuous[:, 0]
    binary = np.column_stack([np.arange(lines) % 2, np.arange(lines) % 3 == 0])
    responses = rng.normal(size=(lines, 3)) + continuous[:, :1]
    responses[0, 0] = responses[3, 2] = np.nan
    return Screen(
        np.hstack([continuous, binary]),
        responses,
        layers=["rna"] * 3 + ["mutations"] * 2,
        tissues=["lung"] * 3 + ["skin"] * (lines - 3),
        genes=[["A"], ["B"], ["C"], ["A"], []],
        targets=[["T"], ["T"], []],
    )


def plain_parts(screen):
    """Standardised features by lines, and the three blocks' kernels, from their definitions."""
    features = ((screen.features - screen.features.mean(0)) / screen.features.std(0, ddof=1)).T
    tissue = np.equal.outer(screen.tissues, screen.tissues).astype(float)
    return features, [features[:3].T @ features[:3] / 3, 0 * tissue, tissue]
