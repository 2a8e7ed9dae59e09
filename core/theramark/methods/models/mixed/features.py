"""A fold's features as the mixed model reads them, and the kernel of each continuous layer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.models.inputs import Inputs
from theramark.methods.preprocessing import Features, Standardised

FEWEST_CARRIERS = 3
# Scaling a rare mutation by its own SD would let three lines claim a huge effect.
LEAST_BINARY_SD = 0.3
# Features. That halves the time of the kernel, and moves predictions by about a millionth.
_SINGLE_PRECISION_ABOVE = 30_000


def input_blocks(
    inputs: Inputs, layer: int, lines: IntArray, trained: int
) -> Iterator[Standardised]:
    """The `layer_blocks` of one layer, with positions that count across all."""
    start = int(np.searchsorted(inputs.layer_of, layer))
    for block in layer_blocks(inputs.features[layer], lines, trained, binary=inputs.binary[start]):
        yield replace(block, kept=start + block.kept)


def layer_blocks(
    features: Features, lines: IntArray, trained: int, *, binary: bool
) -> Iterator[Standardised]:
    """The usable features by `lines`, of which the first `trained` decide, and may lack the layer.

    A line that lacks it has zeros.
    """
    deciding = features.measured_lines(lines) & (np.arange(lines.size) < trained)
    order, count = np.argsort(~deciding, kind="stable"), int(deciding.sum())
    is_in_order = bool(deciding[:count].all())
    for block in features.standardise_lines(lines[order], count) if count > 1 else ():
        if not is_in_order:
            block = replace(block, values=block.values.take(np.argsort(order), axis=1))
        yield _as_markers(block, count) if binary else block


def _as_markers(block: Standardised, lines: int) -> Standardised:
    rarer = lines * np.minimum(block.centre, 1 - block.centre)
    block = block.take(np.flatnonzero(rarer.round() >= FEWEST_CARRIERS))
    scale = np.maximum(block.scale, LEAST_BINARY_SD)
    return replace(block, scale=scale, values=block.values * (block.scale / scale)[:, None])


@dataclass(frozen=True, eq=False)
class DensePart:
    """A continuous layer's many small effects, as a covariance between lines.

    Half of the `kernel` is linear. The other half is its square, which favours what many features
    share, as that predicts better from few lines. `kernel` is all lines by the training lines.
    """

    layer: int
    features: int
    kernel: FloatArray
    _products: FloatArray
    _linear: float
    _squared: float

    @classmethod
    def of(cls, layer: int, features: int, products: FloatArray, trained: int) -> "DensePart":
        """`products` is lines by lines: the sums of products of their features."""
        own = products[:trained, :trained]
        squares, with_layer = products[:, :trained] @ own, np.count_nonzero(own.diagonal())
        linear, squared = (with_layer / (2 * np.trace(matrix)) for matrix in (own, squares))
        kernel = linear * products[:, :trained] + squared * squares
        return cls(layer, features, kernel, own, linear, squared)

    def line_weights(self, duals: FloatArray) -> FloatArray:
        """What turns the training lines' features into weights that predict `duals @ kernel.T`."""
        return self._linear * duals + self._squared * duals @ self._products


class FoldFeatures:
    """Features are read in blocks whenever they are needed, so memory does not grow with them.

    `kept`, `centre`, `scale` and `layer_of` describe those that are usable, in the blocks' order.
    """

    def __init__(self, inputs: Inputs, lines: IntArray, trained: int) -> None:
        self.inputs, self.lines, self.trained = inputs, lines, trained
        self.dense: list[DensePart] = []
        nothing = np.empty(0)
        described = [(np.empty(0, np.int64), nothing, nothing)]
        for layer in range(inputs.own_layers):
            products, features = np.zeros((lines.size, lines.size)), 0
            is_wide = inputs.features[layer].shape[1] > _SINGLE_PRECISION_ABOVE
            for block in self.blocks(layer):
                described.append((block.kept, block.centre, block.scale))
                if not inputs.binary[block.kept].any():
                    values = block.values.astype(np.float32) if is_wide else block.values
                    products += values.T @ values
                    features += block.kept.size
            if features:
                self.dense.append(DensePart.of(layer, features, products, trained))
        self.kept, self.centre, self.scale = map(np.concatenate, zip(*described, strict=True))
        self.layer_of, self.binary = inputs.layer_of[self.kept], inputs.binary[self.kept]

    def blocks(self, layer: int) -> Iterator[Standardised]:
        return input_blocks(self.inputs, layer, self.lines, self.trained)

    def training_blocks(self) -> Iterator[tuple[slice, FloatArray]]:
        """Places in `kept`, and those features by the training lines."""
        start = 0
        for layer in range(self.inputs.own_layers):
            for block in self.blocks(layer):
                yield slice(start, start + block.kept.size), block.values[:, : self.trained]
                start += block.kept.size

    def products(self, weights: FloatArray) -> FloatArray:
        """The `training_blocks` times a weight for each training line, without making them."""
        products, training = np.empty(self.kept.size), self.lines[: self.trained]
        for layer in np.unique(self.layer_of):
            own, first = self.layer_of == layer, np.searchsorted(self.inputs.layer_of, layer)
            products[own] = self.inputs.features[layer].centred_products(
                self.kept[own] - first, self.centre[own], training, weights
            )
        return np.asarray(products / self.scale)

    def standardised(self, places: IntArray) -> FloatArray:
        """Lines by a few of `kept`."""
        values = self.inputs.values(self.kept[places], self.lines)
        values = (values - self.centre[places]) / self.scale[places]
        return np.where(np.isfinite(values), values, 0)
