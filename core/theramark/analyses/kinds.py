"""Every analysis kind. One that is listed here gets its form, REST resource and command."""

from collections.abc import Mapping
from typing import Any

from theramark.analyses.apply.analysis import Apply
from theramark.analyses.associate.analysis import Associate
from theramark.analyses.compare.analysis import Compare
from theramark.analyses.curves.analysis import Curves
from theramark.analyses.lacrosse.analysis import Lacrosse
from theramark.analyses.layers.analysis import Layers
from theramark.analyses.predict.analysis import Predict
from theramark.analyses.signature.analysis import Signature
from theramark.analyses.tissues.analysis import Tissues
from theramark.analyses.transfer.analysis import Transfer
from theramark.runs.analysis import Analysis
from theramark.runs.functions import as_function

_ALL: list[Analysis[Any]] = [
    Predict(),
    Associate(),
    Signature(),
    Lacrosse(),
    Layers(),
    Compare(),
    Tissues(),
    Transfer(),
    Apply(),
    Curves(),
]
KINDS: Mapping[str, Analysis[Any]] = {analysis.kind: analysis for analysis in _ALL}

predict = as_function(KINDS["predict"])
associate = as_function(KINDS["associate"])
signature = as_function(KINDS["signature"])
lacrosse = as_function(KINDS["lacrosse"])
layers = as_function(KINDS["layers"])
compare = as_function(KINDS["compare"])
tissues = as_function(KINDS["tissues"])
transfer = as_function(KINDS["transfer"])
apply = as_function(KINDS["apply"])
curves = as_function(KINDS["curves"])
