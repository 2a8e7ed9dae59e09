"""Theramark's models of one drug, as scikit-learn estimators."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    check_random_state,
    validate_data,
)

from theramark.arrays import FloatArray, IntArray
from theramark.errors import InputError
from theramark.evaluation.splits import hold_out
from theramark.methods.models.base import DrugModel, Shape
from theramark.methods.models.catalogue import DRUG_MODELS, MODELS
from theramark.methods.models.fitted import Fitted
from theramark.methods.models.inputs import Inputs
from theramark.panel import Layer, Panel

_FEATURES: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A model of one drug's response, as a scikit-learn estimator.

    It filters, imputes and scales the features and tunes itself on the lines that `fit` gets, as in
    one fold of `theramark.predict`. A column of only 0 and 1 counts as binary, like a mutation.

    Parameters
    ----------
    name
        A model that learns one drug at a time, such as "mixed", "pls", "tree" or "lasso".
    random_state
        The seed of the inner folds, and of whatever else the model draws.

    Attributes
    ----------
    size_ : int
        What tuning chose, such as the number of markers, components, leaves or features.
    weights_ : array of shape (features,)
        Coefficients, in SDs of the response per SD of the feature. In a model made of trees, the
        share of variance that splits on the feature remove, signed as they point.

    Examples
    --------
    >>> import theramark
    >>> from sklearn.model_selection import cross_val_score
    >>> panel = theramark.simulated_panel()
    >>> y = panel.response["Simdrug-A1"].dropna()
    >>> X = panel.layers["protein"].values.reindex(y.index)
    >>> scores = cross_val_score(theramark.Regressor(), X, y, cv=5)
    >>> bool(scores.mean() > 0)
    True
    """

    def __init__(
        self, name: str = "mixed", *, random_state: int | np.random.RandomState | None = 0
    ) -> None:
        self.name = name
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`X` is cell lines by features, with NaN for gaps, and `y` each line's response.

        `groups` names each line's patient. Tuning never parts the lines of one patient.
        """
        model = _drug_model(self.name)
        values, response = validate_data(self, X, y, ensure_min_samples=2, **_FEATURES)
        check_consistent_length(response, groups)
        inputs, columns = _inputs(values, getattr(self, "feature_names_in_", None), groups)
        fitted = self._learn(model, inputs, np.array(response, np.float64))
        self._fitted = replace(fitted, kept=columns[fitted.kept])
        self.size_, self.weights_ = fitted.size, np.zeros(columns.size)
        self.weights_[self._fitted.kept] = fitted.weights
        return self

    def predict(self, X: ArrayLike) -> FloatArray:
        """Each line's response, in the units of `y`. A gap counts as the training mean."""
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, **_FEATURES)
        return self._fitted.predict(values[:, self._fitted.kept], np.full(len(values), -1))

    def _learn(self, model: DrugModel, inputs: Inputs, response: FloatArray) -> Fitted:
        if model.binary_only and not inputs.binary.any():
            warnings.warn(
                f"{model.title} reads only columns of 0 and 1, and X has none, so it predicts the "
                "mean. Add such columns, or choose another model.",
                stacklevel=3,
            )
            return Fitted(response.mean(), 1.0)
        if obstacle := model.obstacle(Shape.of(inputs, response.size)):
            raise InputError(obstacle)
        if not np.ptp(response):
            return Fitted(response[0], 1.0)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        fold = hold_out(inputs.patients, np.empty(0, np.int64), rng)
        return model.prepare(inputs, fold).fit(response)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        # scikit-learn tries estimators on continuous features.
        tags.regressor_tags.poor_score = any(
            model.binary_only for name, model in DRUG_MODELS.items() if name == self.name
        )
        return tags


def _drug_model(name: str) -> DrugModel:
    if name in DRUG_MODELS:
        return DRUG_MODELS[name]
    if name not in MODELS:
        raise InputError(f'There is no model "{name}". Use one of {", ".join(DRUG_MODELS)}.')
    if not MODELS[name].reads_features:
        raise InputError(
            f'"{name}" reads no features, so it has no Regressor. Score it with '
            f'theramark.compare(panel, models=["{name}"]), or give another model each tissue as a '
            "column of 0 and 1."
        )
    raise InputError(
        f'"{name}" learns all drugs together, and a Regressor learns one. Use '
        f'theramark.predict(panel, model="{name}"), or for Lacrosse on arrays, '
        "theramark.methods.lacrosse.estimator.LacrosseRegressor."
    )


def _inputs(
    values: FloatArray, names: ArrayLike | None, groups: ArrayLike | None
) -> tuple[Inputs, IntArray]:
    """With the column of `values` that each of their features is."""
    # Models break ties between features by name, or else by position.
    rank = np.arange(values.shape[1]) if names is None else np.argsort(np.argsort(names))
    table = pd.DataFrame(values, columns=rank)
    binary = ((values == 0) | (values == 1) | np.isnan(values)).all(axis=0)
    layers = {
        "binary": Layer(table.loc[:, binary], scale="binary"),
        "levels": Layer(table.loc[:, ~binary]),
    }
    samples = pd.DataFrame({} if groups is None else {"patient": np.asarray(groups)})
    panel = Panel(pd.DataFrame(index=table.index), "sensitive", layers, samples)
    present = [name for name, layer in layers.items() if layer.values.size]
    return Inputs.of(panel, present), np.argsort(~binary, kind="stable")
