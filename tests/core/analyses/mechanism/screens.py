"""A simulated reference with planted targets, and drugs to hold against it."""

import numpy as np
import pandas as pd

import theramark
from theramark import Layer, Panel

LINES = pd.Index([f"SIM{number:03}" for number in range(80)])
GENES = ["EGFR", "BRAF", "MDM2", "KRAS", *(f"SIMG{number}" for number in range(16))]
_rng = np.random.default_rng(0)
GENERAL = _rng.normal(size=80)
NEEDS = pd.DataFrame(_rng.normal(size=(80, 20)), LINES, GENES)
TARGETS = {
    **dict.fromkeys(["erlotinib", "gefitinib", "gefitinib (1010)", "afatinib"], "EGFR"),
    **{"dabrafenib": "BRAF", "vemurafenib": "BRAF", "erlotinib:dabrafenib (2:1 mol/mol)": "EGFR"},
    **{
        f"simdrug-{letter}": gene
        for letter, gene in zip("abcdefghijklmnop", GENES[4:], strict=True)
    },
}


def _reference():
    """Lower is more sensitive, in the response and in the knockouts."""
    values = NEEDS[list(TARGETS.values())].set_axis(list(TARGETS), axis="columns")
    values = -(values + GENERAL[:, None] + _rng.normal(0, 0.4, values.shape))
    drugs = pd.DataFrame({"targets": TARGETS})
    drugs["mechanism"] = drugs["targets"].map({"EGFR": "EGFR inhibitor, kinase inhibitor"})
    crispr = Layer(-NEEDS + _rng.normal(0, 0.5, NEEDS.shape), "dependency", higher_is="resistant")
    gappy = values.mask(_rng.random(values.shape) < 0.1)
    return Panel(gappy, "resistant", {"crispr": crispr}, drugs=drugs, simulated=True)


REFERENCE = _reference()
RESPONSES = pd.DataFrame(
    {
        "new": NEEDS["EGFR"] + GENERAL + _rng.normal(0, 0.4, 80),
        "OSI-774": NEEDS["EGFR"] + _rng.normal(0, 0.4, 80),
        "undrugged": NEEDS["MDM2"] + _rng.normal(0, 0.4, 80),
        "toxic": -REFERENCE.response.mean(axis="columns"),
        "noise": _rng.normal(size=80),
        "rare": NEEDS["EGFR"][:12],
        "flat": 1.0,
    }
)
PANEL = Panel(RESPONSES, "sensitive", simulated=True)


def run(panel=PANEL, reference=REFERENCE, **choices):
    return theramark.mechanism(panel, reference=reference, jobs=1, progress=False, **choices)
