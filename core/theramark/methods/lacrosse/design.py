"""What the sampler reads and never changes: standardised data, kernels and the two graphs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from theramark.arrays import BoolArray, FloatArray, IntArray, SingleArray, unit_rows
from theramark.errors import InputError
from theramark.methods.lacrosse.prior import (
    FARTHEST_RESPONSE,
    FEWEST_CARRIERS,
    LEAST_BINARY_SD,
    Prior,
)
from theramark.methods.preprocessing import Features

# Eigenvalues this far below the largest are lost in single precision.
_RANK_TOLERANCE = 1e-7
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Screen:
    """`features` is lines by features and `responses` lines by drugs, with NaN for missing.

    `layers` labels each feature and `tissues` each line. `genes` and `targets` list each feature's
    genes and each drug's targets. Without them there is one layer, one tissue and no graph.
    """

    features: FloatArray
    responses: FloatArray
    layers: Sequence[str] | None = None
    tissues: Sequence[str] | None = None
    genes: Sequence[Collection[str]] | None = None
    targets: Sequence[Collection[str]] | None = None

    def __post_init__(self) -> None:
        if self.features.ndim != 2 or not self.features.size or not self.responses.size:
            raise InputError("Lacrosse needs lines by features and lines by drugs. Give it both.")
        (lines, features), drugs = self.features.shape, self.responses.shape[1]
        wanted = {"responses": lines, "tissues": lines, "layers": features, "genes": features}
        for name, size in (wanted | {"targets": drugs}).items():
            if (given := getattr(self, name)) is not None and len(given) != size:
                raise InputError(f"{name} has {len(given)} entries. Give it {size}.")
        if (flat := np.flatnonzero(~varies(self.responses))).size:
            raise InputError(f"Column {flat[0]} of the responses does not vary. Leave it out.")


def varies(responses: FloatArray) -> BoolArray:
    """Whether each column has two values that differ by more than rounding."""
    measured = np.isfinite(responses)
    highest = responses.max(axis=0, where=measured, initial=-np.inf)
    lowest = responses.min(axis=0, where=measured, initial=np.inf)
    differs: BoolArray = highest - lowest > 1e-12 * np.abs(highest)
    return differs


class Graph(NamedTuple):
    """A Markov random field: node `i` has the edges from `starts[i]` up to `starts[i + 1]`."""

    starts: IntArray
    neighbours: IntArray
    strengths: FloatArray

    @classmethod
    def of(cls, labels: Sequence[Collection[str]], strength: float, *, shared: bool) -> "Graph":
        """Nodes with a label in common are joined. `shared` divides `strength` among neighbours."""
        codes: dict[str, int] = {}
        columns = [codes.setdefault(label, len(codes)) for node in labels for label in node]
        starts = np.cumsum([0, *map(len, labels)])
        member = sparse.csr_array(
            (np.ones(len(columns)), np.array(columns, np.int64), starts), (len(labels), len(codes))
        )
        node, other = sparse.csr_array(member @ member.T).sorted_indices().nonzero()
        node, other = node[node != other], other[node != other]
        degree = np.bincount(node, minlength=len(labels))
        divisor = np.maximum(degree[node], degree[other]) if shared else np.ones(node.size)
        return cls(np.cumsum([0, *degree]), other.astype(np.int64), strength / divisor)

    def energy(self, on: FloatArray) -> float:
        """The summed strength of the edges whose two nodes are both non-zero."""
        spans = (slice(self.starts[i], self.starts[i + 1]) for i in np.flatnonzero(on))
        return sum(float(self.strengths[s] @ (on[self.neighbours[s]] != 0)) for s in spans) / 2


class Blocks(NamedTuple):
    """One block per layer, and one for tissue, which has no features.

    Block `v` owns the rows from `feature_starts[v]` of `features`, and those from `axis_starts[v]`
    of `axes` and `spectrum`, which are its kernel's eigenvectors and eigenvalues. A block with axes
    holds its features in those coordinates, in the first columns; one without holds them by line.
    """

    feature_starts: IntArray
    axis_starts: IntArray
    features: SingleArray
    axes: SingleArray
    spectrum: FloatArray

    @property
    def sizes(self) -> IntArray:
        return np.diff(self.feature_starts)

    @property
    def ranks(self) -> IntArray:
        return np.diff(self.axis_starts)

    def spans(self) -> list[tuple[slice, slice]]:
        """Each block's features and axes."""
        f, a = self.feature_starts, self.axis_starts
        return [(slice(f[v], f[v + 1]), slice(a[v], a[v + 1])) for v in range(f.size - 1)]

    def by_line(self, weights: FloatArray, background: FloatArray) -> FloatArray:
        """LCs by lines: the markers' part plus the background."""
        total, coordinates = np.zeros((len(weights), self.axes.shape[1])), background.astype(float)
        used = np.flatnonzero(weights.any(axis=0))
        for features, axes in self.spans():
            own = used[(used >= features.start) & (used < features.stop)]
            part = weights[:, own] @ self.features[own]
            if rank := axes.stop - axes.start:
                coordinates[:, axes] += part[:, :rank]
            else:
                total += part
        return total + coordinates.astype(np.float32) @ self.axes

    def correlations(self, vectors: FloatArray) -> SingleArray:
        """Pearson's r of each row of `vectors`, which are by lines, with each feature."""
        unit = unit_rows(vectors - vectors.mean(axis=1, keepdims=True))
        found = np.empty((len(vectors), len(self.features)), np.float32)
        for features, axes in self.spans():
            turned = unit @ self.axes[axes].T if axes.stop > axes.start else unit
            values = self.features[features, : turned.shape[1]]
            found[:, features] = turned.astype(np.float32) @ values.T
        found /= np.sqrt(np.vecdot(self.features, self.features))
        return np.clip(found, -1, 1, out=found)


