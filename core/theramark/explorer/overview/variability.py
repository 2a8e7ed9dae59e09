"""The drugs, ranked by how much the cell lines differ in their response."""

import pandas as pd

from theramark.explorer.summaries import drug_variability, per_panel, with_targets
from theramark.figures.maps import label_with_targets
from theramark.figures.profiles import ranked_bars
from theramark.figures.style import explore, plain
from theramark.pages.page import Chart, Listing, Section
from theramark.panel import Panel
from theramark.tables import Column, name_columns
from theramark.wording import joined

_MOST_BARS = 20


def _ranked(panel: Panel) -> pd.DataFrame:
    drugs = with_targets(panel, drug_variability(panel).drugs.reset_index())
    return drugs.assign(missing=100 * (1 - drugs["lines"] / len(panel.response)))


@per_panel
def variability_section(panel: Panel) -> Section | None:
    drugs, measure, targets = _ranked(panel), drug_variability(panel).measure, panel.targets
    top = drugs[drugs["variability"] > 0].head(_MOST_BARS)
    if len(top) < 2:
        return None
    facts = zip(top["drug"], top["variability"], top["lines"], strict=True)
    rows = top.assign(
        label=[label_with_targets(drug, targets[drug]) for drug in top["drug"]],
        value=top["variability"],
        hover=[
            f"<b>{plain(d)}</b><br>{plain(measure)}: {v:.3g}<br>{n:,} lines" for d, v, n in facts
        ],
        link=[explore("drug", drug=drug) for drug in top["drug"]],
    )
    text = (
        f"The lines differ most in their response to {joined(top['drug'].head(3).tolist())}. "
        "A drug that acts alike on every line leaves nothing for a marker to explain."
    )
    caption = (
        f"The top {len(top)} of {len(drugs):,} drugs, with their targets. SD / mean is used only "
        "where the response is a viability, since it depends on where zero lies."
    )
    figure = ranked_bars(rows, f"{plain(measure)} across cell lines")
    chart = Chart(
        "most-variable", "Most variable drugs", caption, figure, top, holds={"mean": "response"}
    )
    return Section("variability", "Variability", text, blocks=[chart])


@per_panel
def drugs_section(panel: Panel) -> Section:
    drugs, measure = _ranked(panel), drug_variability(panel).measure
    columns = {
        **name_columns("drug", "targets"),
        "lines": Column("integer", "Cell lines"),
        "missing": Column("number", "Missing, %"),
        "mean": Column("number", "Mean response", holds="response"),
        "variability": Column("number", measure, "Not given for a drug with very few lines"),
    }
    links = [explore("drug", drug=drug) for drug in drugs["drug"]]
    listing = Listing("drugs", "Drugs, most variable first", drugs, columns, links=links)
    return Section("all-drugs", "All drugs", blocks=[listing])
