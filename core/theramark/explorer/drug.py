"""One drug: its markers, and its association with every feature of every layer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.explorer.acts_like import acts_like_section
from theramark.explorer.associations import drug_table, ranked, testable
from theramark.explorer.context import Context
from theramark.explorer.lookup import known_drug
from theramark.explorer.markers import Markers, markers_if_ready, markers_of, start_markers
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
from theramark.methods.association.scan import GENERAL, RAW, TISSUE
from theramark.methods.association.statistics import detectable_correlation
from theramark.pages.associations import DETECTABLE, LAYER_COUNTS, PairLinks
from theramark.pages.features import trait
from theramark.pages.markers import inclusion_chart, markers_listing, markers_text
from theramark.pages.page import Chart, Control, Listing, Page, Section, View
from theramark.pages.sections import enrichment_link
from theramark.panel import Panel
from theramark.tables import Column, name_columns
from theramark.wording import Caveat, counted, joined

# Enough for a test of enrichment, and few enough for an address.
_MOST_FEATURES = 100
_ASSOCIATION = (
    "Here each feature is tested alone, and is associated with the response if its q is at most "
    "0.05. It may only follow another feature, whereas a marker adds something of its own."
)
_MARKER = "All features were weighed together, as in a default prediction run."


def drug_page(context: Context, view: View) -> Page:
    drug = known_drug(context.panel, view.text("drug"))
    page = _markers_page(context, view, drug)
    if context.panel.measure.is_synergy:
        return page
    # After the markers and the associations, if the page has them.
    sections = [*page.sections[:2], acts_like_section(context, drug), *page.sections[2:]]
    return replace(page, sections=sections)


def _markers_page(context: Context, view: View, drug: str) -> Page:
    panel = context.panel
    if not panel.layers:
        advice = "Add one, such as mutations or RNA levels, to look for its markers."
        return Page(f"The panel has no layer to test {drug} against.", [advice], subject=drug)
    if context.asks_again:
        start_markers(panel, drug)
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
        title="Associations",
        text=_ASSOCIATION,
        controls=[Control("layer", "Layer", options, [layer])] if len(layers) > 1 else [],
        links={**ranking.links, **_enrichment_links(panel, pairs)},
    )
    left_out = untested_sections(shown, beyond, names, choices.setting(table))
    targets = ", ".join(panel.targets[drug])
    known = [f"{drug} targets {targets}."] if targets else []
    notes = [*choices.caveats(table), _power(layers), *known, general_note(panel, [drug])]
    markers = (markers_if_ready if context.asks_again else markers_of)(panel, drug)
    # Only then do the ranking and the markers answer one question.
    alike = not layer and beyond == (TISSUE if testable(table, TISSUE) else RAW)
    verdict, *details = _answer(
        panel, drug, pairs, choices.setting(table), markers if alike else None
    )
    return Page(
        verdict,
        [*details, *notes],
        choices.controls(table),
        [
            _markers_section(panel, drug, markers, _unheeded(choices, beyond)),
            ranking,
            _layers_section(layers),
            *left_out,
        ],
        subject=drug,
    )


def _answer(
    panel: Panel, drug: str, pairs: pd.DataFrame, setting: str, markers: Markers | None
) -> list[str]:
    """The verdict, and any sentence that goes on from it."""
    tested, found, best = counted(len(pairs), "feature"), pairs["found"].sum(), pairs.iloc[0]
    rows = markers.rows if markers and not markers.obstacle else None
    sets = pd.DataFrame() if rows is None else rows.dropna(subset="credible_set")
    if not found:
        none = f"None of {tested} was shown to go with the response to {drug}{setting}"
        if sets.empty:
            return [f"{none}."]
        together = Caveat(f"Weighed together, they point to {_clearest(panel, sets)}.")
        return [f"{none}, when tested alone.", together]
    verdict = finding(panel, best, setting)
    among = f"the strongest of {found:,} associations" if found > 1 else "the only association"
    text = f"It is {among} among {tested}"
    if rows is None:
        return [verdict, f"{text}."]
    if sets.empty:
        return [verdict, Caveat(f"{text}, but no single marker stands out.")]
    own = sets[(sets["layer"] == best["layer"]) & (sets["feature"] == best["feature"])]
    if own.empty:
        return [verdict, Caveat(f"{text}, but the clearest marker is {_clearest(panel, sets)}.")]
    is_alone = sets["credible_set"].isin(own["credible_set"]).sum() == 1
    return [verdict, f"{text}, and {'' if is_alone else 'it or a feature like it is '}a marker."]


def _clearest(panel: Panel, sets: pd.DataFrame) -> str:
    """The layer is named, as two layers often have a feature of one name."""
    first = sets[sets["credible_set"] == sets["credible_set"].min()]
    feature, layer = first[["feature", "layer"]].iloc[0]
    name = f"{trait(panel.layers[layer].kind, feature)} ({layer})"
    return f"{name} or a feature like it" if len(first) > 1 else name


def _unheeded(choices: Choices, beyond: str) -> list[str]:
    """What the reader adjusts the associations for, besides tissue."""
    return [*choices.named, *(["general sensitivity"] if beyond == GENERAL else [])]


def _markers_section(
    panel: Panel, drug: str, markers: Markers | None, unheeded: Sequence[str]
) -> Section:
    if markers is None:
        text = "The markers are being worked out, and will appear here. Other drugs are then quick."
        return Section("markers", "Markers", text, pending=True)
    if markers.obstacle:
        return Section("markers", "Markers", markers.obstacle)
    rows, kinds = markers.rows, {name: layer.kind for name, layer in panel.layers.items()}
    words = panel.measure.words
    sentences = [markers_text(drug, rows, kinds, words), _MARKER]
    if unheeded:
        sentences.append(f"Markers are not adjusted for {joined(unheeded)}; only associations are.")
    links = list(PairLinks(rows, {}))
    blocks: list[Chart | Listing] = []
    if links:
        bars = inclusion_chart(drug, rows, links, kinds, words, markers.lines)
        blocks = [bars, markers_listing(rows, links)]
    return Section("markers", "Markers", " ".join(sentences), blocks=blocks)


def _by_layer(panel: Panel, drug: str, pairs: pd.DataFrame, *, adjusted: bool) -> pd.DataFrame:
    has_response, rows = panel.response[drug].notna().to_numpy(), []
    codes, names = pd.factorize(pairs["layer"])
    lines, found = pairs["n"].to_numpy(), pairs["found"].to_numpy()
    for code, name in enumerate(names):
        own = np.flatnonzero(codes == code)
        usual, count = np.median(lines[own]), found[own].sum()
        groups = panel.tissues[has_response & panel.has_layer(name)].nunique() if adjusted else 1
        best = pairs["feature"].iloc[own[0]] if count else None
        detectable = detectable_correlation(int(usual), own.size, groups)
        rows.append((name, usual, own.size, count, best, detectable))
    return pd.DataFrame(rows, columns=["layer", "lines", "tested", "found", "best", "detectable"])


def _power(layers: pd.DataFrame) -> str:
    reach = ", ".join(
        f"{r:.2f} in {name} ({int(lines):,} lines)"
        for name, lines, r in layers[["layer", "lines", "detectable"]].itertuples(index=False)
    )
    return f"An association is easily missed if its r is under {reach}."


def _layers_section(layers: pd.DataFrame) -> Section:
    columns = {
        **name_columns("layer"),
        **LAYER_COUNTS,
        "found": Column("integer", "Associated", "Features with q at most 0.05."),
        "best": Column("text", "Strongest"),
        "detectable": DETECTABLE,
    }
    links = [link("ranking", layer=name, box="") for name in layers["layer"]]
    caption = (
        "Weaker associations than the detectable one are easily missed, as are rare mutations."
    )
    listing = Listing("layers", "Associations in each layer", layers, columns, caption, links)
    return Section("layers", "Layers", blocks=[listing])


def _enrichment_links(panel: Panel, pairs: pd.DataFrame) -> dict[str, str]:
    links, words = {}, panel.measure.words
    for name, found in pairs[pairs["found"]].groupby("layer"):
        layer, lists = panel.layers[str(name)], {"the top features": found}
        if layer.kind == "dependency":
            # What sensitive lines need and what resistant lines need are two questions.
            lists = {
                f"what {words.end(sign).label} lines depend on": found[sign * found["effect"] > 0]
                for sign in (1, -1)
            }
        for what, own in lists.items():
            if layer.genes and len(own) > 1:
                features = own["feature"][:_MOST_FEATURES]
                links[f"Gene sets among {what} in {name}"] = enrichment_link(name, features)
    return links
