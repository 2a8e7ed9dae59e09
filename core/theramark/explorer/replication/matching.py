"""Finding a panel's drug and feature in another screen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from theramark.explorer.lookup import Feature
from theramark.explorer.summaries import per_two_panels
from theramark.methods.screening import findings, screened_part
from theramark.panel import UNKNOWN_TISSUE, Layer, Panel
from theramark.readers.names.drugs import find_drugs, listed_drugs
from theramark.readers.names.features import genes_by_name, match_features
from theramark.screens.lines import reference_rows


@dataclass(frozen=True, eq=False)
class Match:
    """`part` is a screen's lines with only this drug and feature.

    A feature that the screen lacks is `borrowed`: its values are our own, for the lines that both
    have.
    """

    part: Panel
    drug: str
    layer: str
    feature: str
    borrowed: bool = False


def prepare(panel: Panel, other: Panel, drug: str, layer: str) -> None:
    """Do the slow part of `matches`, which is kept."""
    if same_drugs(panel, other)[drug]:
        findings(other)
        _same_features(panel, other, layer)
        _our_rows(panel, other)


def own_match(panel: Panel, drug: str, feature: Feature) -> Match:
    return Match(screened_part(panel, drug, feature), drug, *feature)


def matches(panel: Panel, own: Feature, other: Panel, their_drug: str) -> Iterator[Match]:
    """Ways to test the pair in the other screen, the best first."""
    alike = [
        own_match(other, their_drug, (layer, names[own[1]]))
        for layer, names in _same_features(panel, other, own[0]).items()
        if own[1] in names
    ]
    yield from sorted(alike, key=lambda match: -len(match.part.lines_in(match.layer)))
    yield _borrowing(panel, own, screened_part(other, their_drug), _our_rows(panel, other))


@per_two_panels
def same_drugs(panel: Panel, other: Panel) -> dict[str, list[str]]:
    # A pair's synergy and the viability under it are two questions, though their names are one.
    is_alike = other.measure.is_synergy == panel.measure.is_synergy
    theirs = listed_drugs(other.drugs) if is_alike and other.treatment == panel.treatment else {}
    return find_drugs(listed_drugs(panel.drugs), theirs)


@per_two_panels
def _same_features(panel: Panel, other: Panel, layer: str) -> dict[str, dict[str, str]]:
    """For each of the other's layers of this one's kind, its names for our features."""
    ours = panel.layers[layer]
    alike = {name: theirs for name, theirs in other.layers.items() if theirs.kind == ours.kind}
    return {name: _names_in(theirs, ours) for name, theirs in alike.items()}


def _names_in(theirs: Layer, ours: Layer) -> dict[str, str]:
    if ours.kind != "drug-screen":
        return match_features(genes_by_name(ours), theirs, ours.kind)
    found = find_drugs(*(dict.fromkeys(layer.values.columns, ()) for layer in (ours, theirs)))
    return {drug: names[0] for drug, names in found.items() if names}


@per_two_panels
def _our_rows(panel: Panel, other: Panel) -> "pd.Series[str]":
    """A layer may hold lines that our own response lacks, and those are the new ones."""
    return reference_rows(other, panel)


def _borrowing(panel: Panel, own: Feature, part: Panel, rows: "pd.Series[str]") -> Match:
    layer, feature = own
    ours = panel.layers[layer]
    values = ours.values[[feature]].reindex(rows.to_numpy()).set_axis(rows.index)
    samples = part.samples
    if (part.tissues == UNKNOWN_TISSUE).all():
        samples = samples.assign(tissue=rows.map(panel.tissues))
    layers = {layer: replace(ours, values=values.reindex(samples.index))}
    part = replace(part, layers=layers, samples=samples)
    return Match(part, part.response.columns[0], layer, feature, borrowed=True)
