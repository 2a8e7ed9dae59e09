"""The arrays that the kernel works on."""

from typing import NamedTuple

from theramark.arrays import FloatArray, SingleArray

# Correlations within this factor of each other are tied.
TIED = 1 + 1e-9
# The kernel takes features by the tile, responses by the lane and a fold's lines by the group.
TILE, LANES, GROUP = 16, 64, 5


class Tiles(NamedTuple):
    """Features in order of name, shifted and scaled to be of one size. The first axis is tiles.

    `exact` is lines by features, with NaN for a gap, and `rough` has them in groups, with 0. The
    rest are by fold and of its training lines. `inverse_scale` is 0 if the feature did not pass.
    `slack` bounds the error of a rough product with a response of norm 1.
    """

    exact: FloatArray
    centre: FloatArray
    inverse_scale: FloatArray
    rough: SingleArray
    rough_mean: SingleArray
    rough_factor: SingleArray
    slack: SingleArray


class Screen(NamedTuple):
    """Room for `LANES` responses, which are the last axis. `sums` are of each fold's training."""

    responses: SingleArray
    sums: SingleArray
    products: SingleArray
    highest: SingleArray
    floor: SingleArray
    best: FloatArray
    exact_products: FloatArray
