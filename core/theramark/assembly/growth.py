"""GR values from the doubling times of a cell-line table."""

from dataclasses import replace

import pandas as pd

from theramark.growth import gr_values
from theramark.readers.layouts.doses.durations import doubling_hours
from theramark.readers.layouts.doses.growth import ask_for_hours, growth_warnings
from theramark.readers.layouts.doses.summary import GR_OFFER, OF_GR, possible_summaries
from theramark.readers.source import Reading
from theramark.readers.tables.account import Account
from theramark.readers.text.vocabulary import Meaning, means
from theramark.wording import quoted


def with_doubling_times(response: Reading, samples: pd.DataFrame) -> Reading:
    """The wells that lack it gain their growth, and the reading says what that makes possible.

    `samples` is indexed by the response's lines.
    """
    understood, doses = response.understanding, response.table
    hours = understood.options.assay_hours
    if "hours" in doses:
        doses = doses.drop(columns="hours")
    column = next((c for c in samples.columns if means(c, Meaning.DOUBLING_TIME)), None)
    known = doses.reindex(columns=["doublings", "gr"])
    lacking = known.isna().all(axis="columns")
    if column is None or not lacking.any():
        return replace(response, table=doses)
    times, warning = doubling_hours(samples[column].astype("str").fillna("").tolist(), column)
    own = doses["cell_line"].map(pd.Series(times, samples.index)).where(lacking)
    added = Account(warnings=[warning] if warning else [])
    if hours is None:
        if own.notna().any() and "assay_hours" not in understood.choices:
            ask_for_hours(added, "The cell-line table")
    elif (doublings := response.table.get("hours", hours) / own).any():
        doses = doses.assign(
            doublings=known["doublings"].fillna(doublings),
            gr=known["gr"].fillna(gr_values(doses["viability"], doublings)),
        )
        added.notes.append(
            f"Growth over {hours:g} hours is worked out from "
            f"{quoted(column)} of the cell-line table."
        )
        if understood.options.summary not in OF_GR and doses["gr"].notna().any():
            added.notes.append(GR_OFFER)
        added.warnings += growth_warnings(doses.assign(doublings=doublings))
        possible = possible_summaries(doses, has_combinations=response.combinations is not None)
        added.choices["summary"] = list(possible)
    changes = {
        "choices": {**understood.choices, **added.choices},
        "questions": [*understood.questions, *added.questions],
        "notes": list(dict.fromkeys([*understood.notes, *added.notes])),
        "warnings": [*understood.warnings, *added.warnings],
    }
    return replace(response, table=doses, understanding=understood.model_copy(update=changes))
