"""A run's drugs, ranked by what all layers together tell of them."""

from functools import cached_property

import pandas as pd

from theramark.analyses.predict.findings import Findings
from theramark.analyses.predict.parameters import PredictParameters
from theramark.evaluation.tables import ALL_LAYERS
from theramark.evaluation.verdicts import NO_CLEAR_GAIN
from theramark.figures.style import link
from theramark.pages.page import View
from theramark.screens.screen import REFERENCE
from theramark.tables import Tables
from theramark.wording import joined

_MOST_NAMED = 3


class MixedFindings(Findings):
    """`drugs` has the rows of the models that read every layer, best first."""

    def __init__(self, parameters: PredictParameters, tables: Tables) -> None:
        super().__init__(parameters, tables)
        models, layers = self.models, self.layers["layer"].tolist()
        models["signal"] = models["predictable"] | (models["verdict"] == NO_CLEAR_GAIN)
        self.lead = ALL_LAYERS if len(layers) > 1 else layers[0]
        if self.is_borrowed(REFERENCE):
            self.phrases[REFERENCE] = "the reference’s responses"
        modelled = [layer for layer in layers if layer in set(models["layer"])] or layers
        self.subject = joined([self.phrases[layer] for layer in modelled], _MOST_NAMED)
        self.subject += " together" * (len(modelled) > 1)
        self.covariates = tables.read("covariates")["covariate"].tolist()
        leading = models[models["layer"] == self.lead]
        keys = leading.assign(quiet=~leading["signal"], loss=-leading["gain"].round(9))
        self.drugs = leading.loc[keys.sort_values(["quiet", "loss", "drug", "tissue"]).index]
        mixes_tissues = self.line_tissues.nunique() > 1 and not self.by_tissue
        mixes_tissues = mixes_tissues and not self.tissue_untestable
        self.baseline_parts = ["tissue"] * mixes_tissues + self.covariates

    def is_borrowed(self, layer: str) -> bool:
        return layer == REFERENCE and self.tables.rows("reference") > 0

    @property
    def beyond(self) -> str:
        """What the test rules out, as " beyond tissue and growth rate"."""
        names = ["tissue"] * self.beyond_tissue + self.covariates
        return f" beyond {joined(names, _MOST_NAMED)}" if names else ""

    @property
    def baseline(self) -> str:
        """What the gain is over, as "tissue alone"."""
        parts = self.baseline_parts
        return f"{joined(parts, _MOST_NAMED)} alone" if parts else "the mean response"

    @cached_property
    def markers(self) -> pd.DataFrame:
        return self.tables.read("markers")

    def chosen(self, view: View) -> "pd.Series[str]":
        """The row of the reader's tissue and drug, or the best that fits them."""
        fitting = self.drugs
        for name in ("tissue", "drug"):
            if chosen := view.many(name, fitting[name].unique().tolist()):
                fitting = fitting[fitting[name] == chosen[0]]
        return fitting.iloc[0]

    def drug_link(
        self, section: str, drug: str, tissue: str, marker: str = "", *, is_foreign: bool = False
    ) -> str:
        """A marker `is_foreign` if only other drugs list it."""
        tissue, cell = tissue if self.by_tissue else "", drug if is_foreign else ""
        return link(section, drug=drug, tissue=tissue, marker=marker, cell=cell)
