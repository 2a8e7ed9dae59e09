"""Theramark: which drugs a cell-line panel can predict, and by which markers."""

from theramark.analyses.kinds import (
    apply,
    associate,
    compare,
    curves,
    lacrosse,
    layers,
    predict,
    signature,
    tissues,
    transfer,
)
from theramark.analyses.transfer.drugs import propose_drug_matches
from theramark.assembly.demo import simulated_panel
from theramark.assembly.files import read_panel
from theramark.errors import InputError
from theramark.explorer.associations import drug_associations, gene_associations
from theramark.explorer.enrichment import enrich
from theramark.measure import Measure
from theramark.panel import Layer, Panel
from theramark.runs.result import Result
from theramark.stored_models.file import load_model, save_model
from theramark.stored_models.model import StoredModel

__all__ = [
    "InputError",
    "Layer",
    "Measure",
    "Panel",
    "Result",
    "StoredModel",
    "apply",
    "associate",
    "compare",
    "curves",
    "drug_associations",
    "enrich",
    "gene_associations",
    "lacrosse",
    "layers",
    "load_model",
    "predict",
    "propose_drug_matches",
    "read_panel",
    "save_model",
    "signature",
    "simulated_panel",
    "tissues",
    "transfer",
]
