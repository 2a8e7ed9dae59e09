"""The lines and drugs that a run would model, for its form."""

import numpy as np
import pandas as pd

from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.selection import cohorts
from theramark.panel import Panel
from theramark.runs.scope import Scope


def scopes_of(panel: Panel, parameters: PredictParameters) -> list[Scope]:
    """One for each layer, over all the tissues that are modelled."""
    modelled: dict[str, list[pd.DataFrame]] = {}
    for cohort in cohorts(panel, parameters):
        responses = panel.response[cohort.drugs].take(np.flatnonzero(cohort.measured.any(axis=0)))
        modelled.setdefault(cohort.layer, []).append(responses)
    named = parameters.model != "tissue"
    return [Scope.of(pd.concat(parts), layer if named else "") for layer, parts in modelled.items()]
