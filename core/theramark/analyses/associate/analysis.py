"""The `associate` analysis. A unit is some drugs against one layer."""

from collections.abc import Sequence
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.analyses.associate.page import associate_page
from theramark.analyses.associate.parameters import AssociateParameters
from theramark.analyses.associate.tables import LEADING, TABLES
from theramark.analyses.associate.text import P_VALUES, associate_methods
from theramark.analyses.kinds import register
from theramark.arrays import FloatArray, IntArray
from theramark.errors import InputError
from theramark.evaluation.protocol import protocol_table
from theramark.methods.association.scan import (
    Design,
    Features,
    counted_responses,
    design_for,
    features_of,
    pair_names,
    run_test,
    tiled,
)
from theramark.methods.association.statistics import (
    FEWEST_LINES,
    Method,
    detectable_correlation,
    in_words,
)
from theramark.methods.association.table import layer_statistics
from theramark.methods.significance import benjamini_hochberg, passes
from theramark.panel import Layer, Panel
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Scope, Unit
from theramark.runs.functions import run_analysis
from theramark.runs.names import chosen_drugs, chosen_names
from theramark.runs.result import Result
from theramark.tables import Tables

# A unit holds whole families of tests, so it can give q. Drugs share work in multiples of 32.
_PAIRS_IN_A_UNIT, _DRUGS_TOGETHER = 4_000_000, 32
_SECONDS_PER_PAIR, _SECONDS_PER_PAIR_AND_LINE = 0.6e-6, 1e-9
# Lines needed beyond the tissues' means: one for the feature, and two degrees of freedom.
_SPARE_LINES = 3
# The units of one run share a panel, and so the work of sorting its features.
_features_by_panel: WeakKeyDictionary[Panel, dict[str, Features]] = WeakKeyDictionary()


class Associate(Analysis[AssociateParameters]):
    kind = "associate"
    title = "Associate features with drugs"
    summary = "Test every feature against every drug, raw and beyond tissue, in one table."
    question = Question.MARKERS
    asks = "Which single features go with each drug?"
    manual_page = "associations"
    tables = TABLES
    parameters = AssociateParameters
    page = staticmethod(associate_page)
    methods = staticmethod(associate_methods)

    def obstacle(self, panel: Panel) -> str | None:
        if not panel.layers:
            return "The panel has no layer to test. Add one, such as mutations or RNA levels."
        if panel.response.empty:
            return "The panel has no response to test. Add one for at least one drug."
        return None

    def plan(self, panel: Panel, parameters: AssociateParameters) -> list[Unit]:
        drugs = chosen_drugs(parameters.drugs, panel)
        layers = chosen_names(parameters.layers, panel.layers, "layer")
        shared = max(panel.patients[panel.lines_in(layer)].nunique() for layer in layers)
        if shared < FEWEST_LINES:
            raise InputError(
                f"A test needs {FEWEST_LINES} cell lines of different patients with both a "
                f"response and a layer, and there are {shared}. Add lines, or check that the "
                "files name them alike."
            )
        return [unit for layer in layers for unit in _units(panel, layer, drugs)]

    def scope(self, panel: Panel, parameters: AssociateParameters) -> list[Scope]:
        drugs = chosen_drugs(parameters.drugs, panel)
        return [
            Scope.of(counted_responses(panel, drugs, panel.lines_in(layer)), layer)
            for layer in chosen_names(parameters.layers, panel.layers, "layer")
        ]

    def compute(
        self, panel: Panel, parameters: AssociateParameters, unit: Unit, progress: Progress
    ) -> Frames:
        layer, drugs = unit.spec["layer"], unit.spec["drugs"]
        return layer_tables(panel, layer, drugs, parameters.method, progress)

    def combine(self, panel: Panel, parameters: AssociateParameters, computed: Tables) -> Frames:
        return {"protocol": protocol_table(methods=[P_VALUES])}

    def warm_up(self) -> None:
        """Compile or load the kernels, which the explorer's pages use too."""
        noise = np.random.default_rng(0).normal(size=(FEWEST_LINES, 2))
        values = pd.DataFrame(noise).rename(index=str, columns=str)
        panel = Panel(values[["0"]], "sensitive", {"noise": Layer(values)})
        layer_tables(panel, "noise", ["0"], "spearman", lambda share: None)


