"""A run's scores with a judgement on each, and the part of them that the reader has chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import MODEL_KEY, NO_LAYER, TABLES
from theramark.evaluation.verdicts import (
    PASSED,
    deciding_test,
    ranking_column,
    tested_within_tissue,
)
from theramark.figures.style import link
from theramark.methods.models.catalogue import MODELS
from theramark.pages.measures import stored_measures
from theramark.pages.page import View
from theramark.pages.verdicts import TISSUE_HIGHER, layer_phrases
from theramark.panel import UNKNOWN_TISSUE
from theramark.tables import Tables


class Findings:
    """`models` is the scores, best first. The flags say what the run can tell about tissue."""

    def __init__(self, parameters: PredictParameters, tables: Tables) -> None:
        self.tables = tables
        self.layers = tables.read("layers")
        self.phrases = {NO_LAYER: "tissue means", **layer_phrases(self.layers)}
        self.line_tissues = tissues = tables.read("lines").set_index("cell_line")["tissue"]
        self.measures = stored_measures(tables)
        self.response = self.measures["response"]
        self.words = self.response.words
        models = deciding_test(tables.read("scores"))
        self.by_tissue, self.tissue_model = parameters.by_tissue, parameters.model == "tissue"
        self.no_tissues = bool((tissues == UNKNOWN_TISSUE).all())
        self.beyond_tissue = tested_within_tissue(models)
        is_mixed = tissues.nunique() > 1 and not (self.by_tissue or self.tissue_model)
        self.tissue_untestable = bool(is_mixed and not self.beyond_tissue and models["p"].count())
        models["predictable"] = models["verdict"].isin(PASSED)
        models["tissue_higher"] = models["verdict"] == TISSUE_HIGHER
        # Rounded, so that the last digits of a sum never decide the order.
        keys = models[MODEL_KEY].assign(
            miss=~models["predictable"],
            no_signal=~models["tissue_higher"],
            score=-models["test_score"].round(9),
        )
        order = keys.sort_values(["miss", "no_signal", "score", *MODEL_KEY]).index
        self.models = models.loc[order].reset_index(drop=True)

    @cached_property
    def families(self) -> pd.DataFrame:
        """Each layer and tissue, those with the most predictable drugs first."""
        families = self.models.groupby(["layer", "tissue"], sort=False, as_index=False).agg(
            drugs=("drug", "size"),
            hits=("predictable", "sum"),
            tissue_higher=("tissue_higher", "sum"),
            n=("n", "max"),
            best=("drug", "first"),
            model=("model", "first"),
            shuffles=("shuffles", "max"),
        )
        return families.sort_values("hits", ascending=False, kind="stable")

    def fact(self, layer: str, name: str) -> str:
        return str(self.layers.set_index("layer").loc[layer, name])

    def without_pooled_tissue(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows if self.by_tissue else rows.drop(columns="tissue")

    def link(self, section: str, drug: str, layer: str, tissue: str, feature: str = "") -> str:
        tissue = tissue if self.by_tissue else ""
        return link(section, drug=drug, layer=layer, tissue=tissue, feature=feature)

    def links(self, models: pd.DataFrame) -> list[str]:
        return [self.link("drug", *key) for key in models[MODEL_KEY].to_numpy(object).tolist()]


@dataclass(frozen=True, eq=False)
class Focus:
    """The chosen drug, and the `models` of the chosen layer and tissue by drug, best first."""

    findings: Findings
    drug: str
    layer: str
    tissue: str
    models: pd.DataFrame

    @classmethod
    def of(cls, findings: Findings, view: View) -> "Focus":
        """A choice holds if a model fits it and those before it. The rest default to the best."""
        fitting = findings.models
        for name in ("tissue", "layer", "drug"):
            if chosen := view.many(name, fitting[name].unique().tolist()):
                fitting = fitting[fitting[name] == chosen[0]]
        best = findings.families.merge(fitting[MODEL_KEY], on=["layer", "tissue"]).iloc[0]
        family = view.once(cls.best_of, findings, best["layer"], best["tissue"])
        return replace(family, drug=best["drug"])

    @classmethod
    def best_of(cls, findings: Findings, layer: str, tissue: str) -> "Focus":
        models = findings.models
        models = models[(models["layer"] == layer) & (models["tissue"] == tissue)]
        return cls(
            findings, models["drug"].iloc[0], layer, tissue, models.set_index("drug", drop=False)
        )

    @property
    def scope(self) -> str:
        """Such as "protein levels in lung"."""
        place = f" in {self.tissue}" if self.findings.by_tissue else ""
        return self.findings.phrases[self.layer] + place

    @property
    def predictable(self) -> str:
        """What a drug that passes is."""
        return "predictable beyond tissue" if self.findings.beyond_tissue else "predictable"

    @property
    def model(self) -> str:
        return str(self.models["model"].iloc[0])

    @property
    def weight(self) -> str:
        """What the model's coefficients are called."""
        return "importance" if MODELS[self.model].made_of_trees else "coefficient"

    def warning(self, parts: str) -> str:
        if self.models.loc[self.drug, "tissue_higher"]:
            return (
                f"Tissue alone predicts {self.drug} better than {self.scope} do, so {parts} may "
                "mostly stand for tissue."
            )
        return (
            f"{self.drug} was not shown to be {self.predictable} from {self.scope}, "
            f"so do not read {parts} as markers."
        )

    def read(
        self, table: str, columns: Sequence[str], **wanted: str | Sequence[str]
    ) -> pd.DataFrame:
        tables = self.findings.tables
        return tables.read(table, columns=columns, layer=self.layer, tissue=self.tissue, **wanted)

    def coefficients(self, drugs: Sequence[str]) -> pd.DataFrame:
        """Drugs by features, both sorted, with NaN where a model does not use the feature."""
        rows = self.read("coefficients", ["drug", "feature", "coefficient"], drug=drugs)
        (row, names), (column, features) = (
            pd.factorize(rows[name], sort=True) for name in ("drug", "feature")
        )
        matrix = np.full((len(names), len(features)), np.nan)
        matrix[row, column] = rows["coefficient"]
        used = pd.DataFrame(matrix, names, features.rename("feature"))
        return used.reindex(pd.Index(sorted(set(drugs)), name="drug"))

    def marker_link(self, drug: str, feature: str) -> str:
        return self.findings.link("markers", drug, self.layer, self.tissue, feature)


def ranks_against_tissue(model: pd.DataFrame) -> tuple[str, float, float]:
    """Of one row: the title of the score of ranks that decides, the model's, and tissue alone's."""
    ranks = ranking_column(model)
    title = TABLES["scores"].columns[ranks].title
    return title, model[ranks].item(), model[f"tissue_{ranks}"].item()


def largest(values: "pd.Series[float]", count: int) -> "pd.Index[str]":
    """The names of the values furthest from zero, from the most positive to the most negative."""
    rounded = values.dropna().round(12)
    top = rounded.iloc[np.argsort(-rounded.abs().to_numpy(), kind="stable")[:count]]
    return top.sort_values(ascending=False, kind="stable").index
