"""The verdict, the notes and the methods paragraph of a `predict` run."""

from collections.abc import Iterator

import pandas as pd

from theramark.analyses.predict.findings import Findings, ranks_against_tissue
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import NO_LAYER
from theramark.evaluation.prediction import is_joint
from theramark.evaluation.protocol import stored_methods, stored_notes
from theramark.evaluation.shuffles import most_are_known
from theramark.evaluation.verdicts import MAYBE_TISSUE, UNTESTED
from theramark.methods.models.catalogue import MODELS
from theramark.pages import paragraph as say
from theramark.pages.verdicts import (
    FAR_OFF,
    TOO_FEW_SHUFFLES,
    any_of,
    far_off,
    far_off_note,
    outlier_note,
    tissue_higher_aside,
    too_few,
    too_few_note,
)
from theramark.panel import UNKNOWN_TISSUE
from theramark.runs.parameters import MIXED
from theramark.tables import Tables
from theramark.wording import Caveat, counted, joined, signed, span

_MOST_NAMED_LAYERS = 3


def verdict(findings: Findings) -> str:
    if findings.models.empty:
        return "no drug could be modelled"
    if (findings.models["verdict"] == UNTESTED).all():
        return _untested(findings)
    if findings.models["predictable"].any():
        return _success(findings)
    if findings.models["tissue_higher"].any():
        return _tissue_higher(findings)
    return _failure(findings)


def _setting(findings: Findings, tissue: str) -> str:
    return " beyond tissue" if findings.beyond_tissue else place_of(findings, tissue)


def place_of(findings: Findings, tissue: str) -> str:
    """As " within lung", for a model of one tissue."""
    if findings.no_tissues or findings.tissue_untestable or findings.tissue_model:
        return ""
    tissue = tissue if findings.by_tissue else findings.line_tissues.iloc[0]
    return " in lines of unknown tissue" if tissue == UNKNOWN_TISSUE else f" within {tissue}"


def _success(findings: Findings) -> str:
    families = findings.families
    winners = families[families["hits"] > 0]
    best = winners.iloc[0]
    others = winners[winners["tissue"] == best["tissue"]].iloc[1:].to_dict("records")
    subject, setting = findings.phrases[best["layer"]], _setting(findings, best["tissue"])
    tissues = families["tissue"].nunique()
    one_drug = findings.models["drug"].nunique() == 1
    if one_drug:
        layers = [subject, *(findings.phrases[other["layer"]] for other in others)]
        subject = joined(layers, _MOST_NAMED_LAYERS) + (" each" if others else "")
        claim = f"{subject} predict {findings.words.trait_of(best['best'])}{setting}"
    else:
        share = f"{best['hits']:,} of {counted(best['drugs'], 'drug')}"
        claim = f"{subject} predict {findings.words.trait_of(share)}{setting}"
        claim += tissue_higher_aside(best["tissue_higher"])
        if tissues == 1 and len(families) > 1:
            claim += _other_layers(findings)
    if tissues > 1:
        more = winners["tissue"].nunique() - 1
        what = "it also passes" if one_drug else "drugs also pass"
        claim += (
            f"; {what} in {counted(more, 'other tissue')}" if more else "; no other tissue passes"
        )
    if findings.tissue_untestable:
        return claim + ", but whether that is more than tissue cannot be tested"
    return claim + (", but tissue could not be ruled out" if findings.no_tissues else "")


def _other_layers(findings: Findings) -> str:
    others = findings.families.iloc[1:]
    others = others[others["shuffles"] > 0]
    if others.empty:
        return ""
    if len(others) >= _MOST_NAMED_LAYERS:
        return f", the most of {len(others) + 1} layers"
    counts = [
        f"{findings.phrases[layer]} {'' if number else 'predict '}{hits or 'none'}"
        for number, (layer, hits) in enumerate(zip(others["layer"], others["hits"], strict=True))
    ]
    return f"; {joined(counts)}"


def _tissue_higher(findings: Findings) -> str:
    best = findings.models.iloc[0]
    alike = findings.models.query("tissue_higher and layer == @best.layer")["drug"].tolist()
    name, ours, theirs = ranks_against_tissue(findings.models.head(1))
    scores = f"{signed(theirs, '.3f')} against {signed(ours, '.3f')}"
    figures = f" ({name} {scores})" if len(alike) == 1 else ""
    return (
        f"tissue alone scores higher than {findings.phrases[best['layer']]} for "
        f"{joined(alike, 3)}{figures}, though they carry some signal within tissues"
    )


def _untested(findings: Findings) -> str:
    best = findings.models.iloc[0]
    place = f" in {best['tissue']}" if findings.by_tissue else ""
    drug = best["drug"] + (", the best score" if len(findings.models) > 1 else "")
    return (
        f"{findings.phrases[best['layer']]}{place} score a Spearman of "
        f"{signed(best['spearman'])} for {drug}, which was not tested against chance"
    )


