"""One drug against all features, and one gene against all drugs, as data frames."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.explorer.context import Origin
from theramark.explorer.lookup import Feature, features_of_gene, known_drug, named_covariates
from theramark.methods.association.scan import COVARIATES, RAW, TISSUE, add_q_values, column, scan
from theramark.methods.association.statistics import IN_A_GROUP, Method
from theramark.methods.screening import screened
from theramark.methods.significance import passes
from theramark.panel import Panel


class Testing(NamedTuple):
    """How pairs are tested. `origins` are those of the groups among the `covariates`."""

    method: Method
    covariates: pd.DataFrame | None = None
    origins: Collection[Origin] = ()


def drug_associations(
    panel: Panel, drug: str, *, method: Method = "pearson", beyond: str | Sequence[str] = ()
) -> pd.DataFrame:
    """Every feature against one drug, best first. Positive means more sensitive.

    Statistics are raw, `..._beyond_tissue`, `..._beyond_general` (sensitivity) and, if `beyond`
    names features or columns of the cell-line table, `..._beyond_covariates`. q is within a layer.
    """
    panel = screened(panel)
    table = drug_table(
        panel, known_drug(panel, drug), Testing(method, named_covariates(panel, beyond))
    )
    return ranked(table, default_ranking(table))


def gene_associations(
    panel: Panel, gene: str, *, method: Method = "pearson", beyond: str | Sequence[str] = ()
) -> pd.DataFrame:
    """Every drug against each feature of a gene, as `drug_associations`. q is over all the rows."""
    panel = screened(panel)
    features, drugs = features_of_gene(panel, gene), panel.response.columns.tolist()
    table = pairs_table(panel, drugs, features, Testing(method, named_covariates(panel, beyond)))
    return ranked(table, default_ranking(table))


def drug_table(panel: Panel, drug: str, testing: Testing) -> pd.DataFrame:
    if not panel.layers:
        raise InputError(
            "The panel has no layer to test. Add one, such as mutations or RNA levels."
        )
    parts = [_scan(panel, key, [drug], None, testing) for key in panel.layers]
    return pd.concat(map(add_q_values, parts), ignore_index=True)


def pairs_table(
    panel: Panel, drugs: Sequence[str], features: Sequence[Feature], testing: Testing
) -> pd.DataFrame:
    parts = [
        _scan(panel, key, drugs, [feature for _, feature in listed], testing)
        for key, listed in groupby(features, key=lambda feature: feature[0])
    ]
    return add_q_values(pd.concat(parts, ignore_index=True))


def testable(table: pd.DataFrame, beyond: str) -> bool:
    return column("p_value", beyond) in table and bool(table[column("p_value", beyond)].count())


def default_ranking(table: pd.DataFrame) -> str:
    return next((beyond for beyond in (COVARIATES, TISSUE) if testable(table, beyond)), RAW)


def ranked(table: pd.DataFrame, beyond: str) -> pd.DataFrame:
    """Significant pairs by the size of their effect, then the others by p.

    Ranking by p alone would bury a strong marker that few lines have under weak, common ones.
    """
    effect, p, q = (table[column(s, beyond)].to_numpy() for s in ("effect", "p_value", "q_value"))
    order = np.argsort(np.where(passes(q), -np.abs(effect), p), kind="stable")
    return table.take(order).reset_index(drop=True)


def _scan(
    panel: Panel, layer: str, drugs: Sequence[str], features: Sequence[str] | None, testing: Testing
) -> pd.DataFrame:
    method, covariates, origins = testing
    if method not in get_args(Method):
        raise InputError(f'There is no method "{method}". Use "pearson" or "spearman".')
    values = panel.layers[layer]
    table = scan(panel, values, drugs, features, method=method, general=True, covariates=covariates)
    table.insert(1, "layer", layer)
    if own := [origin.feature for origin in origins if origin.layer == layer]:
        _withhold(table, table["feature"].isin(own) | (None in own))
    return table


def _withhold(table: pd.DataFrame, rows: "pd.Series[bool]") -> None:
    """Holding fixed a group that several features made ties those features to each other."""
    reason = column("left_out", COVARIATES)
    numbers = [name for name in table.columns.drop(reason) if name.endswith(f"_{COVARIATES}")]
    table.loc[rows, numbers] = np.nan
    table.loc[rows, reason] = IN_A_GROUP
