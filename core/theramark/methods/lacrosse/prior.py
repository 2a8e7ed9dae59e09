"""The model's choices, and the constants of its priors. An LC's own noise has variance 1."""

import math
from dataclasses import dataclass

# The background's axes are lines by lines.
MOST_LINES = 5000
# Room for LCs, unless the user sets a limit. A run that fills it calls nothing firm.
MOST_LCS = 250
# The Indian buffet process gives a drug this many LCs, on average. Real screens need about five,
# and chains cross between numbers of LCs the more easily the nearer the prior is to that.
ALPHA, PAPER_ALPHA = 5.0, 1.0
# The rate of the exponential prior on the precision of an LC's loadings. The paper learns it, which
# with a background fills the model with LCs too faint to mean anything.
LOADING_RATE = 0.1
# The paper's model expects this many markers in an LC, over all layers.
PAPER_MARKERS = 5.0
# A regression expects this many in each layer, until the data say otherwise.
MARKERS_PER_LAYER = 2.0
# In the default model it never expects more than this in all: many weak ones are the background's.
MOST_MARKERS = 0.6
# The default model clips responses to this many SDs, or rare mutations would "explain" outliers.
FARTHEST_RESPONSE = 3.0
# A feature of 0 and 1 needs this many patients on each side.
FEWEST_CARRIERS = 3
# It is divided by at least this SD, so that a rare one is not expected to have a huge effect.
LEAST_BINARY_SD = 0.3
# The inverse-gamma prior on the variance of a layer's weights, where all regressions share it.
SLAB_SHAPE, SLAB_RATE = 2.0, 0.1
# In the default model each has its own, which makes a weight Cauchy. A shared one would keep a
# strong marker out of LCs that have only weak ones, and so hold a chain where it is.
# An LC's weights reach a drug times a loading of about a third, and so are three times as large.
OWN_SLAB_SHAPE, DRUG_SLAB_RATE, LC_SLAB_RATE = 0.5, 0.015, 0.15
# The log of a background's variance over its noise is normal about a level: one for the drugs and
# one for the LCs. Those are normal about LEVEL.
LEVEL, LEVEL_SD, SCALE_SD = math.log(0.2), 1.5, 1.0


@dataclass(frozen=True)
class Prior:
    """Without `background` this is the paper's model, in which only LCs have markers."""

    background: bool = True
    max_lcs: int | None = None
    target_strength: float = 1.0
    gene_strength: float = 1.0

    @property
    def most_lcs(self) -> int:
        return self.max_lcs or MOST_LCS

    @property
    def lcs_per_drug(self) -> float:
        return ALPHA if self.background else PAPER_ALPHA

    @property
    def fewest_drugs(self) -> int:
        """Of an LC. What is one drug's alone goes to its own markers and background."""
        return 2 if self.background else 1
