"""Associations in words. The sign is already that of sensitivity."""

import pandas as pd

from theramark.wording import capitalised

_MEASURED = {"rna": " RNA", "protein": " protein", "copy-number": " copy number"}


def goes_with(pair: "pd.Series[str]", kind: str) -> str:
    """Such as "mutant TP53 goes with resistance to nutlin-3", in this kind of layer."""
    if pair["test"] == "welch":
        subject = f"{'mutant' if kind == 'mutation' else 'having'} {pair['feature']}"
    else:
        subject = f"higher {pair['feature']}{_MEASURED.get(kind, '')}"
    outcome = "sensitivity" if float(pair["effect"]) > 0 else "resistance"
    return f"{subject} goes with {outcome} to {pair['drug']}"


def sentence(words: str) -> str:
    return f"{capitalised(words)}."
