"""The pairs of drugs that the form of a transfer offers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from theramark.analyses.transfer.drugs import propose_drug_matches, settle_matches
from theramark.errors import InputError
from theramark_backend.runs.inputs import OpenedRun


@dataclass(frozen=True)
class DrugPairs:
    """`rows` have drug, target_drug, how, certain and used. Those to confirm come first."""

    rows: list[dict[Any, Any]]
    drugs: list[str]
    target_drugs: list[str]


def drug_pairs(opened: OpenedRun, confirmed: Sequence[str]) -> DrugPairs | None:
    """`confirmed` are an earlier run's matches. Without a target there are no pairs."""
    panel, attached = opened.panel, opened.analysis.attached
    model, target = attached.stored_model, attached.target
    if target is None:
        return None
    drugs = list(model.drugs if model else panel.response.columns)
    table = propose_drug_matches(panel, target)
    table = table[table["drug"].isin(drugs)].assign(used=table["certain"])
    # An earlier run's matches may not fit this target.
    with suppress(InputError):
        table = settle_matches(panel, drugs, target, confirmed) if confirmed else table
    return DrugPairs(
        sorted(table.to_dict("records"), key=lambda row: (row["certain"], row["drug"].casefold())),
        sorted(drugs, key=str.casefold),
        sorted(target.response.columns, key=str.casefold),
    )
