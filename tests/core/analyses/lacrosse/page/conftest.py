import numpy as np
import pandas as pd
import pytest

import theramark
from theramark import Layer, Panel

SHORT = {"sweeps": 120, "chains": 2, "jobs": 1, "progress": False}


@pytest.fixture(scope="package")
def panel():
    """Simulated, with lower meaning more sensitive. All drugs share a level that no feature gives.

    A mutation makes lines sensitive to d0 to d2, and the protein p1 resistant to d3 to d5. Each
    three share some noise too.
    """
    rng = np.random.default_rng(0)
    lines = [f"line{i:03}" for i in range(120)]
    proteins = pd.DataFrame(rng.normal(size=(120, 8)), lines).add_prefix("p")
    proteins["<b>twin"] = proteins["p1"] + 0.8 * rng.normal(size=120)
    mutations = pd.DataFrame(rng.random((120, 4)) < 0.3, lines, list("ABCD")).astype(float)
    sensitivity = rng.normal(size=(120, 1)) + 0.4 * rng.normal(size=(120, 16))
    sensitivity[:, :3] += 4 * mutations[["A"]].to_numpy() + 0.6 * rng.normal(size=(120, 1))
    sensitivity[:, 3:6] -= proteins[["p1"]].to_numpy() + 0.6 * rng.normal(size=(120, 1))
    layers = {
        "rppa": Layer(proteins, "protein", genes={"p1": ("GENE1",)}),
        "dna": Layer(mutations, "mutation", "binary", genes={gene: (gene,) for gene in "ABCD"}),
    }
    samples = pd.DataFrame({"tissue": ["lung", "skin"] * 60}, lines)
    drugs = pd.DataFrame({"targets": ["MEK;RAF", "MEK"]}, ["d0", "d1"])
    response = pd.DataFrame(-sensitivity, lines).add_prefix("d")
    return Panel(response, "resistant", layers, samples, drugs, simulated=True)


@pytest.fixture(scope="package")
def result(panel):
    return theramark.lacrosse(panel, **SHORT)
