"""Simulated blocks of two drugs, with a known truth."""

import numpy as np
import pandas as pd

DOSES = np.geomspace(0.01, 10, 7)


def hill(ec50=0.3, slope=1.0, bottom=0.0):
    """Viability as a function of dose."""
    return lambda dose: bottom + (1 - bottom) / (1 + (dose / ec50) ** slope)


def independent(first=None, second=None, boost=0.0):
    """Bliss independence. With `boost`, the two together kill that share of the survivors."""
    first, second = first or hill(), second or hill(1.0, 1.5, 0.2)
    return lambda a, b: first(a) * second(b) * (1 - boost * (a / (a + 0.1)) * (b / (b + 0.1)))


def with_itself(curve=None, potency=1.0):
    """The partner is the same drug, `potency` times as concentrated."""
    return lambda a, b: (curve or hill())(a + potency * b)


def block(surface, doses=DOSES, partner_doses=None, *, line="SIM-001", drug="A", partner="B"):
    """One full matrix without noise, as in `Panel.combinations`."""
    partner_doses = doses if partner_doses is None else partner_doses
    a, b = (grid.ravel() for grid in np.meshgrid([0.0, *doses], [0.0, *partner_doses]))
    names = {"cell_line": line, "drug": drug, "partner": partner, "replicate": 1}
    return pd.DataFrame({**names, "dose": a, "partner_dose": b, "viability": surface(a, b)})


def measured(truth, *, lines=1, replicates=1, noise=0.05, control_noise=0.0, seed=0):
    """Copies of a block, in which each replicate is divided by a control of its own."""
    rng, copies = np.random.default_rng(seed), lines * replicates
    wells = truth.iloc[np.tile(np.arange(len(truth)), copies)].reset_index(drop=True)
    copy = np.arange(copies).repeat(len(truth))
    names = np.array([f"SIM-{number + 1:04}" for number in range(lines)])
    control = 1 + rng.normal(0, control_noise, copies)[copy]
    return wells.assign(
        cell_line=names[copy // replicates],
        replicate=copy % replicates + 1,
        viability=(wells["viability"] + rng.normal(0, noise, len(wells))) / control,
    )


def as_file(wells):
    """With the headings of a lab's table."""
    names = {
        "cell_line": "Cell line",
        "drug": "Drug 1",
        "partner": "Drug 2",
        "replicate": "Replicate",
        "dose": "Dose 1 (µM)",
        "partner_dose": "Dose 2 (µM)",
        "viability": "Viability",
    }
    return wells.rename(columns=names)
