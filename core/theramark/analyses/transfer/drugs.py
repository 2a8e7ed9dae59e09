"""Which drug of the training screen is which of the target."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from theramark.errors import InputError
from theramark.panel import Panel
from theramark.readers.names.drugs import listed_drugs, match_drugs
from theramark.runs.names import chosen_drugs
from theramark.stored_models.model import StoredModel
from theramark.wording import listed, quoted

_BY_HAND = "named by you"


def propose_drug_matches(training: Panel | StoredModel, target: Panel) -> pd.DataFrame:
    """A row for each pair that may be one compound: drug, target_drug, how and certain.

    A transfer uses the certain ones. Confirm another with `drug_matches=["drug=target_drug"]`.
    """
    screen = training.screen() if isinstance(training, StoredModel) else training
    rows = match_drugs(listed_drugs(screen.drugs), listed_drugs(target.drugs))
    table = pd.DataFrame(rows, columns=["drug", "target_drug", "how", "certain"])
    return table.astype({"certain": bool})


def settle_matches(
    screen: Panel, drugs: Collection[str], target: Panel, confirmed: Sequence[str]
) -> pd.DataFrame:
    """The proposals for `drugs` and the confirmed pairs, and whether each is `used`."""
    table = propose_drug_matches(screen, target)
    chosen = _read_pairs(confirmed, screen, target)
    proposed = {*zip(table["drug"], table["target_drug"], strict=True)}
    own = [(*p, _BY_HAND, False) for p in chosen.items() if p[1] and p not in proposed]
    table = pd.DataFrame([*table.to_numpy().tolist(), *own], columns=table.columns)
    overruled = table["drug"].isin(chosen) | table["target_drug"].isin(chosen.values())
    named = table["drug"].map(chosen.get) == table["target_drug"]
    table["used"] = named | (table["certain"].astype(bool) & ~overruled)
    table = table[table["drug"].isin(drugs)].sort_values(["drug", "target_drug"])
    if not table["used"].any():
        raise InputError(_none_shared(table, drugs, target))
    return table


def _read_pairs(confirmed: Sequence[str], screen: Panel, target: Panel) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in confirmed:
        # A name may hold "=" itself.
        cuts = [
            (text[: sign.start()].strip(), text[sign.end() :].strip())
            for sign in re.finditer("=", text)
        ]
        if not cuts:
            raise InputError(f'The drug match {quoted(text)} has no "=". Write "TRAINING=TARGET".')
        drug, other = next((cut for cut in cuts if cut[0] in screen.response), cuts[0])
        [drug] = chosen_drugs([drug], screen, owner="training screen")
        other = other and chosen_drugs([other], target, owner="target")[0]
        rivals = [d for d, o in pairs.items() if (d == drug) != (o == other) and (o or d == drug)]
        if rivals:
            earlier = quoted(f"{rivals[0]}={pairs[rivals[0]]}")
            raise InputError(f"The matches {earlier} and {quoted(text)} share a drug. Keep one.")
        pairs[drug] = other
    return pairs


def _none_shared(proposals: pd.DataFrame, drugs: Collection[str], target: Panel) -> str:
    if len(proposals):
        pairs = listed(proposals["drug"] + "=" + proposals["target_drug"], 5)
        return f"No drug has a certain match in the target. Confirm those that are right: {pairs}."
    return (
        f"No drug is in both the training screen ({listed(drugs, 3)}) and the target "
        f'({listed(target.response.columns, 3)}). Give drug matches as "TRAINING=TARGET".'
    )
