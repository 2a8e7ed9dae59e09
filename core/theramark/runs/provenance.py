"""What a run was made from: the contents of run.json."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, Literal

from pathvalidate import sanitize_filename
from pydantic import BaseModel, computed_field

from theramark.panel import Direction, Panel
from theramark.readout import Readout
from theramark.runs.marks import Mark
from theramark.runs.parameters import Parameters

_PACKAGES = ("theramark", "numpy", "scipy", "pandas", "numba", "scikit-learn")


class InputDigest(BaseModel):
    """A file that a run read. `of_target` marks those of the panel that a transfer tested on."""

    role: str
    name: str
    filename: str
    sha256: str
    options: dict[str, Any]
    matches: dict[str, str | None] = {}
    of_target: bool = False

    @property
    def safe_filename(self) -> str:
        return sanitize_filename(self.filename, replacement_text="_").strip(".") or "input"


class Provenance(BaseModel):
    kind: str
    parameters: dict[str, Any]
    seed: int
    higher_is: Direction
    target_higher_is: Direction | None = None
    # The finished run's `Result.measures`. Runs of earlier releases have none.
    measures: dict[str, Readout] = {}
    simulated: bool
    inputs: list[InputDigest]
    versions: dict[str, str]
    # As they stood when the record was written.
    marks: list[Mark] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def state(self) -> Literal["done", "partial"]:
        return "partial" if any(mark.name == "partial" for mark in self.marks) else "done"

    @classmethod
    def of(
        cls,
        kind: str,
        parameters: Parameters,
        panel: Panel,
        inputs: Sequence[InputDigest],
        target: Panel | None = None,
    ) -> "Provenance":
        return cls(
            kind=kind,
            parameters=parameters.model_dump(mode="json"),
            seed=parameters.seed,
            higher_is=panel.higher_is,
            target_higher_is=target and target.higher_is,
            simulated=panel.simulated or bool(target and target.simulated),
            inputs=list(inputs),
            versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        )
