"""Every model, by the name that forms, commands and tables use."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from theramark.methods.models.base import DrugModel, Model
from theramark.methods.models.bayesian import factor_analysis, kbmtl, lacrosse, mvlr, spike_slab
from theramark.methods.models.max_correlation.model import MAX_CORRELATION
from theramark.methods.models.mixed.model import MIXED
from theramark.methods.models.penalised import elastic_net, ridge
from theramark.methods.models.pls.model import PLS
from theramark.methods.models.pls.pls2 import PLS2
from theramark.methods.models.tissue import TISSUE
from theramark.methods.models.trees import forest, lobico, tree
from theramark.panel import Layer

# The one list of models, in the order that pages offer them.
MODELS: Mapping[str, Model] = {
    "mixed": MIXED,
    "pls": PLS,
    "tree": tree.TREE,
    "ridge": ridge.RIDGE,
    "lasso": elastic_net.LASSO,
    "elastic-net": elastic_net.ELASTIC_NET,
    "max-correlation": MAX_CORRELATION,
    "forest": forest.FOREST,
    "lobico": lobico.LOBICO,
    "tissue": TISSUE,
    "pls2": PLS2,
    "group-lasso": elastic_net.GROUP_LASSO,
    "group-lasso-targets": elastic_net.GROUP_LASSO_TARGETS,
    "group-elastic-net": elastic_net.GROUP_ELASTIC_NET,
    "group-elastic-net-targets": elastic_net.GROUP_ELASTIC_NET_TARGETS,
    "lacrosse": lacrosse.LACROSSE,
    "spike-slab": spike_slab.SPIKE_SLAB,
    "spike-slab-mrf": spike_slab.SPIKE_SLAB_MRF,
    "factor-analysis": factor_analysis.FACTOR_ANALYSIS,
    "factor-analysis-mrf": factor_analysis.FACTOR_ANALYSIS_MRF,
    "kbmtl": kbmtl.KBMTL,
    "mvlr": mvlr.MVLR,
}
# Those that learn one drug at a time from a layer.
DRUG_MODELS: Mapping[str, DrugModel] = {
    name: model
    for name, model in MODELS.items()
    if isinstance(model, DrugModel) and model.reads_features
}

# The types of parameters, which pydantic checks and forms offer. A choice may also be left to
# each layer's own recommended model.
if TYPE_CHECKING:
    ModelName = str
    AnyModelChoice = str
    DrugModelChoice = str
else:
    ModelName = Literal[*MODELS]
    AnyModelChoice = Literal["recommended", "paper", *MODELS]
    DrugModelChoice = Literal["recommended", *DRUG_MODELS]


def model_name(choice: str, layers: Iterable[Layer]) -> str:
    """The chosen model's name. Rydenfelt et al. (2019) use a tree for mutations, else PLS."""
    if choice not in ("recommended", "paper"):
        return choice
    return "tree" if {layer.scale for layer in layers} == {"binary"} else "pls"
