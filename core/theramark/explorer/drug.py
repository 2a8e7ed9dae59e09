"""One drug against every feature of every layer."""

from dataclasses import replace

import pandas as pd

from theramark.explorer.associations import drug_table, ranked, testable
from theramark.explorer.context import Context
from theramark.explorer.lookup import known_drug
from theramark.explorer.ranking import (
    Choices,
    commonest,
    finding,
    general_note,
    ranking_section,
    results,
    untested_sections,
)
from theramark.figures.style import link
from theramark.methods.association.scan import RAW
from theramark.methods.association.statistics import detectable_correlation
from theramark.pages.associations import DETECTABLE, LAYER_COUNTS
from theramark.pages.page import Control, Listing, Page, Section, View
from theramark.pages.sections import enrichment_link
from theramark.panel import Panel
from theramark.tables import Column, name_columns
from theramark.wording import counted

# Enough for a test of enrichment, and few enough for an address.
_MOST_MARKERS = 100


def drug_page(context: Context, view: View) -> Page:
    panel = context.panel
    drug = known_drug(panel, view.text("drug"))
    if not panel.layers:
        advice = "Add one, such as mutations or RNA levels, to look for its markers."
        return Page(f"The panel has no layer to test {drug} against.", [advice], subject=drug)
    choices = Choices.of(context, view)
    table = drug_table(panel, drug, choices.testing)
    names = name_columns("feature", "layer")
    if not testable(table, RAW):
        lines = counted(panel.response[drug].count(), "line")
        notes = [f"{commonest(table, RAW)} {drug} has a response in {lines}."]
        sections = untested_sections(table, RAW, names)
        return Page(f"No feature can be tested against {drug}.", notes, [], sections, drug)
    beyond = choices.ranking(table)
    table = ranked(table, beyond)
    everything = results(table, beyond)
    layers = _by_layer(panel, drug, everything, adjusted=beyond != RAW)
    options = {"": "All layers"} | {name: name for name in layers["layer"]}
    layer = view.one("layer", list(options))
    shown = table[table["layer"] == layer] if layer else table
    pairs = results(shown, beyond) if layer else everything
    ranking = ranking_section(shown, choices, names, "the features of each layer")
    ranking = replace(
        ranking,
        controls=[Control("layer", "Layer", options, [layer])] if len(layers) > 1 else [],
        links={**ranking.links, **_enrichment_links(panel, pairs)},
    )
    left_out = untested_sections(shown, beyond, names, choices.setting(table))
    targets = ", ".join(panel.targets[drug])
    notes = [*choices.caveats(table), _power(layers), general_note(panel, [drug])]
    return Page(
        _verdict(panel, drug, pairs, choices.setting(table)),
        [f"{drug} targets {targets}.", *notes] if targets else notes,
        choices.controls(table),
        [ranking, _layers_section(layers), *left_out],
        subject=drug,
    )


def _verdict(panel: Panel, drug: str, pairs: pd.DataFrame, setting: str) -> str:
    tested, found, best = counted(len(pairs), "feature"), pairs["found"].sum(), pairs.iloc[0]
    if not found:
        return f"None of {tested} was shown to go with the response to {drug}{setting}."
    lead = finding(panel, best, setting)
    among = f"the strongest of {found:,} markers" if found > 1 else "the only marker"
    return f"{lead} It is {among} among {tested}."


def _by_layer(panel: Panel, drug: str, pairs: pd.DataFrame, *, adjusted: bool) -> pd.DataFrame:
    layers = pairs.groupby("layer", sort=False, as_index=False).agg(
        lines=("n", "median"),
        tested=("p", "size"),
        found=("found", "sum"),
        best=("feature", "first"),
    )
    tissues = panel.tissues[panel.response[drug].notna()]
    detectable = []
    for name, lines, tested in layers[["layer", "lines", "tested"]].itertuples(index=False):
        in_layer = tissues[tissues.index.isin(panel.layers[name].values.index)]
        groups = in_layer.nunique() if adjusted else 1
        detectable.append(detectable_correlation(int(lines), tested, groups))
    return layers.assign(detectable=detectable, best=layers["best"].where(layers["found"] > 0))


def _power(layers: pd.DataFrame) -> str:
    reach = ", ".join(
        f"{r:.2f} in {name} ({int(lines):,} lines)"
        for name, lines, r in layers[["layer", "lines", "detectable"]].itertuples(index=False)
    )
    return f"A marker is easily missed if its r is under {reach}."


def _layers_section(layers: pd.DataFrame) -> Section:
    columns = {
        **name_columns("layer"),
        **LAYER_COUNTS,
        "found": Column("integer", "Markers", "Features with q at most 0.05."),
        "best": Column("text", "Strongest"),
        "detectable": DETECTABLE,
    }
    links = [link("ranking", layer=name, box="") for name in layers["layer"]]
    caption = "Weaker markers than the detectable one are easily missed, as are rare mutations."
    listing = Listing("layers", "Markers in each layer", layers, columns, caption, links)
    return Section("layers", "Layers", blocks=[listing])


def _enrichment_links(panel: Panel, pairs: pd.DataFrame) -> dict[str, str]:
    return {
        f"Gene sets among the top markers in {layer}": enrichment_link(layer, own[:_MOST_MARKERS])
        for layer, own in pairs[pairs["found"]].groupby("layer")["feature"]
        if panel.layers[str(layer)].genes and len(own) > 1
    }
