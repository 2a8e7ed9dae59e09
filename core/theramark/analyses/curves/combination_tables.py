"""The tables of a curves run's combinations, and the units that compute them."""

import numpy as np
import pandas as pd

from theramark.methods.synergy.blocks import BLOCK, DOSES, PAIR, pair_names
from theramark.methods.synergy.models import MODELS
from theramark.methods.synergy.replicates import MOST_GROUPS
from theramark.methods.synergy.scores import Synergy, score_blocks
from theramark.methods.synergy.shared_doses import over_shared_doses
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress, Unit
from theramark.tables import INTERVAL_END, Column, ColumnType, TableSpec, name_columns

POOR_FIT, LEFT_OUT, OTHER_DOSES = "poor fit", "dose pairs left out", "other doses"

_SECONDS_PER_UNIT = 3.0
# For each pair of doses, once for the score and once more for each replicate.
_SECONDS_PER_CELL = 5e-6
_SECONDS_TO_START = 0.1


def _by_model(name: str, type_: ColumnType, title: str, help_: str = "") -> dict[str, Column]:
    """A column for each model, whose name stands in for the braces."""
    return {
        name.format(key): Column(type_, title.format(model.name), help_.format(model.name))
        for key, model in MODELS.items()
    }


_BLOCK = name_columns(*BLOCK)
_DOSES = {
    "dose": Column("number", "Dose", holds="dose"),
    "partner_dose": Column("number", "Partner's dose", holds="dose"),
}
_EXCESS = "Inhibition beyond what {} expects, in percentage points. Positive is synergy."

SYNERGY = TableSpec(
    "Synergy scores",
    {
        **_BLOCK,
        **_by_model("{}", "number", "{}", _EXCESS),
        **{
            f"{key}_{end}": Column("number", f"{model.name}, {end}", INTERVAL_END)
            for key, model in MODELS.items()
            for end in ("low", "high")
        },
        "dose_pairs": Column("integer", "Dose pairs", "The pairs of doses with both drugs."),
        "replicates": Column("integer", "Replicates", "Independent ones, which most doses have."),
        **_by_model("{}_dose_pairs", "integer", "Dose pairs scored by {}"),
        **_by_model("{}_reason", "text", "Why {} is undefined"),
        **_by_model(
            "{}_shared",
            "number",
            "{} over shared doses",
            "Over the doses that the pair's lines share, as in a response.",
        ),
        "flags": Column("text", "Flags", "Reasons to look at the block before trusting a score."),
    },
)
DOSE_PAIRS = TableSpec(
    "Synergy at each pair of doses",
    {
        **_BLOCK,
        **_DOSES,
        "wells": Column("integer", "Wells"),
        "inhibition": Column("number", "Inhibition (%)", "The mean of the wells."),
        **_by_model("{}_expected", "number", "Expected by {} (%)"),
        **_by_model("{}", "number", "{}", _EXCESS),
    },
)
WELLS = TableSpec(
    "Measurements of combinations",
    {
        **_BLOCK,
        "replicate": Column("integer", "Replicate"),
        **_DOSES,
        "viability": Column("number", "Viability", "1 is untreated."),
        **name_columns("plate", "well"),
    },
)
_CURVES = TableSpec(
    "Each block's drugs alone",
    {
        **_BLOCK,
        **name_columns("alone"),
        **{name: Column("number", name) for name in ("top", "bottom", "midpoint", "slope")},
        **{name: Column("number", name) for name in ("min_dose", "max_dose")},
        "poor_fit": Column("flag", "Poor fit"),
    },
    public=False,
)
TABLES = {
    "synergy": SYNERGY,
    "dose_pairs": DOSE_PAIRS,
    "combination_wells": WELLS,
    "combination_curves": _CURVES,
    "synergy_model": TableSpec("The model to show first", name_columns("model"), public=False),
}


def plan(wells: pd.DataFrame) -> list[Unit]:
    """A unit is a batch of whole pairs, as a pair's lines settle which doses they share."""
    by_block = wells.groupby(BLOCK, observed=True)
    replicates = by_block["replicate"].nunique()
    rounds = 1 + replicates.clip(upper=MOST_GROUPS).where(replicates > 1, 0)
    cost = _SECONDS_PER_CELL * rounds * by_block.size() / replicates
    pairs = cost.groupby(level=PAIR, observed=True).sum().rename("seconds").reset_index()
    seconds, units = pairs["seconds"], []
    for number, batch in pairs.groupby((seconds.cumsum() - seconds) // _SECONDS_PER_UNIT):
        names = pair_names(batch).tolist()
        label = names[0] if len(names) == 1 else f"{names[0]} to {names[-1]}"
        time = _SECONDS_TO_START + float(batch["seconds"].sum())
        units.append(Unit(f"synergy-{number:.0f}", label, time, {"pairs": names}))
    return units


def compute(wells: pd.DataFrame, progress: Progress) -> Frames:
    found = score_blocks(wells, progress=progress)
    scores = found.scores
    for model in MODELS:
        shared = over_shared_doses(found.surfaces, model).rename(f"{model}_shared")
        scores = scores.join(shared, on=BLOCK)
    places = {
        name: found.wells[name].astype("str").fillna("") if name in found.wells else ""
        for name in ("plate", "well")
    }
    used = found.wells.assign(**places).sort_values([*BLOCK, *DOSES, "replicate", *places])
    return {
        "synergy": scores.assign(flags=_flags(scores, found)),
        "dose_pairs": found.surfaces,
        "combination_wells": used,
        "combination_curves": found.curves,
    }


def combine(panel: Panel) -> Frames:
    """The page opens on the model that is the panel's response, if one is."""
    own = [key for key, model in MODELS.items() if panel.measure.name == f"{model.name} synergy"]
    return {"synergy_model": pd.DataFrame({"model": own})}


def _flags(scores: pd.DataFrame, found: Synergy) -> list[str]:
    own, shared, scored = (
        scores[[name.format(model) for model in MODELS]].to_numpy(float)
        for name in ("{}", "{}_shared", "{}_dose_pairs")
    )
    is_partial = (scored > 0) & (scored < scores[["dose_pairs"]].to_numpy())
    flags = {
        POOR_FIT: found.curves.groupby(BLOCK)["poor_fit"].any().to_numpy(),
        LEFT_OUT: is_partial.any(axis=1),
        OTHER_DOSES: ~np.isclose(own, shared, equal_nan=True).all(axis=1),
    }
    names = np.array(list(flags))
    return ["; ".join(names[raised]) for raised in np.column_stack(list(flags.values()))]
