"""From the units' tallies to p-values and q-values, and to the tests that need more shuffles."""

import pandas as pd

from theramark.analyses.predict.evidence import Evidence
from theramark.analyses.predict.final_models import has_components
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import FREE, MODEL_KEY, WITHIN_TISSUE
from theramark.methods.permutation import ENOUGH_HITS
from theramark.methods.significance import (
    FALSE_DISCOVERY_RATE,
    permutation_p_values,
    raised_caps,
)
from theramark.pages.verdicts import q_values

_FAMILY = ["layer", "tissue", "null"]
_COLUMNS = {
    FREE: {"shuffles": "permutations", "p": "p_value", "q": "q_value"},
    WITHIN_TISSUE: {
        "shuffles": "permutations_within_tissue",
        "p": "p_beyond_tissue",
        "q": "q_beyond_tissue",
    },
}


def unfinished_tests(parameters: PredictParameters, evidence: Evidence) -> pd.DataFrame:
    """The tests to take further, each with its shuffles and hits so far and its cap."""
    tests = _tests(parameters, evidence)
    # Without early stopping, every stretch up to the cap has been planned already.
    behind = tests[parameters.early_stop & ~tests["stopped"] & (tests["shuffles"] < tests["cap"])]
    if parameters.permutations is not None:
        return behind
    further = [behind]
    for (layer, tissue, _), family in tests.groupby(_FAMILY):
        p_values, hits, caps = (family[name].to_numpy() for name in ("p", "hits", "cap"))
        planned = evidence.planned[str(layer), str(tissue)]
        caps = raised_caps(p_values, hits, caps, FALSE_DISCOVERY_RATE, planned)
        raised = (caps > family["cap"]) & (family["shuffles"] == family["cap"])
        further.append(family.assign(cap=caps)[raised])
    return pd.concat(further)


def scores(parameters: PredictParameters, evidence: Evidence, models: pd.DataFrame) -> pd.DataFrame:
    tests = _tests(parameters, evidence)
    tests["q"] = q_values(
        tests, "p", _FAMILY, lambda layer, tissue, _: evidence.planned[layer, tissue]
    )
    table = evidence.fits.merge(models[[*MODEL_KEY, "size", "features"]], on=MODEL_KEY)
    table["components"] = table["size"].where(table["model"].map(has_components).astype(bool))
    for null, names in _COLUMNS.items():
        of_null = tests.loc[tests["null"] == null, [*MODEL_KEY, *names]].rename(columns=names)
        table = table.merge(of_null, on=MODEL_KEY, how="left")
    return table.fillna({"permutations": 0, "permutations_within_tissue": 0}).sort_values(MODEL_KEY)


def _tests(parameters: PredictParameters, evidence: Evidence) -> pd.DataFrame:
    """One row for each model and null."""
    stretches = evidence.tallies.groupby([*MODEL_KEY, "null"], as_index=False)
    tests = stretches.agg({"shuffles": "sum", "hits": "sum", "cap": "max"})
    tests = tests.merge(evidence.fits[[*MODEL_KEY, "test_score"]], on=MODEL_KEY)
    tests["stopped"] = parameters.early_stop & (tests["hits"] >= ENOUGH_HITS)
    columns = (tests[name].to_numpy() for name in ("test_score", "hits", "shuffles", "stopped"))
    return tests.assign(p=permutation_p_values(*columns))
