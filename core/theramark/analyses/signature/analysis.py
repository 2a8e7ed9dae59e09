"""The `signature` analysis."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from theramark.analyses.kinds import register
from theramark.analyses.signature.choosing import Choice
from theramark.analyses.signature.page import signature_page
from theramark.analyses.signature.parameters import SignatureParameters
from theramark.analyses.signature.tables import TABLES
from theramark.analyses.signature.text import protocol, signature_methods
from theramark.errors import InputError
from theramark.evaluation.analysis import Evaluating
from theramark.evaluation.cohort import Cohort, select
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.rows import Rows
from theramark.evaluation.shuffles import nulls_for
from theramark.evaluation.signatures import SignatureSearch
from theramark.evaluation.tables import POOLED
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.methods.models.fitted import Fitted
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Question, Unit
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result
from theramark.stored_models.fits import Fits
from theramark.tables import Tables

# A fold holds a few copies of the layer, and a factor for each subset and penalty.
_MOST_VALUES, _LAYER_COPIES, _FACTOR_ROWS = 200_000_000, 3, 18 * 50
_FEWEST_SHUFFLES, _SHUFFLES_PER_DRUG = 999, 25


class Signature(Evaluating[SignatureParameters]):
    kind = "signature"
    title = "Find a short signature"
    summary = "Find the few markers that predict a drug nearly as well as many, to build an assay."
    question = Question.BENCH
    asks = "Which few markers should an assay measure?"
    manual_page = "signatures"
    tables = TABLES
    parameters = SignatureParameters
    page = staticmethod(signature_page)
    methods = staticmethod(signature_methods)

    def evaluations(
        self, panel: Panel, parameters: SignatureParameters
    ) -> Iterator[SignatureSearch]:
        for layer in parameters.layers_read(panel):
            cohort = select(panel, parameters.drugs_read(panel), [layer])
            _check_size(cohort)
            full_model = model_name("recommended", [panel.layers[layer]])
            yield SignatureSearch(
                {"layer": layer, "tissue": POOLED, "full_model": full_model},
                f"from {layer}",
                cohort,
                MODELS[full_model],
                parameters.fold_scheme(panel, repeats=5),
                final_rows=_terms,
                most_markers=parameters.most_markers,
                near_best=parameters.near_best,
                nulls=nulls_for(panel, parameters.layers_read(panel)),
                shuffles=max(_FEWEST_SHUFFLES, _SHUFFLES_PER_DRUG * len(cohort.drugs)),
            )

    def extend(self, panel: Panel, parameters: SignatureParameters, computed: Tables) -> list[Unit]:
        return Choice(Outcome(self.admitted(panel, parameters), computed)).retests()

    def tabulate(self, panel: Panel, parameters: SignatureParameters, outcome: Outcome) -> Frames:
        if (choice := Choice(outcome)).tests.empty:
            return {}
        tables = choice.tables(panel)
        return {**tables, "protocol": protocol(parameters, tables["summary"])}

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
            ).unturned()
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
            held_out.drop(columns=["layer", "markers", "full_predicted"]),
            dict(summary["q_beyond_tissue"].fillna(summary["q_value"])),
            dict(summary["spearman"]),
        )


def _check_size(cohort: Cohort) -> None:
    lines, features = cohort.lines.size, cohort.shape().features
    if cohort.drugs and features * (_LAYER_COPIES * lines + _FACTOR_ROWS) > _MOST_VALUES:
        raise InputError(
            f'The layer "{cohort.layers[0]}" is too large for a signature, with {features:,} '
            f"features of {lines:,} lines. Choose fewer lines or other layers, or keep fewer "
            "features."
        )


def _terms(model: Fitted, cohort: Cohort) -> Iterator[Rows]:
    (layer,) = cohort.inputs.layers.values()
    model = model.turned(cohort.inputs.signs(model.kept))
    columns = {
        "rank": 1 + np.arange(model.size),
        "feature": layer.values.columns[model.kept],
        "coefficient": model.weights,
        "slope": model.response_scale * model.weights / model.scale,
        "centre": model.centre,
        "scale": model.scale,
        "intercept": model.intercept,
        "response_scale": model.response_scale,
        "transform": layer.transform,
    }
    yield "candidates", columns


@register(Signature)
def signature(
    panel: Panel,
    *,
    drugs: str | Sequence[str] = (),
    layers: str | Sequence[str] = (),
    most_markers: int = 50,
    near_best: float = 0.9,
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Find the few markers that predict a drug nearly as well as many, to build an assay.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.signature(panel, layers="protein", drugs="Simdrug-A1", most_markers=3)
    >>> len(result["signatures"]) <= 3
    True
    """
    return run_analysis(Signature, **locals())
