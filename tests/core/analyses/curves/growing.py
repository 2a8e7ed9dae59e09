"""Simulated cells that grow exponentially, so that their true GR values are known."""

import numpy as np
import pandas as pd

from theramark.assembly.files import load_panel

DOSES = np.logspace(-3, 1, 6)
DOUBLING_HOURS = {"SIM-001": 18.0, "SIM-002": 30.0, "SIM-003": 48.0}
HOURS, SEEDED = 72, 1_000


def true_gr(dose, gec50=0.1):
    return -0.4 + 1.4 / (1 + dose / gec50)


def counts(doubling_hours=DOUBLING_HOURS, *, seeded=SEEDED, hours=HOURS, day_zero=True):
    """Every line has the same GR curve."""
    rows = []
    for line, doubling in doubling_hours.items():
        rows += [(line, "Day 0", 0.0, float(seeded))] * day_zero
        rows += [(line, "DMSO", 0.0, seeded * 2 ** (hours / doubling))]
        rows += [
            (line, "Simdrug", d, seeded * (1 + true_gr(d)) ** (hours / doubling)) for d in DOSES
        ]
    return pd.DataFrame(rows, columns=["Cell line", "Drug", "Dose (µM)", "Count"])


def load(wells, samples=(), **options):
    """The panel, and what was understood of the wells."""
    loaded = load_panel(wells, samples=samples, options={"response": options})
    return loaded.assembly.panel, loaded.readings["response"].understanding


def assert_true_gr(panel):
    np.testing.assert_allclose(panel.doses["gr"], true_gr(panel.doses["dose"]), atol=1e-6)
