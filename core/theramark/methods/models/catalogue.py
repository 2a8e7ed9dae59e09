"""Every model, by the name that forms, commands and tables use."""

from collections.abc import Iterable, Mapping
from typing import Literal

from theramark.methods.models import bayesian, penalised, trees
from theramark.methods.models.base import Model
from theramark.methods.models.pls.model import PLS
from theramark.methods.models.tissue import TISSUE
from theramark.panel import Layer

# The models that learn one drug at a time from a layer.
DrugModelName = Literal[
    "pls",
    "tree",
    "ridge",
    "lasso",
    "elastic-net",
    "max-correlation",
    "forest",
    "lobico",
]
ModelName = Literal[
    DrugModelName,
    "tissue",
    "pls2",
    "group-lasso",
    "group-lasso-targets",
    "group-elastic-net",
    "group-elastic-net-targets",
    "lacrosse",
    "spike-slab",
    "spike-slab-mrf",
    "factor-analysis",
    "factor-analysis-mrf",
    "kbmtl",
    "mvlr",
]
# A run that uses each layer's own recommended model.
Recommended = Literal["recommended"]
DrugModelChoice = Literal[Recommended, DrugModelName]

MODELS: Mapping[str, Model] = {
    "pls": PLS,
    "tissue": TISSUE,
    **penalised.MODELS,
    **trees.MODELS,
    **bayesian.MODELS,
}


def model_name(choice: str, layers: Iterable[Layer]) -> str:
    """The chosen model's name. Rydenfelt et al. (2019) use a tree for mutations, else PLS."""
    if choice != "recommended":
        return choice
    return "tree" if {layer.scale for layer in layers} == {"binary"} else "pls"
