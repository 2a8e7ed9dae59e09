"""The explorer's "Does it replicate?", for scripts."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from theramark.errors import InputError
from theramark.explorer.associations import Testing, pairs_table, testable
from theramark.explorer.context import Named
from theramark.explorer.lookup import known_drug, known_feature
from theramark.explorer.ranking import commonest
from theramark.explorer.replication.evidence import Question, evidence_of
from theramark.explorer.replication.verdict import verdict_of
from theramark.methods.association.scan import RAW
from theramark.methods.association.statistics import Method
from theramark.methods.screening import screened
from theramark.panel import Panel


class Replication(NamedTuple):
    """`screens` has a row for each test, and `untested` one for each that could not be made."""

    verdict: str
    screens: pd.DataFrame
    pooled: pd.DataFrame
    untested: pd.DataFrame


def replication(
    panel: Panel,
    drug: str,
    layer: str,
    feature: str,
    others: Mapping[str, Panel],
    *,
    method: Method = "pearson",
    beyond_tissue: bool = True,
) -> Replication:
    """One of the panel's pairs in the `others`, by their names. Positive means more sensitive.

    Examples
    --------
    >>> import theramark
    >>> whole = theramark.simulated_panel()
    >>> first, second = (whole.only(whole.response.index[start::2]) for start in (0, 1))
    >>> best = theramark.drug_associations(first, "Simdrug-A1").iloc[0]
    >>> found = theramark.replication(first, *best[["drug", "layer", "feature"]], {"B": second})
    >>> found.screens["panel"].tolist()
    ['This panel', 'B']
    """
    panel = screened(panel)
    drug, own = known_drug(panel, drug), known_feature(panel, layer, feature)
    table = pairs_table(panel, [drug], [own], Testing(method))
    if not testable(table, RAW):
        raise InputError(f"{own[1]} and {drug} cannot be tested here. {commonest(table, RAW)}")
    named = [(Named(name, ""), other) for name, other in others.items()]
    evidence = evidence_of(panel, Question(drug, own, method, beyond_tissue), named)
    return Replication(verdict_of(evidence), evidence.screens, evidence.pooled, evidence.left_out)
