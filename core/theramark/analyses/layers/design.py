"""The lines, outcomes, folds and models on which the layers are compared."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from theramark.analyses.layers.parameters import MOST_OUTCOMES, LayersParameters
from theramark.analyses.layers.tables import EARLY, LATE, POOLED, TISSUE_ONLY, WITHIN
from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.methods.folds import Fold, nested_folds
from theramark.methods.held_out import near_cohorts
from theramark.methods.models.base import DrugModel
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.methods.models.inputs import Inputs
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.runs.analysis import seeded_rng
from theramark.runs.names import chosen_drugs, chosen_names
from theramark.wording import counted, joined, quoted

FEWEST_PATIENTS = 15
# Scores come from pairs of lines within a fold.
_PATIENTS_IN_A_FOLD = 4
_BLOCK_FEATURES = 4096


@dataclass(frozen=True, eq=False)
class Cohort:
    """Drugs that share their folds. `responses` is those by `lines`; higher is more sensitive."""

    tissue: str
    drugs: "pd.Index[str]"
    lines: IntArray
    patients: IntArray
    responses: FloatArray

    def fold_count(self, parameters: LayersParameters) -> int:
        return min(parameters.folds, np.unique(self.patients).size // _PATIENTS_IN_A_FOLD)

    def folds(self, parameters: LayersParameters, repeat: int) -> list[Fold]:
        rng = seeded_rng(parameters.seed, "folds", self.tissue, str(repeat))
        return nested_folds(self.patients, self.fold_count(parameters), rng)

    @cached_property
    def share_with_gaps(self) -> float:
        return float(np.isnan(self.responses).any(axis=1).mean())

    def part(self, drugs: slice) -> "Cohort":
        return replace(self, drugs=self.drugs[drugs], responses=self.responses[drugs])


@dataclass(frozen=True, eq=False)
class Design:
    """`panel` has the layers compared, the lines that have them all, and the outcomes as response.

    `has` is the lines with an outcome by the layers, the predicted one among them.
    """

    panel: Panel
    parameters: LayersParameters
    has: pd.DataFrame

    @classmethod
    def of(cls, panel: Panel, parameters: LayersParameters) -> "Design":
        if parameters.predicted_layer:
            [spelt] = chosen_names([parameters.predicted_layer], panel.layers, "layer")
            parameters = parameters.model_copy(update={"predicted_layer": spelt})
        names = _compared(panel, parameters)
        predicted = [parameters.predicted_layer] if parameters.predicted_layer else []
        outcomes = _outcomes(panel, parameters)
        lines = panel.response.index if predicted else outcomes.index
        has = pd.DataFrame({n: lines.isin(panel.lines_in(n)) for n in names + predicted}, lines)
        lines, kept = lines[has.all(axis="columns")], outcomes.columns
        if parameters.most_variable:
            found = _moments(outcomes, lines)
            # In single precision, those that differ only by rounding tie, and their names decide.
            spread = found["sd"].where(found["count"] >= FEWEST_PATIENTS, -1).astype("float32")
            kept = spread.sort_index().nlargest(parameters.most_variable).index
        if len(kept) > MOST_OUTCOMES:
            raise InputError(
                f"There are {len(kept):,} drugs or features to predict, and the limit is "
                f'{MOST_OUTCOMES:,}. Set "Most variable" to keep those that differ most.'
            )
        outcomes = outcomes[kept].loc[lines]
        layers = {name: panel.layers[name] for name in names}
        higher_is = "sensitive" if predicted else panel.higher_is
        measure = panel.layers[predicted[0]].measure if predicted else panel.measure
        panel = Panel(
            outcomes, higher_is, layers, panel.samples, simulated=panel.simulated, measure=measure
        )
        if (patients := panel.patients.nunique()) < FEWEST_PATIENTS:
            counts = joined([f"{quoted(str(name))} has {n:,}" for name, n in has.sum().items()])
            raise InputError(
                f"Comparing layers needs {FEWEST_PATIENTS} cell lines of different patients that "
                f"have every layer, and there are {patients}: of {counted(len(has), 'line')}, "
                f"{counts}. Choose fewer layers or more lines."
            )
        return cls(panel, parameters, has)

    @cached_property
    def scopes(self) -> dict[str, BoolArray]:
        """The lines of each comparison: all of them, then each tissue that has enough."""
        tissues, scopes = self.panel.tissues, {POOLED: np.ones(len(self.panel.response), bool)}
        if self.parameters.by_tissue and tissues.nunique() > 1:
            for tissue, patients in self.panel.patients.groupby(tissues).nunique().items():
                if patients >= FEWEST_PATIENTS and tissue not in (UNKNOWN_TISSUE, POOLED, WITHIN):
                    scopes[str(tissue)] = (tissues == tissue).to_numpy()
        return scopes

    def cohorts(self, tissue: str) -> list[Cohort]:
        """They hold the outcomes that vary among enough of the tissue's patients."""
        lines = np.flatnonzero(self.scopes[tissue])
        values = self.panel.sign * self.panel.response.iloc[lines]
        patients = np.asarray(self.panel.patients, np.int64)[lines]
        enough = values.notna().groupby(patients).any().sum() >= FEWEST_PATIENTS
        usable = values.loc[:, enough & (values.max() - values.min() > 1e-12 * values.max().abs())]
        responses = usable.to_numpy(np.float64).T
        return [
            Cohort(tissue, usable.columns[d], lines[own], patients[own], responses[np.ix_(d, own)])
            for d, own in near_cohorts(np.isfinite(responses))
        ]

    def sources(self, tissue: str) -> dict[str, tuple[str, list[str]]]:
        """What predicts with a model of its own: that model's name, and the layers it reads."""
        reads = {name: [name] for name in self.panel.layers}
        if self.integrates:
            reads[EARLY] = list(self.panel.layers)
        sources = {
            name: (model_name(self.parameters.model, map(self.panel.layers.__getitem__, own)), own)
            for name, own in reads.items()
        }
        if tissue == POOLED and self.panel.tissues.nunique() > 1:
            sources[TISSUE_ONLY] = "tissue", []
        return sources

    def learners(self, tissue: str) -> dict[str, tuple[DrugModel, Inputs]]:
        learners = {}
        for source, (name, layers) in self.sources(tissue).items():
            model = MODELS[name]
            assert isinstance(model, DrugModel)
            learners[source] = model, Inputs.of(self.panel, layers)
        return learners

    @property
    def integrates(self) -> bool:
        return self.parameters.integration and len(self.panel.layers) > 1

    def families(self, tissue: str) -> list[list[tuple[str, str]]]:
        """The pairs behind each question: which data are best, and whether combining helps."""
        singles = [source for source in self.sources(tissue) if source != EARLY]
        combined = (EARLY, LATE) if self.integrates else ()
        gains = [(way, layer) for way in combined for layer in self.panel.layers]
        return [list(combinations(singles, 2)), gains]


