"""A chain's position, which serves as a checkpoint and as a draw from the posterior."""

import base64
import io
from dataclasses import dataclass, fields

import numpy as np

from theramark.arrays import FloatArray, IntArray


@dataclass(eq=False)
class Lcs:
    """One row per LC in each array.

    `loadings` is by drugs, `activity` by lines, `weights` by features, `background` by kernel axes
    and `log_scales` (the background's variances) by blocks. `precision` is that of the loadings'
    slab: as an LC's own noise is scaled to 1, it stands for the paper's per-LC noise precision.
    """

    loadings: FloatArray
    activity: FloatArray
    weights: FloatArray
    background: FloatArray
    log_scales: FloatArray
    precision: FloatArray

    def __len__(self) -> int:
        return len(self.precision)

    def without(self, lc: int) -> "Lcs":
        return Lcs(**{name: np.delete(rows, lc, axis=0) for name, rows in vars(self).items()})

    def with_inserted(self, position: int, new: "Lcs") -> "Lcs":
        return Lcs(
            **{
                name: np.concatenate([rows[:position], getattr(new, name), rows[position:]])
                for name, rows in vars(self).items()
            }
        )


@dataclass(eq=False)
class Shared:
    """What no one LC owns. `noise_precision` is by drugs; the other arrays are by blocks."""

    noise_precision: FloatArray
    marker_chance: FloatArray
    slab: FloatArray
    level: FloatArray
    noise_rate: float
    precision_rate: float


@dataclass(frozen=True, eq=False)
class State:
    """`lcs.weights` holds only the columns of the features in `markers`, which some LC uses."""

    lcs: Lcs
    shared: Shared
    markers: IntArray

    @classmethod
    def of(cls, lcs: Lcs, shared: Shared, dtype: type = np.float64) -> "State":
        """A copy of a working state, whose weights have a column for every feature."""
        markers = np.flatnonzero(lcs.weights.any(axis=0))
        arrays = vars(lcs) | {"weights": lcs.weights[:, markers]}
        copied = Lcs(**{name: np.array(rows, dtype, order="C") for name, rows in arrays.items()})
        return cls(copied, _copy(vars(shared)), markers)

    def working_copy(self, features: int) -> tuple[Lcs, Shared]:
        weights = np.zeros((len(self.lcs), features))
        weights[:, self.markers] = self.lcs.weights
        arrays = {name: rows.astype(float) for name, rows in vars(self.lcs).items()}
        return Lcs(**arrays | {"weights": weights}), _copy(vars(self.shared))

    def to_text(self) -> str:
        """An .npz archive in base64, exact to the bit."""
        archive = io.BytesIO()
        np.savez_compressed(archive, markers=self.markers, **vars(self.lcs), **vars(self.shared))
        return base64.b64encode(archive.getvalue()).decode()

    @classmethod
    def from_text(cls, text: str) -> "State":
        with np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False) as arrays:
            lcs = Lcs(**{field.name: arrays[field.name] for field in fields(Lcs)})
            shared = _copy({field.name: arrays[field.name] for field in fields(Shared)})
            return cls(lcs, shared, arrays["markers"])


def _copy(shared: dict[str, FloatArray]) -> Shared:
    return Shared(*(np.array(shared[field.name], float)[()] for field in fields(Shared)))  # type: ignore[arg-type]
