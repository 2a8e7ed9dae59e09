"""Models that split cell lines on a few features, or pick just one."""

from theramark.methods.models.base import Model
from theramark.methods.models.max_correlation.model import MAX_CORRELATION
from theramark.methods.models.trees.forest import FOREST
from theramark.methods.models.trees.lobico import LOBICO
from theramark.methods.models.trees.tree import TREE

MODELS: dict[str, Model] = {
    "tree": TREE,
    "max-correlation": MAX_CORRELATION,
    "forest": FOREST,
    "lobico": LOBICO,
}
