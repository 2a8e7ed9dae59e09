"""A response from combinations: one synergy score for each cell line and pair of drugs."""

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.methods.synergy.blocks import BLOCK, pair_names
from theramark.methods.synergy.models import MODELS
from theramark.methods.synergy.scores import score_blocks
from theramark.methods.synergy.shared_doses import over_shared_doses


def synergy_response(combinations: pd.DataFrame, model: str) -> tuple[pd.DataFrame, list[str]]:
    """Cell lines by pairs, which are named "A + B", with notes for the user."""
    name = MODELS[model].name
    found = score_blocks(combinations, [model], intervals=False)
    blocks = found.scores.join(over_shared_doses(found.surfaces, model).rename("shared"), on=BLOCK)
    blocks["pair"] = pair_names(blocks)
    undefined = blocks[blocks[model].isna()]
    if len(undefined) == len(blocks):
        way_out = "Bliss or HSA, which need no curves" if MODELS[model].needs_curves else ""
        raise InputError(
            f"{name} synergy is undefined for every dose matrix. {_example(undefined, model)}"
            f"Add the wells that are lacking, or choose {way_out or 'another summary'}."
        )
    notes = [
        f"The response is {name} synergy: observed less expected inhibition, in percentage points. "
        "It is high in the lines in which the pair works better than expected."
    ]
    if len(undefined):
        notes.append(
            f"Dose matrices for which {name} is undefined are left missing: {len(undefined):,} of "
            f"{len(blocks):,}. {_example(undefined, model)}".strip()
        )
    matrix = blocks.pivot(index="cell_line", columns="pair", values="shared")
    notes += _dose_notes(blocks[blocks[model].notna()], model)
    return matrix.dropna(axis="columns", how="all").rename_axis(columns="drug"), notes


def _example(undefined: pd.DataFrame, model: str) -> str:
    if undefined.empty:
        return ""
    first = undefined.iloc[0]
    return f"{first['pair']} in {first['cell_line']}: {first[f'{model}_reason']} "


def _dose_notes(blocks: pd.DataFrame, model: str) -> list[str]:
    if np.allclose(blocks["shared"], blocks[model]):
        return []
    note = (
        "Some lines have other doses of a pair than the rest, or lack some. Each pair's lines are "
        "compared over the doses that nearly all of them share."
    )
    if missing := blocks["shared"].isna().sum():
        note += f" Lines that lack too many of those are left missing: {missing:,}."
    return [note]