def _moments(values: pd.DataFrame, lines: "pd.Index[str]") -> pd.DataFrame:
    """Each column's count and sd among `lines`. A large layer is never copied whole."""
    starts = range(0, values.shape[1], _BLOCK_FEATURES)
    blocks = (values.iloc[:, start : start + _BLOCK_FEATURES].loc[lines] for start in starts)
    return pd.concat(pd.DataFrame({"count": b.count(), "sd": b.std()}) for b in blocks)


def _compared(panel: Panel, parameters: LayersParameters) -> list[str]:
    names = chosen_names(parameters.layers, panel.layers, "layer")
    names = [name for name in names if name != parameters.predicted_layer]
    if not names:
        raise InputError("A layer cannot predict itself. Choose another layer to predict from.")
    if taken := {TISSUE_ONLY, EARLY, LATE}.intersection(names):
        raise InputError(f"This analysis needs the name {quoted(min(taken))}. Rename that layer.")
    return names


def _outcomes(panel: Panel, parameters: LayersParameters) -> pd.DataFrame:
    if not (layer := parameters.predicted_layer):
        values = panel.response[chosen_drugs(parameters.drugs, panel)]
        return values.where(np.isfinite(values)).dropna(how="all")
    if parameters.drugs:
        raise InputError("Choose drugs or a layer to predict, not both.")
    return panel.layers[layer].values