@dataclass(frozen=True, eq=False)
class Design:
    """`responses` is drugs by lines, standardised, and 0 where `observed` is 0.

    `kept` is the screen's column of each row of `blocks.features`; constant features and those that
    most of their layer's lines lack are left out. The rows are less `centre`, over `scale`.
    `layers` names the blocks before tissue's.
    """

    prior: Prior
    responses: SingleArray
    observed: SingleArray
    response_centre: FloatArray
    response_scale: FloatArray
    blocks: Blocks
    layers: list[str]
    tissues: list[str]
    kept: IntArray
    centre: FloatArray
    sd: FloatArray
    scale: FloatArray
    drug_graph: Graph
    feature_graph: Graph

    @classmethod
    def of(cls, screen: Screen, prior: Prior) -> "Design":
        lines, count = screen.features.shape
        labels = np.array([""] * count if screen.layers is None else screen.layers, dtype=object)
        names = list(dict.fromkeys(labels))
        features = np.zeros((count, lines), np.float32)
        layers, starts = [], [0]
        for name in names:
            columns = np.flatnonzero(labels == name)
            layers.append(_fill_layer(screen.features, columns, features[starts[-1] :], prior))
            starts.append(starts[-1] + layers[-1].kept.size)
        kept, centre, sd, scale, axes, spectrum = map(np.concatenate, zip(*layers, strict=True))
        tissues, member = _tissue_members(screen.tissues if prior.background else None, lines)
        sizes = member.sum(axis=1)
        blocks = Blocks(
            np.array([*starts, starts[-1]]),
            np.cumsum([0, *(layer.spectrum.size for layer in layers), sizes.size]),
            features[: starts[-1]],
            np.ascontiguousarray(np.vstack([axes, member / np.sqrt(sizes)[:, None]]), np.float32),
            np.append(spectrum, sizes),
        )
        genes = [() if screen.genes is None else screen.genes[column] for column in kept]
        targets = [()] * screen.responses.shape[1] if screen.targets is None else screen.targets
        return cls(
            prior,
            *standardise_responses(screen.responses, prior),
            blocks,
            names,
            tissues,
            kept,
            centre,
            sd,
            scale,
            Graph.of(targets, prior.target_strength, shared=prior.background),
            Graph.of(genes, prior.gene_strength, shared=prior.background),
        )