def layer_tables(
    panel: Panel, layer: str, drugs: Sequence[str], method: Method, progress: Progress
) -> Frames:
    features = _features_of_run(panel, layer)
    design = design_for(panel, drugs, features.lines, features.measured, panel.layers[layer].sign)
    found = layer_statistics(features, design, method, progress)
    adjusted = _tissue_can_be_removed(panel)
    raw, beyond = (found.pop(name).ravel() for name in ("left_out", "left_out_beyond_tissue"))
    left_out = _left_out(in_words(raw, beyond if adjusted else None), drugs, layer, features)
    if not adjusted:
        found["effect_beyond_tissue"][:] = found["p_beyond_tissue"][:] = np.nan
    for p, q in (("p_value", "q_value"), ("p_beyond_tissue", "q_beyond_tissue")):
        found[q] = np.empty_like(found[p])
        for drug, family in enumerate(found[p]):
            found[q][drug] = benjamini_hochberg(family)
    columns = {name: values.ravel() for name, values in found.items()}
    names = pair_names(drugs, features, method)
    names["layer"] = tiled(pd.Index([layer]).repeat(len(features.names)), len(drugs))
    table = pd.DataFrame({**names, **columns, "n": columns["n"].astype(np.int64)}, copy=False)

    deciding = "beyond_tissue" if adjusted else "value"
    passed = passes(found[f"q_{deciding}"])
    rows, strengths = _leading(features, design, found[f"p_{deciding}"], adjusted)
    counts = _counts(design, found[f"p_{deciding}"]).assign(
        drug=drugs,
        layer=layer,
        found_raw=passes(found["q_value"]).sum(axis=1),
        found=passed.sum(axis=1),
    )
    # Named afresh, since taking rows of tiled names would first copy them all.
    of_drug, of_feature = np.divmod(rows, len(features.names))
    top = table.drop(columns=list(names)).iloc[rows]
    top = top.assign(
        drug=pd.Index(drugs).take(of_drug),
        layer=layer,
        feature=features.names.take(of_feature),
        test=np.where(features.binary[of_feature], "welch", method),
        kind=panel.layers[layer].kind,
        found=passed.ravel()[rows],
        strength=strengths,
    )
    return {"associations": table, "top": top, "counts": counts, **left_out}


def _units(panel: Panel, layer: str, drugs: list[str]) -> list[Unit]:
    lines, features = panel.layers[layer].values.shape
    size = max(1, _PAIRS_IN_A_UNIT // features)
    size = size - size % _DRUGS_TOGETHER or size
    per_drug = features * (_SECONDS_PER_PAIR + lines * _SECONDS_PER_PAIR_AND_LINE)
    number = list(panel.layers).index(layer)
    units = []
    for start in range(0, len(drugs), size):
        block = drugs[start : start + size]
        label = f"{layer}, {block[0]}" + (f" to {block[-1]}" if len(block) > 1 else "")
        spec = {"layer": layer, "drugs": block}
        units.append(Unit(f"{number}-{start}", label, len(block) * per_drug, spec))
    return units


def _tissue_can_be_removed(panel: Panel) -> bool:
    """There are several tissues, and a test is left after fitting their means."""
    return 1 < panel.tissues.nunique() <= panel.patients.nunique() - _SPARE_LINES


def _features_of_run(panel: Panel, layer: str) -> Features:
    """Without the layer's other lines, which would reach the last digits and which bundles lack."""
    values = panel.layers[layer].values
    in_run = values.index.isin(panel.response.index)
    if in_run.all():
        return features_of(panel.layers[layer])
    # One layer at a time, as this is a copy in memory.
    if (features := _features_by_panel.get(panel, {}).get(layer)) is None:
        features = Features(values[in_run])
        _features_by_panel[panel] = {layer: features}
    return features


def _left_out(
    reasons: "pd.Categorical[str]", drugs: Sequence[str], layer: str, features: Features
) -> Frames:
    """Each pair that has no test, and their counts for a page that cannot read them all."""
    rows = np.flatnonzero(reasons.notna())
    of_drug, of_feature = np.divmod(rows, len(features.names))
    pairs = pd.DataFrame(
        {
            "drug": pd.Index(drugs).take(of_drug),
            "layer": layer,
            "feature": features.names.take(of_feature),
            "reason": reasons[rows],
        }
    )
    counts = pairs.groupby(["drug", "layer", "reason"], observed=True).size()
    return {"left_out": pairs, "reasons": counts.reset_index(name="features")}


def _leading(
    features: Features, design: Design, p_values: FloatArray, adjusted: bool
) -> tuple[IntArray, FloatArray]:
    """The table's rows with each drug's smallest p-values, and their Pearson correlations."""
    rows, strengths = [], []
    for drug, family in enumerate(p_values):
        best = np.argpartition(family, min(LEADING, family.size) - 1)[:LEADING]
        best = np.sort(best[~np.isnan(family[best])])
        alone = Design(design.responses[drug : drug + 1], design.tissues)
        strengths.append(run_test(features, best, alone, "pearson")[adjusted]["effect"][0])
        rows.append(drug * family.size + best)
    return np.concatenate(rows), np.concatenate(strengths)


def _counts(design: Design, p_values: FloatArray) -> pd.DataFrame:
    seen = ~np.isnan(design.responses)
    lines, tested = seen.sum(axis=1), np.count_nonzero(~np.isnan(p_values), axis=1)
    tissues = [np.unique(design.tissues[counted]).size for counted in seen]
    detectable = list(map(detectable_correlation, lines, tested, tissues))
    return pd.DataFrame({"lines": lines, "tested": tested, "detectable": detectable})


@register(Associate)
def associate(
    panel: Panel,
    *,
    layers: str | Sequence[str] = (),
    drugs: str | Sequence[str] = (),
    method: Literal["spearman", "pearson"] = "spearman",
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Test every feature against every drug, raw and beyond tissue, in one table.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.associate(panel, layers="protein", drugs="Simdrug-A1")
    >>> result["top"].loc[0, "feature"]
    'SIMP001'
    """
    return run_analysis(Associate, **locals())
