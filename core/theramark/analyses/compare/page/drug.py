"""The section that sets one drug's held-out predictions against its measurements."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from theramark.analyses.compare.tables import TABLES
from theramark.methods.models.catalogue import MODELS
from theramark.pages.measures import stored_response
from theramark.pages.page import Chart, Listing, Section, View
from theramark.pages.sections import (
    PERFECT_PREDICTIONS,
    explore_drug,
    lines_listing,
    picker,
    prediction_chart,
)
from theramark.readout import Readout
from theramark.tables import Tables
from theramark.wording import signed


def drug_section(
    tables: Tables, by_drug: pd.DataFrame, shown: Sequence[str], view: View
) -> Section:
    best_first = by_drug[by_drug["model"] == shown[0]].sort_values(
        "pve", ascending=False, kind="stable"
    )
    drug = view.one("drug", best_first["drug"].tolist())
    scores = by_drug[by_drug["drug"] == drug].set_index("model")
    response = stored_response(tables)
    # Only the lines that every model predicted, as in the scores.
    rows = tables.read("predictions", drug=drug)
    lines = rows.pivot(index=["cell_line", "observed"], columns="model", values="predicted")
    # Prefixed, since "tissue" names both a model and a column.
    lines = tables.read("lines").merge(lines.dropna().add_prefix("by_").reset_index())
    charts = [
        _chart(lines, model, scores.loc[[model]].iloc[0], response, half=len(shown) > 1)
        for model in shown
    ]
    return Section(
        "drug",
        drug,
        "Each cell line as predicted by a model that never saw its responses to any drug.",
        picker("drug", best_first["drug"], drug),
        [*charts, _listing(lines, drug, shown, response)],
        explore_drug(drug),
    )


def _chart(
    lines: pd.DataFrame, model: str, scores: pd.Series, response: Readout, *, half: bool
) -> Chart:
    data = lines[["cell_line", "tissue", "fold", "observed"]].assign(predicted=lines[f"by_{model}"])
    caption = (
        f"PVE {signed(scores['pve'])} and concordance {signed(scores['c_index'])} over "
        f"{scores['n']:,} cell lines. {PERFECT_PREDICTIONS}"
    )
    name, title = f"predictions-{model}", MODELS[model].title
    return prediction_chart(name, title, caption, data, response, half_width=half)


def _listing(lines: pd.DataFrame, drug: str, shown: Sequence[str], response: Readout) -> Listing:
    declared = TABLES["predictions"].columns
    columns = {**TABLES["lines"].columns, "observed": declared["observed"]}
    for model in shown:
        title = f"Predicted: {MODELS[model].title}"
        columns[f"by_{model}"] = replace(declared["predicted"], title=title)
    return lines_listing(drug, lines, columns, response)
