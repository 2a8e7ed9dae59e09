"""The models that can be compared. To add one, list it here and in `ModelName`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import pandas as pd

from theramark.analyses.base import Progress
from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.compare.trial import Split
from theramark.analyses.lacrosse.fitting import fit_and_predict, fit_seconds
from theramark.errors import InputError


@dataclass(frozen=True)
class Model:
    """`title` labels the model, and `phrase` names it in a sentence.

    `seconds` is a fold's expected time; it raises `InputError` if the model cannot run. `predict`
    takes the fold's own seed, and gives the held-out lines by drugs in the response's own units.
    """

    title: str
    phrase: str
    seconds: Callable[[Split, CompareParameters], float]
    predict: Callable[[Split, CompareParameters, int, Progress], pd.DataFrame]


def _tissue_seconds(split: Split, parameters: CompareParameters) -> float:
    return 0.02 + 1e-7 * split.panel.response.size


def _tissue_means(
    split: Split, parameters: CompareParameters, seed: int, progress: Progress
) -> pd.DataFrame:
    """A tissue with no training response gets the drug's mean."""
    response, tissues = split.panel.response, split.panel.tissues
    means = response.groupby(tissues).transform("mean")
    return means.loc[split.held_out].fillna(response.mean())


def _lacrosse_seconds(split: Split, parameters: CompareParameters) -> float:
    if not split.panel.layers:
        raise InputError(
            "Lacrosse needs a layer, such as protein or RNA levels. Add one to the panel, or "
            "leave that model out."
        )
    return fit_seconds(split.panel, parameters.lacrosse, split.training)


def _lacrosse(
    split: Split, parameters: CompareParameters, seed: int, progress: Progress
) -> pd.DataFrame:
    settings = parameters.lacrosse.model_copy(update={"seed": seed})
    return fit_and_predict(split.panel, settings, split.training, split.held_out, progress)


MODELS: Mapping[str, Model] = {
    "lacrosse": Model("Lacrosse", "Lacrosse", _lacrosse_seconds, _lacrosse),
    "tissue": Model("Tissue means", "tissue alone", _tissue_seconds, _tissue_means),
}
