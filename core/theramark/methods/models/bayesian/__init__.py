"""The models that learn all drugs together: PLS2, and the Bayesian ones."""

from theramark.methods.models.base import Model
from theramark.methods.models.bayesian.factor_analysis import FACTOR_ANALYSIS, FACTOR_ANALYSIS_MRF
from theramark.methods.models.bayesian.kbmtl import KBMTL
from theramark.methods.models.bayesian.lacrosse import LACROSSE
from theramark.methods.models.bayesian.mvlr import MVLR
from theramark.methods.models.bayesian.spike_slab import SPIKE_SLAB, SPIKE_SLAB_MRF
from theramark.methods.models.pls.pls2 import PLS2

MODELS: dict[str, Model] = {
    "pls2": PLS2,
    "lacrosse": LACROSSE,
    "spike-slab": SPIKE_SLAB,
    "spike-slab-mrf": SPIKE_SLAB_MRF,
    "factor-analysis": FACTOR_ANALYSIS,
    "factor-analysis-mrf": FACTOR_ANALYSIS_MRF,
    "kbmtl": KBMTL,
    "mvlr": MVLR,
}
