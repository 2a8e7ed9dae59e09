"""What the bundle of a `transfer` run holds of its two screens."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.analyses.transfer.parameters import TransferParameters
from theramark.analyses.transfer.screens import ScreenPair
from theramark.analyses.transfer.training import shared_features
from theramark.panel import Layer, Panel
from theramark.runs.inputs import Attachments, Excerpt, cut, possible_pairs, with_synonyms
from theramark.stored_models.aligning import covariate_columns
from theramark.tables import Tables

_NOT_SHARED = Layer(pd.DataFrame(columns=["(not in the target)"], dtype=np.float64))


def transfer_excerpt(
    panel: Panel, parameters: TransferParameters, attached: Attachments, tables: Tables
) -> Excerpt:
    """Every line of both screens stays, since any two may be one line under different names."""
    target, model = attached.target, attached.stored_model
    assert target is not None
    screens = ScreenPair(panel, parameters, attached)
    target = replace(target, layers=screens.target.layers)
    read, chosen = screens.drugs_learned, screens.drugs_named
    ours, theirs = _rivals(panel, target, chosen, screens.matches)
    offered = sorted(model.about.layers) if model else parameters.layers_read(panel)
    shared = {name: shared_features(name, panel.layers[name], target) for name in offered}
    partners = {found[0] for found in shared.values() if found}
    partners |= set(tables.read("features")["target_layer"])
    training = _side(panel, read, ours, offered, (), "(other drugs)")
    # The run only reports that the target lacks such a layer.
    lacking = {name: _NOT_SHARED for name, found in shared.items() if not (found or model)}
    training = replace(training, layers={**training.layers, **lacking})
    paired = screens.pairs.values()
    columns = covariate_columns(model, target).values() if model and not screens.trains else ()
    tested = _side(target, paired, theirs, partners, panel.response.index, "(the rest)", columns)
    stated = {"drugs": tuple(chosen), "drug_matches": _departures(screens.matches)}
    kept = Attachments(tested, model and model.only(chosen))
    return Excerpt(training, parameters.model_copy(update=stated), kept)


def _departures(matches: pd.DataFrame) -> tuple[str, ...]:
    """The confirmed and undone pairs among `matches`. The parameter may name other drugs."""
    return tuple(
        f"{drug}={''.join(rows['target_drug'][rows['used']])}"
        for drug, rows in matches.groupby("drug")
        if (rows["used"] != rows["certain"]).any()
    )


def _rivals(
    panel: Panel, target: Panel, drugs: Collection[str], matches: pd.DataFrame
) -> tuple[set[str], set[str]]:
    """The drugs of each screen whose names bear on how `drugs` are paired, those included."""
    pairs = [
        *possible_pairs(panel, target),
        *zip(matches["drug"], matches["target_drug"], strict=True),
    ]
    ours = set(drugs)
    while True:
        theirs = {other for drug, other in pairs if drug in ours}
        more = {drug for drug, other in pairs if other in theirs} - ours
        if not more:
            return ours, theirs
        ours |= more


def _side(
    whole: Panel,
    read: Collection[str],
    named: Collection[str],
    layers: Collection[str],
    other_lines: Collection[str],
    rest: str,
    columns: Collection[str] = (),
) -> Panel:
    """One screen with the responses that are `read`. Of the other drugs `named`, just the names.

    A line counts as screened if it has any drug. Where that was none of these, `rest` says so.
    """
    part = cut(whole, read, layers, columns=["synonyms", *columns], other_lines=other_lines)
    response = part.response.reindex(columns=sorted({*read, *named}))
    unsaid = whole.response.notna().any(axis="columns") & response.isna().all(axis="columns")
    if unsaid.any():
        response[rest] = np.where(unsaid, 0, np.nan)
    return with_synonyms(replace(part, response=response), whole)
