"""The same drug and feature in the user's other panels."""

from collections.abc import Iterator

import pandas as pd

from theramark.explorer.associations import default_ranking, pairs_table
from theramark.explorer.context import Context, Named
from theramark.explorer.questions.choices import Choices
from theramark.explorer.questions.lookup import Feature
from theramark.explorer.questions.ranking import results
from theramark.figures.association import forest_figure
from theramark.figures.style import explore
from theramark.methods.association.scan import RAW
from theramark.methods.association.statistics import Method
from theramark.methods.significance import passes
from theramark.pages.associations import COLUMNS, ESTIMATE
from theramark.pages.page import Chart, Control, Listing, Section
from theramark.panel import Panel
from theramark.readers.names.drugs import find_drugs, listed_drugs
from theramark.readers.names.features import genes_by_name, match_features
from theramark.stored_models.kinship import same_lines
from theramark.tables import Column
from theramark.wording import counted

_MOST_CHOICES = 100
_MATCHES = {
    "panel": Column("text", "Panel"),
    **{name: COLUMNS[name] for name in ("drug", "feature", "layer", "n")},
    "shared": Column("integer", "Also here", "Lines that this panel has too, by any name."),
    "adjusted": Column("flag", "Beyond tissue"),
    **ESTIMATE,
    "p": COLUMNS["p_value"],
}


def other_panels_section(
    context: Context, choices: Choices, pairs: pd.DataFrame, *, raw: bool
) -> Section:
    """One of the ranked `pairs`, here and wherever else both of its names are matched."""
    others = context.other_panels()
    if not others:
        text = "Add another panel to see if a pair holds there."
        return Section("elsewhere", "Other panels", text)
    named = list(pairs[["drug", "layer", "feature"]].head(_MOST_CHOICES).itertuples(index=False))
    by_label = {
        f"{feature} ({layer}) · {drug}": (drug, layer, feature) for drug, layer, feature in named
    }
    label = choices.view.one("pair", list(by_label))
    drug, layer, feature = by_label[label]
    controls = [Control.of("pair", "Pair", by_label, [label])]
    wanted = listed_drugs(context.panel.drugs)
    matches = [
        (run, other, match, found)
        for run, other in others
        for match in find_drugs(wanted, listed_drugs(other.drugs))[drug]
        for found in _same_feature(context.panel, (layer, feature), other)
    ]
    here = (Named("This panel", ""), context.panel, drug, (layer, feature))
    parts = [_test(context.panel, *match, choices.method, raw) for match in (here, *matches)]
    rows = pd.concat(parts, ignore_index=True)
    if len(rows) < 2:
        text = (
            f"{drug} and {feature} cannot be tested together in any other panel. "
            "Drugs are also found by their code names, and features within layers of one kind."
        )
        return Section("elsewhere", "Other panels", text, controls)
    elsewhere = rows.iloc[1:]
    holds = passes(elsewhere["p"]) & (elsewhere["effect"] * rows["effect"].iloc[0] > 0)
    text = (
        f"{feature} and {drug} go the same way, with p at most 0.05, in {holds.sum()} of "
        f"{counted(len(elsewhere), 'other test')}. Panels that share cell lines confirm the "
        "measurements, but are not independent evidence."
    )
    figure = forest_figure(
        rows.assign(label=rows["panel"] + ": " + rows["drug"]), "Correlation (r)"
    )
    caption = "95% intervals, with the number of lines. Tissue is the only adjustment here."
    chart = Chart("forest", label, caption, figure, rows[list(_MATCHES)])
    listing = Listing("matches", "What was matched", rows, _MATCHES, links=rows["link"].tolist())
    return Section("elsewhere", "Other panels", text, controls, [chart, listing])


def _same_feature(panel: Panel, own: Feature, other: Panel) -> Iterator[Feature]:
    layer, feature = panel.layers[own[0]], own[1]
    for name, candidate in other.layers.items():
        if candidate.kind == layer.kind:
            shared = match_features(genes_by_name(layer), candidate, layer.kind)
            if feature in shared:
                yield name, shared[feature]


def _test(
    own: Panel, named: Named, panel: Panel, drug: str, feature: Feature, method: Method, raw: bool
) -> pd.DataFrame:
    table = pairs_table(panel, [drug], [feature], method, None)
    beyond = RAW if raw else default_ranking(table)
    lines = panel.response[drug].dropna().index
    lines = lines.intersection(panel.layers[feature[0]].values[feature[1]].dropna().index)
    shared = lines.isin(same_lines(own, panel).index).sum() if named.address else float("nan")
    link = explore("pair", drug=drug, layer=feature[0], feature=feature[1], method=method)
    link = f"{named.address}/{link}" if named.address else link
    rows = results(table, beyond).astype({"n": int})
    return rows.assign(panel=named.name, shared=shared, adjusted=beyond != RAW, link=link)
