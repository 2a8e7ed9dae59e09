"""Sentences that claim only what the intervals support, and the notes that qualify them."""

from collections import defaultdict
from collections.abc import Iterator

from theramark.analyses.layers.design import FEWEST_PATIENTS
from theramark.analyses.layers.page.findings import Findings
from theramark.analyses.layers.tables import EARLY, LATE, POOLED, TISSUE_ONLY, WITHIN
from theramark.methods.models.catalogue import MODELS
from theramark.methods.scores import hopeless
from theramark.pages.verdicts import FAR_OFF, far_off
from theramark.wording import capitalised, counted, joined, quoted

# Two scores are about equal if the whole interval of their difference lies within this of 0.
ALIKE = 0.05
BETTER, SLIGHTLY, EQUAL = "better than", "slightly better than", "about as well as"
WORSE, UNDECIDED = "worse than", "undecided"
# Needing every layer is worth a note once it costs this share of the lines.
_MANY_LINES = 0.1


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
    shown = [layer for layer in layers if scores["spearman_low"][layer] > 0]
    sound = [layer for layer in shown if not hopeless(scores["pve"][layer])]
    if shown and not sound:
        return far_off(findings.phrases[shown[0]])
    shown = sound
    if not shown:
        subject = "no layer was" if len(layers) > 1 else f"{findings.phrases[layers[0]]} were not"
        by_tissue = scores["spearman_low"].get(TISSUE_ONLY, 0) > 0
        aside = ", though tissue does" if by_tissue else ""
        return f"{subject} shown to predict {outcome}{aside}"
    gains, rivals = findings.gains(tissue), defaultdict(list)
    own = gains[(gains["layer"] == shown[0]) & ~gains["other"].isin([EARLY, LATE])]
    for other, low, high in own.sort_values("difference")[["other", "low", "high"]].to_numpy():
        found = relation(low, high)
        # A layer that may predict nothing is no equal of one that predicts.
        idle = found == EQUAL and not scores["spearman_low"][other] > 0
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
    if best["spearman_low"] > 0 and best["pve"] <= 0:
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
    closer = findings.gains(tissue, "pve").query("other == @best and low > 0")["layer"].tolist()
    if closer := [way for way in (EARLY, LATE) if way in closer]:
        sentences.append(f"More of the variance is explained with {joined(closer)}.")
    return " ".join(sentences)


def notes(findings: Findings) -> Iterator[str]:
    scores, parameters = findings.scores(POOLED), findings.parameters
    lines = findings.tables.read("lines")
    tissues = [t for t in findings.summary["tissue"].unique() if t not in (POOLED, WITHIN)]
    if len(tissues) > 1:
        yield f"On average within {len(tissues)} tissues, {claim(findings, WITHIN)}."
    yield from _far_off_drugs(findings)
    yield from _cost_in_lines(findings, len(lines))
    yield from _other_score(findings)
    outcomes = counted(scores["drugs"].iloc[0], findings.noun)
    users = defaultdict(list)
    for layer in findings.layers(POOLED):
        users[MODELS[scores["model"][layer]].phrase].append(findings.phrases[layer])
    design = f"{counted(len(lines), 'cell line')} and {outcomes}, on the same folds for every layer"
    if len(users) > 1:
        used = ", and ".join(f"{model} for {joined(layers)}" for model, layers in users.items())
        yield (
            f"{design}, with {used}. Part of a difference may be the model's: choose one model "
            "for all layers to check."
        )
    else:
        yield f"{design}, with {next(iter(users))}."
    if parameters.by_tissue and not tissues and lines["tissue"].nunique() > 1:
        yield f"No tissue has the {FEWEST_PATIENTS} lines that a comparison of its own needs."


def _far_off_drugs(findings: Findings) -> Iterator[str]:
    """A mean over drugs can hide one of them."""
    scores = findings.tables.read("by_drug", tissue=POOLED, layer=findings.layers(POOLED))
    unsound = scores[hopeless(scores["pve"])]
    names = (unsound["drug"] + " from " + unsound["layer"]).tolist()
    if names:
        yield f"{FAR_OFF} for {joined(names, 3)} (PVE under −1). Look for a few extreme values."


def _cost_in_lines(findings: Findings, used: int) -> Iterator[str]:
    lines, layers = findings.facts["lines"], findings.tables.read("layers")
    if lines - used >= _MANY_LINES * lines:
        words = f"Only {used:,} of {lines:,} lines have every layer, and the others are left out."
        compared = layers[layers["layer"] != findings.predicted_layer]
        costly = compared.nlargest(1, "lines_without").iloc[0]
        if len(compared) > 1 and costly["lines_without"] > used:
            words += f" Without {quoted(costly['layer'])}, {costly['lines_without']:,} would count."
        yield words


def _other_score(findings: Findings) -> Iterator[str]:
    """Ranks can overlook a marker that picks out a few extreme lines."""
    gains, best = findings.gains(POOLED, "pve"), findings.layers(POOLED)[0]
    ahead = gains[(gains["other"] == best) & (gains["low"] > 0)]["layer"]
    if rivals := [findings.phrases[name] for name in ahead if name not in (EARLY, LATE)]:
        yield (
            f"{findings.titles[best]} are the best layer at ranking lines, but explain less of the "
            f"variance than {joined(rivals)}."
        )