class _Layer(NamedTuple):
    kept: IntArray
    centre: FloatArray
    sd: FloatArray
    scale: FloatArray
    axes: FloatArray
    spectrum: FloatArray


def _fill_layer(raw: FloatArray, columns: IntArray, out: SingleArray, prior: Prior) -> _Layer:
    """Write the layer's usable features to the first rows of `out`."""
    matrix = np.ascontiguousarray(raw.T[columns])
    measured = np.isfinite(matrix)
    lines = np.flatnonzero(measured.any(axis=0))
    binary = ((matrix == 0) | (matrix == 1) | ~measured).all()
    usable, least_sd = np.ones(len(matrix), bool), 0.0
    if binary and prior.background:
        usable = np.minimum((matrix == 0).sum(axis=1), (matrix == 1).sum(axis=1)) >= FEWEST_CARRIERS
        least_sd = LEAST_BINARY_SD
    parts, count = [], 0
    for part in Features(matrix, lines).standardise_all():
        good = usable[part.kept]
        sd = part.scale[good]
        scale = np.maximum(sd, least_sd)
        out[count : count + sd.size, lines] = part.values[good] * (sd / scale)[:, None]
        parts.append((columns[part.kept[good]], part.centre[good], sd, scale))
        count += sd.size
    kept, centre, sd, scale = map(np.concatenate, zip(*parts, strict=True))
    if prior.background and count and not binary:
        return _Layer(kept, centre, sd, scale, *_rotate(out[:count]))
    return _Layer(kept, centre, sd, scale, np.empty((0, len(raw))), np.empty(0))


def _rotate(features: SingleArray) -> tuple[FloatArray, FloatArray]:
    """Turn the features, in place, to the axes of their linear kernel. Return axes and spectrum."""
    pieces = [features[i : i + _ROWS_AT_ONCE] for i in range(0, len(features), _ROWS_AT_ONCE)]
    kernel = np.zeros((features.shape[1], features.shape[1]))
    for piece in pieces:
        double = piece.astype(float)
        kernel += double.T @ double
    spectrum, vectors = np.linalg.eigh(kernel / len(features))
    real = spectrum > _RANK_TOLERANCE * spectrum[-1]
    turn = (vectors * real)[:, ::-1].astype(np.float32)
    for piece in pieces:
        piece[:] = piece @ turn
    return vectors[:, real].T[::-1], spectrum[real][::-1]


def _tissue_members(tissues: Sequence[str] | None, lines: int) -> tuple[list[str], BoolArray]:
    names = [] if tissues is None else sorted(set(tissues))
    if tissues is None or len(names) < 2:
        return [], np.empty((0, lines), bool)
    return names, np.array(names, dtype=object)[:, None] == np.array(tissues, dtype=object)


def standardise_responses(
    responses: FloatArray, prior: Prior
) -> tuple[SingleArray, SingleArray, FloatArray, FloatArray]:
    values = np.ascontiguousarray(responses.T)
    observed = np.isfinite(values)
    centre, scale = values.mean(axis=1, where=observed), values.std(axis=1, ddof=1, where=observed)
    standard = np.where(observed, (values - centre[:, None]) / scale[:, None], 0.0)
    if prior.background:
        standard = standard.clip(-FARTHEST_RESPONSE, FARTHEST_RESPONSE)
        standard -= observed * standard.mean(axis=1, where=observed, keepdims=True)
    return standard.astype(np.float32), observed.astype(np.float32), centre, scale
