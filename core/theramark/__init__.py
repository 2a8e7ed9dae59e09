"""Theramark: which drugs a cell-line panel can predict, and by which markers."""

from importlib.metadata import version as _version
from typing import TYPE_CHECKING

from theramark.analyses.transfer.drugs import propose_drug_matches
from theramark.assembly.demo import simulated_panel
from theramark.assembly.files import add_pathways, read_panel
from theramark.errors import InputError
from theramark.explorer.associations import drug_associations, gene_associations
from theramark.explorer.enrichment import enrich
from theramark.explorer.markers import drug_markers
from theramark.explorer.replication.function import replication
from theramark.measure import Measure
from theramark.panel import Layer, Panel
from theramark.runs.result import Result
from theramark.stored_models.file import load_model, save_model
from theramark.stored_models.model import StoredModel

# The one list of analysis kinds, in the order that pages offer them.
# isort: off
from theramark.analyses.predict.analysis import predict
from theramark.analyses.associate.analysis import associate
from theramark.analyses.mechanism.analysis import mechanism
from theramark.analyses.lacrosse.analysis import lacrosse
from theramark.analyses.layers.analysis import layers
from theramark.analyses.compare.analysis import compare
from theramark.analyses.transfer.analysis import transfer
from theramark.analyses.tissues.analysis import tissues
from theramark.analyses.choose_lines.analysis import choose_lines
from theramark.analyses.apply.analysis import apply
from theramark.analyses.signature.analysis import signature
from theramark.analyses.curves.analysis import curves

if TYPE_CHECKING:
    from theramark.regressor import Regressor
else:

    def __getattr__(name: str) -> object:
        """scikit-learn is slow to import, so `Regressor` is loaded when it is first used."""
        if name != "Regressor":
            raise AttributeError(f"module 'theramark' has no attribute {name!r}")
        from theramark.regressor import Regressor

        return Regressor


__version__ = _version("theramark")

__all__ = [
    "InputError",
    "Layer",
    "Measure",
    "Panel",
    "Regressor",
    "Result",
    "StoredModel",
    "add_pathways",
    "apply",
    "associate",
    "choose_lines",
    "compare",
    "curves",
    "drug_associations",
    "drug_markers",
    "enrich",
    "gene_associations",
    "lacrosse",
    "layers",
    "load_model",
    "mechanism",
    "predict",
    "propose_drug_matches",
    "read_panel",
    "replication",
    "save_model",
    "signature",
    "simulated_panel",
    "tissues",
    "transfer",
]
