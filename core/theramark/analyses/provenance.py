"""What a run was made from: the contents of run.json."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from pydantic import BaseModel

from theramark.analyses.parameters import Parameters
from theramark.panel import Direction, Panel

_PACKAGES = ("theramark", "numpy", "scipy", "pandas", "numba")


class InputDigest(BaseModel):
    role: str
    name: str
    filename: str
    sha256: str
    options: dict[str, Any]


class Provenance(BaseModel):
    kind: str
    parameters: dict[str, Any]
    seed: int
    higher_is: Direction
    simulated: bool
    inputs: list[InputDigest]
    versions: dict[str, str]

    @classmethod
    def of(
        cls, kind: str, parameters: Parameters, panel: Panel, inputs: Sequence[InputDigest]
    ) -> "Provenance":
        return cls(
            kind=kind,
            parameters=parameters.model_dump(mode="json"),
            seed=parameters.seed,
            higher_is=panel.higher_is,
            simulated=panel.simulated,
            inputs=list(inputs),
            versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        )
