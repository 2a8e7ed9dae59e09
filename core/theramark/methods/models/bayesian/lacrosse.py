"""Lacrosse as a model of a fold."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from theramark.arrays import FloatArray, IntArray
from theramark.methods.folds import Fold
from theramark.methods.lacrosse.design import Screen
from theramark.methods.lacrosse.estimator import LacrosseRegressor
from theramark.methods.lacrosse.posterior import LinearModel
from theramark.methods.lacrosse.prior import MOST_LINES, Prior
from theramark.methods.models.base import JointModel, Progress, Seconds, Shape
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.limits import JOINT


@dataclass(frozen=True)
class Costs:
    """Seconds on one core of a 2.4 GHz AMD EPYC. `set_up` is paid by every stretch of a chain."""

    set_up: float
    sweep: float


@dataclass(frozen=True)
class Lacrosse(JointModel):
    """In a fold its chains have a fixed length: predictions settle long before the LCs do."""

    sweeps: int = 120
    chains: int = LacrosseRegressor.chains
    max_lcs: int | None = LacrosseRegressor.max_lcs
    background: bool = LacrosseRegressor.background
    target_strength: float = LacrosseRegressor.target_strength
    gene_strength: float = LacrosseRegressor.gene_strength

    @property
    def prior(self) -> Prior:
        return Prior(self.background, self.max_lcs, self.target_strength, self.gene_strength)

    def fit(
        self, inputs: Inputs, fold: Fold, responses: FloatArray, progress: Progress
    ) -> list[Fitted]:
        lines = np.sort(fold.training[np.isfinite(responses[:, fold.training]).any(axis=0)])
        seed = int(fold.rng().integers(2**63))
        fit = LacrosseRegressor(self.sweeps, self.chains, seed=seed, **asdict(self.prior))
        fit.fit_screen(screen_of(inputs, responses, lines), progress)
        lcs = round(np.mean([len(draw.loadings) for chain in fit.draws_ for draw in chain]))
        return by_drug(fit.model_, inputs.by_name, inputs.tissue_names, lcs)

    def obstacle(self, shape: Shape) -> str | None:
        if shape.lines > MOST_LINES:
            return f"Lacrosse takes up to {MOST_LINES:,} cell lines. Choose fewer tissues."
        cells = shape.features * (4 * shape.lines + 6 * shape.drugs)
        cells += 8 * shape.lines**2 + 4 * shape.drugs**2
        return super().obstacle(shape) or JOINT.obstacle(self, shape, 8 * cells)

    def costs(self, shape: Shape) -> Costs:
        lines, drugs, features = shape.lines, shape.drugs, shape.features
        # The number of LCs is not known yet. More drugs and more lines reveal more of them.
        lcs = min(self.prior.most_lcs, 2 + 0.07 * drugs**0.7 * lines**0.5)
        loadings = drugs * lcs * (1.8e-6 + 3e-9 * (lines + 4 * lcs))
        markers, gaps = (drugs + 3 * lcs) * (1e-5 + 4e-9 * features), 3e-10 * drugs * lines**2
        reading = features * (5e-6 + lines * (2e-8 + 1e-10 * (drugs + lines)))
        return Costs(0.05 + reading + 2e-9 * lines**3, 1.5e-3 + loadings + markers + gaps)

    def seconds(self, shape: Shape) -> Seconds:
        costs = self.costs(shape)
        fit = costs.set_up + self.chains * self.sweeps * costs.sweep
        return Seconds(0.0, fit, fit)


def screen_of(inputs: Inputs, responses: FloatArray, lines: IntArray) -> Screen:
    """What the sampler reads of some lines. Its features are in the order of `inputs.by_name`."""
    names = inputs.names.iloc[inputs.by_name]
    return Screen(
        inputs.values(inputs.by_name, lines),
        responses[:, lines].T,
        names["layer"].tolist(),
        [inputs.tissue_names[tissue] for tissue in inputs.tissues[lines]],
        names["genes"].tolist(),
        inputs.targets or None,
        inputs.patients[lines].tolist(),
    )


def by_drug(
    model: LinearModel, positions: IntArray, tissues: Sequence[str], lcs: int
) -> list[Fitted]:
    """The same predictions. `positions` renumbers the columns; `tissues` orders the effects."""
    nothing = np.zeros(model.intercept.size)
    effects = np.array([model.tissues.get(tissue, nothing) for tissue in tissues])
    kept = positions[model.columns]
    models = []
    for drug, weights in enumerate(np.ascontiguousarray(model.slopes.T)):
        used = slice(None) if weights.all() else np.flatnonzero(weights)
        features = kept[used], model.centre[used], model.scale[used], weights[used]
        mean, sd = model.intercept[drug], model.response_scale[drug]
        own = effects[:, drug] if model.tissues else None
        models.append(Fitted(mean, sd, lcs, *features, tissue_effects=own))
    return models


LACROSSE = Lacrosse(
    "Lacrosse",
    "Lacrosse",
    "Many drugs and several tissues. It finds markers that groups of drugs share, beyond tissue.",
    "LCs",
)