def _failure(findings: Findings) -> str:
    models = findings.models[findings.models["verdict"] != UNTESTED]
    layers, tissues = models["layer"].unique(), models["tissue"].unique()
    setting = _setting(findings, tissues[0])
    if len(tissues) > 1:
        setting = f" within any of {len(tissues)} tissues"
    subject = f"any of {len(layers)} layers predicts"
    if len(layers) == 1:
        subject = f"{findings.phrases[layers[0]]} predict"
    question = f"{subject} {findings.words.trait_of(any_of(models['drug']))}{setting}"
    if (models["verdict"] == TOO_FEW_SHUFFLES).any():
        return too_few(question)
    if len(unsound := models.loc[models["verdict"] == FAR_OFF, "layer"]):
        return far_off(findings.phrases[unsound.iloc[0]])
    return f"there is no evidence that {question}"


def notes(findings: Findings) -> list[str]:
    models = findings.models
    undecided = models.loc[models["verdict"] == TOO_FEW_SHUFFLES, "shuffles"]
    written = [
        too_few_note(len(undecided), int(max(undecided, default=0)), len(models)),
        far_off_note(models.loc[models["verdict"] == FAR_OFF, "drug"]),
        outlier_note(models),
        _leaders(models),
        *tissue_notes(findings, models),
        _model_note(findings),
        *stored_notes(findings.tables),
    ]
    return [note for note in written if note]


def _leaders(models: pd.DataFrame) -> str:
    """The drugs behind the verdict's count. `models` has the best first."""
    passed = models.loc[models["predictable"], "drug"].unique().tolist()
    if models["drug"].nunique() == 1 or not passed:
        return ""
    return f"Best predicted: {joined(passed[:3])}."


def _model_note(findings: Findings) -> str:
    sentences = []
    for model, part in findings.families.groupby("model", sort=False):
        layers = joined([findings.phrases[name] for name in part["layer"].unique()], 3)
        source = "" if findings.tissue_model else f" from {layers}"
        sentences.append(f"Responses were predicted{source} by {MODELS[str(model)].phrase}.")
    return " ".join(sentences)


def tissue_notes(findings: Findings, models: pd.DataFrame) -> Iterator[str]:
    if findings.no_tissues:
        yield Caveat(
            "No cell line has a tissue, so tissue could not be ruled out as the cause. "
            'To test that, add a cell-line table with a "tissue" column.'
        )
        return
    if findings.tissue_untestable and not most_are_known(findings.line_tissues):
        yield Caveat(
            "Most cell lines have no tissue, so nothing can be tested beyond tissue. "
            "Add theirs to the cell-line table."
        )
        return
    if findings.tissue_untestable:
        yield Caveat(
            "Too few cell lines share a tissue, so nothing can be tested beyond tissue. Check that "
            'the "tissue" column holds tissues, or group them more broadly.'
        )
        return
    passed = models.loc[models["predictable"], "drug"]
    for layer, behind in models[models["tissue_higher"]].groupby("layer")["drug"]:
        yield (
            f"For {joined(behind.tolist(), 3)}, {findings.phrases[str(layer)]} beat shuffles "
            "within tissue, but tissue alone scores higher, so that does not count."
        )
    doubtful = models.loc[
        (models["verdict"] == MAYBE_TISSUE) & ~models["drug"].isin(passed), "drug"
    ]
    if len(doubtful):
        drugs = joined(doubtful.unique().tolist(), 3)
        yield f"The signal for {drugs} beats chance, but tissue alone may explain that."
    if unknown := int((findings.line_tissues == UNKNOWN_TISSUE).sum()):
        yield Caveat(
            f"Lines with no tissue ({unknown:,}) were treated as one tissue, "
            "so among them tissue could not be ruled out."
        )


def predict_methods(parameters: PredictParameters, tables: Tables) -> str:
    scores = tables.read("scores")
    if scores.empty:
        return say.NOTHING_SCORED
    tissues = counted(scores["tissue"].nunique(), "tissue")
    joint = any(is_joint(MODELS[name]) for name in set(scores["model"]))
    opening = "Responses" if parameters.model == MIXED else f"Following {say.RYDENFELT}, responses"
    layers = tables.read("layers")
    single = scores[scores["layer"].isin([*layers["layer"], NO_LAYER])]
    return say.paragraph(
        f"{opening} to {counted(scores['drug'].nunique(), 'drug')} "
        f"were predicted {say.models_by_layer(single)}"
        + (", from each layer alone and from all together" if len(single) < len(scores) else "")
        + (f", within each of {tissues}" if parameters.by_tissue else "")
        + f", with {span(scores['n'], 'cell line')} for each drug.",
        "One model was fitted to all drugs of a layer together." if joint else "",
        parameters.line_limits(),
        _most_variable(parameters.most_variable),
        say.transforms(layers),
        stored_methods(tables),
        "Final models were fitted to all lines.",
    )


def _most_variable(count: int | None) -> str:
    if count is None:
        return ""
    return (
        f"Only the most variable drugs were kept, at most {count:,} for each set of lines (by "
        "SD/mean for viabilities, and otherwise by SD)."
    )
