"""Lacrosse in the style of scikit-learn, without importing it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from theramark.arrays import FloatArray
from theramark.errors import InputError
from theramark.methods.lacrosse.chain import rounds_of, run_stretch
from theramark.methods.lacrosse.design import Design, Screen
from theramark.methods.lacrosse.posterior import mean_model
from theramark.methods.lacrosse.prior import Prior
from theramark.methods.lacrosse.sampler import Guide
from theramark.methods.progress import Progress, ignore_progress


@dataclass(eq=False)
class LacrosseRegressor:
    """After `fit`: `model_`, `design_`, `draws_` by chain, `trace_` (chains, sweeps, TRACED)."""

    sweeps: int = 2000
    chains: int = 4
    max_lcs: int = 50
    background: bool = True
    target_strength: float = 1.0
    gene_strength: float = 1.0
    seed: int = 0

    @property
    def prior(self) -> Prior:
        return Prior(self.background, self.max_lcs, self.target_strength, self.gene_strength)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: object) -> Self:
        if unknown := sorted(params.keys() - self.get_params()):
            known = ", ".join(self.get_params())
            raise InputError(f'Lacrosse has no parameter "{unknown[0]}". Use one of {known}.')
        vars(self).update(params)
        return self

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        layers: Sequence[str] | None = None,
        tissues: Sequence[str] | None = None,
        genes: Sequence[Collection[str]] | None = None,
        targets: Sequence[Collection[str]] | None = None,
    ) -> Self:
        """`X` is lines by features and `y` lines by drugs, or one drug. See `Screen`."""
        responses = np.asarray(y, float)
        drugs = responses.reshape(len(responses), -1)
        self.fit_screen(Screen(np.asarray(X, float), drugs, layers, tissues, genes, targets))
        self._response_shape: tuple[int, ...] = responses.shape[1:]
        return self

    def fit_screen(self, screen: Screen, progress: Progress = ignore_progress) -> Self:
        if min(self.sweeps, self.chains, self.max_lcs) < 1:
            raise InputError("Lacrosse needs sweeps, chains and max_lcs of at least 1. Raise them.")
        self.design_ = Design.of(screen, self.prior)
        guide = Guide.of(self.design_)
        stretches = [
            run_stretch(
                self.design_,
                guide,
                seed=self.seed,
                chain=chain,
                sweeps=self.sweeps,
                rounds=range(len(rounds_of(self.sweeps))),
                state=None,
                progress=lambda share, done=chain: progress((done + share) / self.chains),  # type: ignore[misc]
            )
            for chain in range(self.chains)
        ]
        self.trace_ = np.array([stretch.trace for stretch in stretches])
        self.draws_ = [stretch.draws for stretch in stretches]
        self.model_ = mean_model(self.design_, [draw for chain in self.draws_ for draw in chain])
        self.n_features_in_ = screen.features.shape[1]
        self._response_shape = screen.responses.shape[1:]
        return self

    def predict(self, X: ArrayLike, *, tissues: Sequence[str] | None = None) -> FloatArray:
        """The posterior mean, in the units and the shape of `y`."""
        features = np.asarray(X, float)
        if features.shape[1:] != (self.n_features_in_,):
            raise InputError(
                f"X has the shape {features.shape}, and the model was fitted to "
                f"{self.n_features_in_} features. Give it the same columns in the same order."
            )
        return self.model_.predict(features, tissues).reshape(-1, *self._response_shape)

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is already loaded."""
        from sklearn import utils

        target = utils.TargetTags(required=True, multi_output=True)
        inputs = utils.InputTags(allow_nan=True)
        return utils.Tags("regressor", target, None, None, utils.RegressorTags(), input_tags=inputs)
