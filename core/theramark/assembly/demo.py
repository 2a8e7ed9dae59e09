"""A simulated panel with planted markers, for trying Theramark without data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.measure import Measure
from theramark.panel import Layer, Panel


@dataclass(frozen=True)
class Planted:
    """What drives a drug: `markers` of one `layer` (+1 for sensitive), tissue alone, or nothing."""

    target: str
    layer: str | None = None
    markers: tuple[tuple[str, int], ...] = ()
    tissue: str | None = None


def _pathway(target: str, layer: str, prefix: str, first: int, size: int) -> Planted:
    """Neighbouring features that move together, every third against the others."""
    markers = tuple((f"{prefix}{first + n:03}", -1 if n % 3 == 2 else 1) for n in range(size))
    return Planted(target, layer, markers)


_A = _pathway("SIMKINASE-A", "protein", "SIMP", 1, 7)
_B = _pathway("SIMKINASE-B", "protein", "SIMP", 21, 7)
_C = _pathway("SIMRECEPTOR-C", "rna", "SIMG", 1, 24)
PLANTED = {
    "Simdrug-A1": _A,
    "Simdrug-A2": _A,
    "Simdrug-A3": _A,
    "Simdrug-B1": _B,
    "Simdrug-B2": _B,
    "Simdrug-C1": _C,
    "Simdrug-C2": _C,
    "Simdrug-D1": Planted("SIMCHANNEL-D", tissue="simulated skin"),
    "Simdrug-D2": Planted("SIMCHANNEL-D", tissue="simulated skin"),
    "Simdrug-E1": Planted("SIMENZYME-E"),
    "Simdrug-E2": Planted("SIMENZYME-E"),
    "Simdrug-E3": Planted("SIMENZYME-E"),
}

_TISSUES = ("simulated breast", "simulated lung", "simulated skin")
_LINES = pd.Index([f"SIM-{number:03}" for number in range(1, 91)], name="cell_line")
_TISSUE_OF = np.repeat(np.arange(3), 30)
# Each of these lines comes from the patient of the line before it.
_SECOND_LINES = np.array([1, 11, 31, 61])


def simulated_panel(seed: int = 0) -> Panel:
    """90 lines in 3 tissues, 12 drugs and two layers. `PLANTED` says what drives each drug."""
    rng = np.random.default_rng(seed)
    activity = {pathway: _within_tissues(_per_line(rng, 1)[:, 0]) for pathway in (_A, _B, _C)}
    protein = _measurements(rng, "protein", "SIMP", 80, activity)
    rna = 6 + _measurements(rng, "rna", "SIMG", 300, activity)
    response = pd.DataFrame(
        {drug: _active_area(rng, truth, activity) for drug, truth in PLANTED.items()}, index=_LINES
    )
    patients = np.arange(1, len(_LINES) + 1)
    patients[_SECOND_LINES] -= 1
    return Panel(
        response=response.mask(rng.random(response.shape) < 0.03),
        higher_is="sensitive",
        layers={
            "protein": Layer(
                protein.mask(rng.random(protein.shape) < 0.01),
                kind="protein",
                measure=Measure(name="ratio", log="log2"),
                genes={name: (name.replace("SIMP", "SIMPG"),) for name in protein.columns},
            ),
            "rna": Layer(
                rna.drop(index=_LINES[17::18]),
                kind="rna",
                scale="log",
                measure=Measure(name="expression", log="log2"),
                genes={name: (name,) for name in rna.columns},
            ),
        },
        samples=pd.DataFrame(
            {
                "tissue": np.array(_TISSUES)[_TISSUE_OF],
                "patient": [f"SIM-PATIENT-{number:03}" for number in patients],
            },
            index=_LINES,
        ),
        drugs=pd.DataFrame({"targets": {drug: truth.target for drug, truth in PLANTED.items()}}),
        simulated=True,
        measure=Measure(name="active area"),
    )


def _per_line(rng: np.random.Generator, columns: int) -> FloatArray:
    """Standard normal values, alike for the lines of one patient."""
    values: FloatArray = rng.standard_normal((len(_LINES), columns))
    values[_SECOND_LINES] = 0.8 * values[_SECOND_LINES - 1] + 0.6 * values[_SECOND_LINES]
    return values


def _within_tissues(values: FloatArray) -> FloatArray:
    """Centred in each tissue, so that tissue explains none of it even by chance."""
    means = np.bincount(_TISSUE_OF, values) / np.bincount(_TISSUE_OF)
    centred: FloatArray = values - means[_TISSUE_OF]
    return centred / float(centred.std())


def _measurements(
    rng: np.random.Generator,
    layer: str,
    prefix: str,
    features: int,
    activity: dict[Planted, FloatArray],
) -> pd.DataFrame:
    by_tissue = 0.5 * rng.standard_normal((len(_TISSUES), features))
    values = pd.DataFrame(
        0.7 * _per_line(rng, features) + by_tissue[_TISSUE_OF],
        index=_LINES,
        columns=[f"{prefix}{number:03}" for number in range(1, features + 1)],
    )
    for pathway, level in activity.items():
        if pathway.layer == layer:
            for feature, sign in pathway.markers:
                values[feature] += sign * rng.uniform(0.7, 1.1) * level
    # Assigning columns split the frame into blocks; analyses expect one.
    return values.round(3).copy()


def _active_area(
    rng: np.random.Generator, truth: Planted, activity: dict[Planted, FloatArray]
) -> FloatArray:
    score = _per_line(rng, 1)[:, 0]
    if truth.markers:
        score = activity[truth] + rng.uniform(0.4, 0.8) * score
    elif truth.tissue:
        score = 1.9 * (_TISSUES.index(truth.tissue) == _TISSUE_OF) + 0.6 * score - 0.6
    area: FloatArray = 1 / (1 + np.exp(0.4 - 0.7 * score))
    return area.round(3)
