"""What a user picks to adjust for, as numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.explorer.questions.lookup import features_named
from theramark.panel import Panel
from theramark.wording import quoted

_MOST_LEVELS = 50


def covariate_columns(panel: Panel) -> list[str]:
    """The columns of the cell-line table that can be adjusted for. Tissue always is."""
    return [
        str(name)
        for name, values in panel.samples.items()
        if name not in ("tissue", "patient", "synonyms")
        and values.nunique() > 1
        and (pd.api.types.is_numeric_dtype(values) or values.nunique() <= _MOST_LEVELS)
    ]


def column_covariates(panel: Panel, name: str) -> pd.DataFrame:
    """A column of numbers as it is; one of text as a 0 or 1 for each value. Gaps stay gaps."""
    values = panel.samples[name]
    if pd.api.types.is_numeric_dtype(values):
        return values.astype(np.float64).to_frame()
    values = values.mask(values == "")
    if values.nunique() > _MOST_LEVELS:
        raise InputError(
            f"The column {quoted(name)} has {values.nunique():,} different texts, and at most "
            f"{_MOST_LEVELS} can be adjusted for. Merge some, or pick another column."
        )
    return pd.get_dummies(values, prefix=name, dtype=np.float64).mask(values.isna(), axis="index")


def feature_covariates(panel: Panel, name: str) -> pd.DataFrame:
    found = features_named(panel, name)
    if not found:
        raise InputError(
            f"The panel has no feature {quoted(name)} to adjust for. Give its whole name, as the "
            "search box shows it."
        )
    values = {f"{feature} ({key})": panel.layers[key].values[feature] for key, feature in found}
    return pd.DataFrame(values).reindex(panel.response.index)


def named_covariates(panel: Panel, names: str | Sequence[str]) -> pd.DataFrame | None:
    """Each name is a column of the cell-line table, or else a feature."""
    parts = [
        column_covariates(panel, name) if name in panel.samples else feature_covariates(panel, name)
        for name in ([names] if isinstance(names, str) else names)
    ]
    return pd.concat(parts, axis="columns") if parts else None
