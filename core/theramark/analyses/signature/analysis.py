"""The `signature` analysis."""

import pandas as pd

from theramark.analyses.predict.analysis import Predict
from theramark.analyses.predict.context import panel_tables
from theramark.analyses.predict.scope import scopes_of
from theramark.analyses.predict.selection import cohorts
from theramark.analyses.signature.choosing import chosen_tables
from theramark.analyses.signature.computing import compute_unit
from theramark.analyses.signature.page import signature_page
from theramark.analyses.signature.paragraph import signature_methods
from theramark.analyses.signature.parameters import SignatureParameters
from theramark.analyses.signature.planning import planned_units
from theramark.analyses.signature.tables import KEY, TABLES
from theramark.evaluation.cohort import NO_LAYER_TO_READ
from theramark.methods.models.fitted import Fitted
from theramark.pages.page import Page, View
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Unit
from theramark.runs.scope import Scope
from theramark.stored_models.fits import Fits
from theramark.tables import Tables


class Signature(Analysis[SignatureParameters]):
    kind = "signature"
    title = "Find a short signature"
    summary = "Find the few markers that predict a drug nearly as well as many, to build an assay."
    question = Question.BENCH
    tables = TABLES
    parameters = SignatureParameters

    def obstacle(self, panel: Panel) -> str | None:
        return Predict().obstacle(panel) if panel.layers else NO_LAYER_TO_READ

    def plan(self, panel: Panel, parameters: SignatureParameters) -> list[Unit]:
        return planned_units(panel, parameters)

    def scope(self, panel: Panel, parameters: SignatureParameters) -> list[Scope]:
        return scopes_of(panel, parameters.for_predict)

    def compute(
        self, panel: Panel, parameters: SignatureParameters, unit: Unit, progress: Progress
    ) -> Frames:
        return compute_unit(panel, parameters, unit, progress)

    def combine(self, panel: Panel, parameters: SignatureParameters, computed: Tables) -> Frames:
        every = list(cohorts(panel, parameters.for_predict))
        left_out = computed.read("skipped").groupby("layer")["drug"].nunique()
        planned = {c.layer: len(c.drugs) - int(left_out.get(c.layer, 0)) for c in every}
        never_planned = [
            (drug, cohort.layer, reason)
            for cohort in every
            for drug, reason in cohort.reasons.items()
        ]
        skipped = [computed.read("skipped"), pd.DataFrame(never_planned, columns=[*KEY, "reason"])]
        tissues = set(panel.tissues)
        one_known_tissue = len(tissues) == 1 and UNKNOWN_TISSUE not in tissues
        return {
            **chosen_tables(parameters, computed, planned, one_known_tissue=one_known_tissue),
            **panel_tables(panel, parameters.for_predict),
            "skipped": pd.concat(skipped).drop_duplicates().sort_values(KEY),
        }

    def page(self, parameters: SignatureParameters, tables: Tables, view: View) -> Page:
        return signature_page(parameters, tables, view)

    def methods(self, parameters: SignatureParameters, tables: Tables) -> str:
        return signature_methods(parameters, tables)

    def model_names(self, parameters: SignatureParameters, tables: Tables) -> list[str]:
        return sorted(tables.read("signatures", columns=["layer"])["layer"].unique())

    def fits(self, parameters: SignatureParameters, tables: Tables, name: str) -> Fits:
        """Only the drugs that were given a signature."""
        terms = tables.read("signatures", layer=name)
        if terms.empty:
            raise LookupError(name)
        kept, features = pd.factorize(terms["feature"], sort=True)
        drugs = {
            str(drug): Fitted(
                part["intercept"].iloc[0],
                part["response_scale"].iloc[0],
                len(part),
                kept=part["kept"].to_numpy(),
                centre=part["centre"].to_numpy(),
                scale=part["scale"].to_numpy(),
                weights=part["coefficient"].to_numpy(),
            )
            for drug, part in terms.assign(kept=kept).groupby("drug")
        }
        held_out = tables.read("predictions", layer=name, drug=list(drugs))
        summary = tables.read("summary", layer=name, drug=list(drugs)).set_index("drug")
        return Fits(
            "signature",
            [name],
            pd.DataFrame({"layer": name, "feature": features}),
            [],
            drugs,
            sorted(held_out["cell_line"].unique()),
            held_out.drop(columns=["layer", "markers"]),
            dict(summary["q_beyond_tissue"].fillna(summary["q_value"])),
            dict(summary["spearman"]),
        )
