"""The model's choices, and the constants of its priors. An LC's own noise has variance 1."""

import math
from dataclasses import dataclass

# A kernel's eigenvectors are lines by lines.
MOST_LINES = 5000
# The Indian buffet process gives a drug this many LCs, on average.
ALPHA = 1.0
# The rate of the exponential prior on the precision of an LC's loadings. The paper learns it, which
# with a background fills the model with LCs too faint to mean anything.
LOADING_RATE = 0.2
# The paper's model expects this many markers in an LC, over all layers.
PAPER_MARKERS = 5.0
# The default model expects this many in each layer, until the data say otherwise.
MARKERS_PER_LAYER = 2.0
# The default model clips responses to this many SDs, or rare mutations would "explain" outliers.
FARTHEST_RESPONSE = 3.0
# A feature of 0 and 1 needs this many lines on each side.
FEWEST_CARRIERS = 3
# It is divided by at least this SD, so that a rare one is not expected to have a huge effect.
LEAST_BINARY_SD = 0.3
# The inverse-gamma prior on the variance of a layer's weights.
SLAB_SHAPE, SLAB_RATE = 2.0, 0.1
# Log background variances are normal about their layer's level, which is normal about LEVEL.
LEVEL, LEVEL_SD, SCALE_SD = math.log(0.1), 1.5, 1.0


@dataclass(frozen=True)
class Prior:
    """Without `background` this is the paper's model, with its fixed slabs and sparsity."""

    background: bool = True
    max_lcs: int = 50
    target_strength: float = 1.0
    gene_strength: float = 1.0
