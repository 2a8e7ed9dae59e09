"""The section that sets one drug's held-out predictions against its measurements."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from theramark.analyses.compare.tables import TABLES
from theramark.figures.lines import prediction_figure
from theramark.figures.marks import signed
from theramark.figures.style import explore
from theramark.methods.models.catalogue import MODELS
from theramark.pages.measures import stored_response
from theramark.pages.page import PREDICTIONS, Chart, Control, Listing, Section, View
from theramark.readout import Readout
from theramark.tables import Tables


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
    options = {name: name for name in sorted(best_first["drug"], key=str.casefold)}
    return Section(
        "drug",
        drug,
        "Each cell line as predicted by a model that never saw its responses to any drug.",
        [Control("drug", "Drug", options, [drug])] if len(options) > 1 else [],
        [*charts, _listing(lines, drug, shown, response)],
        {f"Explore {drug}": explore("drug", drug=drug)},
    )


def _chart(
    lines: pd.DataFrame, model: str, scores: pd.Series, response: Readout, *, half: bool
) -> Chart:
    data = lines[["cell_line", "tissue", "fold", "observed"]].assign(predicted=lines[f"by_{model}"])
    caption = (
        f"PVE {signed(scores['pve'])} and concordance {signed(scores['c_index'])} over "
        f"{scores['n']:,} cell lines. Perfect predictions would lie on the dotted line."
    )
    figure = prediction_figure(data, response)
    title = MODELS[model].title
    return Chart(f"predictions-{model}", title, caption, figure, data, half, holds=PREDICTIONS)


def _listing(lines: pd.DataFrame, drug: str, shown: Sequence[str], response: Readout) -> Listing:
    declared = TABLES["predictions"].columns
    columns = {**TABLES["lines"].columns, "observed": declared["observed"]}
    for model in shown:
        title = f"Predicted: {MODELS[model].title}"
        columns[f"by_{model}"] = replace(declared["predicted"], title=title)
    rows = lines.sort_values("observed", ascending=response.sign < 0, kind="stable")
    links = [explore("line", cell_line=line) for line in rows["cell_line"]]
    title = f"Cell lines, most sensitive to {drug} first"
    return Listing("lines", title, rows[list(columns)], columns, links=links)
