"""A verdict that claims only what the intervals support, its notes, and the methods."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from theramark.analyses.layers.gene_sets import ENOUGH_SETS, FEWEST_FEATURES
from theramark.analyses.layers.parameters import LayersParameters
from theramark.analyses.layers.tables import ALL_LINES, EARLY, SCORE, WITHIN, is_layer
from theramark.evaluation.cohort import FEWEST_PATIENTS
from theramark.evaluation.protocol import protocol_table, stored_methods, stored_notes
from theramark.evaluation.significance import too_few_shuffles
from theramark.evaluation.splits import WEIGHING_FOLDS
from theramark.evaluation.tables import TISSUE_ONLY
from theramark.evaluation.variants import LATE
from theramark.methods.models.catalogue import MODELS
from theramark.methods.significance import passes
from theramark.pages import paragraph as say
from theramark.pages.verdicts import (
    FAR_OFF,
    far_off,
    is_far_off,
    layer_phrases,
    too_few,
    too_few_note,
)
from theramark.panel import Panel
from theramark.tables import Tables
from theramark.wording import Caveat, capitalised, counted, joined, quoted, span

# Two scores are about equal if the whole interval of their difference lies within this of 0.
ALIKE = 0.05
BETTER, SLIGHTLY, EQUAL = "better than", "slightly better than", "about as well as"
WORSE, UNDECIDED = "worse than", "undecided"
# Needing every layer is worth a note once it costs this share of the lines.
_MANY_LINES = 0.1


class Findings:
    """What every part of the page reads. A source is a value of the column `layer`."""

    def __init__(self, parameters: LayersParameters, tables: Tables) -> None:
        self.parameters, self.tables, self.noun = parameters, tables, parameters.noun
        self.summary, self._gains = tables.read("summary"), both_ways(tables.read("differences"))
        self.tissues = [t for t in self.summary["tissue"].unique() if t not in (ALL_LINES, WITHIN)]
        layers = layer_phrases(tables.read("layers"))
        self.phrases = {TISSUE_ONLY: "tissue alone", EARLY: EARLY, LATE: LATE} | layers
        # A layer's own name keeps its case.
        self.titles = {
            source: phrase if phrase == f"{source} data" else capitalised(phrase)
            for source, phrase in self.phrases.items()
        }
        predicted = parameters.predicted(layers)
        self.outcome = layers[predicted] if predicted else "drug response"

    def scores(self, tissue: str) -> pd.DataFrame:
        """By source, best first."""
        return self.summary[self.summary["tissue"] == tissue].set_index("layer")

    def layers(self, tissue: str) -> list[str]:
        """The single layers, best first."""
        return list(filter(is_layer, self.scores(tissue).index))

    def gains(self, tissue: str, *, in_pve: bool = False) -> pd.DataFrame:
        """Each pair of sources, both ways round: by ranks, or in variance explained."""
        gains = self._gains[self._gains["tissue"] == tissue]
        return gains[(gains["score"] == "pve") == in_pve]


def both_ways(gains: pd.DataFrame) -> pd.DataFrame:
    pairs = {"layer": "other", "low": "high", "drugs_ahead": "drugs_behind"}
    turned = gains.rename(columns=pairs | {new: old for old, new in pairs.items()})
    turned[["difference", "low", "high"]] *= -1
    return pd.concat([gains, turned], ignore_index=True)


def relation(low: float, high: float) -> str:
    small = low > -ALIKE and high < ALIKE
    if low > 0:
        return SLIGHTLY if small else BETTER
    if high < 0:
        return WORSE
    return EQUAL if small else UNDECIDED


def claim(findings: Findings, tissue: str) -> str:
    """The best layer against the others and against tissue."""
    layers, scores, outcome = findings.layers(tissue), findings.scores(tissue), findings.outcome
    if not layers:
        return "nothing could be scored"
    shown = [layer for layer in layers if scores[f"{SCORE}_low"][layer] > 0]
    gains, rivals = findings.gains(tissue), defaultdict(list)
    if on_top := findings.parameters.includes_tissue and TISSUE_ONLY in scores.index:
        over_tissue = gains[gains["other"] == TISSUE_ONLY].set_index("layer")["low"]
        shown = [layer for layer in shown if over_tissue[layer] > 0]
    sound = [layer for layer in shown if not is_far_off(scores["pve"][layer])]
    if shown and not sound:
        return far_off(findings.phrases[shown[0]])
    shown = sound
    if not shown:
        subject = "no layer was" if len(layers) > 1 else f"{findings.phrases[layers[0]]} were not"
        by_tissue = scores[f"{SCORE}_low"].get(TISSUE_ONLY, 0) > 0
        aside = ", though tissue does" if by_tissue else ""
        return f"{subject} shown to predict {outcome}{' beyond tissue' if on_top else aside}"
    own = gains[(gains["layer"] == shown[0]) & ~gains["other"].isin([EARLY, LATE])]
    for other, low, high in own.sort_values("difference")[["other", "low", "high"]].to_numpy():
        found = relation(low, high)
        # A layer that may predict nothing is no equal of one that predicts.
        idle = found == EQUAL and not scores[f"{SCORE}_low"][other] > 0
        rivals[UNDECIDED if idle else found].append(findings.phrases[other])
    clauses = [f"{how} {joined(rivals[how])}" for how in (BETTER, SLIGHTLY, EQUAL) if rivals[how]]
    words = f"{findings.phrases[shown[0]]} predict {outcome}"
    if clauses:
        words += " " + ", and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))
    if rivals[WORSE]:
        words += f", but {WORSE} {joined(rivals[WORSE])}"
    if rivals[UNDECIDED]:
        words += f"; the difference from {joined(rivals[UNDECIDED])} is within the noise"
    return words


def ranks_only(findings: Findings, tissue: str) -> str:
    best = findings.scores(tissue).loc[findings.layers(tissue)].iloc[0]
    if best[f"{SCORE}_low"] > 0 and best["pve"] <= 0:
        return "Trust only the order of lines: the predicted values are no closer than the mean is."
    return ""


def integration(findings: Findings, tissue: str) -> str:
    gains, best = findings.gains(tissue), findings.layers(tissue)[0]
    ways = gains[gains["layer"].isin([EARLY, LATE]) & (gains["other"] == best)]
    sentences = []
    for way, low, high in ways[["layer", "low", "high"]].to_numpy():
        found = relation(low, high)
        how = "cannot be told apart from" if found == UNDECIDED else f"predicts {found}"
        means = "all layers in one model" if way == EARLY else "the layers' models averaged"
        sentences.append(f"{capitalised(way)} ({means}) {how} {findings.phrases[best]} alone.")
    closer = (
        findings.gains(tissue, in_pve=True).query("other == @best and low > 0")["layer"].tolist()
    )
    if closer := [way for way in (EARLY, LATE) if way in closer]:
        sentences.append(f"More of the variance is explained with {joined(closer)}.")
    return " ".join(sentences)


def gene_sets_found(findings: Findings, tests: pd.DataFrame) -> str:
    passed = tests[passes(tests["q_value"])]
    names = [f"{name} ({layer})" for name, layer in passed[["gene_set", "layer"]].to_numpy()]
    most = findings.parameters.most_random_sets(len(tests))
    undecided = int(too_few_shuffles(tests[SCORE], tests["p_value"], tests["q_value"], most).sum())
    found, caveat = "No gene set was shown to beat random sets", ""
    if names:
        found = f"Better than random sets: {joined(names, 3)}"
        has_tissues = TISSUE_ONLY in findings.scores(ALL_LINES).index
        if has_tissues and not findings.parameters.includes_tissue:
            caveat = "A set can win just by telling tissues apart: run one tissue to check."
    elif undecided:
        found = capitalised(too_few("any gene set beats chance", "random set"))
    return say.paragraph(
        f"{found}, at 5% false discoveries over {counted(len(tests), 'test')} on all lines.",
        "A random set has as many features, from the same layer.",
        too_few_note(undecided, most, len(tests), "random set"),
        caveat,
    )


def notes(findings: Findings) -> Iterator[str]:
    scores, lines = findings.scores(ALL_LINES), findings.tables.read("lines")
    if len(findings.tissues) > 1:
        yield f"On average within {len(findings.tissues)} tissues, {claim(findings, WITHIN)}."
    yield from _far_off_drugs(findings)
    yield from _other_score(findings)
    outcomes = counted(scores["drugs"].iloc[0], findings.noun)
    users = defaultdict(list)
    for layer in findings.layers(ALL_LINES):
        users[MODELS[scores["model"][layer]].phrase].append(findings.phrases[layer])
    design = f"{counted(len(lines), 'cell line')} and {outcomes}, on the same folds for every layer"
    if len(users) > 1:
        used = ", and ".join(f"{model} for {joined(layers)}" for model, layers in users.items())
        yield Caveat(
            f"{design}, with {used}. Part of a difference may be the model's: choose one model "
            "for all layers to check."
        )
    else:
        yield f"{design}, with {next(iter(users))}."
    if findings.parameters.includes_tissue and TISSUE_ONLY in scores.index:
        yield "Each layer's model includes tissue, so go by its gain over tissue alone."
    if findings.parameters.by_tissue and not findings.tissues and lines["tissue"].nunique() > 1:
        yield f"No tissue has the {FEWEST_PATIENTS} lines that a comparison of its own needs."
    yield from stored_notes(findings.tables)


def _far_off_drugs(findings: Findings) -> Iterator[str]:
    """A mean over drugs can hide one of them."""
    scores = findings.tables.read("by_drug", tissue=ALL_LINES, layer=findings.layers(ALL_LINES))
    unsound = scores[is_far_off(scores["pve"])]
    names = (unsound["drug"] + " from " + unsound["layer"]).tolist()
    if names:
        yield Caveat(
            f"{FAR_OFF} for {joined(names, 3)} (PVE under −1). Look for a few extreme values."
        )


def _other_score(findings: Findings) -> Iterator[str]:
    """Ranks can overlook a marker that picks out a few extreme lines."""
    gains, best = findings.gains(ALL_LINES, in_pve=True), findings.layers(ALL_LINES)[0]
    ahead = gains[(gains["other"] == best) & (gains["low"] > 0)]["layer"]
    if rivals := [findings.phrases[name] for name in ahead if name not in (EARLY, LATE)]:
        yield Caveat(
            f"{findings.titles[best]} are the best layer at ranking lines, but explain less of the "
            f"variance than {joined(rivals)}."
        )


def layers_protocol(
    panel: Panel, parameters: LayersParameters, tissues: int, untried_sets: int
) -> pd.DataFrame:
    own = list(_cost_in_lines(panel, parameters))
    if untried_sets:
        own.append(
            f"Not tried: {counted(untried_sets, 'gene set')} with under {FEWEST_FEATURES} "
            "features, or all of them, in each layer."
        )
    weighted = ["The mean over tissues was weighted by their lines."] if tissues > 1 else []
    return protocol_table(own, weighted)


def _cost_in_lines(panel: Panel, parameters: LayersParameters) -> Iterator[str]:
    has, compared = parameters.layers_of_lines(panel), parameters.compared(panel)
    if not parameters.predicted_layer:
        has = has[panel.response[parameters.drugs_read(panel)].notna().any(axis="columns")]
    lines, used = len(has), has.all(axis="columns").sum()
    if lines - used >= _MANY_LINES * lines:
        words = f"Only {used:,} of {lines:,} lines have every layer, and the others are left out."
        without = {name: has.drop(columns=name).all(axis="columns").sum() for name in compared}
        costly = max(without, key=without.__getitem__)
        if len(compared) > 1 and without[costly] > used:
            words += f" Without {quoted(costly)}, {without[costly]:,} would count."
        yield Caveat(words)


def layers_methods(parameters: LayersParameters, tables: Tables) -> str:
    findings = Findings(parameters, tables)
    return say.paragraph(*_methods(findings)) if len(findings.summary) else say.NOTHING_SCORED


def _methods(findings: Findings) -> Iterator[str]:
    parameters, tables, noun = findings.parameters, findings.tables, findings.noun
    sources = findings.summary.drop_duplicates("layer")
    models = sources.set_index("layer")["model"]
    outcomes, predicted = counted(int(sources["drugs"].max()), noun), parameters.predicted_layer
    subject = f"{outcomes} of {predicted}" if predicted else f"responses to {outcomes}"
    yield (
        f"Following {say.RYDENFELT}, {subject} were predicted "
        f"{say.models_by_layer(sources[sources['layer'].map(is_layer)])}, on the same "
        f"{counted(tables.rows('lines'), 'cell line')} and the same folds."
    )
    yield parameters.line_limits()
    if parameters.most_variable:
        yield f"Only the {noun}s with the largest SD were kept, at most {parameters.most_variable}."
    if TISSUE_ONLY in models and parameters.includes_tissue:
        yield "Each model included tissue, and the same model without layers served as a baseline."
    elif TISSUE_ONLY in models:
        yield "The mean of each tissue served as a baseline."
    if EARLY in models:
        yield (
            f"Early integration gave all layers together to {say.model_phrase(models[EARLY])}. "
            "Late integration averaged the layers' predictions, weighted by the inverse of their "
            f"errors in a {WEIGHING_FOLDS}-fold cross-validation of the training lines."
        )
    if tissues := len(findings.tissues):
        yield f"The comparison was repeated within each of {counted(tissues, 'tissue')}."
    yield stored_methods(tables)
    yield (
        f"Layers were compared by the correlation within folds, averaged over {noun}s. Intervals "
        "were widened for the number of layers, and those of differences for the number of pairs."
    )
    if len(sets := tables.read("gene_sets").dropna(subset="p_value")):
        yield (
            f"Models on the features of {counted(sets['gene_set'].nunique(), 'gene set')} were "
            f"tested against {span(sets['random_sets'], 'random set')} of as many features."
        )
        yield say.early_stop(ENOUGH_SETS, "random sets")
        yield say.q_values("all gene sets and layers")
