"""Another panel's lines, scored for a model's pathways just as its training lines were."""

from collections.abc import Mapping
from dataclasses import replace

from theramark.errors import InputError
from theramark.methods.pathways import pathway_layer, unfit_source
from theramark.panel import Layer, Panel, Pathways
from theramark.stored_models.aligning import partner_layer
from theramark.stored_models.model import LayerFacts, StoredModel
from theramark.wording import listed, quoted


def scored_for_model(model: StoredModel, target: Panel) -> Panel:
    """`scored_like`, which here must succeed for every layer whose features the model reads."""
    read = {name: model.about.layers[name] for name in model.layer_columns}
    target = scored_like(read, target)
    for name, facts in read.items():
        if facts.pathways and not _has(target, facts.pathways):
            raise InputError(why_unscored(name, facts.pathways, target))
    return target


def scored_like(layers: Mapping[str, Layer | LayerFacts], target: Panel) -> Panel:
    """The target with a layer for each of these that holds pathways, if it has their genes.

    Its own pathways serve only if they have the very same genes, weights and means.
    """
    for name, facts in layers.items():
        pathways = facts.pathways
        if pathways is None or _has(target, pathways) or not (found := _source(pathways, target)):
            continue
        partner, names = found
        source, measure = target.layers[partner], pathways.source_measure
        if source.measure.converts_to(measure) and not source.measure.is_like(measure):
            values = source.measure.convert(source.values, measure)
            source = replace(source, values=values, transform="log2" if measure.log else "none")
        if unfit_source(partner, source):
            continue
        if (layer := pathway_layer(pathways, source, names)).values.size:
            # Forms and pages give this name, and so say where the scores came from.
            label, share = f"{name} from {partner}", 100 * len(names) // len(pathways.features)
            label += f", with {share}% of the genes" if share < 100 else ""
            while label in target.layers:
                label += " again"
            target = replace(target, layers={**target.layers, label: layer})
    return target


def why_unscored(name: str, pathways: Pathways, target: Panel) -> str:
    opening = f"The pathways {quoted(name)} must be scored for these lines as they were in training"
    if found := _source(pathways, target):
        return f"{opening}. " + (
            unfit_source(found[0], target.layers[found[0]])
            or f"The layer {quoted(found[0])} has only {len(found[1]):,} of their "
            f"{len(pathways.features):,} genes, and under half of each pathway's. Give one with "
            "more of them, or use a model without pathways."
        )
    return (
        f"{opening}, from a layer like {quoted(pathways.source)} ({pathways.source_kind}) with "
        f"features such as {listed(list(pathways.features)[:3])}. Add one, or name it "
        f"{quoted(pathways.source)}, or use a model without pathways."
    )


def _has(target: Panel, pathways: Pathways) -> bool:
    return any(layer.pathways == pathways for layer in target.layers.values())


def _source(pathways: Pathways, target: Panel) -> tuple[str, dict[str, str]] | None:
    facts = LayerFacts(kind=pathways.source_kind, scale="log", transform="none")
    genes = {name: feature.genes for name, feature in pathways.features.items()}
    return partner_layer(pathways.source, facts, genes, target)
